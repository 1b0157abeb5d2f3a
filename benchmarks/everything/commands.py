"""Times the inference commands from process start to exit, with the shipped models on each backend."""

import sys
from pathlib import Path

import spanzoo
from benchmarks.common import BACKEND_LABELS, print_row, write_examples
from benchmarks.everything.timing import (
    CONTEXT,
    INFERENCE_PYTHON,
    QUESTION,
    SCALES,
    replicate_examples,
    time_command,
    time_python,
)

_PYTHON_BY_BACKEND = {"onnx": INFERENCE_PYTHON, "keras": sys.executable}
_QUESTION_COUNT_BY_MODEL = {"final-squad": 2000, "cascade-squad": 500}
_MODELS = tuple(_QUESTION_COUNT_BY_MODEL)
_SHORT_TEXT_COUNT = 2000
_LONG_TEXT_WORD_COUNT = 100_000
_MIXED_LENGTHS_SCRIPT = """
import sys, spanzoo
backend, short_text_count, word_count = sys.argv[1:]
short_texts = [f"Mill {index} was built by Ada Renn." for index in range(int(short_text_count))]
long_text = "It rained all that year. " * (int(word_count) // 5)
spanzoo.Reader.load("cascade-squad", backend).answer("Who built the mill?", [*short_texts, long_text])
"""


def time_startup(_directory: Path) -> None:
    """Times the imports, the commands that load no model, and `predict` with one question."""
    for statement in ("import spanzoo", "import tensorflow"):
        print_row(f"`{statement}`", time_python("-c", statement, repetitions=3), "")
    for argument in ("--help", "models"):
        print_row(f"`spanzoo {argument}`", time_command(argument), "")
    for model in _MODELS:
        for backend, label in BACKEND_LABELS.items():
            flags = [f"--model={model}", f"--backend={backend}", f"--question={QUESTION}", f"--context={CONTEXT}"]
            cell = time_command("predict", *flags, repetitions=3, python=_PYTHON_BY_BACKEND[backend])
            print_row(f"`predict`, one question, `{model}`, {label}", cell, "")


def time_exports(directory: Path) -> None:
    """Times `export` in each format, and examples/serve.py on the SavedModel."""
    for model in _MODELS:
        for export_format in ("onnx", "saved_model"):
            output_directory = directory / model / export_format
            cell = time_command(
                "export", f"--model={model}", f"--format={export_format}", f"--output={output_directory}"
            )
            print_row(f"`export --format={export_format}`, `{model}`", cell, "")
        cell = time_python("examples/serve.py", str(directory / model / "saved_model"), QUESTION, CONTEXT)
        print_row(f"Loading the SavedModel and answering one question, `{model}`", cell, "")


def time_dataset_commands(directory: Path) -> None:
    """Times `predict`, `evaluate` and `report` on CSV files of dev questions."""
    dev = spanzoo.load_examples("squad", split="dev")
    for model, question_count in _QUESTION_COUNT_BY_MODEL.items():
        paths = [
            write_examples(directory / f"{scale}.csv", replicate_examples(dev[:question_count], scale))
            for scale in SCALES
        ]
        for backend, label in BACKEND_LABELS.items():
            python = _PYTHON_BY_BACKEND[backend]
            for command in ("predict", "evaluate"):
                arguments = [command, f"--model={model}", f"--backend={backend}"]
                cells = [time_command(*arguments, f"--data={path}", python=python) for path in paths]
                print_row(f"`{command} --data`, {question_count:,} questions, `{model}`, {label}", *cells)
        arguments = ["report", f"--model={model}", f"--output={directory / 'report.html'}"]
        cells = [time_command(*arguments, f"--data={path}") for path in paths]
        print_row(f"`report`, {question_count:,} questions, `{model}`", *cells)


def time_mixed_lengths(_directory: Path) -> None:
    """Times one question on many short texts and one long text.

    This workload would be slow if all texts were padded to the same length.
    """
    description = f"One question on {_SHORT_TEXT_COUNT:,} short texts and a text of {_LONG_TEXT_WORD_COUNT:,} words"
    for backend, label in BACKEND_LABELS.items():
        cells = []
        for scale in SCALES:
            arguments = [backend, str(scale * _SHORT_TEXT_COUNT), str(scale * _LONG_TEXT_WORD_COUNT)]
            cells.append(time_python("-c", _MIXED_LENGTHS_SCRIPT, *arguments, python=_PYTHON_BY_BACKEND[backend]))
        print_row(f"{description}, `cascade-squad`, {label}", *cells)
