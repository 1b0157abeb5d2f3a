"""Exports a model in the format of transformers. The model must have been loaded from a Hugging Face checkpoint."""

import os
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.data.files.writing import list_files, write_directory
from spanzoo.data.vectors.checkpoint_vectors import CheckpointVectors
from spanzoo.huggingface.architectures import ARCHITECTURES, SPAN_HEAD, TOKEN_EMBEDDINGS
from spanzoo.inference.reader import Reader
from spanzoo.models import CheckpointReader
from spanzoo.storage.checkpoint_files import CHECKPOINT_CONFIG, CHECKPOINT_WEIGHTS, TOKENIZER_CONFIG, TOKENIZER_JSON
from spanzoo.storage.json_files import save_json
from spanzoo.storage.weights import get_named_weights

_FILE_NAMES = {CHECKPOINT_CONFIG, CHECKPOINT_WEIGHTS, TOKENIZER_CONFIG, *TOKENIZER_JSON}
# The metadata of the exported weights file. transformers requires the "format" key. The "producer" key identifies
# spanzoo's exports, because transformers drops that key when it saves a model.
_METADATA = {"format": "pt", "producer": "spanzoo"}


def export_checkpoint(reader: Reader, directory: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Writes a checkpoint. `overwrite` replaces only an earlier export, never another checkpoint or other files."""
    directory = expand_home(directory).resolve()
    file_names = list_files(directory)
    if directory.is_file() or (file_names and not (file_names <= _FILE_NAMES and _is_export(directory))):
        raise InputError(f"{directory} exists, and is not an exported checkpoint. Pass a new or empty directory.")
    if file_names and not overwrite:
        raise InputError(f"{directory} already contains an exported checkpoint. Pass --overwrite to replace it.")
    model, vectors = reader.model, reader.vectors
    if not (isinstance(model, CheckpointReader) and isinstance(vectors, CheckpointVectors)):
        raise InputError(
            f"transformers has no class for a {reader.preset} model. The huggingface format is for a checkpoint, and "
            "for a model that was trained with --init_from a checkpoint."
        )

    architecture = ARCHITECTURES[model.model_type]
    tensors = {TOKEN_EMBEDDINGS: vectors.table}
    for name, array in get_named_weights(model).items():
        tensors |= architecture.split_weight(name, array)
    tensors = {
        name if name.startswith(SPAN_HEAD) else architecture.weight_prefix + name: array
        for name, array in tensors.items()
    }
    with write_directory(directory) as staging_directory:
        save_json(staging_directory / CHECKPOINT_CONFIG, _make_config(model, vectors))
        save_json(staging_directory / TOKENIZER_CONFIG, vectors.tokenizer_config)
        (staging_directory / TOKENIZER_JSON[0]).write_text(vectors.tokenizer_json, "utf-8")
        (staging_directory / CHECKPOINT_WEIGHTS).write_bytes(safetensors.numpy.save(tensors, _METADATA))


def _make_config(model: CheckpointReader, vectors: CheckpointVectors) -> dict[str, Any]:
    architecture, arguments = ARCHITECTURES[model.model_type], model.encoder.blueprint.arguments
    config = {
        "architectures": [f"{architecture.class_prefix}ForQuestionAnswering"],
        "model_type": model.model_type,
        "vocab_size": len(vectors.table),
        architecture.activation_key: "gelu",
        **{key: arguments[name] for name, key in architecture.config_keys.items()},
    }
    if architecture.offsets_positions:
        config["pad_token_id"] = arguments["position_offset"] - 1
    if model.model_type == "electra":
        config["embedding_size"] = vectors.size
    return config


def _is_export(directory: Path) -> bool:
    try:
        with safetensors.safe_open(directory / CHECKPOINT_WEIGHTS, "numpy") as file:
            return file.metadata() == _METADATA
    except (OSError, safetensors.SafetensorError):
        return False
