"""Atomic writes of files and directories."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Opens a temporary file that becomes `path` if the block succeeds, and is deleted otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{path.name}.{uuid.uuid4().hex}.part")
    file = temporary_path.open("wb")
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # Without `fsync`, a power failure after the rename could leave an empty file.
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def write_directory(path: Path) -> Iterator[Path]:
    """Yields an empty directory that replaces `path` if the block succeeds. Until then, `path` is unchanged."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f"{path.name}.", suffix=".part") as temporary_directory:
        staging_path = Path(temporary_directory, "new")
        backup_path = Path(temporary_directory, "old")
        staging_path.mkdir()
        yield staging_path
        try:
            if path.exists():
                path.rename(backup_path)
            staging_path.rename(path)
        finally:
            if backup_path.exists() and not path.exists():
                backup_path.rename(path)


def list_files(directory: Path) -> set[str]:
    """Returns the relative paths of all files and symlinks under `directory`, except macOS's .DS_Store files."""
    paths = (path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(directory).as_posix() for path in paths if path.name != ".DS_Store"}
