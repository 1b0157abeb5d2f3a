"""Saves a report's figures, and recognizes the files of an earlier report. No other file is ever overwritten."""

import re
from collections.abc import Mapping
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files.writing import write_atomically

FIGURE_MARKER = "Drawn by spanzoo report"  # Stored in each figure's metadata, to identify the file later.

_HEADER_BYTES = 2048
_REPORT_HEADER_PATTERN = re.compile(rb'<!doctype html>\n<html lang="en">.*\n<title>spanzoo: ', re.DOTALL)
_FIGURE_NAME_PATTERN = re.compile(
    r"(word_probabilities|(coattention|decoder_steps|rereading)_\d+|training_curves|length_against_f1"
    r"|score_against_accuracy|f1_(histogram|by_question_word|by_answer_length))\.(png|svg)"
)


def is_report(path: Path) -> bool:
    return bool(_REPORT_HEADER_PATTERN.match(_read_header(path)))


def check_figures_directory(report_path: Path) -> Path:
    """Returns the directory for the figures of the report at `report_path`.

    Raises `InputError` if saving the figures could overwrite a file that was not written by a report.
    """
    directory = report_path.with_name(f"{report_path.stem}_figures")
    if directory.exists() and not directory.is_dir():
        raise InputError(f"The figures directory cannot be created: {directory} is a file. Pass another --output.")
    has_previous_report = report_path.is_file() and is_report(report_path)
    for path in directory.glob("*"):
        if not _FIGURE_NAME_PATTERN.fullmatch(path.name):
            continue
        is_regular_file = path.is_file() and not path.is_symlink()
        is_replaceable = is_regular_file and (has_previous_report or FIGURE_MARKER.encode() in _read_header(path))
        if not is_replaceable:
            raise InputError(f"{path} exists, and this command didn't write it. Pass another --output, or delete it.")
    return directory


def save_figures(directory: Path, figure_files: Mapping[str, bytes]) -> None:
    for name, content in figure_files.items():
        with write_atomically(directory / name) as file:
            file.write(content)


def _read_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)
