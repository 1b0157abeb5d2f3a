"""Writes safetensors files atomically, and verifies their checksum when reading them."""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from spanzoo.data.files.writing import write_atomically


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray], metadata: Any = None) -> None:
    """Writes a safetensors file, with `metadata` as JSON in its header."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"notes": json.dumps(metadata), "crc32": _compute_crc32(arrays)}
    with write_atomically(path) as file:
        file.write(safetensors.numpy.save(arrays, header))


def load_arrays(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    """Returns the arrays and the metadata. Raises `OSError` or `ValueError` if the file is missing or damaged."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path.name} is truncated or corrupt") from error
    if header.get("crc32") != _compute_crc32(arrays):
        raise ValueError(f"{path.name} has the wrong checksum")
    return arrays, json.loads(header["notes"])


def save_table(path: Path, vocabulary: Iterable[str], table: np.ndarray) -> None:
    save_arrays(path, {"vocabulary": np.frombuffer("\n".join(vocabulary).encode(), np.uint8), "table": table})


def load_table(path: Path) -> tuple[list[str], np.ndarray]:
    """Returns the vocabulary and the table that `save_table` wrote."""
    arrays, _ = load_arrays(path)
    return arrays["vocabulary"].tobytes().decode().split("\n"), arrays["table"]


def _compute_crc32(arrays: Mapping[str, np.ndarray]) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, crc)
    return str(crc)
