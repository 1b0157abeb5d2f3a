"""Tests an index on disk: atomic updates, deletion of text, and detection of corrupt files."""

import random
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo import Collection, InputError
from spanzoo.data.errors import StorageError
from spanzoo.documents.passage import Passage
from spanzoo.retrieval import document_store, parse_pool, transaction
from tests.conftest import FIXTURES
from tests.documents import FERRY, MILL
from tests.spanzoo.retrieval.helpers import build_collection, list_index_files, retrieve_texts, write_files

TEXTS = {"ferry.txt": FERRY, "mill.txt": MILL}
FAILING_UPDATE = """
import os, resource, signal, sys, spanzoo
from spanzoo.retrieval import transaction

if sys.argv[1] == "kill":
    transaction.save_manifest = lambda *arguments: os.kill(os.getpid(), signal.SIGKILL)
else:
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
try:
    spanzoo.Collection("my.index").add("docs")
except spanzoo.InputError as error:
    print(error)
"""


def read_index_bytes(index_directory):
    return b"".join(path.read_bytes() for path in list_index_files(index_directory))


@pytest.mark.parametrize("action", ["delete", "replace", "remove", "exclude"])
def test_deleted_text_is_removed_from_index_files(action, tmp_path):
    secret, path = "zq81xk47vw", tmp_path / "docs/bank.txt"
    collection = build_collection(tmp_path, {**TEXTS, "bank.txt": f"The code is {secret}."})
    assert secret.encode() in read_index_bytes(tmp_path / "my.index")
    if action == "delete":
        path.unlink()
    elif action == "replace":
        path.write_text("The code has changed.")
    if action == "remove":
        collection.remove(path)
    else:
        collection.add(tmp_path / "docs", exclude=["bank.txt"] if action == "exclude" else None)
    assert secret.encode() not in read_index_bytes(tmp_path / "my.index")
    assert retrieve_texts(collection, "ferry") == [FERRY]


FILE_STATES = st.dictionaries(st.sampled_from("abcdef"), st.lists(st.integers(0, 5), max_size=4), min_size=1)


@settings(max_examples=10)
@given(st.lists(FILE_STATES, min_size=2, max_size=4))
def test_updates_give_the_same_hits_and_scores_as_a_new_index(states):
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(transaction, "TARGET_SHARD_PASSAGES", 3)
        documents, updated = Path(name, "docs"), Collection(Path(name, "updated"))
        previous = {}
        for state in states:
            for file in previous.keys() - state.keys():
                (documents / f"{file}.txt").unlink()
            for file, numbers in state.items():
                if previous.get(file) != numbers:
                    paragraphs = [f"{file}{index} " + f"word{number} " * 60 for index, number in enumerate(numbers)]
                    write_files(documents, {f"{file}.txt": "\n\n".join(paragraphs)})
            updated.add(documents)
            previous = state
        new = Collection(Path(name, "new"))
        new.add(documents)
        assert updated.list_files() == new.list_files()
        for number in range(6):
            assert set(updated.search(f"word{number}", 100)) == set(new.search(f"word{number}", 100))


def test_update_rewrites_only_the_shard_of_a_changed_file(tmp_path, monkeypatch):
    monkeypatch.setattr(transaction, "TARGET_SHARD_PASSAGES", 1)
    collection = build_collection(tmp_path, TEXTS | {"well.txt": "The well is deep."})
    shards_before = set((tmp_path / "my.index/shards").iterdir())
    collection.add(write_files(tmp_path / "docs", {"well.txt": "The well is dry."}))
    assert len(shards_before & set((tmp_path / "my.index/shards").iterdir())) == 2


def test_readers_see_last_commit_during_update_and_second_writer_is_rejected(tmp_path, monkeypatch):
    collection, parse_file = build_collection(tmp_path, TEXTS), parse_pool.parse_file
    texts_during_update = []

    def parse_with_concurrent_access(request):
        texts_during_update.extend(retrieve_texts(Collection(tmp_path / "my.index"), "bicycles"))
        with pytest.raises(InputError, match="Another process"):
            Collection(tmp_path / "my.index").add(tmp_path / "docs")
        return parse_file(request)

    monkeypatch.setattr(parse_pool, "parse_file", parse_with_concurrent_access)
    collection.add(write_files(tmp_path / "docs", {"ferry.txt": "No more."}))
    assert texts_during_update == [FERRY]
    assert retrieve_texts(collection, "bicycles") == []


def test_opening_index_retries_if_concurrent_update_deletes_shards(tmp_path, monkeypatch):
    writer, open_snapshot = build_collection(tmp_path, TEXTS), document_store.ShardSnapshot

    def update_index_and_open_snapshot(directory, manifest):
        monkeypatch.undo()
        writer.add(write_files(tmp_path / "docs", {"ferry.txt": "The ferry has sunk."}))
        return open_snapshot(directory, manifest)

    monkeypatch.setattr(document_store, "ShardSnapshot", update_index_and_open_snapshot)
    assert retrieve_texts(Collection(tmp_path / "my.index"), "ferry") == ["The ferry has sunk."]


@pytest.mark.parametrize("failure", ["kill", "full disk"])
def test_failed_update_preserves_index_and_leaves_no_orphaned_segments(failure, start_python, tmp_path):
    collection = build_collection(tmp_path, TEXTS)
    files_before = list_index_files(tmp_path / "my.index")
    write_files(tmp_path / "docs", {"ferry.txt": " ".join(f"barge{number}" for number in range(5000))})
    output, errors = start_python("-c", FAILING_UPDATE, failure, cwd=tmp_path).communicate()
    assert ("The index is unchanged" in output) == (failure != "kill"), errors
    assert retrieve_texts(Collection(tmp_path / "my.index"), "bicycles") == [FERRY]
    if failure == "kill":
        assert list_index_files(tmp_path / "my.index") != files_before, errors
        assert collection.add(tmp_path / "docs/mill.txt").read == 0
    assert list_index_files(tmp_path / "my.index") == files_before
    assert collection.add(tmp_path / "docs").read == 1
    assert retrieve_texts(collection, "barge7")


@pytest.mark.parametrize("fixture", ["index_v1", "index_v2"])
def test_corrupt_file_raises_error_or_leaves_results_unchanged(fixture, tmp_path):
    index = shutil.copytree(FIXTURES / fixture, tmp_path / "stored")
    documents = write_files(tmp_path / "docs", TEXTS)
    generator, query = random.Random(0), "mill ferry well rain"
    expected = Collection(index).search(query)
    for path in list_index_files(index):
        content = path.read_bytes()
        damaged_contents = [None, b"", content[: len(content) // 2]]
        for offset in generator.sample(range(len(content)), 6):
            damaged_contents.append(content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :])
        for damaged in damaged_contents:
            path.unlink()
            if damaged is not None:
                path.write_bytes(damaged)
            try:
                assert Collection(index).search(query) == expected, path.name
            except StorageError:
                with pytest.raises(StorageError):
                    Collection(index).add(documents)
            path.write_bytes(content)


def test_open_collection_detects_corruption_and_deletion(tmp_path):
    collection = build_collection(tmp_path, TEXTS)
    collection.check_index()
    next(tmp_path.glob("my.index/shards/*/*.store")).write_bytes(b"")
    for use_index in (collection.check_index, collection.list_files, lambda: collection.search("mill")):
        with pytest.raises(StorageError, match="damaged"):
            use_index()
    shutil.rmtree(tmp_path / "my.index")
    with pytest.raises(StorageError, match="no index"):
        collection.check_index()


def test_update_rejects_non_index_directory(tmp_path):
    documents = write_files(tmp_path / "docs", TEXTS)
    with pytest.raises(InputError, match="not an index"):
        Collection(documents).add(documents)
    write_files(documents, {"index.json": '{"format_version": 1}', "shards/notes.txt": "Keep this."})
    with pytest.raises(InputError):
        Collection(documents).add(documents)
    assert (documents / "shards/notes.txt").exists()


def test_index_creation_reuses_existing_empty_directory(tmp_path):
    (tmp_path / "my.index").mkdir()
    inode = (tmp_path / "my.index").stat().st_ino
    assert retrieve_texts(build_collection(tmp_path, TEXTS), "ferry") == [FERRY]
    assert (tmp_path / "my.index").stat().st_ino == inode


def test_stored_index_opens_and_newer_format_is_rejected(tmp_path):
    index = shutil.copytree(FIXTURES / "index_v2", tmp_path / "stored")
    [hit] = Collection(index).search("Who built mills?")
    assert (hit.name, hit.position) == ("village/guide.pdf", 2)
    assert (hit.passage.page, hit.passage.heading_path[-1]) == (2, "The mill")
    assert MILL in hit.passage.text
    [hit] = Collection(index).search("maxdepth")
    assert hit.passage == Passage("Set well.maxDepth to 38.", ("Settings", "Limits"), anchor="limits")
    (index / "index.json").write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="newer"):
        Collection(index).search("mill")
