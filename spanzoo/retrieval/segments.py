"""Opens the segments of several tantivy indexes as a single index, without writing to their directories."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tantivy

from spanzoo.data.errors import StorageError
from spanzoo.storage.json_files import encode_json, load_json

SEGMENT_LIST_FILE = "meta.json"
_SEGMENT_SUFFIXES = ("term", "idx", "pos", "fieldnorm", "fast", "store")


def list_segment_files(directory: Path) -> list[Path]:
    """Returns the files of the committed segments of the tantivy index in `directory`."""
    paths = []
    for segment in load_json(directory / SEGMENT_LIST_FILE)["segments"]:
        stem = segment["segment_id"].replace("-", "")
        paths += [directory / f"{stem}.{suffix}" for suffix in _SEGMENT_SUFFIXES]
        if deletes := segment["deletes"]:
            paths.append(directory / f"{stem}.{deletes['opstamp']}.del")
    return paths


def open_segments(directories: Sequence[Path]) -> tuple[tantivy.Searcher, tantivy.Schema]:
    """Opens one or more tantivy indexes with the same schema. Term statistics are computed across all indexes.

    tantivy creates a lock file in any directory that it reads. To keep `directories` unchanged, tantivy opens a
    temporary directory of links to the segment files. The searcher memory-maps the files, so the temporary directory
    can be deleted once the searcher exists.
    """
    descriptions = [load_json(directory / SEGMENT_LIST_FILE) for directory in directories]
    segments = [segment for description in descriptions for segment in description["segments"]]
    segment_list = encode_json(descriptions[0] | {"segments": segments})
    paths_by_directory = [list_segment_files(directory) for directory in directories]
    with _make_link_directory(paths_by_directory, segment_list) as link_directory:
        index = tantivy.Index.open(link_directory)
        index.config_reader("manual")
        return index.searcher(), index.schema


@contextmanager
def _make_link_directory(paths_by_directory: list[list[Path]], segment_list: bytes) -> Iterator[str]:
    try:
        with tempfile.TemporaryDirectory(prefix="spanzoo-", ignore_cleanup_errors=True) as directory:
            Path(directory, SEGMENT_LIST_FILE).write_bytes(segment_list)
            for number, paths in enumerate(filter(None, paths_by_directory)):
                _link_files(paths, Path(directory), directory_link_name=str(number))
            yield directory
    except OSError as error:  # tantivy raises only ValueError
        raise StorageError(
            f"Opening an index needs a writable temporary directory ({error}). Set $TMPDIR to one."
        ) from error


def _link_files(paths: list[Path], link_directory: Path, directory_link_name: str) -> None:
    """Links `paths`, which are in one directory, into `link_directory`.

    Except on Windows, each link resolves through `directory_link_name`, a new symbolic link to the files' directory.
    """
    if os.name == "nt":  # a symbolic link needs a privilege on Windows
        for path in paths:
            (link_directory / path.name).hardlink_to(path)
        return
    # Each file is linked through one directory link, which keeps the targets short. A target under 60 bytes is stored
    # in the link's inode, so the link is much faster to create and delete.
    (link_directory / directory_link_name).symlink_to(paths[0].parent)
    for path in paths:
        (link_directory / path.name).symlink_to(Path(directory_link_name, path.name))
