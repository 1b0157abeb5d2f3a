"""Tests resuming interrupted runs of every format version.

The fixtures of a released format version must never be rewritten.
"""

import shutil
from pathlib import Path
from unittest import mock

import keras
import pytest

from spanzoo import Reader
from spanzoo.storage.json_files import load_json
from spanzoo.storage.migrations.runs import migrate_history
from spanzoo.storage.run_record import load_run_record
from tests.conftest import FIXTURES

DATA = FIXTURES / "run_v1_data.json"
VECTORS = FIXTURES / "run_v1_vectors.txt"
COMMON_FLAGS = ("--batch_size=2", "--precision=float32", "--run_dir=run", f"--data={DATA}")
CASCADE_FLAGS = (f"--init_from={FIXTURES}/cascade_v2", "--epochs=2", "--averaging=1")


@pytest.mark.parametrize(
    "fixture_name, flags, total_steps",
    [
        ("run_v1", ["--hidden_size=4", "--epochs=2", f"--validation_data={DATA}"], 6),
        ("run_v1_skimming", ["--hidden_size=2", "--epochs=3"], 6),
        ("run_v1_paper", ["--hidden_size=2", "--epochs=2", "--recipe=paper", "--model=dcn_hmn"], 4),
        ("run_v2", ["--hidden_size=2", "--epochs=3", "--set=decoder=linear"], 6),
        ("run_v3", ["--hidden_size=2", "--epochs=3", "--set=decoder=linear", "--averaging=1"], 6),
    ],
)
def test_stored_run_resumes_with_its_original_settings(run_command, fixture_name, flags, total_steps):
    shutil.copytree(FIXTURES / fixture_name, "run")
    initial_validations = migrate_history(load_json(Path("run/history.json")))["validation"]
    initial_fingerprint = load_run_record(Path("run")).fingerprint
    with mock.patch.object(keras.Model, "train_step", autospec=True, side_effect=keras.Model.train_step) as train_step:
        run_command("train", *COMMON_FLAGS, f"--vectors={VECTORS}", *flags)
    assert train_step.call_count == 1  # `train_step` is traced only once, and the trace handles batches of every shape.

    validations = load_json(Path("run/history.json"))["validation"]
    assert validations[: len(initial_validations)] == initial_validations
    assert validations[-1]["step"] == total_steps > initial_validations[-1]["step"]
    fingerprint = load_json(Path("run/run.json"))["fingerprint"]
    assert initial_fingerprint.items() <= fingerprint.items()
    assert "skim" not in fingerprint
    assert Reader.load("run").answer("Who?", "Ada did.")


def test_version_1_settings_become_explicit_defaults():
    record = load_run_record(FIXTURES / "run_v1_paper")
    expected = {"learning_rate": 0.01, "schedule": "exponential_per_run", "decay_rate": 0.01, "question_length": 20}
    assert expected.items() <= record.training_defaults.items()
    assert not record.group_near_duplicates


def test_version_2_cascade_run_resumes_only_with_the_same_network(run_command, eager_steps):
    shutil.copytree(FIXTURES / "run_v2_cascade", "run")
    with pytest.raises(SystemExit, match="network was checksum"):
        run_command("train", *COMMON_FLAGS, *CASCADE_FLAGS, "--set=min_probability_ratio=0.2")
    run_command("train", *COMMON_FLAGS, *CASCADE_FLAGS, "--set=min_probability_ratio=0.1")
    assert [entry["step"] for entry in load_json(Path("run/history.json"))["validation"]] == [0, 1, 3, 4]
    assert Reader.load("run").model.min_probability_ratio == 0.1


def test_version_1_fine_tuning_run_resumes_after_its_source_weights_changed(run_command, eager_steps):
    shutil.copytree(FIXTURES / "run_v1", "run")
    record_path = Path("run/run.json")
    record_path.write_text(record_path.read_text().replace('"init_from": null', '"init_from": "checksum 0123456789ab"'))
    run_command("train", f"--init_from={FIXTURES}/run_v1", f"--validation_data={DATA}", *COMMON_FLAGS[1:])
    assert load_json(record_path)["finished"]
    assert load_json(Path("run/history.json"))["validation"][-1]["step"] == 6


def test_run_of_newer_format_is_rejected(run_command):
    shutil.copytree(FIXTURES / "run_v3", "run")
    record_path = Path("run/run.json")
    record_path.write_text(record_path.read_text().replace('"format_version": 3', '"format_version": 99'))
    with pytest.raises(SystemExit, match=r"version 99.*Upgrade spanzoo"):
        run_command("train", *COMMON_FLAGS)
