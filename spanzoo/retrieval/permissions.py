"""Applies the permissions of an index's directory to the index's files."""

import contextlib
import os
import stat
from pathlib import Path

OWNER_ONLY_MODE = 0o700
_READ_WRITE_BITS = 0o666


def inherit_permissions(path: Path, index_directory: Path) -> None:
    """Gives `path` the mode, group and owner of `index_directory`, so that a shared index stays shared."""
    expected = index_directory.stat()
    mode = stat.S_IMODE(expected.st_mode)
    # Changing a mode or group requires ownership, and changing the owner requires root. Some file systems support none
    # of these attributes.
    with contextlib.suppress(PermissionError):
        path.chmod(mode if path.is_dir() else mode & _READ_WRITE_BITS)
        if os.name == "posix":
            os.chown(path, -1, expected.st_gid)
            os.chown(path, expected.st_uid, -1)


def restrict_to_owner(index_directory: Path) -> None:
    with contextlib.suppress(PermissionError):
        index_directory.chmod(OWNER_ONLY_MODE)
