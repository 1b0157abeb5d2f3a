"""Tests opening and converting an index of format version 1."""

import json
import shutil

import pytest
import tantivy

from spanzoo import Collection, InputError
from tests.conftest import FIXTURES
from tests.documents import MILL
from tests.spanzoo.retrieval.helpers import list_index_files, list_names, retrieve_texts, write_files

FIXTURE_NAMES = ["village/ferry.md", "village/guide.pdf", "village/well.docx"]


@pytest.fixture
def index(tmp_path):
    return shutil.copytree(FIXTURES / "index_v1", tmp_path / "stored")


def add_version_1_file(index, path, name, text):
    """Adds a file to a version 1 index, in the version 1 format. The file has one passage, `text`."""
    status = path.stat()
    fingerprint = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    tantivy_index = tantivy.Index.open(str(index / "passages"))
    tantivy_index.register_tokenizer("english", tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).build())
    key, stored_passage = json.dumps(str(path)), json.dumps([str(path), name, text, [[0, None, None]]])
    with tantivy_index.writer(num_threads=1) as writer:
        writer.add_document(tantivy.Document(key=[key, "file"], stored=json.dumps([str(path), fingerprint]).encode()))
        writer.add_document(tantivy.Document(key=key, words=text, stored=stored_passage.encode()))


def test_index_opens_without_its_files_and_is_not_modified(index):
    files_before = list_index_files(index)
    [hit] = Collection(index).search("Who built mills?")
    assert (hit.name, hit.passage.page, hit.passage.heading_path) == ("village/guide.pdf", 2, ("The mill",))
    assert MILL in hit.passage.text
    assert hit.passage.get_page(hit.passage.text.index("gates")) == 3
    assert list_names(Collection(index)) == FIXTURE_NAMES
    assert list_index_files(index) == files_before


def test_update_keeps_missing_files_outside_its_paths(index, tmp_path):
    collection = Collection(index)
    passages_before = {(hit.name, hit.passage) for hit in collection.search("mill ferry well rain")}
    assert collection.add(write_files(tmp_path / "docs", {"a.txt": "Unrelated."})).read == 1
    assert {(hit.name, hit.passage) for hit in collection.search("mill ferry well rain")} == passages_before
    assert json.loads((index / "index.json").read_text())["format_version"] == 2
    assert not (index / "passages").exists()


def test_update_reparses_every_existing_file(index, tmp_path):
    write_files(tmp_path, {"docs/a.txt": "New boat.", "docs/gone.txt": "", "other/b.txt": "New barge."})
    for name in ("docs/a.txt", "docs/gone.txt", "other/b.txt"):
        add_version_1_file(index, tmp_path / name, name, f"obsolete {name}")
    (tmp_path / "docs/gone.txt").unlink()
    collection = Collection(index)
    changes = collection.add(tmp_path / "docs")
    assert (changes.read, changes.unchanged, changes.forgotten) == (2, 0, 1)
    assert sorted(retrieve_texts(collection, "obsolete new")) == ["New barge.", "New boat."]
    assert sorted(list_names(collection)) == ["docs/a.txt", "other/b.txt", *FIXTURE_NAMES]
    assert collection.add(tmp_path / "docs").read == 0


def test_reparse_failure_keeps_passages_of_unchanged_file(index, tmp_path):
    documents = write_files(tmp_path / "docs", {"a.txt": "%PDF-1.4 truncated"})
    add_version_1_file(index, documents / "a.txt", "docs/a.txt", "old boat")
    assert Collection(index).add(documents).unreachable == 1
    assert retrieve_texts(Collection(index), "boat") == ["old boat"]


def test_failed_update_leaves_version_1_intact(index, tmp_path):
    files_before = list_index_files(index)
    write_files(tmp_path, {"a.txt": "New boat.", "b.txt": "%PDF-1.4 truncated"})
    with pytest.raises(InputError, match=r"b\.txt"):
        Collection(index).add(tmp_path / "a.txt", tmp_path / "b.txt")
    assert list_index_files(index) == files_before
    assert list_names(Collection(index)) == FIXTURE_NAMES


def test_hits_have_positions_and_matches_and_can_be_filtered_by_directory(index, tmp_path):
    documents = write_files(tmp_path / "docs", {"a.txt": ""})
    add_version_1_file(index, documents / "a.txt", "docs/a.txt", "old mill")
    collection = Collection(index)
    hits = collection.search("mill ferry well rain")
    assert max(hit.position for hit in hits) > 0
    assert [collection.load_passages(hit.name)[hit.position] for hit in hits] == [hit.passage for hit in hits]
    [hit] = collection.search("mills", directory="docs")
    assert (hit.text, hit.matches) == ("old mill", [(4, 8)])
