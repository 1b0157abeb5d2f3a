"""Tests that the ONNX and Keras backends give equal answers, and that ONNX graphs are stored and verified."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import InputError, Reader
from spanzoo.inference.backends.keras_backend import KerasBackend
from spanzoo.inference.backends.onnx_backend import quantize_columns
from spanzoo.inference.cancellation import CancelledError, cancel_when
from spanzoo.inference.conversion.verification import verify_graph
from spanzoo.models import Cascade, from_preset
from spanzoo.storage.locations import SHIPPED, list_shipped_models
from spanzoo.storage.model_config import load_config
from spanzoo.storage.model_directory import load_model
from spanzoo.storage.onnx_graphs import WHOLE_MODEL, load_graphs
from spanzoo.storage.weight_files import load_weights
from tests.conftest import FIXTURES
from tests.stub_backend import StubBackend, make_stub_reader

QUESTION = "Who built the mill?"
TEXT = "The mill was built by Ada Renn."


class EagerBackend(KerasBackend):
    """A Keras backend that runs eagerly, because tracing takes longer than a single eager call."""

    def predict(self, inputs):
        return self.call_model(keras.tree.map_structure(keras.ops.convert_to_tensor, inputs))


@pytest.fixture(scope="module")
def saved_cascade(vectors, tmp_path_factory):
    keras.utils.set_random_seed(0)
    model = Cascade(from_preset("baseline", hidden_size=2), from_preset("transformer", hidden_size=256, depth=1))
    model.build_for(vectors.size)
    directory = tmp_path_factory.mktemp("cascade") / "model"
    Reader(model, vectors).save(directory)
    return directory


@pytest.mark.parametrize("data, options", [("sample", {"top_k": 3, "allow_no_answer": True}), ("dev_set", {})])
def test_backends_give_the_same_answers(reader, keras_reader, data, options, request):
    pairs = request.getfixturevalue(data)[::10][:1000]
    pairs += [
        (QUESTION, ["", "🔦 Cafe\u0301\0\ud800.\r\n" + "Nothing more. " * 200 + TEXT]),
        ("Who", " "),
        ("Who", "x"),
    ]
    assert (reader.backend, keras_reader.backend) == ("onnx", "keras")
    actual = [answer for answers in reader.answer_many(pairs, **options) for answer in answers]
    expected = [answer for answers in keras_reader.answer_many(pairs, **options) for answer in answers]
    for name in ("text", "start", "document", "sentence"):
        assert [getattr(answer, name) for answer in actual] == [getattr(answer, name) for answer in expected]
    assert [answer.score for answer in actual] == pytest.approx([answer.score for answer in expected], abs=1e-3)


@pytest.mark.parametrize("name", sorted(set(list_shipped_models()) - {"cascade-squad", "match_lstm-squad"}))
def test_shipped_graph_matches_its_keras_network(name):
    stored = load_model(SHIPPED / name)
    graph = load_graphs(SHIPPED / name, load_config(SHIPPED / name))[WHOLE_MODEL]
    verify_graph(graph, load_weights(SHIPPED / name), EagerBackend(stored.model, stored.vectors.size), stored.vectors)


def test_verification_rejects_graph_with_mismatched_outputs(reader):
    weights = {name: -array for name, array in load_weights(SHIPPED / "final-squad").items()}
    graph = reader.predictor.get_onnx_graphs()[WHOLE_MODEL]
    with pytest.raises(InputError, match="disagrees with the model"):
        verify_graph(graph, weights, reader.predictor.pipeline.backend, reader.vectors)


def test_saved_cascade_runs_on_onnx_runtime(saved_cascade):
    reader = Reader.load(saved_cascade)
    assert reader.backend == "onnx"
    assert [len(answers) for answers in reader.answer_many([(QUESTION, " "), (QUESTION, TEXT)], top_k=2)] == [0, 2]


def test_transformer_graph_is_fused_and_quantized_and_has_no_weights(saved_cascade):
    graph = onnx.load(saved_cascade / "second_stage.onnx", load_external_data=False)
    op_types = [node.op_type for node in graph.graph.node]
    assert op_types.count("LayerNormalization") == 3
    assert op_types.count("Gelu") == 1
    assert op_types.count("DynamicQuantizeMatMul") == 5
    assert op_types.count("Reshape") == 4  # Only the attention heads need a `Reshape` op. The dense layers need none.
    assert graph.ByteSize() < 50_000


def test_damaged_graph_is_reported(saved_cascade, tmp_path):
    directory = shutil.copytree(saved_cascade, tmp_path / "model")
    content = bytearray((directory / "first_stage.onnx").read_bytes())
    content[len(content) // 2] ^= 1
    (directory / "first_stage.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"damaged: first_stage\.onnx"):
        Reader.load(directory)


def test_graph_of_another_network_is_rejected(saved_cascade, tmp_path):
    directory = shutil.copytree(saved_cascade, tmp_path / "model")
    config = json.loads((directory / "config.json").read_text())
    config["network"]["arguments"]["first_stage"]["arguments"]["decoder"]["arguments"]["end_given_start"] = False
    (directory / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="not the one that"):
        Reader.load(directory)


def test_model_without_a_graph_uses_keras_unless_onnx_is_required():
    assert Reader.load(FIXTURES / "model_v2").backend == "keras"
    with pytest.raises(InputError, match="has no ONNX graph"):
        Reader.load(FIXTURES / "model_v2", backend="onnx")
    with pytest.raises(InputError, match="`backend` must be"):
        Reader.load(FIXTURES / "model_v2", backend="torch")


@given(st.integers(0, 1000))
def test_quantization_error_is_at_most_half_a_step(seed):
    matrix = np.random.default_rng(seed).normal(size=(9, 4)).astype("float16") * np.float16([1, 100, 1e-3, 0])
    values, scales = quantize_columns(matrix)
    assert np.abs(values).max() == 64
    assert (np.abs(values * scales - matrix) <= scales * 0.501).all()


@pytest.mark.parametrize("backend", ["onnx", "keras"])
def test_threads_can_share_a_new_reader(backend, reader, sample, monkeypatch):
    monkeypatch.setenv("SPANZOO_THREADS", "3")
    shared = Reader.load("final-squad") if backend == "onnx" else Reader(reader.model, reader.vectors)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(shared.answer_many, [sample[:40]] * 4)) == [shared.answer_many(sample[:40])] * 4


@pytest.mark.parametrize("thread_count", [1, 2])
def test_cancellation_stops_at_the_next_batch(vectors, thread_count):
    event, batches = threading.Event(), []

    def compute_logits(inputs):
        event.set()
        batches.append(inputs)
        return [inputs["paragraph"][inputs["paragraph_index"], :, 0]] * 2

    backend = StubBackend(compute_logits)
    backend.get_max_concurrency = lambda: thread_count
    with pytest.raises(CancelledError), cancel_when(event):
        make_stub_reader(backend, vectors).answer(QUESTION, TEXT * 5000)
    assert len(batches) <= thread_count
