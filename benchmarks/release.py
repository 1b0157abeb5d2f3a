"""The steps that produce shipped weights: training, scoring and copying into the package. Each step is resumable."""

import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import spanzoo
from spanzoo.data.split import split_examples
from spanzoo.data.vectors.sources import MINILM
from spanzoo.storage.json_files import load_json, save_json
from spanzoo.storage.locations import CONFIG, HISTORY, SCORES, SHIPPED, WEIGHTS
from spanzoo.storage.model_config import load_config
from spanzoo.storage.run_record import contains_finished_run
from spanzoo.storage.weight_files import load_weights, save_weights

_NAME_SUFFIXES = {"tuned": "squad", "paper": "paper"}
_CALIBRATION_STRIDE = 8  # Calibration uses every eighth validation question.


def run_module(*arguments: str, module: str = "spanzoo") -> None:
    """Runs `python -m <module>` with `arguments`, and exits if the subprocess fails.

    The subprocess prints its own error message.
    """
    if status := subprocess.run([sys.executable, "-m", module, *arguments], check=False).returncode:
        sys.exit(status)


def complete_run(run_directory: Path, *flags: str) -> None:
    """Starts or resumes a training run, unless it has finished."""
    if not contains_finished_run(run_directory):
        run_module("train", *flags, f"--run_dir={run_directory}")


def record_scores(directory: Path, *data_names: str) -> None:
    for name in data_names:
        run_module("evaluate", f"--model={directory}", f"--data={name}", "--record")


def ship_run(run_directory: Path) -> Path:
    """Copies a run's model into the package with float16 weights, and returns the model's new directory.

    The `minilm` vectors are not copied. The config refers to their Hugging Face repository instead.
    """
    reader, config = spanzoo.Reader.load(run_directory), load_config(run_directory)
    if not reader.vectors.uses_subwords or run_directory.resolve().parent == SHIPPED.resolve():
        sys.exit(f"{run_directory} can't be shipped. Pass the directory of a run with the `minilm` vectors.")
    scale = float(abs(reader.vectors.table).max() / abs(spanzoo.load_vectors().table).max())
    directory = SHIPPED / f"{config.preset}-{_NAME_SUFFIXES[config.recipe]}"
    shutil.rmtree(directory, ignore_errors=True)
    weights = {name: array.astype(np.float16) for name, array in load_weights(run_directory).items()}
    save_weights(directory / WEIGHTS, weights)
    shutil.copy(run_directory / HISTORY, directory)
    save_json(directory / CONFIG, dataclasses.replace(config, vectors={"hub": MINILM | {"scale": scale}}).to_json())
    reader.save_graphs(directory)
    return directory


def regenerate_onnx_graphs(directory: Path) -> None:
    """Replaces the ONNX graph of shipped weights with the output of the current converter."""
    spanzoo.Reader.load(directory, backend="keras").save_graphs(directory)


def set_calibration(directory: Path, calibration: list[list[float]] | None) -> None:
    config = load_config(directory)
    decoding_config = dataclasses.replace(config.decoding_config, calibration=calibration)
    save_json(directory / CONFIG, dataclasses.replace(config, decoding_config=decoding_config).to_json())


def refit_calibration(directory: Path) -> None:
    """Recalibrates a model that was trained only on SQuAD 1.1, and records its dev scores again."""
    spanzoo.runtime.start_tensorflow()
    from spanzoo.training.validation.calibration import fit_calibration

    if "squad2" in load_json(directory / SCORES) or directory.name == "transformer-squad":
        sys.exit(f"{directory.name} was trained on more than SQuAD 1.1. `benchmarks.weights` calibrates it.")
    _, validation = split_examples(spanzoo.load_examples("squad"))
    set_calibration(directory, None)  # Clears the old calibration, which would bias the new fit.
    set_calibration(directory, fit_calibration(spanzoo.Reader.load(directory), validation[::_CALIBRATION_STRIDE]))
    record_scores(directory, "squad")
