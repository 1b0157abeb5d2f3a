"""Saves and loads a model's word vectors, which are in the model directory or on the model hub.

This module doesn't import TensorFlow.
"""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spanzoo.data.files.download import get_cache_directory
from spanzoo.data.vectors.checkpoint_vectors import CheckpointVectors
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.storage.locations import VECTORS
from spanzoo.storage.model_config import ModelConfig
from spanzoo.storage.tensor_files import load_arrays, load_table, save_arrays, save_table
from spanzoo.storage.versions import wrap_storage_errors


def load_model_vectors(directory: Path, config: ModelConfig) -> WordVectors:
    with wrap_storage_errors(directory):
        if "hub" in config.vectors:
            return _load_cached_hub_vectors(config.vectors["hub"])
        if config.vectors.get("checkpoint"):
            arrays, tokenizer_config = load_arrays(directory / VECTORS)
            tokenizer_json = arrays["tokenizer"].tobytes().decode()
            return CheckpointVectors(tokenizer_json, tokenizer_config, arrays["table"], config.vectors["max_length"])
        vocabulary, table = load_table(directory / VECTORS)
        return WordVectors(vocabulary, table, config.vectors["subwords"])


def save_model_vectors(directory: Path, vectors: WordVectors) -> dict[str, Any]:
    """Writes the vectors file, and returns the `vectors` entry of the directory's config."""
    if isinstance(vectors, CheckpointVectors):
        tokenizer_bytes = np.frombuffer(vectors.tokenizer_json.encode(), np.uint8)
        arrays: dict[str, np.ndarray] = {"tokenizer": tokenizer_bytes, "table": vectors.table}
        save_arrays(directory / VECTORS, arrays, vectors.tokenizer_config)
        return {"checkpoint": True, "max_length": vectors.max_length}
    save_table(directory / VECTORS, vectors.vocabulary, vectors.table)
    return {"subwords": vectors.uses_subwords}


def _load_cached_hub_vectors(arguments: Mapping[str, Any]) -> WordVectors:
    """Returns the result of `load_hub_vectors(**arguments)`, cached on disk.

    Without the cache, a command would take twice as long to start.
    """
    key = hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()[:16]
    path = get_cache_directory() / "vectors" / f"hub-{key}.safetensors"
    with contextlib.suppress(OSError, ValueError, KeyError):  # a missing or damaged file is written again
        vocabulary, table = load_table(path)
        return WordVectors(vocabulary, table, uses_subwords=True)

    from spanzoo.data.vectors.sources import load_hub_vectors

    vectors = load_hub_vectors(**arguments)
    with contextlib.suppress(OSError):  # the cache may be read-only
        save_table(path, vectors.vocabulary, vectors.table)
    return vectors
