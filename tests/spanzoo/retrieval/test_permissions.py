import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from spanzoo import Collection
from tests.conftest import FIXTURES
from tests.spanzoo.retrieval.helpers import (
    build_collection,
    call_unprivileged,
    list_names,
    retrieve_texts,
    write_files,
)

TEXT = "The gate code is 1111."

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture
def public_path(tmp_path):
    """Provides a temporary directory that every account can access. `tmp_path` is accessible only to its owner."""
    # Builds an index to trigger all lazy imports now, because an unprivileged account may be unable to read the
    # modules.
    build_collection(tmp_path, {"a.txt": TEXT})
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        yield Path(directory)


def list_modes(directory):
    return {stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.rglob("*"))}


@pytest.mark.parametrize("initial_state", ["missing", "empty", "index_v1"])
def test_index_is_owner_only(initial_state, tmp_path):
    if initial_state == "empty":
        (tmp_path / "my.index").mkdir(0o755)
    elif initial_state == "index_v1":
        shutil.copytree(FIXTURES / "index_v1", tmp_path / "my.index").chmod(0o755)
    build_collection(tmp_path, {"a.txt": TEXT})
    assert list_modes(tmp_path / "my.index") == {0o700, 0o600}


def test_shared_index_stays_shared_after_an_update(public_path):
    collection, index = build_collection(public_path, {"a.txt": TEXT}), public_path / "my.index"
    subprocess.run(["chmod", "-R", "a+rX", index], check=True)
    collection.add(write_files(public_path / "docs", {"b.txt": "The ferry leaves."}))
    assert list_modes(index) == {0o755, 0o644}
    assert call_unprivileged(lambda: retrieve_texts(Collection(index), "ferry")) == ["The ferry leaves."]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second account")
def test_group_access_requires_group_read_permission(public_path):
    collection, index = build_collection(public_path, {"a.txt": TEXT}), public_path / "my.index"
    assert "lacks the permission" in call_unprivileged(lambda: retrieve_texts(Collection(index), "gate"))
    subprocess.run(["chgrp", "-R", str(call_unprivileged(os.getgid)), index], check=True)
    subprocess.run(["chmod", "-R", "g+rX", index], check=True)
    collection.add(write_files(public_path / "docs", {"b.txt": "The ferry leaves."}))
    assert call_unprivileged(lambda: retrieve_texts(Collection(index), "gate")) == [TEXT]


@pytest.mark.parametrize("fixture", ["index_v1", "index_v2"])
def test_read_only_index_opens_and_rejects_updates(fixture, public_path):
    index = shutil.copytree(FIXTURES / fixture, public_path / "stored")
    subprocess.run(["chmod", "-R", "a=rX", index], check=True)
    assert call_unprivileged(lambda: Collection(index).search("mill")[0].name) == "village/guide.pdf"
    documents = write_files(public_path / "docs", {"a.txt": TEXT})
    assert "can't be written" in call_unprivileged(lambda: Collection(index).add(documents))


@pytest.mark.parametrize("path, mode", [("sub", 0o000), ("sub", 0o444), ("sub", 0o111), ("sub/b.txt", 0o000)])
def test_unreadable_path_keeps_indexed_files_and_update_continues(path, mode, public_path):
    def update_without_permission():
        collection = build_collection(public_path, {"a.txt": TEXT, "sub/b.txt": "The ferry leaves."})
        write_files(public_path / "docs", {"c.txt": "The well is deep."})
        (public_path / "docs" / path).chmod(mode)
        changes = collection.add(public_path / "docs")
        return changes.read, changes.unreachable, len(changes.skipped), list_names(collection)

    assert call_unprivileged(update_without_permission) == (1, 1, 1, ["docs/a.txt", "docs/c.txt", "docs/sub/b.txt"])
