"""Tests that a failed run reports the cause, keeps its weights, and resumes with the suggested command."""

import errno
import os
import re
from pathlib import Path

import keras
import pytest
import tensorflow as tf

from spanzoo import InputError, Reader
from spanzoo.storage.json_files import load_json
from spanzoo.training.failures import wrap_training_errors
from spanzoo.training.run_directory import RunDirectory
from tests.flags import override_flags


def test_out_of_memory_run_resumes_with_suggested_batch_size(run_command, one_block_run_arguments, monkeypatch):
    train_step = keras.Model.train_step

    def train_step_with_limited_memory(model, batch):
        """Runs a training step that can raise an out-of-memory error.

        From step 9 onward, a batch of more than 8 questions requests a tensor that is too large to allocate.
        """
        _, _, sample_weights = batch
        is_too_large = (model.optimizer.iterations >= 8) & (tf.size(sample_weights) > 8)
        allocation = tf.zeros(tf.fill([3], tf.where(is_too_large, 2**18, 1)))
        logs = train_step(model, batch)
        return logs | {"loss": logs["loss"] + allocation[0, 0, 0]}

    monkeypatch.setattr(keras.Model, "train_step", train_step_with_limited_memory)
    arguments = (*one_block_run_arguments, "--run_dir=run")
    with pytest.raises(SystemExit, match=r"out of memory with --batch_size=16.*intact.*resumes") as error:
        run_command(*arguments)
    initial_history = load_json(Path("run/history.json"))
    assert initial_history["validation"][-1]["step"] == 8
    with pytest.raises(SystemExit, match="batch_size was 16, and is now 32"):
        run_command(*override_flags(*arguments, "--batch_size=32"))

    suggested_flag = re.findall(r"--batch_size=\d+", str(error.value))[-1]
    run_command(*override_flags(*arguments, suggested_flag))
    history = load_json(Path("run/history.json"))
    initial_losses = [entry["loss"] for entry in initial_history["training"]]
    assert [entry["loss"] for entry in history["training"][:8]] == initial_losses
    # After resuming, the second epoch has 15 steps of 8 questions each. The learning rate continues to decay.
    assert [entry["step"] for entry in history["training"][8:]] == list(range(16, 31))
    learning_rates = [entry["learning_rate"] for entry in history["training"][7:]]
    assert learning_rates == sorted(learning_rates, reverse=True)


@pytest.mark.parametrize(
    "error, expected_message",
    [
        (tf.errors.ResourceExhaustedError(None, None, "saved_model.pb; No space left on device"), "No space left"),
        (MemoryError(), r"out of memory with --batch_size=1\. .* Free some memory first\.$"),
    ],
)
def test_error_message_distinguishes_disk_from_memory(tmp_path, error, expected_message):
    run = RunDirectory(tmp_path, overwrite=False)
    with pytest.raises(InputError, match=expected_message), wrap_training_errors(run, batch_size=1):
        raise error


def test_full_disk_preserves_last_saved_weights(run_command, tiny_run_arguments, monkeypatch):
    def fail_after_first_checkpoint(_):
        if Path("runs/final/history.json").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail_after_first_checkpoint)
    with pytest.raises(SystemExit, match=r"No space left.*intact"):
        run_command(*tiny_run_arguments, "--model=last_state", "--recipe=paper", "--run_dir=runs/final")
    assert Reader.load("final").answer("Who?", "Ada")[0].text == "Ada"
    assert not list(Path("runs/final").glob("*.part"))
