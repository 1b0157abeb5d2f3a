"""Times every command and Python call, at a base input size and at ten times that size, on SQuAD's texts.

SPANZOO_INFERENCE_PYTHON=inference-venv/bin/python python -m benchmarks.everything [--only startup data ...]

SPANZOO_INFERENCE_PYTHON is the interpreter of an inference-only install. It runs the commands that need no TensorFlow,
and defaults to the current interpreter.
"""

import tempfile
from pathlib import Path

from benchmarks.common import describe_hardware, make_parser, print_row
from benchmarks.everything import calls, commands, documents, training

# The benchmark function for each choice of `--only`. Each function takes a temporary directory, and prints table rows.
_BENCHMARKS = {
    "startup": commands.time_startup,
    "exports": commands.time_exports,
    "data": commands.time_dataset_commands,
    "mixed_lengths": commands.time_mixed_lengths,
    "documents": documents.time_documents,
    "fine_tuning": training.time_fine_tuning,
    "article_fine_tuning": training.time_article_fine_tuning,
    "first_step": training.time_first_step,
    "answering": calls.time_answering,  # Runs before `loading`, so that `Reader.load` includes the TensorFlow import
    "loading": calls.time_loading,
    "steps": training.time_training_steps,
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=_BENCHMARKS, default=list(_BENCHMARKS), help="the benchmarks to run"
    )
    options = parser.parse_args()
    print(f"On {describe_hardware()}\n")
    print_row("Operation", "Time, and peak memory for a process", "With ten times the input", header=True)
    for name in options.only:
        with tempfile.TemporaryDirectory() as directory:
            _BENCHMARKS[name](Path(directory))


if __name__ == "__main__":
    main()
