"""Writes a SavedModel that takes strings and returns answers."""

import os
import re
from pathlib import Path

import tensorflow as tf

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.data.files.writing import list_files, write_directory
from spanzoo.data.vectors.checkpoint_vectors import CheckpointVectors
from spanzoo.exporting.serving_graph import ServingGraph
from spanzoo.inference.backends.keras_backend import disable_cudnn
from spanzoo.inference.reader import Reader

_FILE_NAME = re.compile(r"(saved_model|fingerprint)\.pb|variables/variables\.(index|data-\d+-of-\d+)")
_STRING_SPECS = [tf.TensorSpec([None], tf.string, "question"), tf.TensorSpec([None], tf.string, "context")]
_OPTION_SPECS = [
    tf.TensorSpec([], tf.int32, "top_k"),
    tf.TensorSpec([], tf.bool, "allow_no_answer"),
    tf.TensorSpec([], tf.float32, "min_score"),
]


def export_saved_model(reader: Reader, directory: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Writes a SavedModel that needs only tensorflow and tensorflow_text, and no GPU.

    `overwrite` replaces only an earlier SavedModel, never other files.
    """
    directory = expand_home(directory).resolve()
    if contains_saved_model(directory) and not overwrite:
        raise InputError(f"{directory} already contains a SavedModel. Pass --overwrite to replace it.")

    if isinstance(reader.vectors, CheckpointVectors):
        raise InputError(
            "A SavedModel can't contain the tokenizer of a Hugging Face checkpoint. Pass --format=onnx or "
            "--format=huggingface."
        )

    graph = ServingGraph(reader.model, reader.vectors, reader.decoding_config)
    archive = tf.Module()
    archive.weights = [variable.value for variable in reader.model.variables]
    archive.tokenizer = graph.tokenizer
    archive.table = graph.table
    archive.serve_top_k = tf.function(
        graph.compute_answers, input_signature=_STRING_SPECS + _OPTION_SPECS, autograph=False
    )

    def serve_best_answer(question: tf.Tensor, context: tf.Tensor) -> dict[str, tf.Tensor]:
        return {name: value[:, 0] for name, value in archive.serve_top_k(question, context, 1, False, 0.0).items()}

    archive.serve = tf.function(serve_best_answer, input_signature=_STRING_SPECS, autograph=False)
    # Pass the signatures as `tf.function` objects. `tf.saved_model.save` would trace a concrete function a second time.
    signatures = {"serving_default": archive.serve, "top_k": archive.serve_top_k}
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with write_directory(directory) as staging_directory, disable_cudnn(reader.model):
        try:
            tf.saved_model.save(archive, str(staging_directory), signatures, options)
        except tf.errors.OpError as error:
            raise OSError(f"{directory} can't be written: {error.message}") from error


def contains_saved_model(directory: Path) -> bool:
    """Returns True for a SavedModel, and False for a missing or empty `directory`. Otherwise raises `InputError`."""
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file, and not a SavedModel. Pass a new or empty directory.")
    file_names = list_files(directory)
    other_names = file_names
    if "saved_model.pb" in file_names:
        other_names = {name for name in file_names if not _FILE_NAME.fullmatch(name)}
    if other_names:
        raise InputError(
            f"{directory} is not a SavedModel that spanzoo wrote: it contains {min(other_names)}. "
            "Pass a new or empty directory."
        )
    return bool(file_names)
