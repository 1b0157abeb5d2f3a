"""Saves and loads a model directory's weights.safetensors. This module imports neither TensorFlow nor Keras."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from spanzoo.storage.locations import WEIGHTS
from spanzoo.storage.migrations.models import get_tensor_file_version, migrate_weight_names
from spanzoo.storage.model_config import load_config
from spanzoo.storage.tensor_files import load_arrays, save_arrays
from spanzoo.storage.versions import FORMAT_VERSION, wrap_storage_errors

Weights = dict[str, np.ndarray]  # Weight arrays, keyed by layer path, such as "decoder/score/kernel"


def save_weights(path: Path, weights: Mapping[str, np.ndarray]) -> None:
    save_arrays(path, weights, {"format_version": FORMAT_VERSION})


def load_weights(directory: Path, expected_names: Collection[str] = ()) -> Weights:
    """Returns a model directory's weights in their stored dtype. Names from older format versions are migrated.

    If the config has `parts`, each part's weights are loaded from a sibling directory. Their names are prefixed with
    the part's name.

    Args:
        directory: the model directory.
        expected_names: the Keras model's weight names, if available. See `migrate_weight_names`.
    """
    parts = load_config(directory).parts
    with wrap_storage_errors(directory):
        if not parts:
            return _load_weights_file(directory / WEIGHTS, expected_names)
        weights: Weights = {}
        for part_name, directory_name in parts.items():
            part_weights = _load_weights_file(directory.parent / directory_name / WEIGHTS, ())
            weights |= {f"{part_name}/{name}": array for name, array in part_weights.items()}
        return weights


def _load_weights_file(path: Path, expected_names: Collection[str]) -> Weights:
    if not path.exists():
        raise ValueError(f"it has no {WEIGHTS}, which a run writes at its first validation")
    weights, metadata = load_arrays(path)
    return migrate_weight_names(weights, get_tensor_file_version(metadata), expected_names)
