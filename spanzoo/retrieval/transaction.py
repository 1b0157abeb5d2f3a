"""Updates an index atomically."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from spanzoo.documents.passage import Passage
from spanzoo.retrieval.manifest import MANIFEST_FILE, FileRecord, Manifest, Shard, serialize_manifest
from spanzoo.retrieval.paths import Root, list_ancestors
from spanzoo.retrieval.permissions import inherit_permissions
from spanzoo.retrieval.shards import SHARDS_DIRECTORY, ShardWriter
from spanzoo.retrieval.snapshot import Snapshot
from spanzoo.storage.json_files import save_json

# Limits on the size and the number of shards. Large shards make deletion slow, because deleting a file rewrites its
# shard. Many shards make search slow, because a query visits every shard.
TARGET_SHARD_PASSAGES = 4096
_LARGE_INDEX_SHARD_RATIO = 1 / 16  # a large index's shard size, as a fraction of all passages
_MAX_SHARD_COUNT = 64
_STAGED_MANIFEST_FILE = "next.json"


class Transaction:
    """An update that writes new shards next to the shards of `snapshot`. Readers see no change before `commit`.

    Attributes:
        records: The file records of `snapshot`, keyed by `source`, excluding the deleted and replaced files.
        roots: The roots that `commit` stores in the manifest. The caller may reassign this attribute.
    """

    def __init__(self, directory: Path, snapshot: Snapshot) -> None:
        self.records = snapshot.load_records()
        self.roots = snapshot.manifest.roots
        self._directory = directory
        self._snapshot = snapshot
        self._written_sources: list[str] = []
        self._outdated_shards: set[str | None] = set()
        self._new_shards: list[Shard] = []
        self._writer: ShardWriter | None = None

    def delete_file(self, source: str) -> None:
        if record := self.records.pop(source, None):
            self._outdated_shards.add(record.shard)

    def write_file(self, record: FileRecord, passages: Sequence[Passage]) -> None:
        """Adds a file, or replaces the file with the same `source`."""
        self.delete_file(record.source)
        self._writer = self._writer or ShardWriter(self._directory)
        self._writer.add_file(record, passages)
        self._written_sources.append(record.source)
        total_count = sum(shard.passage_count for shard in self._snapshot.manifest.shards + self._new_shards)
        if self._writer.passage_count >= max(TARGET_SHARD_PASSAGES, _LARGE_INDEX_SHARD_RATIO * total_count):
            self._finish_shard()

    def commit(self) -> None:
        """Copies each file in `records` to a new shard unless its shard is reused, and replaces the manifest.

        See `_select_reused_shards` for which shards are reused.
        """
        reused_shards = self._select_reused_shards()
        reused_names = {shard.name for shard in reused_shards}
        for record in list(self.records.values()):
            if record.shard not in reused_names:
                self.write_file(record, self._snapshot.load_passages(record.source))
        self._finish_shard()
        manifest = Manifest(self._select_nonempty_roots(), reused_shards + self._new_shards)
        save_manifest(self._directory, manifest)

    def close(self) -> None:
        if self._writer:
            # A `ValueError` from `close` is suppressed, so that it doesn't mask the exception that aborted the update.
            with contextlib.suppress(ValueError):
                self._writer.close()

    def _finish_shard(self) -> None:
        if self._writer:
            self._new_shards.append(self._writer.finalize_shard())
            self._writer = None

    def _select_reused_shards(self) -> list[Shard]:
        """Returns the shards to keep unchanged. `commit` merges the other shards into the new shards.

        A shard is outdated, and is never kept, if one of its files was deleted or replaced. If the transaction wrote
        files, a shard must also have at least `TARGET_SHARD_PASSAGES / 2` passages, and only the `_MAX_SHARD_COUNT`
        largest shards are kept.
        """
        shards = [shard for shard in self._snapshot.manifest.shards if shard.name not in self._outdated_shards]
        if not self._written_sources:
            return shards
        shards = [shard for shard in shards if shard.passage_count >= TARGET_SHARD_PASSAGES / 2]
        return sorted(shards, key=lambda shard: shard.passage_count, reverse=True)[:_MAX_SHARD_COUNT]

    def _select_nonempty_roots(self) -> list[Root]:
        nonempty_paths = {*self.records, *self._written_sources}
        for directory in {os.path.dirname(source) for source in nonempty_paths}:
            nonempty_paths.update(list_ancestors(directory))
        return [root for root in self.roots if root.real_path in nonempty_paths or root.exclude or root.base_url]


def save_manifest(directory: Path, manifest: Manifest) -> None:
    """Applies the permissions of `directory` to the manifest and the shards, then replaces the manifest atomically."""
    shards_directory = directory / SHARDS_DIRECTORY
    staged_path = shards_directory / _STAGED_MANIFEST_FILE
    save_json(staged_path, serialize_manifest(manifest))
    for path in (shards_directory, *shards_directory.rglob("*")):
        inherit_permissions(path, directory)
    staged_path.replace(directory / MANIFEST_FILE)


def delete_unused_shards(directory: Path, manifest: Manifest) -> None:
    """Deletes the files that `manifest` does not list: outdated shards, and the output of a failed or killed update."""
    used_names = {shard.name for shard in manifest.shards}
    for path in (directory / SHARDS_DIRECTORY).glob("*"):
        if path.is_file():
            path.unlink()
        elif path.name not in used_names:
            shutil.rmtree(path)
