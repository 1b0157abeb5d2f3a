"""Expands "~" in the paths that users pass."""

import os
from pathlib import Path


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expands a leading "~" or "~user". Unlike `Path.expanduser`, leaves a file name such as "~notes.txt" unchanged."""
    return Path(os.path.expanduser(path))
