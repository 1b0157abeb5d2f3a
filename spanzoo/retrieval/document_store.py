"""Opens the latest state of an index directory, and updates the index. docs/documents.md describes the format."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from spanzoo.data.errors import InputError, StorageError
from spanzoo.data.files.writing import list_files
from spanzoo.retrieval.manifest import INDEX_VERSION, MANIFEST_FILE, Manifest, deserialize_manifest, serialize_manifest
from spanzoo.retrieval.migrations import index_v1
from spanzoo.retrieval.permissions import inherit_permissions, restrict_to_owner
from spanzoo.retrieval.snapshot import ShardSnapshot, Snapshot
from spanzoo.retrieval.transaction import Transaction, delete_unused_shards
from spanzoo.storage.json_files import load_json, save_json
from spanzoo.storage.versions import read_format_version, wrap_storage_errors

logger = logging.getLogger(__name__)

_LOCK_FILE = ".lock"

_FileStates = list[tuple[int, ...] | None]


class DocumentStore:
    """Reads and updates an index directory. A read sees the last update that any process has committed."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._snapshot: Snapshot | None = None
        self._file_states: _FileStates = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.directory,)

    def has_index(self) -> bool:
        """Returns whether `directory` contains an index.

        The result is False if `directory` is missing or empty. Raises `StorageError` if `directory` has other content.
        """
        with wrap_storage_errors(self.directory):
            manifest_path = self.directory / MANIFEST_FILE
            if manifest_path.is_file() and "format_version" in load_json(manifest_path):
                return True
            if self.directory.is_file() or list_files(self.directory) - {_LOCK_FILE}:
                raise StorageError(
                    f"{self.directory} exists, and is not an index: it has no {MANIFEST_FILE} with a format_version. "
                    "Pass a new or empty directory."
                )
        return False

    @contextmanager
    def read_snapshot(self) -> Iterator[Snapshot]:
        """Yields the latest snapshot. Raises `StorageError` if the index is missing or damaged."""
        with wrap_storage_errors(self.directory), _convert_panics():
            yield self._get_snapshot()

    @contextmanager
    def run_transaction(self) -> Iterator[Transaction]:
        """Creates the index if necessary, and yields a transaction.

        The transaction is committed unless the `with` block raises an exception.
        """
        with self._wrap_write_errors(), _convert_panics():
            if not self.has_index():
                self.directory.mkdir(parents=True, exist_ok=True)
                restrict_to_owner(self.directory)
            with filelock.FileLock(self.directory / _LOCK_FILE, blocking=False):
                is_new = not self.has_index()
                empty_manifest = Manifest(roots=[], shards=[])
                if is_new:
                    save_json(self.directory / MANIFEST_FILE, serialize_manifest(empty_manifest))
                with self.read_snapshot() as snapshot:
                    transaction = Transaction(self.directory, snapshot)
                if isinstance(snapshot, index_v1.SnapshotV1):
                    restrict_to_owner(self.directory)
                inherit_permissions(self.directory / _LOCK_FILE, self.directory)
                self._delete_unused_files()
                try:
                    yield transaction
                    transaction.commit()
                except BaseException:
                    transaction.close()
                    self._delete_unused_files()
                    if is_new and self._load_manifest() == empty_manifest:
                        (self.directory / MANIFEST_FILE).unlink()
                    raise
                try:
                    self._delete_unused_files()
                except OSError as error:
                    logger.warning("The update succeeded, but deleted text remains until the next update: %s", error)

    def _delete_unused_files(self) -> None:
        # Releases the snapshot, because a deleted file occupies disk space for as long as it is memory-mapped.
        self._snapshot = None
        manifest = self._load_manifest()
        delete_unused_shards(self.directory, manifest or Manifest(roots=[], shards=[]))
        if manifest:
            index_v1.delete_files(self.directory)

    def _load_manifest(self) -> Manifest | None:
        """Returns the manifest, or `None` if the index has an earlier format version."""
        stored = load_json(self.directory / MANIFEST_FILE)
        if read_format_version(self.directory, stored, INDEX_VERSION) < INDEX_VERSION:
            return None
        return deserialize_manifest(stored)

    def _get_snapshot(self) -> Snapshot:
        manifest_path = self.directory / MANIFEST_FILE
        with self._lock:
            snapshot = self._snapshot
            if snapshot and _get_file_states([manifest_path, *snapshot.data_files]) == self._file_states:
                return snapshot
            self._snapshot = None
            while True:
                manifest_state = _get_file_states([manifest_path])
                try:
                    snapshot = self._open_snapshot()
                    break
                except (OSError, ValueError):
                    if _get_file_states([manifest_path]) == manifest_state:
                        raise
                    # The manifest has changed, so another process committed an update and deleted shards while this
                    # process was opening them. The loop retries with the new manifest.
            self._file_states = manifest_state + _get_file_states(snapshot.data_files)
            self._snapshot = snapshot
            return snapshot

    def _open_snapshot(self) -> Snapshot:
        if not self.has_index():
            raise StorageError(
                f"There is no index {self.directory}. Create it with `spanzoo index DIRECTORY --index=…`."
            )
        if manifest := self._load_manifest():
            return ShardSnapshot(self.directory, manifest)
        return index_v1.SnapshotV1(self.directory)

    @contextmanager
    def _wrap_write_errors(self) -> Iterator[None]:
        try:
            yield
        except filelock.Timeout as error:
            raise InputError(f"Another process is updating {self.directory}. Wait until it has finished.") from error
        except InputError:
            raise
        except (ValueError, OSError) as error:  # tantivy raises only ValueError
            raise InputError(
                f"{self.directory} can't be written ({error}). The index is unchanged. "
                "Check its permissions and the free disk space."
            ) from error


@contextmanager
def _convert_panics() -> Iterator[None]:
    """Converts a tantivy panic to `ValueError`.

    `PanicException` is identified by name, because it can't be imported and is not a subclass of `Exception`.
    """
    try:
        yield
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        raise ValueError(str(error)) from error


def _get_file_states(paths: Iterable[Path]) -> _FileStates:
    """Returns a value that changes when one of the files is written, replaced or deleted."""
    states: _FileStates = []
    for path in paths:
        try:
            status = os.stat(path)
            states.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            states.append(None)
    return states
