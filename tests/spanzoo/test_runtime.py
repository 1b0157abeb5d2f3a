import os
from pathlib import Path

import pytest
import tensorflow as tf

import spanzoo
from spanzoo import InputError, cpu_count, runtime


@pytest.fixture
def write_cgroups(tmp_path, monkeypatch):
    """Simulates a machine with 64 cores, and returns a function that writes its cgroup files."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(cpu_count, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(cpu_count, "_PROCESS_CGROUPS", tmp_path / "self")
    monkeypatch.delenv("SPANZOO_THREADS", raising=False)

    def write_files(contents):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content + "\n")

    return write_files


@pytest.mark.parametrize(
    "contents, expected",
    [
        ({}, 64),
        ({"self": "0::/", "cpu.max": "max 100000"}, 64),
        ({"self": "0::/", "cpu.max": "150000 100000"}, 2),
        ({"self": "0::/pod/app", "pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ({"self": "4:cpu:/docker/a", "cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"self": "4:cpu:/", "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_thread_count_respects_the_cpu_quota(write_cgroups, contents, expected):
    write_cgroups(contents)
    assert runtime.get_thread_count() == expected


def test_tensorflow_threads_respect_the_cpu_quota(write_cgroups, monkeypatch):
    write_cgroups({"self": "0::/", "cpu.max": "400000 100000"})
    monkeypatch.setattr(os, "environ", {})
    runtime.limit_tensorflow_threads()
    assert os.environ == {"TF_NUM_INTRAOP_THREADS": "4", "TF_NUM_INTEROP_THREADS": "4"}


def test_concurrent_batches_are_limited_unless_the_user_sets_a_count(write_cgroups, reader, monkeypatch):
    backend = reader.predictor.pipeline.backend
    assert backend.get_max_concurrency() == 8
    monkeypatch.setenv("SPANZOO_THREADS", "20")
    assert backend.get_max_concurrency() == 20
    monkeypatch.setenv("SPANZOO_THREADS", "0")
    with pytest.raises(InputError, match="SPANZOO_THREADS"):
        backend.get_max_concurrency()


def test_answering_writes_no_telemetry_files(start_python, tmp_path):
    script = "import sys, spanzoo; print(spanzoo.Reader.load(sys.argv[1]).answer('Who?', 'Ada built it.'))"
    model = Path(__file__).parent / "fixtures/light_v1"
    process = start_python("-c", script, model, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path / ".cache"))
    output, errors = process.communicate()
    assert "Answer(" in output, errors
    assert not list(tmp_path.iterdir())


def test_memory_growth_is_enabled_if_tensorflow_was_imported_first(monkeypatch):
    calls = []
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda device_type: ["GPU:0"])
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", lambda *arguments: calls.append(arguments))
    runtime._enable_gpu_memory_growth.cache_clear()
    runtime.start_tensorflow()
    assert calls == [("GPU:0", True)]


def test_warning_gives_the_reason_for_an_unused_gpu(start_python):
    if tf.config.list_physical_devices("GPU") or not tf.test.is_built_with_cuda():
        pytest.skip("This needs a CUDA build of TensorFlow that finds no GPU")
    script = "from spanzoo import runtime; runtime._NVIDIA_DEVICE_FILES = ['/']; runtime.start_tensorflow()"
    _, errors = start_python("-c", script).communicate()
    assert "found no usable GPU" in errors
    assert "\n  TensorFlow: " in errors


def test_dir_lists_the_public_names():
    assert {"Reader", "Collection", "Answer", "train", "models", "InputError"} <= set(dir(spanzoo))
    assert all(getattr(spanzoo, name) for name in dir(spanzoo))
