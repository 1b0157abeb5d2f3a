"""Tests that distributed training gives the same weights as training on one device.

The batch size is odd, so that the replicas get shards of unequal size.
"""

import json
import socket

import numpy as np
import pytest

from spanzoo.storage.json_files import load_json
from spanzoo.storage.weight_files import load_weights
from tests.flags import override_flags

TWO_DEVICES_SCRIPT = """
import sys, spanzoo.cli, spanzoo.runtime
spanzoo.runtime.start_tensorflow()
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
spanzoo.cli.main(sys.argv[1:])
"""
CPU_ONLY = {"CUDA_VISIBLE_DEVICES": "-1"}


@pytest.fixture(scope="module")
def arguments(one_block_run_arguments):
    # Uses SGD, because Muon and Adam amplify rounding errors where a gradient is nearly zero.
    return override_flags(
        *one_block_run_arguments, "--dropout=0", "--batch_size=13", "--optimizer=sgd", "--learning_rate=0.1"
    )


@pytest.fixture(scope="module")
def single_device_run(arguments, start_python, tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("single_device")
    assert start_python("-m", "spanzoo", *arguments, f"--run_dir={run_directory}", **CPU_ONLY).wait() == 0
    return run_directory


def load_losses(run_directory, split):
    return [entry["loss"] for entry in load_json(run_directory / "history.json")[split]]


def assert_runs_match(actual_run, expected_run):
    actual_weights = load_weights(actual_run)
    for name, expected_array in load_weights(expected_run).items():
        np.testing.assert_allclose(actual_weights[name], expected_array, atol=1e-4, err_msg=name)
    assert load_losses(actual_run, "training") == pytest.approx(load_losses(expected_run, "training"), rel=1e-3)
    expected_losses = load_losses(expected_run, "validation")
    assert load_losses(actual_run, "validation") == pytest.approx(expected_losses, rel=1e-4)
    assert expected_losses[-1] < expected_losses[0] - 0.1


def test_two_logical_devices_match_single_device(arguments, single_device_run, start_python, tmp_path):
    process = start_python("-c", TWO_DEVICES_SCRIPT, *arguments, "--distribute", f"--run_dir={tmp_path}", **CPU_ONLY)
    _, stderr = process.communicate()
    assert process.returncode == 0, stderr
    assert "on CPU × 2" in stderr
    assert_runs_match(tmp_path, single_device_run)


def test_two_workers_resume_after_one_is_killed(arguments, single_device_run, start_python, tmp_path):
    def start_workers():
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}
        configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in (0, 1)]
        command_line = ("-m", "spanzoo", *arguments, "--distribute", f"--run_dir={tmp_path}")
        return [start_python(*command_line, TF_CONFIG=config, no_proxy="127.0.0.1", **CPU_ONLY) for config in configs]

    chief, worker = start_workers()
    for _ in range(2):
        next(line for line in chief.stderr if line.startswith("Step "))
    worker.kill()
    _, chief_stderr = chief.communicate(timeout=120)
    assert chief.returncode != 0
    assert "A worker stopped responding" in chief_stderr
    assert "Traceback" not in chief_stderr

    chief, worker = start_workers()
    _, chief_stderr = chief.communicate(timeout=300)
    worker_stdout, worker_stderr = worker.communicate(timeout=60)
    assert chief.returncode == 0, chief_stderr
    assert worker.returncode == 0, worker_stderr
    assert worker_stdout == ""
    assert "Resuming" in chief_stderr
    assert_runs_match(tmp_path, single_device_run)
