"""Reads an index of format version 1. The next update converts such an index to the current format.

A version 1 index is one tantivy index in `passages/`. It has one document for each passage, and one record document for
each file. The fields are:

- `key`: the file's path as a JSON string. A file's record also has the key "file".
- `words`: a passage's title, heading and text, stemmed.
- `stored`: as JSON, `[path, fingerprint]` for a file's record, and `[path, name, text, locations]` for a passage.
  A location is `[offset, page, heading]`, and applies up to the next location.
"""

import functools
import json
import shutil
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import tantivy
from tantivy import Filter, Occur, Query

from spanzoo.data.text.surrogates import replace_surrogates
from spanzoo.documents.passage import Passage
from spanzoo.retrieval.analysis import analyze_query
from spanzoo.retrieval.hit import Hit
from spanzoo.retrieval.manifest import FileRecord, Manifest
from spanzoo.retrieval.paths import Root
from spanzoo.retrieval.segments import SEGMENT_LIST_FILE, list_segment_files, open_segments
from spanzoo.retrieval.snapshot import Snapshot, restrict_query

_SEGMENTS_DIRECTORY = "passages"
_QUESTION_WORDS = "what which who whom whose when where why how do does did can many much i my".split()  # noqa: SIM905
_FOOTER_END = struct.Struct("<II")  # the length of the footer's JSON, and a magic number


class SnapshotV1(Snapshot):
    """The `Snapshot` of format version 1. It is read-only, and doesn't access the source files."""

    def __init__(self, directory: Path) -> None:
        segments_directory = directory / _SEGMENTS_DIRECTORY
        segment_files = list_segment_files(segments_directory)
        for path in segment_files:
            _verify_checksum(path)
        self.data_files = [segments_directory / SEGMENT_LIST_FILE, *segment_files]
        self._searcher, self._schema = open_segments([segments_directory])
        self._analyzer = _build_query_analyzer()

    @functools.cached_property
    def manifest(self) -> Manifest:
        """The manifest, with roots inferred from the stored file names.

        Format version 1 stored no roots, but each file's name starts with the name of its root.
        """
        root_paths = set()
        for source in self._load_fingerprints():
            for address in self._find_addresses(json.dumps(source), limit=2):
                if _is_passage(stored := self._load_stored(address)):
                    root_paths.add(_get_root_path(source, name=stored[1]))
        return Manifest([Root(path, path, []) for path in sorted(root_paths)], shards=[])

    def load_records(self) -> dict[str, FileRecord]:
        records = {}
        for source, fingerprint in self._load_fingerprints().items():
            passage_count = len(self._find_addresses(json.dumps(source))) - 1
            records[source] = FileRecord(source, fingerprint, None, passage_count, needs_parsing=True)
        return records

    def load_passages(self, source: str) -> list[Passage]:
        stored_values = map(self._load_stored, self._find_addresses(json.dumps(source)))
        return [_convert_passage(stored) for stored in stored_values if _is_passage(stored)]

    def search(self, query: str, count: int, sources: Sequence[str] | None = None) -> Iterator[Hit]:
        terms = dict.fromkeys(self._analyzer.analyze(replace_surrogates(query).replace("\u00ad", "")))
        clauses = [(Occur.Should, Query.term_query(self._schema, "words", term, "freq")) for term in terms]
        tantivy_query = Query.boolean_query(clauses)
        if sources is not None:
            source_query = Query.term_set_query(self._schema, "key", list(map(json.dumps, sources)))
            tantivy_query = restrict_query(tantivy_query, source_query)
        for score, address in self._searcher.search(tantivy_query, count, count=False).hits:
            stored = self._load_stored(address)
            position = self._find_position(stored[0], address)
            yield self._make_hit(score, stored[0], _convert_passage(stored), position, analyze_query(query))

    def _find_position(self, source: str, address: tantivy.DocAddress) -> int:
        """Returns the index of the passage at `address` in the result of `load_passages`."""
        keys = map(_get_sort_key, self._find_addresses(json.dumps(source)))
        return [key for key in keys if key not in self._record_keys].index(_get_sort_key(address))

    @functools.cached_property
    def _record_keys(self) -> set[tuple[int, int]]:
        """The `(segment_ord, doc)` addresses of the tantivy documents that are file records rather than passages."""
        return set(map(_get_sort_key, self._find_addresses("file")))

    def _load_fingerprints(self) -> dict[str, list[int] | None]:
        return dict(self._load_stored(address) for address in self._find_addresses("file"))

    def _find_addresses(self, key: str, limit: int | None = None) -> list[tantivy.DocAddress]:
        """Returns the addresses of the documents whose "key" field equals `key`, in storage order.

        `limit` is the maximum number of addresses. If `limit` is None, all addresses are returned.
        """
        query = Query.const_score_query(Query.term_query(self._schema, "key", key, "basic"), 1)
        limit = limit or self._searcher.doc_freq("key", key) or 1
        addresses = [address for _, address in self._searcher.search(query, limit, count=False).hits]
        return sorted(addresses, key=_get_sort_key)

    def _load_stored(self, address: tantivy.DocAddress) -> list[Any]:
        return json.loads(self._searcher.doc(address)["stored"][0])


def delete_files(directory: Path) -> None:
    """Deletes the remaining version 1 files of a converted index."""
    if (directory / _SEGMENTS_DIRECTORY).exists():
        shutil.rmtree(directory / _SEGMENTS_DIRECTORY)


def _verify_checksum(path: Path) -> None:
    """Compares a segment file with the CRC-32 in its footer, which tantivy writes but does not check."""
    content = memoryview(path.read_bytes())
    try:
        footer_length, _ = _FOOTER_END.unpack(content[-_FOOTER_END.size :])
        footer_start = -_FOOTER_END.size - footer_length
        footer = json.loads(bytes(content[footer_start : -_FOOTER_END.size]))
    except (struct.error, ValueError) as error:
        raise ValueError(f"{path.name} has no valid footer") from error
    if zlib.crc32(content[:footer_start]) != footer["crc"]:
        raise ValueError(f"{path.name} does not match its checksum")


def _build_query_analyzer() -> tantivy.TextAnalyzer:
    return (
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        .filter(Filter.remove_long(60))
        .filter(Filter.lowercase())
        .filter(Filter.ascii_fold())
        .filter(Filter.stopword("english"))
        .filter(Filter.custom_stopword(_QUESTION_WORDS))
        .filter(Filter.stemmer("english"))
        .build()
    )


def _get_sort_key(address: tantivy.DocAddress) -> tuple[int, int]:
    return address.segment_ord, address.doc


def _is_passage(stored: list[Any]) -> bool:
    return len(stored) == 4


def _convert_passage(stored: list[Any]) -> Passage:
    _, _, text, locations = stored
    _, first_page, _ = locations[0]
    _, _, heading = locations[-1]
    page_breaks = tuple((offset, page) for offset, page, _ in locations if page != first_page)
    return Passage(text, (heading,) if heading else (), first_page, page_breaks=page_breaks)


def _get_root_path(source: str, name: str) -> str:
    """Returns the indexed directory that `name` starts with, or `source` if the file was added individually."""
    name_parts = PurePath(name).parts
    if len(name_parts) == 1:
        return source
    # If the file was found through a symbolic link, `name` is not a suffix of `source`.
    candidates = [parent for parent in PurePath(source).parents if parent.name == name_parts[0]]
    exact_matches = [parent for parent in candidates if parent.joinpath(*name_parts[1:]) == PurePath(source)]
    return str(next(iter(exact_matches + candidates), source))
