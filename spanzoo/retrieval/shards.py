"""Writes shards. A shard is an immutable tantivy index, so deleting a passage requires rewriting its shard."""

import dataclasses
import json
import uuid
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

import tantivy

from spanzoo.documents.passage import Passage
from spanzoo.retrieval.analysis import analyze_text
from spanzoo.retrieval.manifest import FileRecord, Shard, compute_file_checksum
from spanzoo.retrieval.segments import SEGMENT_LIST_FILE, list_segment_files
from spanzoo.storage.json_files import save_json

SHARDS_DIRECTORY = "shards"
RECORDS_FILE = "files.json"
_WRITER_HEAP_BYTES = 32 * 2**20


def build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("source", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_bytes_field("passage", stored=True)
    return builder.build()


def encode_source(source: str) -> str:
    """Encodes the file path `source` as an ASCII JSON string, for a shard's `source` field.

    The escaping is necessary because a path may be invalid Unicode.
    """
    return json.dumps(source)


def decode_passage(stored: dict[str, Any]) -> Passage:
    page_breaks = tuple((offset, page) for offset, page in stored["page_breaks"])
    return Passage(stored["text"], tuple(stored["heading_path"]), stored["page"], stored["anchor"], page_breaks)


def parse_file_records(content: bytes) -> list[FileRecord]:
    """Parses the `content` of a shard's `RECORDS_FILE`."""
    return [FileRecord(**record) for record in json.loads(content)]


class ShardWriter:
    """Writes a new shard of the index in `index_directory`. The shard takes effect once the manifest lists it."""

    def __init__(self, index_directory: Path) -> None:
        self.passage_count = 0
        self._directory = index_directory / SHARDS_DIRECTORY / uuid.uuid4().hex
        self._directory.mkdir(mode=0o700, parents=True)
        self._records: list[FileRecord] = []
        index = tantivy.Index(build_schema(), str(self._directory))
        index.config_reader("manual")
        self._writer: tantivy.IndexWriter | None = index.writer(_WRITER_HEAP_BYTES, num_threads=1)

    def add_file(self, record: FileRecord, passages: Sequence[Passage]) -> None:
        assert self._writer
        source_term = encode_source(record.source)
        file_stem = PurePath(record.source).stem
        for position, passage in enumerate(passages):
            stored = {
                "source": record.source,
                "position": position,
                "text": passage.text,
                "heading_path": passage.heading_path,
                "page": passage.page,
                "anchor": passage.anchor,
                "page_breaks": passage.page_breaks,
            }
            document = tantivy.Document()
            document.add_text("source", source_term)
            document.add_text("terms", _analyze_passage(passage, file_stem))
            document.add_bytes("passage", json.dumps(stored).encode())
            self._writer.add_document(document)
        self._records.append(dataclasses.replace(record, passage_count=len(passages), shard=self._directory.name))
        self.passage_count += len(passages)

    def finalize_shard(self) -> Shard:
        """Flushes the shard to disk, and returns its entry for the manifest."""
        assert self._writer
        self._writer.commit()
        self.close()
        save_json(self._directory / RECORDS_FILE, [vars(record) for record in self._records])
        paths = [self._directory / RECORDS_FILE, self._directory / SEGMENT_LIST_FILE]
        paths += list_segment_files(self._directory)
        for writer_file in set(self._directory.iterdir()) - set(paths):
            writer_file.unlink()
        checksums = {path.name: compute_file_checksum(path) for path in paths}
        return Shard(self._directory.name, self.passage_count, checksums)

    def close(self) -> None:
        """Stops tantivy's threads."""
        writer, self._writer = self._writer, None
        if writer:
            writer.wait_merging_threads()


def _analyze_passage(passage: Passage, file_stem: str) -> str:
    """Returns the search terms of `file_stem`, and of the heading path and text of `passage`.

    The innermost heading is the most informative, so it is included twice.
    """
    return analyze_text(" ".join([file_stem, *passage.heading_path, *passage.heading_path[-1:], passage.text]))
