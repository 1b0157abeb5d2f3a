"""Looks up the files of an index by name, without accessing the file system."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spanzoo.data.errors import InputError, format_value


class NotIndexedError(InputError):
    """Raised if an index has no file or directory with the requested name."""


@dataclass(frozen=True)
class IndexedFile:
    """A file in an index.

    `source` and `name` have the same meaning as in `Hit`. `url` is the file's URL, without a fragment.
    """

    source: str
    name: str
    passage_count: int
    url: str | None = None


class FileCatalog:
    def __init__(self, files: Iterable[IndexedFile]) -> None:
        self._files_by_name = {file.name: file for file in sorted(files, key=lambda file: file.source)}

    def get_file(self, name: str) -> IndexedFile:
        if name not in self._files_by_name:
            raise NotIndexedError(f"The index has no file named {format_value(name)}.")
        return self._files_by_name[name]

    def list_files(self, directory: str | None = None) -> list[IndexedFile]:
        """Returns the files under `directory`, or all files if `directory` is None. The result is sorted by path."""
        if directory is None:
            return list(self._files_by_name.values())
        if not isinstance(directory, str):
            raise InputError(f"`directory` must be a string. Received: {format_value(directory)}")
        prefix = directory.removesuffix("/") + "/"
        files = [file for name, file in self._files_by_name.items() if name.startswith(prefix)]
        if not files:
            example = next((name.rpartition("/")[0] for name in self._files_by_name if "/" in name), None)
            hint = f" Pass the start of a file's name, such as {format_value(example)}." if example else ""
            raise NotIndexedError(f"The index has no directory named {format_value(directory)}.{hint}")
        return files


def count_files_by_directory(files: Iterable[IndexedFile]) -> Counter[str]:
    """Returns the number of `files` under each directory, including the files in subdirectories."""
    return Counter(directory for file in files for directory in _list_directories(file.name))


def _list_directories(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name
