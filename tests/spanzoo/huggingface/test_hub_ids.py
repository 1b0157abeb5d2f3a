"""Tests of hub id parsing, and of checkpoint downloads from a mock hub on a loopback server."""

from pathlib import Path

import pytest

from spanzoo import InputError
from spanzoo.huggingface.architectures import ARCHITECTURES
from spanzoo.storage.checkpoint_files import MODEL_TYPES
from spanzoo.storage.checkpoint_hub import parse_hub_id
from spanzoo.storage.locations import find_model
from tests.data.files.test_hub import hub  # noqa: F401
from tests.spanzoo.huggingface.checkpoint_fixtures import CHECKPOINTS


@pytest.fixture
def checkpoint_hub(hub, tmp_path, monkeypatch):  # noqa: F811
    """Returns the mock hub, which serves a checkpoint.

    Also changes to a working directory whose only subdirectory is `models`.
    """
    (tmp_path / "project/models").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    hub.files = {path.name: path.read_bytes() for path in (CHECKPOINTS / "bert").iterdir()}
    return hub


def test_every_accepted_model_type_has_an_architecture():
    assert set(MODEL_TYPES) == ARCHITECTURES.keys()


def test_checkpoint_is_downloaded_once(checkpoint_hub):
    directory = find_model("owner/reader")
    assert checkpoint_hub.downloads == ["config.json", "tokenizer.json", "model.safetensors"]
    checkpoint_hub.requests.clear()
    assert find_model("owner/reader") == directory
    assert not checkpoint_hub.requests


@pytest.mark.parametrize(
    "name",
    [
        "final-sqad",
        "runs/finl",
        "rnus/final",
        "models/a",
        "modles/a",
        "./a/b",
        "../a",
        "~/a",
        "/a/b",
        "a/b/c",
        Path("a/b"),
    ],
)
def test_mistyped_path_is_not_sent_to_the_hub(checkpoint_hub, name):
    with pytest.raises(InputError, match="There is no model"):
        find_model(name)
    assert not checkpoint_hub.requests


def test_prefixed_and_ownerless_hub_ids_are_resolved(checkpoint_hub):
    assert parse_hub_id("hf://models/reader") == "models/reader"
    assert parse_hub_id("bert-base-cased") == "google-bert/bert-base-cased"


@pytest.mark.parametrize(
    "files, message",
    [
        ({"config.json": b""}, "hub has no such checkpoint"),
        ({"config.json": b'{"model_type": "gpt2"}'}, "owner/reader has the architecture 'gpt2'"),
        ({"tokenizer.json": b""}, "owner/reader has no tokenizer.json"),
        ({"model.safetensors": b"", "pytorch_model.bin": b"pickle"}, "owner/reader has no model.safetensors"),
    ],
)
def test_unusable_repository_is_rejected_without_downloading_weights(checkpoint_hub, files, message):
    checkpoint_hub.files |= files
    with pytest.raises(InputError, match=message):
        find_model("owner/reader")
    assert not {"model.safetensors", "pytorch_model.bin"} & set(checkpoint_hub.downloads)
