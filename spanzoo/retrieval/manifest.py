"""Defines an index's manifest (`index.json`), which lists the roots and shards, and the record of each indexed file."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from spanzoo.retrieval.paths import Root

INDEX_VERSION = 2
MANIFEST_FILE = "index.json"


@dataclass(frozen=True)
class FileRecord:
    """An indexed file.

    Attributes:
        source: The file's absolute path, with symbolic links resolved.
        fingerprint: The file's size, modification time and status change time, or `None` if `stat` failed.
        device: The id of the file's file system, which distinguishes an unmounted directory from an emptied directory.
        passage_count: The number of passages in the file.
        shard: The name of the shard that stores the passages, or `None` before they are written.
        needs_parsing: Whether the passages are from an earlier format version, and must be replaced.
    """

    source: str
    fingerprint: list[int] | None
    device: int | None
    passage_count: int = 0
    shard: str | None = None
    needs_parsing: bool = False


@dataclass(frozen=True)
class Shard:
    """An immutable directory that stores the passages of a subset of the indexed files.

    `checksums` maps the name of each data file in the directory to its checksum.
    """

    name: str
    passage_count: int
    checksums: dict[str, str]


@dataclass(frozen=True)
class Manifest:
    roots: list[Root]
    shards: list[Shard]


def serialize_manifest(manifest: Manifest) -> dict[str, Any]:
    content = dataclasses.asdict(manifest)
    return {"format_version": INDEX_VERSION, **content, "checksum": _compute_json_checksum(content)}


def deserialize_manifest(stored: dict[str, Any]) -> Manifest:
    """Returns the manifest in `stored`. Raises `ValueError` if the content does not match its checksum."""
    content = {"roots": stored["roots"], "shards": stored["shards"]}
    if stored["checksum"] != _compute_json_checksum(content):
        raise ValueError(f"{MANIFEST_FILE} does not match its checksum")
    return Manifest([Root(**root) for root in content["roots"]], [Shard(**shard) for shard in content["shards"]])


def compute_file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]


def _compute_json_checksum(value: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())
