"""Compares the wall-clock time of `train.py` with dynamic padding and with fixed-length padding.

python -m benchmarks.training [--epochs=1]

The baseline run pads every paragraph to 250 words and every question to 20, and encodes a paragraph once per question.
Both runs have the same network, batches, optimizer and precision, so they should reach about the same F1.
All flags are passed to `train.py`.
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.common import describe_hardware, make_parser, print_row
from spanzoo import cli, runtime
from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import HISTORY

_PARAGRAPH_LENGTH = 250
_QUESTION_LENGTH = 20


def enable_fixed_padding() -> None:
    """Makes the input pipeline of this process produce fixed-length batches with one paragraph per question."""
    runtime.tune_memory()
    runtime.start_tensorflow()
    import tensorflow as tf

    from spanzoo.data import base_pipeline

    make_dynamic_batch = base_pipeline.make_batch

    def pad_or_truncate(tensor: tf.Tensor, length: int) -> tf.Tensor:
        paddings = [[0, 0]] * tensor.shape.rank
        paddings[1] = [0, tf.maximum(length - tf.shape(tensor)[1], 0)]
        return tf.ensure_shape(tf.pad(tensor, paddings)[:, :length], [None, length, *tensor.shape[2:]])

    def make_fixed_length_batch(*arguments: Any, **options: Any) -> dict[str, tf.Tensor]:
        inputs = make_dynamic_batch(*arguments, **options)
        paragraph_indices = inputs.pop("paragraph_index")
        padded_inputs = {"paragraph_index": tf.range(tf.size(paragraph_indices))}
        for key, tensor in inputs.items():
            if key.startswith("paragraph"):
                padded_inputs[key] = pad_or_truncate(tf.gather(tensor, paragraph_indices), _PARAGRAPH_LENGTH)
            else:
                padded_inputs[key] = pad_or_truncate(tensor, _QUESTION_LENGTH)
        return padded_inputs

    base_pipeline.make_batch = make_fixed_length_batch


def run_training(flags: list[str], fixed_padding: bool) -> None:
    if fixed_padding:
        enable_fixed_padding()
    sys.stdout = sys.stderr  # stdout is reserved for the results table
    cli.main(["train", *flags])


def time_training(flags: list[str], fixed_padding: bool) -> float:
    """Calls `run_training` in a new process, and returns its duration in minutes. Exits if the process fails."""
    process = multiprocessing.get_context("spawn").Process(target=run_training, args=(flags, fixed_padding))
    start_time = time.perf_counter()
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)
    return (time.perf_counter() - start_time) / 60


def main() -> None:
    _, flags = make_parser(__doc__).parse_known_args()
    flags = flags or ["--epochs=1"]
    print(f"`train.py {' '.join(flags)}` on {describe_hardware()}\n")
    print_row("", "Minutes", "Validation EM / F1", header=True)
    for label, fixed_padding in (("`train.py`", False), ("Fixed-length padding", True)):
        with tempfile.TemporaryDirectory() as run_directory:
            minutes = time_training([*flags, f"--run_dir={run_directory}"], fixed_padding)
            best = load_json(Path(run_directory, HISTORY))["best"]
        print_row(label, f"{minutes:.1f}", f"{best['exact_match']:.1f} / {best['f1']:.1f}")


if __name__ == "__main__":
    main()
