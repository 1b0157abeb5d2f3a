"""Caches large word vector files in binary form, so that their text is parsed only once."""

import hashlib
import json
import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from spanzoo.data.files.download import get_cache_directory
from spanzoo.data.files.writing import write_atomically
from spanzoo.data.vectors.parsing import parse_vectors

logger = logging.getLogger(__name__)

MIN_CACHED_BYTES = 2**20

_FORMAT_VERSION = 1


def load_cached_vectors(path: Path, member: str | None = None) -> tuple[list[str], np.ndarray]:
    """Returns the result of `parse_vectors`. On a cache hit, the table is memory-mapped."""
    file_stat = path.stat()
    if file_stat.st_size < MIN_CACHED_BYTES:
        return parse_vectors(path, member)

    source_hash = _hash_values(str(path.resolve()), member)
    # st_ctime detects a replaced file even if its modification time was preserved.
    version_hash = _hash_values(_FORMAT_VERSION, file_stat.st_size, file_stat.st_mtime_ns, file_stat.st_ctime_ns)
    directory = get_cache_directory() / "vectors"
    words_path = directory / f"{source_hash}-{version_hash}.json"
    table_path = directory / f"{source_hash}-{version_hash}.npy"

    with suppress(OSError, ValueError, EOFError):  # A missing or corrupt cache entry is rebuilt below.
        words = json.loads(words_path.read_bytes())
        table = np.load(table_path, mmap_mode="r")
        if len(words) == len(table):
            return words, table

    words, table = parse_vectors(path, member)
    try:
        for stale_path in [*directory.glob(f"{source_hash}-*.json"), *directory.glob(f"{source_hash}-*.npy")]:
            stale_path.unlink(missing_ok=True)
        with write_atomically(words_path) as words_file, write_atomically(table_path) as table_file:
            words_file.write(json.dumps(words).encode())
            np.save(table_file, table)
    except OSError as error:
        logger.warning("%s will be parsed again next time: %s can't be written (%s).", path, directory, error)
    return words, table


def _hash_values(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
