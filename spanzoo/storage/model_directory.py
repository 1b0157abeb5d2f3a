"""Saves a Keras model to a model directory, and loads it. docs/storage.md describes the format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanzoo.data.errors import InputError
from spanzoo.data.files.writing import list_files, write_directory
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.layers.blueprint import Blueprint, UnknownClassError
from spanzoo.models import SpanModel
from spanzoo.storage.json_files import load_json, save_json
from spanzoo.storage.locations import (
    CONFIG,
    MODEL_FILES,
    WEIGHTS,
    is_inference_only,
    make_inference_only_error,
)
from spanzoo.storage.migrations.models import is_model_config
from spanzoo.storage.model_config import DecodingConfig, ModelConfig, load_config
from spanzoo.storage.vector_files import load_model_vectors, save_model_vectors
from spanzoo.storage.versions import wrap_storage_errors
from spanzoo.storage.weight_files import load_weights, save_weights
from spanzoo.storage.weights import assign_weights, get_named_variables, get_named_weights


@dataclass
class StoredModel:
    """The content of a model directory, except its history. For a user's class, `preset` is the class name."""

    preset: str
    recipe: str
    model: SpanModel
    vectors: WordVectors
    decoding_config: DecodingConfig


@contextmanager
def write_model(directory: Path, stored: StoredModel, overwrite: bool) -> Iterator[Path]:
    """Writes a model directory atomically, and yields its staging directory so that the caller can add graphs.

    `overwrite` allows replacing an existing model directory. A run directory or other files are never replaced.
    """
    if isinstance(stored.model, SpanModel) and not stored.model.built:
        raise InputError("The model has no weights yet. Train it first.")
    check_output_directory(directory, overwrite)
    with write_directory(directory) as staging_directory:
        save_config(staging_directory, stored)
        save_weights(staging_directory / WEIGHTS, get_named_weights(stored.model))
        yield staging_directory


def check_output_directory(directory: Path, overwrite: bool) -> None:
    """Raises `InputError` unless `directory` is new or empty, or holds only a model and `overwrite` is true."""
    if directory.is_file():
        raise InputError(f"directory={directory} is a file. Pass a new or empty directory.")
    file_names = list_files(directory)
    other_names = file_names - set(MODEL_FILES) if _contains_model_config(directory) else file_names
    if other_names:
        raise InputError(
            f"directory={directory} contains non-model files: {', '.join(sorted(other_names)[:3])}. "
            "Pass a new or empty directory."
        )
    if file_names and not overwrite:
        raise InputError(f"directory={directory} already contains a model. Pass overwrite=True to replace it.")


def save_config(directory: Path, stored: StoredModel) -> None:
    """Writes config.json and the word vectors."""
    config = ModelConfig(
        preset=stored.preset,
        recipe=stored.recipe,
        network=describe_network(stored.model),
        decoding_config=stored.decoding_config,
        vectors=save_model_vectors(directory, stored.vectors),
    )
    save_json(directory / CONFIG, config.to_json())


def describe_network(model: SpanModel) -> dict[str, Any]:
    """Returns the model's blueprint as JSON. Raises `InputError` if the model is not serializable."""
    class_name = type(model).__name__
    if not isinstance(model, SpanModel):
        raise InputError(f"A {class_name} can't be stored. Make the model a subclass of spanzoo.models.SpanModel.")
    try:
        return dict(json.loads(json.dumps(model.blueprint.as_json())))
    except TypeError as error:
        raise InputError(
            f"{class_name} can't be stored ({error}). Its constructor may take numbers, strings, lists and subclasses "
            "of spanzoo.layers.base.Layer. Create any other object inside the constructor."
        ) from error


def load_model(directory: Path) -> StoredModel:
    """Loads a model directory as a float32 Keras model.

    Loading never imports a module or runs code that is named in the directory's files.
    """
    if is_inference_only(directory):
        raise make_inference_only_error(directory)
    config = load_config(directory)
    with wrap_storage_errors(directory):
        try:
            model = Blueprint.from_json(config.network).make("float32")
        except UnknownClassError as error:
            raise InputError(
                f"{directory} needs the class {error.args[0]!r}, which isn't known. Import the file that defines it "
                "first: on the command line, with --import=FILE."
            ) from error
        vectors = load_model_vectors(directory, config)
        model.build_for(vectors.size)
        assign_weights(model, load_weights(directory, get_named_variables(model)))
        return StoredModel(config.preset, config.recipe, model, vectors, config.decoding_config)


def _contains_model_config(directory: Path) -> bool:
    try:
        return is_model_config(load_json(directory / CONFIG))
    except (OSError, ValueError):
        return False
