"""Validates and writes the `--output` file. A command overwrites a file only if the same command wrote it."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.data.files.writing import write_atomically

_STDOUT_DESCRIPTOR = 1


class OutputFile:
    """An output path that is validated before the command does its work.

    Symlinks are followed. A pipe or a device is written to directly, and a regular file is replaced atomically.

    Args:
        name: The value of `--output`.
        is_previous_output: A function that returns whether this command wrote an existing file. Only such a file may be
            replaced.
        input_names: The paths that the command reads, which are never replaced.
    """

    def __init__(self, name: str, is_previous_output: Callable[[Path], bool], *input_names: str | None) -> None:
        self.path = expand_home(name)
        if self.path.is_dir():
            raise InputError(f"--output={name} is a directory. Pass the path of a file.")
        self._is_stdout = self.path.exists() and os.path.samestat(self.path.stat(), os.fstat(_STDOUT_DESCRIPTOR))
        self.is_stream = self._is_stdout or (self.path.exists() and not self.path.is_file())
        if self.is_stream:
            return
        self._real_path = _resolve_path(name)
        if any(_resolve_path(input_name) == self._real_path for input_name in input_names if input_name):
            raise InputError(f"--output={name} would replace an input file. Pass another path.")
        has_content = self._real_path.exists() and self._real_path.stat().st_size > 0
        if has_content and not is_previous_output(self._real_path):
            raise InputError(f"{name} exists, and this command didn't write it. Pass another --output, or delete it.")
        self._real_path.parent.mkdir(parents=True, exist_ok=True)

    def write_bytes(self, content: bytes) -> None:
        if self._is_stdout:
            sys.stdout.flush()
            sys.stdout.buffer.write(content)
        elif self.is_stream:
            self.path.write_bytes(content)
        else:
            with write_atomically(self._real_path) as file:
                if self._real_path.exists():  # Preserves the permissions of the replaced file.
                    shutil.copymode(self._real_path, file.name)
                file.write(content)


def _resolve_path(name: str) -> Path:
    return Path(os.path.realpath(expand_home(name)))
