"""Represents the paths that were added to an index, and derives each file's name from those paths."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.files.home import expand_home


@dataclass(frozen=True)
class Root:
    """A file or directory that was passed to `Collection.add`.

    Attributes:
        given_path: The absolute path, with its symbolic links unresolved.
        real_path: The resolved `given_path` at the time when the root was added.
        exclude: The patterns of the files to exclude from the index.
        base_url: The URL at which the directory is published, or an empty string. If the root is a file, this is the
            URL of the file's parent directory.
    """

    given_path: str
    real_path: str
    exclude: list[str]
    base_url: str = ""


def make_root(path: str | os.PathLike[str]) -> Root:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Pass each path as a separate argument, as in add(*paths). Received: {format_value(path)}")
    if not os.fspath(path):
        raise InputError("A path is an empty string. Pass '.' for the working directory.")
    expanded = expand_home(path)
    return Root(os.path.abspath(expanded), os.path.realpath(expanded), [])


class PathSet:
    """A set of absolute paths. The `in` operator also accepts any descendant of a member."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)

    def __contains__(self, path: str) -> bool:
        return self.find_outermost_ancestor(path) is not None

    def find_outermost_ancestor(self, path: str) -> str | None:
        """Returns the shortest member that equals `path` or is an ancestor of `path`, or None if there is none."""
        return next((ancestor for ancestor in list_ancestors(path) if ancestor in self._paths), None)


def list_ancestors(path: str) -> list[str]:
    """Returns the ancestors of an absolute path, outermost first, and `path` itself."""
    ancestors = [path]
    while (parent := os.path.dirname(ancestors[-1])) != ancestors[-1]:
        ancestors.append(parent)
    return ancestors[::-1]


class FileNames:
    """Assigns each indexed file a unique name.

    A name is the label of the file's outermost root, followed by the file's path relative to that root. A root's label
    is the shortest unique suffix of the root's path.
    """

    def __init__(self, roots: Iterable[Root]) -> None:
        paths = {root.real_path for root in roots}
        self._roots = PathSet(paths)
        self._labels = _make_unique_labels(
            [path for path in paths if self._roots.find_outermost_ancestor(path) == path]
        )

    def get_name(self, source: str) -> str:
        root = self._roots.find_outermost_ancestor(source)
        if root is None:
            return os.path.basename(source)
        return PurePath(*self._labels[root], os.path.relpath(source, root)).as_posix()


def _make_unique_labels(paths: list[str]) -> dict[str, tuple[str, ...]]:
    """Returns a label for each path, which consists of the path's last components.

    No label is a prefix of another label. `paths` must not be nested.
    """
    labels = {path: PurePath(path).parts[-1:] for path in paths}
    while True:
        prefix_counts = Counter(label[:end] for label in labels.values() for end in range(1, len(label) + 1))
        ambiguous_paths = [path for path, label in labels.items() if prefix_counts[label] > 1]
        if not ambiguous_paths:
            return labels
        for path in ambiguous_paths:
            labels[path] = PurePath(path).parts[-len(labels[path]) - 1 :]


def escape_unprintable(text: str) -> str:
    """Replaces control characters and surrogates, which a file name may contain, so that `text` is safe to print."""
    return "".join(character if character.isprintable() else "?" for character in text)
