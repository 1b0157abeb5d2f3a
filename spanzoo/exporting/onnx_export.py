"""Writes an ONNX export: a self-contained model directory that is guaranteed to load without TensorFlow."""

import os

import numpy as np

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.data.files.writing import list_files, write_directory
from spanzoo.inference.reader import Reader
from spanzoo.storage.locations import MODEL_FILES, WEIGHTS
from spanzoo.storage.migrations.onnx_export_v1 import is_version_1_export
from spanzoo.storage.model_directory import save_config
from spanzoo.storage.onnx_graphs import is_export, save_graphs
from spanzoo.storage.weight_files import Weights, save_weights
from spanzoo.storage.weights import get_named_weights


def export_onnx(reader: Reader, directory: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Writes an ONNX export. `overwrite` replaces only an earlier ONNX export, never other files."""
    directory = expand_home(directory).resolve()
    file_names = list_files(directory)
    contains_export = (is_export(directory) and file_names <= set(MODEL_FILES)) or is_version_1_export(file_names)
    if directory.is_file() or (file_names and not contains_export):
        raise InputError(f"{directory} exists, and is not an ONNX export. Pass a new or empty directory.")
    if file_names and not overwrite:
        raise InputError(f"{directory} already contains an ONNX export. Pass --overwrite to replace it.")

    stored = reader.to_stored_model()
    with write_directory(directory) as staging_directory:
        save_config(staging_directory, stored)
        save_weights(staging_directory / WEIGHTS, _compress_weights(get_named_weights(stored.model)))
        save_graphs(staging_directory, reader.predictor.get_onnx_graphs(), is_export=True)


def _compress_weights(weights: Weights) -> Weights:
    """Returns `weights` in float16 if the conversion is lossless, and otherwise unchanged.

    The conversion is lossless for the shipped weights.
    """
    with np.errstate(over="ignore"):
        float16_weights = {name: array.astype(np.float16) for name, array in weights.items()}
    return (
        float16_weights
        if all(np.array_equal(float16_weights[name], array) for name, array in weights.items())
        else weights
    )
