"""Converts a Hugging Face checkpoint to a model directory in the user's cache. Only a cache miss needs TensorFlow."""

import hashlib
import importlib.util
import logging
from pathlib import Path

import filelock
import xxhash

from spanzoo.data.errors import InputError
from spanzoo.data.files.download import get_cache_directory
from spanzoo.runtime import check_runtime, start_tensorflow
from spanzoo.storage.checkpoint_files import list_checkpoint_files, load_checkpoint_config
from spanzoo.storage.onnx_graphs import WHOLE_MODEL, save_graphs
from spanzoo.storage.versions import wrap_storage_errors

logger = logging.getLogger(__name__)

FLOAT_GRAPH_DIRECTORY = "float32"  # the subdirectory with the graph that is not quantized

# The version of the cached conversions. Increment it when the conversion's output changes, to invalidate the cache.
_CONVERSION_VERSION = 1


def get_converted_checkpoint(checkpoint_directory: Path) -> Path:
    """Returns the model directory for a checkpoint, converting the checkpoint on a cache miss."""
    model_type = load_checkpoint_config(checkpoint_directory)["model_type"]
    name = f"{model_type}-{_hash_checkpoint(checkpoint_directory)}-v{_CONVERSION_VERSION}"
    directory = get_cache_directory() / "checkpoints" / name
    if directory.is_dir():
        return directory
    if not importlib.util.find_spec("tensorflow"):
        raise InputError(
            f"The first use of {checkpoint_directory} converts it, which needs TensorFlow. On a full install, run "
            "`spanzoo export --format=onnx` on the checkpoint, and pass the exported directory here."
        )
    try:
        with filelock.FileLock(directory.with_name(f"{name}.lock")):
            if not directory.is_dir():  # another process may have converted the checkpoint during the wait for the lock
                _convert_checkpoint(checkpoint_directory, directory)
    except OSError as error:
        raise InputError(
            f"The converted checkpoint can't be written to {directory.parent} ({error.strerror}). Set XDG_CACHE_HOME "
            "to a writable directory, or use the keras backend."
        ) from error
    return directory


def _hash_checkpoint(directory: Path) -> str:
    digest = xxhash.xxh3_64()
    with wrap_storage_errors(directory):
        for name in list_checkpoint_files(directory):
            with (directory / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, xxhash.xxh3_128).digest())  # type: ignore[arg-type]
    return digest.hexdigest()


def _convert_checkpoint(checkpoint_directory: Path, directory: Path) -> None:
    start_tensorflow()
    check_runtime()
    from spanzoo.huggingface.loading import load_checkpoint
    from spanzoo.inference.conversion.converter import convert_to_both_precisions
    from spanzoo.storage.model_directory import write_model

    stored = load_checkpoint(checkpoint_directory)
    logger.info("Converting the checkpoint to ONNX. Later uses load it from %s.", directory)
    float_graph, default_graph = convert_to_both_precisions(stored.model, stored.vectors)
    with write_model(directory, stored, overwrite=False) as staging_directory:
        save_graphs(staging_directory, {WHOLE_MODEL: default_graph})
        save_graphs(staging_directory / FLOAT_GRAPH_DIRECTORY, {WHOLE_MODEL: float_graph})
