"""Tests loading of current, old and damaged model directories.

The fixtures of a released format version must never be rewritten.
"""

import json
import shutil
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

from spanzoo import InputError, Reader
from spanzoo.models import PRESETS
from spanzoo.storage.json_files import load_json, save_json
from spanzoo.storage.locations import SHIPPED, list_shipped_models
from spanzoo.storage.migrations.models import migrate_weight_names
from spanzoo.storage.model_config import load_config
from spanzoo.storage.model_directory import load_model
from spanzoo.storage.tensor_files import load_arrays
from spanzoo.storage.versions import FORMAT_VERSION
from spanzoo.storage.weight_files import load_weights
from spanzoo.storage.weights import get_named_weights
from tests.conftest import FIXTURES
from tests.equations import as_numpy, as_tensors, assert_close, make_random_batch

QUESTION = "Who built the mill?"
CONTEXT = "The mill, now a museum, was built in 1802 by Ada Renn."


@pytest.fixture
def model_directory(tmp_path):
    return Path(shutil.copytree(FIXTURES / "model_v1", tmp_path / "model"))


@pytest.fixture
def offline(monkeypatch):
    def raise_network_error(*_, **__):
        raise AssertionError("the network was used")

    monkeypatch.setattr(socket.socket, "connect", raise_network_error)
    monkeypatch.setattr(socket, "getaddrinfo", raise_network_error)


def update_config(directory, updates):
    save_json(directory / "config.json", load_json(directory / "config.json") | updates)


@pytest.mark.parametrize("fixture_name", ["model_v1", "model_v2", "model_v3", "cascade_v2", "cascade_v3"])
def test_stored_model_gives_recorded_answer_offline(fixture_name, offline):
    expected = load_json(FIXTURES / f"{fixture_name}_answer.json")
    [answer] = Reader.load(FIXTURES / fixture_name).answer(QUESTION, CONTEXT)
    assert {field: getattr(answer, field) for field in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("network_name", sorted(path.name for path in (FIXTURES / "networks_v1").iterdir()))
def test_version_1_network_gives_recorded_logits(network_name):
    model = load_model(FIXTURES / "networks_v1" / network_name).model
    expected = load_json(FIXTURES / "networks_v1" / network_name / "expected.json")
    assert_close(as_numpy(model(as_tensors(make_random_batch()))), expected["logits"], 1e-5)
    # The migration must also preserve the order of the weights, because a checkpoint stores variables by index.
    weight_names = list(get_named_weights(model))
    assert list(migrate_weight_names(dict.fromkeys(expected["weights"]), 1, weight_names)) == weight_names


@pytest.mark.parametrize("name", ["model", "cascade"])
def test_version_2_migrates_to_version_3_fixture(name):
    assert load_config(FIXTURES / f"{name}_v2") == load_config(FIXTURES / f"{name}_v3")
    np.testing.assert_equal(load_weights(FIXTURES / f"{name}_v2"), load_weights(FIXTURES / f"{name}_v3"))


def test_migration_keeps_layer_names_of_custom_class():
    # `result` is a layer of the custom class, and keeps its name. `reader/result` is in a spanzoo layer, and is
    # renamed.
    stored_weights = {"result/kernel": 1, "reader/result/kernel": 2}
    expected = {"result/kernel": 1, "reader/output_dense/kernel": 2}
    assert migrate_weight_names(stored_weights, 2, expected_names=expected) == expected


def test_config_and_cascade_weights_load_without_tensorflow(start_python):
    script = """
import json, sys
from spanzoo.storage.locations import SHIPPED
from spanzoo.storage.weight_files import load_weights
prefixes = {name.split("/")[0] for name in load_weights(SHIPPED / "cascade-squad")}
print(json.dumps([sorted(prefixes), "tensorflow" in sys.modules, "keras" in sys.modules]))
"""
    stdout, stderr = start_python("-c", script).communicate()
    assert json.loads(stdout) == [["first_stage", "second_stage"], False, False], stderr


def test_save_round_trips_and_overwrites_only_a_model(model_directory, tmp_path, offline):
    reader = Reader.load(model_directory)
    reader.save(tmp_path / "saved")
    saved_reader = Reader.load(tmp_path / "saved", backend="keras")
    assert saved_reader.answer(QUESTION, CONTEXT, 3) == reader.answer(QUESTION, CONTEXT, 3)
    with pytest.raises(InputError, match="overwrite=True"):
        reader.save(tmp_path / "saved")
    reader.save(tmp_path / "saved", overwrite=True)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/config.json").write_text("{}")
    for output_directory in (tmp_path, tmp_path / "other", model_directory / "config.json"):
        with pytest.raises(InputError, match="Pass a new or empty directory"):
            reader.save(output_directory, overwrite=True)


@pytest.mark.parametrize("class_name", ["tabnanny>check", "os.system", "Custom>Missing", "spanzoo>PointerLoss"])
def test_class_named_in_config_is_never_imported(model_directory, class_name):
    update_config(model_directory, {"format_version": 2, "network": {"class": class_name, "arguments": {}}})
    with pytest.raises(InputError, match=r"isn't known\. Import the file that defines it"):
        Reader.load(model_directory)
    assert "tabnanny" not in sys.modules


def test_shipped_model_loads_offline_after_first_use(reader, offline):
    assert Reader.load("final-squad").answer(QUESTION, CONTEXT)[0].text == "Ada Renn"


@pytest.mark.parametrize("file_name", ["config.json", "weights.safetensors", "vectors.safetensors"])
@pytest.mark.parametrize("damage", ["missing", "truncated", "bit flip"])
def test_error_names_damaged_file(model_directory, file_name, damage):
    path = model_directory / file_name
    content = path.read_bytes()
    if damage == "missing":
        path.unlink()
    elif damage == "truncated":
        path.write_bytes(content[:-9])
    else:
        path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(InputError, match=f"damaged.*{file_name}"):
        Reader.load(model_directory)


@pytest.mark.parametrize(
    "updates, expected_message",
    [
        ({"format_version": FORMAT_VERSION + 1}, "newer"),
        ({"class": "Other"}, "damaged"),
        ({"arguments": {}}, "damaged"),
    ],
)
def test_newer_or_invalid_config_is_rejected(model_directory, updates, expected_message):
    update_config(model_directory, updates)
    with pytest.raises(InputError, match=expected_message):
        Reader.load(model_directory)


def test_every_preset_is_shipped_within_size_limits():
    other_names = ("cascade-squad", "dcn_hmn-paper", "final-paper")
    assert list_shipped_models() == sorted([*(f"{name}-squad" for name in PRESETS), *other_names])
    sizes = {name: sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) for name in list_shipped_models()}
    assert sizes.pop("transformer-squad") < 45e6
    assert sum(sizes.values()) < 40e6


def test_shipped_models_use_current_format():
    for path in SHIPPED.glob("*/config.json"):
        assert load_json(path)["format_version"] == FORMAT_VERSION, path
    for path in SHIPPED.glob("*/weights.safetensors"):
        _, metadata = load_arrays(path)
        assert metadata["format_version"] == FORMAT_VERSION, path


@pytest.mark.parametrize(
    "name", sorted(set(list_shipped_models()) - {"last_state-squad", "final-squad", "cascade-squad"})
)
def test_shipped_model_answers_simple_question(name):
    assert Reader.load(name).answer("When was the mill built?", CONTEXT)[0].text == "1802"
