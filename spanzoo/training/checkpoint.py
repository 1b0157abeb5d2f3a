"""Saves and restores the checkpoint from which an interrupted run resumes. docs/storage.md describes the file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from spanzoo.data.errors import InputError
from spanzoo.storage.migrations.models import get_tensor_file_version, migrate_weight_names
from spanzoo.storage.migrations.runs import migrate_checkpoint_metadata
from spanzoo.storage.tensor_files import load_arrays, save_arrays
from spanzoo.storage.versions import FORMAT_VERSION
from spanzoo.storage.weight_files import Weights
from spanzoo.storage.weights import get_named_variables


@dataclass
class TrainingState:
    """The part of a run's state that is not in the model or the optimizer.

    Attributes:
        batch_size: the batch size in which `step` and the steps in `history` are counted.
        step: the number of completed steps.
        elapsed_seconds: the training time so far, including the time before any interruption.
        history: the content of history.json.
        best_weights: the weights of the best validation so far, as ranked by `is_better_validation`.
        mean_weights: the running mean of the weights, for `--averaging`. Empty until the first sample is taken.
    """

    batch_size: int
    step: int = 0
    elapsed_seconds: float = 0.0
    history: dict[str, Any] = field(default_factory=lambda: {"training": [], "validation": [], "best": None})
    best_weights: Weights = field(default_factory=dict)
    mean_weights: Weights = field(default_factory=dict)

    def rescale_steps(self, previous_total_steps: int, total_steps: int) -> None:
        """Rescales `step` and the steps in `history` from `previous_total_steps` to `total_steps`.

        Each step stays at the same fraction of the run.
        """
        self.step = self.step * total_steps // previous_total_steps
        entries = [*self.history["training"], *self.history["validation"]]
        if self.history["best"]:
            entries.append(self.history["best"])
        for entry in entries:
            entry["step"] = entry["step"] * total_steps // previous_total_steps


def save_checkpoint(path: Path, state: TrainingState, model: keras.Model) -> None:
    variables = _get_checkpoint_variables(model)
    arrays = {f"variables/{index}": np.asarray(variable.numpy()) for index, variable in enumerate(variables)}
    arrays |= {f"best/{name}": array for name, array in state.best_weights.items()}
    arrays |= {f"mean/{name}": array for name, array in state.mean_weights.items()}
    metadata = {
        "format_version": FORMAT_VERSION,
        "step": state.step,
        "batch_size": state.batch_size,
        "seconds": state.elapsed_seconds,
        "history": state.history,
    }
    save_arrays(path, arrays, metadata)


def restore_checkpoint(path: Path, model: keras.Model, initial_batch_size: int) -> TrainingState:
    """Assigns the variables of `model` and its optimizer from a checkpoint of any format version.

    Returns the checkpoint's `TrainingState`. `initial_batch_size` is the batch size that the run started with.
    """
    arrays, metadata = load_arrays(path)
    variables = _get_checkpoint_variables(model)
    stored_variables = _select_by_prefix(arrays, "variables/")
    if len(stored_variables) != len(variables):
        raise InputError(
            f"The run in {path.parent} was started with another precision, number of devices or version of its "
            "class. Resume it with the same ones, or pass --overwrite to replace it."
        )
    for index, variable in enumerate(variables):
        variable.assign(stored_variables[str(index)])

    version = get_tensor_file_version(metadata)
    metadata = migrate_checkpoint_metadata(metadata, initial_batch_size)
    weight_names = get_named_variables(model)
    return TrainingState(
        batch_size=metadata["batch_size"],
        step=metadata["step"],
        elapsed_seconds=metadata["seconds"],
        history=metadata["history"],
        best_weights=migrate_weight_names(_select_by_prefix(arrays, "best/"), version, weight_names),
        mean_weights=migrate_weight_names(_select_by_prefix(arrays, "mean/"), version, weight_names),
    )


def _get_checkpoint_variables(model: keras.Model) -> list[Any]:
    """Returns every variable that a step changes: the weights, dropout's random state and the optimizer's state."""
    return [*model.variables, *model.optimizer.variables]


def _select_by_prefix(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
