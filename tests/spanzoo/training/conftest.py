import warnings

import pytest
import tensorflow as tf


@pytest.fixture(autouse=True)
def skip_final_export(request):
    """Skips the exports at the end of an in-process run, unless the test requests `final_export`."""
    if "final_export" not in request.fixturenames:
        request.getfixturevalue("skip_exports")


@pytest.fixture
def final_export():
    """Keeps the ONNX and SavedModel exports at the end of a run."""


@pytest.fixture
def eager_steps(monkeypatch):
    """Runs training steps eagerly, which is faster for a few steps of a network that has no LSTM."""
    monkeypatch.setattr("spanzoo.training.devices._trace_with_dynamic_shapes", lambda *_: None)
    warnings.filterwarnings("ignore", ".*does not apply to tf.data")
    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)
