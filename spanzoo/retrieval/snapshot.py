"""Provides read-only snapshots of an index's committed state."""

import abc
import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Occur, Query

from spanzoo.documents.passage import Passage
from spanzoo.retrieval.analysis import analyze_query
from spanzoo.retrieval.catalog import FileCatalog, IndexedFile
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.manifest import FileRecord, Manifest, compute_file_checksum
from spanzoo.retrieval.paths import FileNames
from spanzoo.retrieval.segments import open_segments
from spanzoo.retrieval.shards import (
    RECORDS_FILE,
    SHARDS_DIRECTORY,
    build_schema,
    decode_passage,
    encode_source,
    parse_file_records,
)
from spanzoo.retrieval.spelling import SpellingCorrector
from spanzoo.retrieval.urls import FileUrls


class Snapshot(abc.ABC):
    """An open index of any format version, whose checksums have been verified.

    Attributes:
        data_files: The files that were verified. If one of them changes, the snapshot must be opened again.
    """

    data_files: list[Path]

    @property
    @abc.abstractmethod
    def manifest(self) -> Manifest: ...

    @abc.abstractmethod
    def load_records(self) -> dict[str, FileRecord]:
        """Returns the record of each indexed file, by its `source`."""

    @abc.abstractmethod
    def load_passages(self, source: str) -> list[Passage]:
        """Returns the passages of a file, in order."""

    @abc.abstractmethod
    def search(self, query: str, count: int, sources: Sequence[str] | None = None) -> Iterator[Hit]:
        """Yields up to `count` hits, by descending score. `query` is analyzed into terms, and never parsed as syntax.

        If `sources` is given, only those files are searched. The filter does not change the scores.
        """

    def correct_query(self, query: str) -> str:
        """Returns `query` with its typos corrected. The default implementation corrects nothing."""
        return query

    @functools.cached_property
    def catalog(self) -> FileCatalog:
        return FileCatalog(
            IndexedFile(source, self._names.get_name(source), record.passage_count, self._urls.get_url(source))
            for source, record in self.load_records().items()
        )

    @functools.cached_property
    def _names(self) -> FileNames:
        return FileNames(self.manifest.roots)

    @functools.cached_property
    def _urls(self) -> FileUrls:
        return FileUrls(self.manifest.roots)

    def _make_hit(self, score: float, source: str, passage: Passage, position: int, terms: Sequence[str]) -> Hit:
        name = self._names.get_name(source)
        return Hit(score, source, name, passage, position, self._urls.get_url(source), frozenset(terms))


def restrict_query(query: Query, filter_query: Query) -> Query:
    """Returns a query for the documents that match both `query` and `filter_query`, with the scores of `query`."""
    return Query.boolean_query([(Occur.Must, query), (Occur.Must, Query.const_score_query(filter_query, 0))])


class ShardSnapshot(Snapshot):
    """The `Snapshot` of the current format version."""

    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self._manifest = manifest
        self._shard_directories = [directory / SHARDS_DIRECTORY / shard.name for shard in manifest.shards]
        self.data_files: list[Path] = []
        for shard, shard_directory in zip(manifest.shards, self._shard_directories, strict=True):
            for file_name, checksum in shard.checksums.items():
                path = shard_directory / file_name
                if compute_file_checksum(path) != checksum:
                    raise ValueError(f"{path.relative_to(directory)} does not match its checksum")
                self.data_files.append(path)
        # The records are read now, because an update may delete the shards while this snapshot is in use.
        self._record_files = [(path / RECORDS_FILE).read_bytes() for path in self._shard_directories]
        if self._shard_directories:
            self._searcher, self._schema = open_segments(self._shard_directories)
        else:
            self._schema = build_schema()
            self._searcher = tantivy.Index(self._schema).searcher()

    @property
    def manifest(self) -> Manifest:
        return self._manifest

    def load_records(self) -> dict[str, FileRecord]:
        return {record.source: record for content in self._record_files for record in parse_file_records(content)}

    def load_passages(self, source: str) -> list[Passage]:
        query = Query.term_query(self._schema, "source", encode_source(source), "basic")
        passage_count = self._searcher.doc_freq("source", encode_source(source))
        matches = self._searcher.search(query, max(passage_count, 1), count=False).hits
        stored_passages = [self._load_stored_passage(address) for _, address in matches]
        return [decode_passage(stored) for stored in sorted(stored_passages, key=lambda stored: stored["position"])]

    def correct_query(self, query: str) -> str:
        return SpellingCorrector(self._searcher, self._schema, "terms", self._load_passage).correct_query(query)

    def search(self, query: str, count: int, sources: Sequence[str] | None = None) -> Iterator[Hit]:
        terms = analyze_query(query)
        tantivy_query = Query.boolean_query(
            [(Occur.Should, Query.term_query(self._schema, "terms", term, "freq")) for term in terms]
        )
        if sources is not None:
            source_query = Query.term_set_query(self._schema, "source", list(map(encode_source, sources)))
            tantivy_query = restrict_query(tantivy_query, source_query)
        for score, address in self._searcher.search(tantivy_query, count, count=False).hits:
            stored = self._load_stored_passage(address)
            yield self._make_hit(score, stored["source"], decode_passage(stored), stored["position"], terms)

    def _load_passage(self, address: tantivy.DocAddress) -> Passage:
        return decode_passage(self._load_stored_passage(address))

    def _load_stored_passage(self, address: tantivy.DocAddress) -> dict[str, Any]:
        return json.loads(self._searcher.doc(address)["passage"][0])
