"""Measures the training throughput of each preset in each precision, on the local CPU or GPU.

python -m benchmarks.steps [--models final dcn] [--precisions float32 mixed_float16]
"""

import functools
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import spanzoo
from benchmarks.common import describe_hardware, make_parser, print_row
from spanzoo.runtime import start_tensorflow, tune_memory
from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import HISTORY
from spanzoo.training.settings import PRECISIONS


def list_paper_presets() -> list[str]:
    """Returns the names of the presets that have a `paper` recipe."""
    return [name for name, preset in spanzoo.models.PRESETS.items() if preset.paper]


@functools.cache
def load_squad_subset() -> list[spanzoo.Example]:
    """Returns the examples of every eighth training article.

    This subset is fast to preprocess, and its batches are representative of the full training set.
    """
    examples = spanzoo.load_examples("squad")
    titles = sorted({example.title for example in examples})
    selected_titles = set(titles[::8])
    return [example for example in examples if example.title in selected_titles]


def train_on_subset(run_directory: str, **flags: Any) -> None:
    """Calls `spanzoo.train` with `flags` on `load_squad_subset()`, with only 20 validation examples."""
    examples = load_squad_subset()
    spanzoo.train(data=examples, validation_data=examples[:20], question_length=20, run_dir=run_directory, **flags)


def measure_training_throughput(preset: str, step_count: int, precision: str = "auto") -> float:
    """Returns the training throughput of `preset`, in examples per second.

    Only the second half of the run is measured, to exclude tracing and most kernel compilation.
    """
    with tempfile.TemporaryDirectory() as run_directory:
        train_on_subset(run_directory, model=preset, max_steps=step_count, precision=precision)
        entries = load_json(Path(run_directory, HISTORY))["training"]
    second_half = entries[len(entries) // 2 :]
    return statistics.harmonic_mean([entry["examples_per_second"] for entry in second_half])


def measure_input_throughput() -> float:
    """Returns the examples per second that the input pipeline produces without a model."""
    dataset = spanzoo.make_dataset(load_squad_subset(), spanzoo.load_vectors(), batch_size=32)
    start_time = time.perf_counter()
    example_count = sum(len(sample_weights) for _, _, sample_weights in dataset)
    return example_count / (time.perf_counter() - start_time)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--models", nargs="+", help="preset names; default: all that have a `paper` recipe")
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, help="default: all that the device supports")
    parser.add_argument("--steps", type=int, default=100, help="the number of training steps per measurement")
    options = parser.parse_args()
    tune_memory()
    start_tensorflow()
    from spanzoo.training.devices import Devices

    devices = Devices(distribute=False)
    supported_precisions = ["float32", devices.get_dtype_policy("auto")]
    if devices.gpus:
        supported_precisions.append("mixed_float16")
    precisions = options.precisions or list(dict.fromkeys(supported_precisions))

    print(f"Examples/s on {devices.describe_hardware()} ({describe_hardware()})")
    print(f"The input pipeline without a model produces {measure_input_throughput():,.0f} examples/s.\n")
    print_row("Preset", *precisions, header=True)
    for preset in options.models or list_paper_presets():
        throughputs = [measure_training_throughput(preset, options.steps, precision) for precision in precisions]
        print_row(preset, *(f"{throughput:,.0f}" for throughput in throughputs))


if __name__ == "__main__":
    main()
