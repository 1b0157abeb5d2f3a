import json

import pytest
import tensorflow as tf

from spanzoo import InputError, Reader, export
from spanzoo.exporting.serving_graph import ServingGraph
from spanzoo.models import PRESETS, from_preset
from tests.conftest import FIXTURES
from tests.equations import SMALL_PRESET_OVERRIDES, randomize_weights

SERVE_SCRIPT = """
import json, sys
import tensorflow as tf, tensorflow_text

directory, (questions, contexts) = sys.argv[1], json.load(sys.stdin)
loaded = tf.saved_model.load(directory)
results = [loaded.signatures["serving_default"](question=tf.constant(questions), context=tf.constant(contexts))]
results[0] = {name: value.numpy() for name, value in results[0].items()}
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    signature = tf.compat.v1.saved_model.loader.load(session, ["serve"], directory).signature_def["serving_default"]
    feed = {signature.inputs["question"].name: questions, signature.inputs["context"].name: contexts}
    results.append(session.run({name: output.name for name, output in signature.outputs.items()}, feed))
assert "spanzoo" not in sys.modules
results = [{name: value.tolist() for name, value in result.items()} for result in results]
print(json.dumps(results, default=bytes.decode))
"""


@pytest.fixture(scope="module")
def exported(reader, tmp_path_factory):
    directory = tmp_path_factory.mktemp("export") / "model"
    export(reader, directory)
    return directory


@pytest.fixture(scope="module")
def top_k_signature(exported):
    loaded = tf.saved_model.load(exported)
    yield loaded.signatures["top_k"]


def call_signature(directory, questions, contexts):
    loaded = tf.saved_model.load(directory)
    return loaded.signatures["serving_default"](
        question=tf.constant(questions, tf.string), context=tf.constant(contexts, tf.string)
    )


@pytest.mark.parametrize("data", ["sample", "dev_set"])
def test_tf1_and_tf2_loaders_match_the_reader(reader, exported, start_python, data, request):
    pairs = [(example.question, example.context) for example in request.getfixturevalue(data)[::10][:1000]]
    pairs += [
        ("Who built it?", "🔦 Cafe\u0301.\r\n" + "Nothing more. " * 200 + "Inés Valcour built it."),
        ("Who?", " "),
    ]
    output, errors = start_python("-c", SERVE_SCRIPT, exported).communicate(json.dumps(list(zip(*pairs, strict=True))))
    assert output, errors
    expected = [answers[0] for answers in reader.answer_many(pairs[:-1])]
    for result in json.loads(output):
        spans = list(zip(result["answer"], result["start"], result["end"], strict=True))
        assert spans == [*((answer.text, answer.start, answer.end) for answer in expected), ("", 0, 0)]
        assert result["score"] == pytest.approx([*(answer.score for answer in expected), 0], abs=1e-4)


@pytest.mark.parametrize("allow_no_answer, min_score", [(False, 0.0), (True, 0.0), (False, 0.05)])
def test_top_k_signature_agrees_with_the_reader(reader, top_k_signature, sample, allow_no_answer, min_score):
    pairs = [
        (example.question, text)
        for example in sample[::20]
        for text in (example.context, sample[-1].context, "Ada", "")
    ]
    questions, contexts = map(tf.constant, zip(*pairs, strict=True))
    options = {
        "top_k": tf.constant(3),
        "allow_no_answer": tf.constant(allow_no_answer),
        "min_score": tf.constant(min_score),
    }
    served = top_k_signature(question=questions, context=contexts, **options)
    for row, answers in enumerate(reader.answer_many(pairs, 3, allow_no_answer, min_score=min_score)):
        blank_count = 3 - len(answers)
        assert [text.decode() for text in served["answer"][row].numpy()] == [answer.text for answer in answers] + [
            ""
        ] * blank_count
        assert served["score"][row].numpy() == pytest.approx(
            [answer.score for answer in answers] + [0] * blank_count, abs=1e-4
        )


def test_empty_batch_is_accepted_and_unequal_lengths_are_rejected(exported):
    assert call_signature(exported, [], [])["answer"].shape == [0]
    with pytest.raises(tf.errors.InvalidArgumentError, match="as many questions"):
        call_signature(exported, ["Who?"], ["One.", "Two."])


@pytest.mark.parametrize(
    "preset, recipe", [*((name, "tuned") for name in PRESETS if name != "final"), ("final", "paper")]
)
def test_every_preset_exports_without_gpu_only_ops(preset, recipe, vectors, sample, tmp_path, monkeypatch):
    reader = Reader(from_preset(preset, recipe, hidden_size=4, **SMALL_PRESET_OVERRIDES.get(preset, {})), vectors)
    reader.model.build_for(vectors.size)
    randomize_weights(reader.model)
    questions, texts = zip(*((example.question, example.context[:90]) for example in sample[::30]), strict=True)
    graph = ServingGraph(reader.model, vectors, reader.decoding_config)
    # The expected answers are computed in eager mode.
    expected = graph.compute_answers(tf.constant(questions), tf.constant(texts), 1, tf.constant(False), 0.0)
    monkeypatch.setattr("keras.src.backend.tensorflow.rnn._is_gpu_available", lambda: True)  # Simulates a GPU.
    export(reader, tmp_path / "model")
    assert (tmp_path / "model/saved_model.pb").read_bytes().count(b"CudnnRNN") == 0
    served = call_signature(tmp_path / "model", questions, texts)
    assert served["answer"].numpy().tolist() == expected["answer"][:, 0].numpy().tolist()
    assert served["score"].numpy() == pytest.approx(expected["score"][:, 0].numpy(), rel=1e-3)
    assert min(served["score"]) > 0


def test_exported_cascade_matches_the_reader(sample, tmp_path):
    reader = Reader.load(FIXTURES / "cascade_v2")
    export(reader, tmp_path)
    long_text = " ".join(dict.fromkeys(example.context for example in sample[:40]))
    pairs = [(example.question, text) for example in sample[:40:8] for text in (example.context, long_text)]
    served = call_signature(tmp_path, *zip(*pairs, strict=True))
    expected = [answers[0] for answers in reader.answer_many(pairs)]
    assert served["start"].numpy().tolist() == [answer.start for answer in expected]
    assert served["score"].numpy() == pytest.approx([answer.score for answer in expected], rel=1e-3)


def test_replacing_an_export_requires_overwrite(reader, exported):
    with pytest.raises(InputError, match="--overwrite"):
        export(reader, exported)


@pytest.mark.parametrize("names", ["notes.txt", "assets/logo.png", "variables", "saved_model.pb assets/logo.png"])
def test_overwrite_replaces_only_a_saved_model(reader, tmp_path, names):
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="not a SavedModel"):
        export(reader, tmp_path, overwrite=True)
    assert all((tmp_path / name).read_text() == "mine" for name in names.split())
