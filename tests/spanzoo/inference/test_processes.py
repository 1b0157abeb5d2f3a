"""Tests a reader in a new process: its imports, its worker processes, its memory and the user's Keras settings."""

import json
import pickle

import pytest

from spanzoo import Reader
from tests.conftest import FIXTURES

QUESTION = "Who built the mill?"
TEXT = "The mill was built by Ada Renn."
ONNX_WORKERS_SCRIPT = f"""
import functools, multiprocessing, os, sys, spanzoo, spanzoo.cli

if __name__ == "__main__":
    spanzoo.cli.main(["evaluate", "--model=final-squad", "--data=sample"])
    answer_question = functools.partial(spanzoo.Reader.load().answer, {QUESTION!r})
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(answer_question, [{TEXT!r}] * 2) == [answer_question({TEXT!r})] * 2
    assert not {{"tensorflow", "keras"}} & set(sys.modules)
    sys.stdout.flush()
    if os.fork():  # unlike a pool's worker, this child runs the exit handlers
        assert os.wait()[1] == 0
"""
KERAS_WORKERS_SCRIPT = f"""
import functools, multiprocessing, spanzoo

if __name__ == "__main__":
    load = functools.partial(spanzoo.Reader.load, backend="keras")
    answer_question = functools.partial(load("final-squad").answer, {QUESTION!r})
    answer_question({TEXT!r})
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for function in (answer_question, load):
            try:
                pool.apply_async(function, ["final-squad"]).get(60)
            except spanzoo.InputError as error:
                print(error)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*(answers[0].text for answers in pool.map(answer_question, [{TEXT!r}] * 3, 1)))
"""
MIXED_LENGTHS_SCRIPT = f"""
import resource, spanzoo, tensorflow as tf
from spanzoo import Example, Span
from spanzoo.exporting.serving_graph import ServingGraph

def compute_logits(inputs, training):
    return (tf.gather(inputs["paragraph"][..., 0], inputs["paragraph_index"]),) * 2

vectors = spanzoo.load_vectors({str(FIXTURES / "run_v1_vectors.txt")!r})
reader = spanzoo.Reader(compute_logits, vectors)
graph = ServingGraph(compute_logits, vectors, reader.decoding_config)
short_texts, long_text = [f"Mill {{number}} stands." for number in range(3000)], "Ada built it. " * 25_000
peaks = []
for texts in (short_texts[:1], [*short_texts, long_text]):
    reader.answer("Who?", texts, top_k=10)
    graph.compute_answers(tf.constant(["Who?"] * len(texts)), tf.constant(texts), 1, tf.constant(False), 0.0)
    spanzoo.make_dataset([Example(text[:9], "Who?", text, (Span(text[:3], 0),)) for text in texts], vectors)
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
print(peaks[1] / peaks[0])
"""


def write_keras_settings(directory, **settings):
    (directory / "keras.json").write_text(json.dumps(settings))
    return {"KERAS_HOME": str(directory)}


def test_onnx_reader_needs_no_tensorflow_and_works_in_any_worker(start_python, tmp_path):
    (tmp_path / "workers.py").write_text(ONNX_WORKERS_SCRIPT)
    output, errors = start_python(tmp_path / "workers.py").communicate(timeout=300)
    assert not errors
    assert json.loads(output)["f1"] > 60


def test_keras_reader_fails_fast_after_fork_and_works_after_spawn(start_python, tmp_path):
    (tmp_path / "workers.py").write_text(KERAS_WORKERS_SCRIPT)
    output, errors = start_python(tmp_path / "workers.py").communicate()
    assert output.count('get_context("spawn")') == 2, errors
    assert output.endswith("Ada Renn Ada Renn Ada Renn\n"), errors


def test_unpickled_reader_can_be_pickled_again():
    reader = Reader.load(FIXTURES / "model_v1")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(reader))))
    assert copy.answer(QUESTION, TEXT) == reader.answer(QUESTION, TEXT)


def test_peak_memory_does_not_scale_with_padded_text_length(start_python):
    """Tests peak memory on texts of mixed lengths.

    Padding every text to the longest text's length would allocate 300 million values, and double the peak memory.
    """
    output, errors = start_python("-c", MIXED_LENGTHS_SCRIPT).communicate()
    assert output, errors
    assert float(output) < 1.5


def test_command_ignores_the_keras_settings(start_python, tmp_path):
    settings = write_keras_settings(tmp_path, backend="torch", floatx="float16", image_data_format="channels_first")
    arguments = "predict", "--model=final-squad", "--backend=keras", f"--question={QUESTION}"
    output, errors = start_python("-m", "spanzoo", *arguments, **settings, KERAS_BACKEND="jax").communicate(TEXT)
    assert not errors
    assert output.startswith("Ada Renn")


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({"backend": "jax"}, "KERAS_BACKEND=tensorflow"),
        ({"backend": "openvino"}, "KERAS_BACKEND=tensorflow"),  # OpenVINO is not installed
        ({"floatx": "float64", "image_data_format": "channels_first"}, "Ada Renn"),
    ],
)
def test_keras_backend_answers_or_reports_incompatible_setting(start_python, tmp_path, settings, expected):
    script = f"""
import os, spanzoo
try:
    print(spanzoo.Reader.load("final-squad", backend="keras").answer({QUESTION!r}, {TEXT!r}))
    assert not [name for name in os.environ if name.startswith("TF_NUM_")], "this would slow down the user's training"
except spanzoo.InputError as error:
    print(error)
"""
    process = start_python("-c", script, **write_keras_settings(tmp_path, **settings), KERAS_BACKEND="")
    output, errors = process.communicate()
    assert not errors
    assert expected in output
