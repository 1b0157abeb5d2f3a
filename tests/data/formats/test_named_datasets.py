import hashlib
import lzma
import os

import pytest

from spanzoo.data.errors import InputError
from spanzoo.data.files.download import find_data_file
from spanzoo.data.formats import named_datasets
from spanzoo.data.formats.load import load_examples
from spanzoo.data.split import split_examples
from tests.conftest import CASES

FILENAME = "dev-v1.1.json"
CONTENT = (CASES / "squad.json").read_bytes()


@pytest.fixture
def dataset_server(server, monkeypatch):
    server.files[FILENAME] = CONTENT
    monkeypatch.setitem(named_datasets.CHECKSUMS, FILENAME, hashlib.sha256(CONTENT).hexdigest())
    return server


def load_squad_dev():
    return load_examples("squad", split="dev")


def test_dataset_is_downloaded_once(dataset_server, directories, capsys):
    assert len(load_squad_dev()) == len(load_squad_dev()) == 5
    assert dataset_server.requests == [FILENAME]
    assert os.listdir(directories.data) == [FILENAME]
    output = capsys.readouterr()
    assert f"Downloading {FILENAME}" in output.err
    assert not output.out


def test_data_directory_defaults_to_cache(dataset_server, directories, monkeypatch):
    monkeypatch.delenv("SPANZOO_DATA")
    load_squad_dev()
    assert os.listdir(directories.cache) == [FILENAME]


def test_compressed_copy_is_used(dataset_server, directories):
    directories.data.mkdir()
    (directories.data / f"{FILENAME}.xz").write_bytes(lzma.compress(CONTENT))
    assert len(load_squad_dev()) == 5
    assert not dataset_server.requests
    assert os.listdir(directories.data) == [f"{FILENAME}.xz"]


def test_modified_copy_is_rejected(dataset_server, directories):
    directories.data.mkdir()
    (directories.data / FILENAME).write_bytes(CONTENT.replace(b"Who", b"What"))
    with pytest.raises(InputError, match="isn't the official"):
        load_squad_dev()


def test_read_only_data_directory_falls_back_to_cache(dataset_server, directories, monkeypatch):
    directories.data.mkdir()
    # Simulates a read-only directory by patching `os.access`, because file modes don't restrict the root user.
    monkeypatch.setattr(os, "access", lambda path, mode: path != directories.data)
    assert load_squad_dev() == load_squad_dev()
    assert dataset_server.requests == [FILENAME]
    assert (os.listdir(directories.data), os.listdir(directories.cache)) == ([], [FILENAME])


def test_uncreatable_data_directory_is_reported(dataset_server, directories):
    directories.data.touch()
    with pytest.raises(InputError, match=r"can't be downloaded to.*SPANZOO_DATA"):
        load_squad_dev()


@pytest.mark.parametrize(
    ("inject_failure", "message"),
    [
        (lambda dataset_server: dataset_server.files.clear(), "404"),
        (lambda dataset_server: dataset_server.files.update({FILENAME: b"<html>Sign in</html>"}), "checksum is wrong"),
        (lambda dataset_server: setattr(dataset_server, "is_truncated", True), "broke before the end"),
        (lambda dataset_server: dataset_server.stop(), "can't be reached"),
    ],
)
def test_failed_download_leaves_no_files(dataset_server, directories, inject_failure, message):
    inject_failure(dataset_server)
    with pytest.raises(InputError, match=f"{message}.*SPANZOO_DATA"):
        load_squad_dev()
    assert os.listdir(directories.data) == []


def test_sample_dataset_has_disjoint_splits(caplog):
    training, validation = load_examples("sample"), load_examples("sample", split="dev")
    assert (len(training), len(validation)) == (114, 35)
    assert not {example.context for example in training} & {example.context for example in validation}
    assert not caplog.records


@pytest.mark.skipif(
    not (os.environ.get("SPANZOO_DATA") and find_data_file("train-v1.1.json")),
    reason="needs $SPANZOO_DATA to point at the SQuAD files",
)
def test_squad_loads_completely_and_splits_by_article(caplog):
    training, validation = split_examples(load_examples("squad"))
    assert (len(training), len(validation)) == (82_579, 5_020)
    validation_titles = {example.title for example in validation}
    # `moved_examples` belong to validation articles. They are in the training split because training articles contain
    # the same contexts.
    moved_examples = [example for example in training if example.title in validation_titles]
    assert (len(validation_titles), len(moved_examples)) == (33, 14)
    assert not caplog.records
