"""Tests end-to-end training runs: their files, overwriting, interruption and fine-tuning."""

import errno
import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import spanzoo
from spanzoo import Reader
from spanzoo.evaluation.grading import predict
from spanzoo.storage.json_files import load_json
from spanzoo.storage.weight_files import load_weights
from spanzoo.training.run_directory import RunDirectory
from tests.conftest import CASES, FIXTURES


def load_history(run_directory):
    return load_json(Path(run_directory, "history.json"))


def get_logged_steps(run_directory, split, tag):
    events = EventAccumulator(str(Path(run_directory, "logs", split)), tensor_size_guidance={"scalars": 0}).Reload()
    return [event.step for event in events.Tensors(tag)]


def get_validation_losses(run_directory):
    return [(entry["step"], entry["loss"]) for entry in load_history(run_directory)["validation"]]


@pytest.fixture(scope="module")
def finished_run(one_block_run_arguments, start_python, tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("finished") / "run"
    process = start_python(
        "train.py", *one_block_run_arguments[1:], "--dropout=0.2", "--averaging=1", f"--run_dir={run_directory}"
    )
    stdout, stderr = process.communicate()
    assert f"spanzoo evaluate --model={run_directory}" in stdout, stderr
    assert stderr.startswith("Training final (tuned) on ")
    assert "float32" in stderr
    assert all(line.startswith("Step ") for line in stderr.splitlines()[2:]), stderr
    return run_directory


def test_run_saves_best_weights_history_and_curves(finished_run, run_command):
    history = load_history(finished_run)
    assert history["best"]["f1"] == max(entry["f1"] for entry in history["validation"])
    assert (
        json.loads(run_command("evaluate", f"--model={finished_run}", "--data=sample"))["f1"] == history["best"]["f1"]
    )
    assert (finished_run / "saved_model/saved_model.pb").exists()
    assert Reader.load(finished_run).decoding_config.calibration
    for tag in ("loss", "learning_rate", "examples_per_second"):
        assert get_logged_steps(finished_run, "train", tag) == list(range(1, 17))
    assert get_logged_steps(finished_run, "train", "f1")[-1] == 16
    for tag in ("loss", "f1", "exact_match", "sample_answers"):
        assert get_logged_steps(finished_run, "validation", tag)[-1] == 16


def test_hparams_contain_names_and_best_scores(finished_run, vector_file):
    events = EventAccumulator(str(finished_run / "logs/validation")).Reload()
    content = events.SummaryMetadata("_hparams_/session_start_info").plugin_data.content
    hparams = parse_session_start_info_plugin_data(content).hparams
    names = [hparams[name].string_value for name in ("run", "data", "vectors")]
    assert names == [str(finished_run), "sample", str(vector_file)]
    logged_f1 = tf.make_ndarray(events.Tensors("kept/f1")[-1].tensor_proto)
    assert logged_f1 == pytest.approx(load_history(finished_run)["best"]["f1"])


def test_rejected_command_leaves_finished_run_unchanged(finished_run, run_command, tiny_run_arguments):
    initial_weights = (finished_run / "weights.safetensors").read_bytes()
    with pytest.raises(SystemExit, match="finished run"):
        run_command(*tiny_run_arguments, f"--run_dir={finished_run}")
    with pytest.raises(SystemExit, match=r"missing\.csv"):
        run_command(*tiny_run_arguments, f"--run_dir={finished_run}", "--overwrite", "--data=missing.csv")
    assert (finished_run / "weights.safetensors").read_bytes() == initial_weights


@pytest.mark.parametrize(
    "file_name, content", [("config.json", "mine"), ("run.json", '{"tool": "other"}'), ("run.json", "x")]
)
def test_directory_with_non_run_files_is_rejected(run_command, tiny_run_arguments, file_name, content):
    Path(file_name).write_text(content)
    Path("logs").mkdir()
    Path("logs/mine.txt").write_text("mine")
    with pytest.raises(SystemExit, match="not a run"):
        run_command(*tiny_run_arguments, "--run_dir=.", "--overwrite")
    assert Path(file_name).read_text() == content
    assert Path("logs/mine.txt").exists()


def test_overwrite_keeps_old_model_until_new_run_finishes(
    finished_run, run_command, tiny_run_arguments, monkeypatch, final_export
):
    def read_old_run_files():
        paths = [path for path in Path("run").rglob("*") if path.is_file() and "replacement" not in path.parts]
        return {path: path.read_bytes() for path in paths}

    def raise_disk_full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    shutil.copytree(finished_run, "run")
    Path("run/logs/mine.txt").write_text("mine")
    initial_files = read_old_run_files()
    arguments = (*tiny_run_arguments, "--run_dir=run", "--model=last_state", "--max_steps=1")
    for failing_function, expected_hint in (
        ("os.fsync", "starts the run again"),
        ("tensorflow.saved_model.save", "without --overwrite"),
    ):
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match=f"in run is intact.*{expected_hint}"):
            patch.setattr(failing_function, raise_disk_full)
            run_command(*arguments, "--overwrite")
        assert read_old_run_files() == initial_files
    run_command(*arguments)
    assert Reader.load("run").preset == "last_state"
    assert Reader.load("run").backend == "onnx"
    assert get_logged_steps("run", "train", "loss") == [1]
    assert Path("run/logs/mine.txt").exists()
    assert not Path("run/replacement").exists()


def test_overlong_question_is_rejected_before_run_starts(run_command, tiny_run_arguments):
    Path("long.csv").write_text(f"question,context,answer\n{'why ' * 501},Ada did.,Ada\n")
    with pytest.raises(SystemExit, match="limit of 500 words"):
        run_command(*tiny_run_arguments, "--validation_data=long.csv")
    assert not Path("runs").exists()


def test_repeatedly_killed_run_matches_uninterrupted_run(
    finished_run, one_block_run_arguments, start_python, run_command, tmp_path
):
    run_directory = tmp_path / "run"
    generator = random.Random(0)
    arguments = (*one_block_run_arguments, "--dropout=0.2", "--averaging=1", f"--run_dir={run_directory}")
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        process = start_python("-m", "spanzoo", *arguments)
        next(line for line in process.stderr if line.startswith("Step "))
        time.sleep(generator.uniform(0, 0.08))
        process.send_signal(signal_number)
        _, stderr = process.communicate()
        assert process.returncode != 0
        if signal_number == signal.SIGTERM:
            assert "The same command resumes" in stderr
    with pytest.raises(SystemExit, match="seed was 0, and is now 1"):
        run_command(*arguments, "--seed=1")
    with pytest.raises(SystemExit, match="validation_data was 35 questions"):
        run_command(*arguments, f"--validation_data={CASES}/squad.json")
    with RunDirectory(run_directory, overwrite=False).lock(), pytest.raises(SystemExit, match="Another process"):
        run_command(*arguments)

    assert start_python("-m", "spanzoo", *arguments).wait() == 0
    np.testing.assert_equal(load_weights(run_directory), load_weights(finished_run))
    assert get_validation_losses(run_directory) == get_validation_losses(finished_run)
    assert get_logged_steps(run_directory, "train", "loss") == list(range(1, 17))
    assert not list(run_directory.glob("*.part"))


def test_diverging_fine_tuning_keeps_best_weights(finished_run, run_command, eager_steps):
    initial_f1 = load_history(finished_run)["best"]["f1"]
    arguments = ("train", f"--init_from={finished_run}", "--data=sample", "--optimizer=sgd", "--precision=float32")
    with pytest.raises(SystemExit, match=r"NaN.*last good weights are in"):
        run_command(*arguments, "--learning_rate=1e38")
    assert load_history("runs/final")["best"]["f1"] == initial_f1
    expected_answers = Reader.load(finished_run, backend="keras").answer("Who?", "Ada did.")
    assert Reader.load("final", backend="keras").answer("Who?", "Ada did.") == expected_answers

    stdout = run_command(*arguments, "--learning_rate=3", "--max_steps=2", "--overwrite")
    assert f"F1 {initial_f1:.1f}.\nBest:" in stdout
    assert load_history("runs/final")["best"]["f1"] >= initial_f1


class FitCalled(Exception):
    """Raised in place of `fit`, to end a run before its first step."""


@pytest.mark.parametrize("precision", ["mixed_float16", "float32"])
def test_single_device_uses_unpatched_fit_with_loss_scaling_for_float16(vector_file, tmp_path, monkeypatch, precision):
    def check_model(model, *_, **__):
        expects_loss_scaling = precision == "mixed_float16"
        assert isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer) == expects_loss_scaling
        assert (float(model.optimizer.scale_loss(1.0)) > 1000) == expects_loss_scaling
        assert model.train_function.__module__.startswith("keras.")
        assert "_maybe_symbolic_build" not in vars(model)
        assert "apply" not in vars(model.optimizer)
        raise FitCalled

    monkeypatch.setattr(keras.Model, "fit", check_model)
    flags = {"data": "sample", "vectors": vector_file, "hidden_size": 4, "run_dir": tmp_path}
    with pytest.raises(FitCalled):
        spanzoo.train("last_state", recipe="paper", precision=precision, **flags)


def test_fine_tuning_on_one_document_logs_validation_split(tmp_path, caplog, eager_steps):
    data = CASES / "exports/one-document.csv"
    result = spanzoo.train(init_from=FIXTURES / "model_v1", data=data, run_dir=tmp_path, epochs=1, precision="float32")
    assert result.before["step"] == 0
    assert "validation is on 1 of its questions" in caplog.text


def test_interrupted_validation_is_repeated_on_resume(run_command, monkeypatch, eager_steps):
    predicted_chunks = []

    def predict_after_interrupt(reader, examples, **options):
        signal.raise_signal(signal.SIGINT)
        predicted_chunks.append(examples)
        return predict(reader, examples, **options)

    arguments = ("train", f"--init_from={FIXTURES}/model_v1", "--data=sample", "--max_steps=1", "--precision=float32")
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr("spanzoo.training.validation.validator._CHUNK_WORDS", 500)
        patch.setattr("spanzoo.training.validation.validator.predict", predict_after_interrupt)
        run_command(*arguments)
    assert len(predicted_chunks) == 1
    assert not load_history("runs/final")["validation"]
    assert "Before: validation" in run_command(*arguments)
    assert [entry["step"] for entry in load_history("runs/final")["validation"]] == [0, 1]


@pytest.mark.parametrize("flags", [{"epoch": 2}, {"epochs": 1.5}, {"data": ["mine.csv"]}, {"model": 7}])
def test_train_function_validates_keywords(flags, tmp_path):
    with pytest.raises(spanzoo.InputError):
        spanzoo.train(**flags, run_dir=tmp_path)
