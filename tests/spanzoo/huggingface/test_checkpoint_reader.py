"""Tests answering with a checkpoint, both alone and as a cascade's second stage, and fine-tuning a checkpoint."""

import json
import os
import pickle

import numpy as np
import pytest

import spanzoo
from spanzoo import InputError, Reader
from spanzoo.inference.token_logits import load_token_model
from tests.conftest import FIXTURES
from tests.spanzoo.huggingface.checkpoint_fixtures import (
    CHECKPOINTS,
    CONTEXT,
    QUESTION,
    copy_checkpoint,
    load_expected_outputs,
)

ROBERTA = CHECKPOINTS / "roberta"
LONG_CONTEXT = " ".join(f"Stone {index} (of {index + 7}). It lies by the weir, in the sun." for index in range(30))
ONLY_SECOND_STAGE = {"first_stage_weight": 0.0, "second_stage_weight": 1.0, "sure": 2.0, "max_sequence_length": 512}


@pytest.fixture(scope="module", autouse=True)
def cache_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("spanzoo.inference.conversion.checkpoint_cache.get_cache_directory", lambda: directory)
        yield directory


@pytest.fixture(scope="module")
def checkpoint_reader(cache_directory):
    return Reader.load(ROBERTA)


def assert_same_answers(actual, expected):
    assert expected
    assert [(answer.document, answer.start, answer.end) for answer in actual] == [
        (answer.document, answer.start, answer.end) for answer in expected
    ]
    assert [answer.score for answer in actual] == pytest.approx([answer.score for answer in expected], rel=1e-3)


def test_backends_agree_on_several_long_texts(checkpoint_reader):
    arguments = QUESTION, [LONG_CONTEXT, "", CONTEXT], 3
    assert checkpoint_reader.backend == "onnx"
    assert_same_answers(checkpoint_reader.answer(*arguments), Reader.load(ROBERTA, "keras").answer(*arguments))


@pytest.mark.parametrize("quantized", [False, True])
def test_token_model_logits_match_transformers(checkpoint_reader, quantized):
    model = load_token_model(ROBERTA, quantized)
    for case in load_expected_outputs("roberta"):
        encoding = model.tokenizer.encode(case["question"], case["context"])
        expected = np.array([case["start"], case["end"]])
        np.testing.assert_allclose(
            model.predict(encoding.ids, encoding.type_ids), expected - expected[:, :1], atol=1e-4
        )


def test_cached_checkpoint_answers_without_tensorflow(checkpoint_reader, cache_directory, start_python, tmp_path):
    program = (
        "import pathlib, sys, spanzoo; from spanzoo.inference.conversion import checkpoint_cache;"
        "checkpoint_cache.get_cache_directory = lambda: pathlib.Path(sys.argv[1]);"
        "sys.modules.update(tensorflow=None, keras=None, onnx=None);"
        "print(spanzoo.Reader.load(sys.argv[2]).answer(*sys.argv[3:])[0].text)"
    )
    copy = tmp_path / "copy"
    os.symlink(ROBERTA, copy)
    output, errors = start_python("-c", program, cache_directory, copy, QUESTION, CONTEXT).communicate()
    assert output.strip() == checkpoint_reader.answer(QUESTION, CONTEXT)[0].text, errors


def test_changed_checkpoint_is_not_served_from_the_cache(checkpoint_reader, tmp_path):
    with pytest.raises(InputError, match="hidden_act"):
        Reader.load(copy_checkpoint("roberta", tmp_path / "changed", hidden_act="relu"))


def test_commands_accept_a_checkpoint(checkpoint_reader, run_command):
    expected = checkpoint_reader.answer(QUESTION, CONTEXT)
    pair_flags = f"--question={QUESTION}", f"--context={CONTEXT}"
    assert expected[0].text in json.loads(run_command("predict", f"--model={ROBERTA}", *pair_flags, "--json")).values()
    run_command("export", f"--model={ROBERTA}", "--format=onnx", "--output=export")
    assert_same_answers(Reader.load("export").answer(QUESTION, CONTEXT), expected)
    run_command("report", f"--model={ROBERTA}", *pair_flags)
    assert os.path.isfile("report.html")
    assert "f1" in json.loads(run_command("evaluate", f"--model={ROBERTA}", "--data=sample"))
    with pytest.raises(SystemExit):
        run_command("evaluate", f"--model={ROBERTA}", "--data=sample", "--record")
    assert not (ROBERTA / "scores.json").exists()


def test_stored_fixture_gives_its_recorded_answer():
    expected = json.loads((FIXTURES / "checkpoint_v3_answer.json").read_text())
    for backend in ("onnx", "keras"):
        [answer] = Reader.load(FIXTURES / "checkpoint_v3", backend).answer(expected["question"], expected["context"])
        assert answer.text == expected["text"]
        assert answer.score == pytest.approx(expected["score"], rel=1e-3)


@pytest.mark.parametrize("backend", ["onnx", "keras"])
def test_cascade_with_full_excerpts_matches_its_second_stage(reader, checkpoint_reader, backend):
    cascade = Reader.cascade(reader, Reader.load(ROBERTA, backend), **ONLY_SECOND_STAGE)
    pairs = [(QUESTION, CONTEXT), ("When?", CONTEXT), (QUESTION, "It was built (in 1802).")]
    for actual, expected in zip(cascade.answer_many(pairs, 3), checkpoint_reader.answer_many(pairs, 3), strict=True):
        assert_same_answers(actual, expected)


def test_cascade_with_separate_stages_equals_the_shipped_cascade(sample):
    shipped = Reader.load("cascade-squad")
    cascade = Reader.cascade("final-squad", "transformer-squad", **vars(shipped.predictor.pipeline.second_stage.policy))
    pairs = [(example.question, [example.context, LONG_CONTEXT]) for example in sample[::20]]
    actual, expected = cascade.predict_spans(pairs), shipped.predict_spans(pairs)
    np.testing.assert_array_equal(actual.starts, expected.starts)
    np.testing.assert_allclose(actual.log_scores, expected.log_scores, atol=1e-3)


def test_cascade_can_be_pickled_but_not_saved(reader, checkpoint_reader, tmp_path):
    cascade = Reader.cascade(reader, checkpoint_reader, max_sequence_length=64)
    arguments = QUESTION, [LONG_CONTEXT, CONTEXT], 2
    assert_same_answers(pickle.loads(pickle.dumps(cascade)).answer(*arguments), cascade.answer(*arguments))
    with pytest.raises(InputError, match="no single network"):
        cascade.save(tmp_path / "model")


def test_invalid_cascade_is_rejected(reader, checkpoint_reader):
    with pytest.raises(InputError, match="must be a transformer"):
        Reader.cascade(checkpoint_reader, reader)
    with pytest.raises(InputError, match="not a cascade"):
        Reader.cascade(Reader.cascade(reader, checkpoint_reader), checkpoint_reader)
    for settings in ({"length": 90}, {"sure": "high"}, {"max_sequence_length": 8}, {"min_probability_ratio": 0}):
        with pytest.raises(InputError, match=next(iter(settings))):
            Reader.cascade(reader, checkpoint_reader, **settings)


def test_fine_tuning_lowers_the_loss_and_freezes_the_embeddings(checkpoint_reader, sample, tmp_path):
    flags = {"data": sample[:8], "validation_data": sample[:8], "precision": "float32", "run_dir": tmp_path / "run"}
    with pytest.raises(InputError, match="--paragraph_length must be at most 76"):
        spanzoo.train(init_from=ROBERTA, paragraph_length=77, **flags)
    result = spanzoo.train(init_from=ROBERTA, epochs=12, learning_rate=0.01, **flags)
    history = json.loads((result.directory / "history.json").read_text())
    assert history["validation"][-1]["loss"] < result.before["loss"]
    fine_tuned = Reader.load(result.directory)
    assert fine_tuned.backend == "onnx"
    np.testing.assert_array_equal(fine_tuned.vectors.table, checkpoint_reader.vectors.table)
