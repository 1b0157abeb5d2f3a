"""Tests which files an update adds, deletes and keeps."""

import dataclasses
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import Collection, InputError
from spanzoo.retrieval import update
from spanzoo.retrieval.document_store import DocumentStore
from spanzoo.retrieval.paths import FileNames, Root
from tests.documents import write_pdf
from tests.spanzoo.retrieval.helpers import build_collection, list_names, retrieve_texts, write_files

TEXTS = {"a.txt": "The gate code is 1111.", "sub/b.txt": "The ferry leaves at six."}
NAMES = ["docs/a.txt", "docs/sub/b.txt"]


@pytest.fixture
def collection(tmp_path):
    return build_collection(tmp_path, TEXTS)


def test_update_deletes_only_under_its_paths(collection, tmp_path):
    collection.add(write_files(tmp_path / "docs2", {"c.txt": "The share has a boat."}))
    shutil.rmtree(tmp_path / "docs2")
    (tmp_path / "docs/a.txt").unlink()
    assert collection.add(tmp_path / "docs/sub").forgotten == 0
    assert collection.add(tmp_path / "docs").forgotten == 1
    assert list_names(collection) == ["docs/sub/b.txt", "docs2/c.txt"]


def test_missing_path_is_an_error(collection, tmp_path):
    shutil.rmtree(tmp_path / "docs")
    with pytest.raises(InputError, match=r"no file or directory .*--remove"):
        collection.add(tmp_path / "docs")
    with pytest.raises(InputError, match="empty string"):
        collection.add("")
    assert list_names(collection) == NAMES


def test_empty_mount_point_is_an_error(collection, tmp_path):
    (tmp_path / "docs").rename(tmp_path / "unmounted")
    write_files(tmp_path / "docs", {".keep": ""})
    with pytest.raises(InputError, match=r"is empty, but the index has 2 file.*--remove"):
        collection.add(tmp_path / "docs")
    assert list_names(collection) == NAMES


@pytest.mark.parametrize("was_mounted", [True, False])
def test_unmounted_subdirectory_keeps_indexed_files(was_mounted, tmp_path, monkeypatch):
    make_file_record = update._make_file_record
    if was_mounted:
        monkeypatch.setattr(
            update, "_make_file_record", lambda path: dataclasses.replace(make_file_record(path), device=-1)
        )
    collection = build_collection(tmp_path, TEXTS)
    (tmp_path / "docs/sub/b.txt").unlink()
    changes = collection.add(tmp_path / "docs")
    assert (changes.unreachable, changes.forgotten) == ((1, 0) if was_mounted else (0, 1))


@pytest.mark.parametrize("added_path", ["docs", "store", "docs/a.txt"])
def test_directory_replaced_by_symlink_leaves_no_stale_text(added_path, collection, tmp_path):
    (tmp_path / "docs").rename(tmp_path / "store")
    (tmp_path / "docs").symlink_to("store")
    (tmp_path / "docs/a.txt").write_text("The gate code is 2222.")
    collection.add(tmp_path / added_path)
    assert retrieve_texts(collection, "gate code") == ["The gate code is 2222."]
    assert len(collection.list_files()) == 2


@pytest.mark.parametrize("is_old_target_added", [False, True])
def test_retargeted_symlink_replaces_files_of_old_target(is_old_target_added, tmp_path):
    write_files(tmp_path, {"v1/a.txt": "Version one.", "v2/a.txt": "Version two."})
    collection, link = Collection(tmp_path / "my.index"), tmp_path / "current"
    link.symlink_to("v1")
    collection.add(link)
    if is_old_target_added:
        collection.add(tmp_path / "v1")
    link.unlink()
    link.symlink_to("v2")
    collection.add(link)
    assert list_names(collection) == (["v1/a.txt", "v2/a.txt"] if is_old_target_added else ["v2/a.txt"])


def test_symlink_to_hidden_file_removes_previously_indexed_file(collection, tmp_path):
    write_files(tmp_path / "docs", {".private/bank": "The gate code is 9999."})
    (tmp_path / "docs/a.txt").unlink()
    (tmp_path / "docs/a.txt").symlink_to(".private/bank")
    collection.add(tmp_path / "docs")
    assert retrieve_texts(collection, "gate code") == []


def test_directories_of_the_same_name_get_distinct_names(tmp_path):
    write_files(tmp_path, {"north/docs/a.txt": "North gate.", "south/docs/a.txt": "South gate."})
    collection = Collection(tmp_path / "my.index")
    collection.add(tmp_path / "north/docs")
    assert list_names(collection) == ["docs/a.txt"]
    collection.add(tmp_path / "south/docs")
    assert sorted(hit.name for hit in collection.search("gate")) == ["north/docs/a.txt", "south/docs/a.txt"]
    collection.remove(tmp_path / "north")
    assert list_names(collection) == ["docs/a.txt"]


PATHS = st.lists(st.sampled_from("ab"), max_size=4).map(lambda parts: "/" + "/".join(parts))


@given(st.lists(PATHS, min_size=1, max_size=5), st.lists(PATHS, min_size=1, max_size=5))
def test_names_are_unique_suffixes_of_their_paths(root_paths, relative_paths):
    names = FileNames(Root(path, path, []) for path in root_paths)
    sources = {os.path.join(root, relative[1:], "f.txt") for root in root_paths for relative in relative_paths}
    assert len({names.get_name(source) for source in sources}) == len(sources)
    assert all(source.endswith(names.get_name(source)) for source in sources)


def test_remove_deletes_indexed_files_under_paths(collection, tmp_path):
    shutil.rmtree(tmp_path / "docs")
    with pytest.raises(InputError, match="no file under"):
        collection.remove(tmp_path / "docs/a.txt", tmp_path / "docs/su")
    assert list_names(collection) == NAMES
    assert collection.remove(tmp_path / "docs/sub") == 1
    assert retrieve_texts(collection, "ferry gate") == [TEXTS["a.txt"]]
    assert collection.remove(tmp_path) == 1
    assert retrieve_texts(collection, "ferry gate") == []


def test_exclude_patterns_remove_indexed_files_and_persist_until_replaced(collection, tmp_path):
    collection.add(tmp_path / "docs/sub/b.txt")
    assert collection.add(tmp_path / "docs", exclude=["sub/**"]).forgotten == 1
    collection.add(tmp_path / "docs")
    assert list_names(collection) == ["docs/a.txt"]
    collection.add(tmp_path / "docs", exclude="a.*")
    assert list_names(collection) == ["docs/sub/b.txt"]
    collection.add(tmp_path / "docs", exclude=[])
    assert list_names(collection) == NAMES


def test_directory_update_includes_explicitly_added_file(collection, tmp_path):
    path = write_files(tmp_path / "docs", {"boat.cfg": "The boat is red."}) / "boat.cfg"
    collection.add(path)
    path.write_text("The boat is green.")
    collection.add(tmp_path / "docs")
    assert retrieve_texts(collection, "boat") == ["The boat is green."]
    path.unlink()
    assert collection.add(tmp_path / "docs").forgotten == 1


def test_skipped_files_and_omissions_are_reported(collection, tmp_path, caplog):
    write_files(tmp_path / "docs", {"old\x1b.doc": "", "broken.pdf": "no PDF"})
    partial = write_pdf(tmp_path / "docs/partial.pdf", [["The well is deep."], []])
    changes = collection.add(tmp_path / "docs")
    assert len(changes.skipped) == 2
    assert list(changes.omissions) == [str(partial)]
    for expected in ("old?.doc", "broken.pdf", changes.omissions[str(partial)][0]):
        assert expected in caplog.text


def test_stale_text_of_unparsable_changed_file_is_deleted(collection, tmp_path):
    (tmp_path / "docs/a.txt").write_bytes(b"%PDF-1.4 truncated")
    assert len(collection.add(tmp_path / "docs").skipped) == 1
    assert retrieve_texts(collection, "gate code") == []


@pytest.mark.parametrize(("first", "second"), [("docs", "docs/sub"), ("docs/sub", "docs")])
def test_stored_patterns_apply_to_updates_of_parent_and_child_directories(first, second, tmp_path):
    write_files(tmp_path / "docs", TEXTS | {"sub/salaries.txt": "Ada earns 900."})
    collection = Collection(tmp_path / "my.index")
    collection.add(tmp_path / first, exclude=[Path("salaries*")])
    collection.add(tmp_path / second)
    assert list_names(collection) == NAMES


def test_patterns_apply_to_file_arguments_of_the_same_call_only(tmp_path):
    directory = write_files(tmp_path / "docs", TEXTS)
    collection = Collection(tmp_path / "my.index")
    collection.add(directory / "a.txt", directory / "sub", exclude="a.*")
    assert list_names(collection) == ["sub/b.txt"]
    collection.add(directory / "a.txt")
    assert sorted(list_names(collection)) == ["a.txt", "sub/b.txt"]


def test_remove_deletes_the_stored_base_url(collection, tmp_path):
    collection.add(tmp_path / "docs/sub", base_url="https://old.example.org/")
    collection.remove(tmp_path / "docs/sub")
    collection.add(tmp_path / "docs", base_url="https://new.example.org/")
    assert collection.list_files()[1].url == "https://new.example.org/sub/b.txt"


def test_file_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"~notes.txt": "The gate code is 1111."}))
    collection = Collection("my.index")
    collection.add("~notes.txt")
    assert list_names(collection) == ["~notes.txt"]


def test_list_of_paths_is_rejected(collection, tmp_path):
    with pytest.raises(InputError, match="separate argument"):
        collection.add([tmp_path / "docs"])


def test_failed_first_update_creates_no_index(tmp_path):
    directory = write_files(tmp_path / "docs", {"bad.pdf": "Not a PDF.", "a.txt": "The gate code is 1111."})
    collection = Collection(tmp_path / "my.index")
    with pytest.raises(InputError, match="damaged"):
        collection.add(directory / "a.txt", directory / "bad.pdf")
    with pytest.raises(InputError, match="There is no index"):
        collection.check_index()
    assert collection.add(directory / "a.txt").read == 1


def test_snapshot_lists_its_files_after_an_update_deletes_its_shards(collection, tmp_path):
    with DocumentStore(collection.directory).read_snapshot() as snapshot:
        collection.remove(tmp_path / "docs/sub")
        assert [file.name for file in snapshot.catalog.list_files()] == NAMES
