"""Checks a directory's format version, and raises `StorageError` if the directory is too new or damaged."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spanzoo.data.errors import InputError, StorageError

FORMAT_VERSION = 3  # the format version of model and run directories


def read_format_version(directory: Path, description: Mapping[str, Any], newest: int = FORMAT_VERSION) -> int:
    """Returns the "format_version" in `description`, which is the content of a JSON file.

    Raises `StorageError` if the version is greater than `newest`.
    """
    version = description["format_version"]
    if version > newest:
        raise StorageError(
            f"{directory} has format version {version}, which is newer than this release supports ({newest}). "
            "Upgrade spanzoo."
        )
    return int(version)


@contextmanager
def wrap_storage_errors(directory: Path) -> Iterator[None]:
    """Raises `StorageError` in place of an exception caused by a damaged or unreadable file in `directory`."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        if re.search("Permission ?[Dd]enied|Read-only file system", str(error)):  # tantivy's errors have no errno
            raise StorageError(
                f"This account lacks the permission to open {directory}. Use the account that made it, or a copy."
            ) from error
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise StorageError(f"{directory} is damaged: {cause}. Restore it from a backup, or recreate it.") from error
