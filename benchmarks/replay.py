"""Records the first batches of training runs, and trains on them in each precision, on any Keras backend.

python -m benchmarks.replay record runs/replay
KERAS_BACKEND=jax python -m benchmarks.replay play runs/replay

Only `record` needs TensorFlow, so `play` can test a GPU on a machine that has no TensorFlow.
"""

import contextlib
import dataclasses
import lzma
import pickle
import statistics
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import keras
import numpy as np

from benchmarks.common import make_parser, print_row
from benchmarks.steps import train_on_subset
from spanzoo.data.text.batches import Padding
from spanzoo.layers.blueprint import Blueprint
from spanzoo.models import PointerLoss
from spanzoo.training.optimizers import WarmupStableDecay, make_optimizer
from spanzoo.training.settings import PRECISIONS

RUN_FLAGS: dict[str, dict[str, Any]] = {
    "final": {"model": "final", "max_steps": 200, "batch_size": 64},  # the default batch size of a short GPU run
    "final-paper": {"model": "final", "recipe": "paper", "max_steps": 200},
    "cascade": {"init_from": "cascade-squad", "max_steps": 100},
}
_VECTOR_KEYS = frozenset({"paragraph", "question", "pieces"})  # the batch inputs that hold word or subword vectors

Batch = tuple[dict[str, Any], Any, Any]  # inputs, labels, sample weights


class Recording(NamedTuple):
    """The initial state of a run, and its batches.

    Attributes:
        training_config: The fields of the run's `TrainingConfig`.
        vector_table: The distinct input vectors, in float16.
        compressed_batches: A pickled, LZMA-compressed list of batches. Each input vector is replaced by its row index
            in `vector_table`.
    """

    blueprint: Blueprint
    initial_weights: list[np.ndarray]
    training_config: dict[str, Any]
    loss_config: dict[str, Any]
    vector_table: np.ndarray
    compressed_batches: bytes


class ReplayResult(NamedTuple):
    losses: list[float]  # the loss at each step
    examples_per_second: float  # the median over all steps, so that compilation time has no effect


class StopTraining(Exception):
    """Aborts a run immediately before its first step."""


def deduplicate_vectors(batches: Iterable[Batch]) -> tuple[np.ndarray, list[Batch]]:
    """Returns a table of the distinct vectors in `batches`, and the batches with row indices instead of vectors."""
    row_by_vector: dict[bytes, int] = {}
    indexed_batches = []
    for inputs, labels, sample_weights in batches:
        for key in inputs.keys() & _VECTOR_KEYS:
            text_count, length, vector_size = inputs[key].shape
            vectors = inputs[key].astype("float16").reshape(-1, vector_size)
            rows = [row_by_vector.setdefault(vector.tobytes(), len(row_by_vector)) for vector in vectors]
            inputs[key] = np.array(rows, "int32").reshape(text_count, length)
        indexed_batches.append((inputs, labels, sample_weights))
    table = np.frombuffer(b"".join(row_by_vector), "float16").reshape(len(row_by_vector), -1)
    return table, indexed_batches


def record_run(flags: dict[str, Any]) -> Recording:
    """Returns the network and the batches of a training run with `flags`, without training the network.

    The batches are padded as for a GPU.
    """
    from spanzoo.data import base_pipeline
    from spanzoo.training import trainer

    with (
        tempfile.TemporaryDirectory() as run_directory,
        contextlib.suppress(StopTraining),
        mock.patch.object(trainer, "make_optimizer", wraps=make_optimizer) as make_optimizer_spy,
        mock.patch.object(trainer.Devices, "fit", side_effect=StopTraining) as fit_mock,
    ):
        train_on_subset(run_directory, **flags)
    training_config, _, _ = make_optimizer_spy.call_args.args
    network, pipeline, first_step, last_step, _ = fit_mock.call_args.args
    with mock.patch.object(base_pipeline, "get_device_padding", return_value=Padding.GPU):
        dataset = pipeline.make_dataset(first_step, last_step)
    vector_table, batches = deduplicate_vectors(dataset.as_numpy_iterator())
    return Recording(
        blueprint=network.blueprint,
        initial_weights=[weight.astype("float16") for weight in network.get_weights()],
        training_config=dataclasses.asdict(training_config),
        loss_config=network.loss[0].get_config(),
        vector_table=vector_table,
        compressed_batches=lzma.compress(pickle.dumps(batches), preset=0),
    )


def replay_run(recording: Recording, precision: str) -> ReplayResult:
    """Trains on the recorded batches with the dtype policy `precision`."""
    batches = pickle.loads(lzma.decompress(recording.compressed_batches))
    vector_table = keras.ops.convert_to_tensor(recording.vector_table, "float32")
    keras.utils.set_random_seed(0)
    network = recording.blueprint.make(precision)
    network.build_for(vector_table.shape[1])
    network.set_weights(recording.initial_weights)
    config: Any = SimpleNamespace(**recording.training_config)
    optimizer = make_optimizer(config, WarmupStableDecay(config.learning_rate, len(batches)), network)
    loss = PointerLoss.from_config(recording.loss_config)
    network.compile(optimizer, loss, jit_compile=keras.backend.backend() == "jax")

    losses = []
    throughputs = []
    for inputs, labels, sample_weights in batches:
        start_time = time.perf_counter()
        for key in inputs.keys() & _VECTOR_KEYS:
            inputs[key] = keras.ops.take(vector_table, inputs[key], axis=0)
        network.reset_metrics()
        logs = network.train_on_batch(inputs, labels, sample_weights, return_dict=True)
        losses.append(logs["loss"])
        throughputs.append(len(sample_weights) / (time.perf_counter() - start_time))
    return ReplayResult(losses, statistics.median(throughputs))


def main() -> None:
    precisions = [precision for precision in PRECISIONS if precision != "auto"]
    parser = make_parser(__doc__)
    parser.add_argument("action", choices=("record", "play"))
    parser.add_argument("directory", type=Path, help="recordings are pickle files, so play only ones that you trust")
    parser.add_argument("--runs", nargs="+", choices=RUN_FLAGS, default=list(RUN_FLAGS))
    parser.add_argument("--precisions", nargs="+", choices=precisions, default=precisions)
    options = parser.parse_args()
    if options.action == "record":
        options.directory.mkdir(parents=True, exist_ok=True)
        for name in options.runs:
            recording = record_run(RUN_FLAGS[name])
            (options.directory / name).write_bytes(pickle.dumps(recording._asdict()))
        return

    print_row("Run", "Precision", "Mean loss, quarter 1", "2", "3", "4", "Examples/s", header=True)
    for name in options.runs:
        recording = Recording(**pickle.loads((options.directory / name).read_bytes()))
        for precision in options.precisions:
            result = replay_run(recording, precision)
            mean_losses = [f"{quarter.mean():.3f}" for quarter in np.array_split(result.losses, 4)]
            print_row(f"`{name}`", precision, *mean_losses, f"{result.examples_per_second:,.0f}")


if __name__ == "__main__":
    main()
