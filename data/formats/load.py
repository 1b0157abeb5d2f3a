"""Defines `load_examples`, which detects the format of a question file and loads the file for `--data`."""

import gc
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TextIO

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.data.files.compression import open_text, read_bytes
from spanzoo.data.files.file_types import PARQUET, WORKBOOK, detect_file_type
from spanzoo.data.files.home import expand_home
from spanzoo.data.formats.csv_text import read_csv_records
from spanzoo.data.formats.example_builder import build_examples
from spanzoo.data.formats.field_names import Record, RequiredFields
from spanzoo.data.formats.in_memory import collect_rows, read_memory_records
from spanzoo.data.formats.json_text import read_json_records
from spanzoo.data.formats.named_datasets import NAMED_DATASETS, read_named_dataset
from spanzoo.data.formats.parquet import read_parquet_records
from spanzoo.data.formats.workbooks import read_workbook_records

_MARKUP_PROLOGUE = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype |\?)?(html|xml)\b")
_PREFIX_LENGTH = 4096

DataSource = str | os.PathLike[str] | Iterable[Any]


def load_examples(
    source: DataSource,
    *,
    split: Literal["train", "dev"] = "train",
    skip_invalid: bool = False,
    labelled: bool = True,
    with_contexts: bool | Literal["optional"] = True,
) -> list[Example]:
    """Loads questions from a named dataset, a file or a Python object. `docs/formats.md` describes the formats.

    Each answer's text equals the substring of its context at its offset. Equal contexts share one string object.

    Args:
        source: "squad", "squad2", "sample", or the path of a SQuAD JSON, JSON Lines, CSV, TSV, Excel
            or Parquet file, plain or compressed. It may also be a list of dicts, a pandas DataFrame or
            a `datasets.Dataset`. A list of `Example`s is returned unchanged.
        split: Which file of a named dataset to read. It is ignored for any other source.
        skip_invalid: Whether to skip invalid questions and log their count, instead of raising an error.
        labelled: Whether to read the answers. If false, the file needs no answers, and each example's `answers` is
            empty.
        with_contexts: Whether to read the contexts. If false, each context is empty and each answer starts at 0. If
            "optional", a context is read where present, and a question without a context is loaded as if
            `with_contexts` were false.

    Raises:
        InputError: The source can't be read, has no questions, or has an invalid question.

    Example:
        >>> example = load_examples("sample")[0]
        >>> text, start = example.answers[0]
        >>> example.context[start : start + len(text)] == text
        True
    """
    required_fields: RequiredFields = ("question",)
    optional_contexts = with_contexts == "optional"
    if with_contexts and not optional_contexts:
        required_fields += ("context",)
    if labelled:
        required_fields += ("answer",)

    if not isinstance(source, str | os.PathLike):
        rows = collect_rows(source)
        if isinstance(rows, list) and rows and all(isinstance(row, Example) for row in rows):
            return rows
        records = read_memory_records(rows, required_fields)
        return build_examples(records, "The data", required_fields, skip_invalid, optional_contexts)

    if isinstance(source, str) and source in NAMED_DATASETS:
        path, content = read_named_dataset(source, split)
    else:
        path = expand_home(source)
        if not source or not os.path.exists(path):
            raise InputError(
                f"{os.fspath(source)!r} is neither a file nor a named dataset. "
                f"Check the path, or choose from: {', '.join(NAMED_DATASETS)}."
            )
        content = read_bytes(path)

    with _disable_garbage_collection():
        records = _read_records(content, path, required_fields)
        return build_examples(records, str(path), required_fields, skip_invalid, optional_contexts)


def _read_records(content: bytes, path: Path, required_fields: RequiredFields) -> Iterator[Record]:
    """Detects the format of `content` and yields its records."""
    file_type = detect_file_type(content)
    if file_type == PARQUET:
        yield from read_parquet_records(content, path, required_fields)
    elif file_type == WORKBOOK:
        yield from read_workbook_records(content, path, required_fields)
    elif prologue := _MARKUP_PROLOGUE.match(content[:_PREFIX_LENGTH]):
        language = prologue[1].decode().upper()
        raise InputError(f"{path} is an {language} file. Convert the questions to JSON, CSV or Excel.")
    else:
        with open_text(content, path) as stream:
            read_text_records = read_json_records if _is_json(stream, path) else read_csv_records
            yield from read_text_records(stream, path, required_fields)


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Disables the cyclic garbage collector inside the `with` block.

    Collection passes slow down the loading of large files, and examples contain no reference cycles to collect.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_json(stream: TextIO, path: Path) -> bool:
    """Returns whether `stream` is JSON rather than CSV, judging by the suffixes of `path` and the first character."""
    prefix = stream.read(_PREFIX_LENGTH).lstrip()
    stream.seek(0)
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if prefix and suffixes & {".json", ".jsonl", ".ndjson"}:
        return path.suffix.lower() not in (".csv", ".tsv")
    # The title row of a CSV file may start with a square bracket.
    return prefix.startswith("{") or (prefix.startswith("[") and not suffixes & {".csv", ".tsv"})
