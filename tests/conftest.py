import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import numpy as np
import pytest

import spanzoo
from spanzoo.runtime import start_tensorflow, tune_memory, tune_threads_for_answering

ROOT = Path(__file__).parent.parent
FIXTURES, CASES = ROOT / "tests/spanzoo/fixtures", ROOT / "tests/data/cases"
# The environment for subprocesses. It omits the TensorFlow and ONNX Runtime variables that spanzoo sets, so that each
# subprocess has to set those variables itself.
USER_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("TF_NUM_", "TF_CPP_", "ORT_"))
}

tune_threads_for_answering()
tune_memory()
start_tensorflow()
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# Disables TensorFlow's graph optimizer in this process, but not in subprocesses. Most test graphs run only a few times,
# so optimization takes more time than it saves.
sys.modules["tensorflow"].config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def pytest_collection_modifyitems(items):
    """Orders the slow training tests first, so that the parallel test workers finish at about the same time."""
    items.sort(key=lambda item: ("/training/" not in item.nodeid, "tests/data/" in item.nodeid))


@pytest.fixture
def skip_exports(monkeypatch):
    """Disables the SavedModel and ONNX exports at the end of a training run.

    The exports take most of the time of a tiny run.
    """
    monkeypatch.setattr(spanzoo.Reader, "save_graphs", lambda *_: None)
    monkeypatch.setattr("spanzoo.training.trainer.export_saved_model", lambda *_, **__: None)


@pytest.fixture(autouse=True)
def limit_jax_memory_maps():
    """Clears JAX's compilation caches before the process reaches Linux's limit of 65,530 memory maps and crashes."""
    maps = Path("/proc/self/maps")
    if os.environ.get("KERAS_BACKEND") == "jax" and maps.exists() and maps.read_bytes().count(b"\n") > 40_000:
        sys.modules["jax"].clear_caches()


@pytest.fixture(scope="session")
def sample():
    return spanzoo.load_examples("sample")


@pytest.fixture(scope="session")
def vector_file(tmp_path_factory, sample):
    """Returns the path of a GloVe-format file with random 8-dimensional vectors for the sample's words."""
    texts = [f"{example.context} {example.question}" for example in sample]
    words = sorted({word for text in texts for word in text.lower().split() if word.isalpha()})
    rows = np.random.default_rng(0).normal(size=(len(words), 8))
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    lines = [" ".join([word, *(f"{value:.3f}" for value in row)]) for word, row in zip(words, rows, strict=True)]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def vectors(vector_file):
    return spanzoo.load_vectors(str(vector_file))


@pytest.fixture(scope="session")
def reader():
    """Returns a reader for the shipped `final-squad`. The first use downloads the word vectors."""
    return spanzoo.Reader.load("final-squad")


@pytest.fixture(scope="session")
def keras_reader(reader):
    return spanzoo.Reader(reader.model, reader.vectors, reader.decoding_config)


@pytest.fixture(scope="session")
def dev_set():
    if not os.environ.get("SPANZOO_DATA"):
        pytest.skip("SPANZOO_DATA doesn't point at the SQuAD files")
    return spanzoo.load_examples("squad", split="dev")


@pytest.fixture(scope="session")
def start_python():
    """Returns a function that starts a Python subprocess with text pipes. The subprocesses are killed at teardown."""
    processes = []

    def start_process(*arguments, cwd=ROOT, **environment):
        environment = {**USER_ENVIRONMENT, "PYTHONPATH": str(ROOT), **environment}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, *map(str, arguments)]
        processes.append(subprocess.Popen(command, cwd=cwd, env=environment, text=True, **pipes))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
