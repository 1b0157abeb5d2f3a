"""Tests the cascade policy with the shipped first stage. The second stage is a stub or a small random transformer."""

import dataclasses

import numpy as np
import pytest

import spanzoo
from spanzoo import Reader, figures
from spanzoo.data.text.batches import Padding, make_batch
from spanzoo.data.text.subwords import SUBWORD_KEYS
from spanzoo.inference.cascade import CascadePolicy
from spanzoo.inference.pipeline import SecondStage
from spanzoo.inference.preprocessing import QuestionTextPairs, preprocess
from spanzoo.models import Cascade, from_preset
from spanzoo.storage.model_config import load_config
from spanzoo.storage.weight_files import load_weights
from tests.stub_backend import StubBackend, make_stub_reader

QUESTION = "Who built the mill?"
TEXT = "The mill was built by Ada Renn."
UNRELATED_TEXT = "The ferry leaves at six. It carries bicycles."
# A policy whose combined logits are twice the first stage's logits. An answer's score therefore shows whether the
# second stage ran.
POLICY = CascadePolicy(
    max_sequence_length=32,
    first_stage_weight=2.0,
    second_stage_weight=0.0,
    bias=0.0,
    fill_logit=-6.0,
    sure=0.8,
    max_second_stage_windows=5,
    min_probability_ratio=0.002,
)


@pytest.fixture
def second_stage_inputs():
    return []


@pytest.fixture
def cascade(reader, second_stage_inputs):
    def compute_logits(inputs):
        second_stage_inputs.extend(inputs["piece_words"])
        return [np.zeros(inputs["paragraph_mask"][inputs["paragraph_index"]].shape, np.float32)] * 2

    backend = StubBackend(compute_logits, SUBWORD_KEYS | {"paragraph_mask", "paragraph_index"})
    return make_stub_reader(reader.predictor.pipeline.backend, reader.vectors, SecondStage(backend, POLICY))


@pytest.fixture(scope="module")
def keras_cascade(reader):
    second_stage = from_preset("transformer", hidden_size=8, depth=1)
    policy = dataclasses.replace(POLICY, second_stage_weight=0.1, bias=0.5)
    model = Cascade(reader.model.blueprint.make(), second_stage, **dataclasses.asdict(policy))
    model.build_for(reader.vectors.size)
    model.first_stage.set_weights(reader.model.get_weights())
    return Reader(model, reader.vectors)


def get_log_score(reader, texts):
    return reader.predict_spans([(QUESTION, texts)]).log_scores[0, 0]


def test_early_exit_requires_confident_single_window(reader, cascade, second_stage_inputs):
    assert get_log_score(cascade, [TEXT]) == pytest.approx(get_log_score(reader, [TEXT]), abs=1e-5)
    assert not second_stage_inputs
    for texts in ([TEXT, UNRELATED_TEXT], [UNRELATED_TEXT]):
        assert abs(get_log_score(cascade, texts) - get_log_score(reader, texts)) > 1e-3


@pytest.mark.parametrize("options", [{"min_score": 1e-6}, {"allow_no_answer": True}])
def test_filter_options_do_not_change_early_exit_answer(cascade, options):
    assert cascade.answer(QUESTION, TEXT, top_k=2, **options)[:1] == cascade.answer(QUESTION, TEXT)


def test_second_stage_can_reject_an_early_exit(reader):
    def compute_logits(inputs):
        return [np.full(inputs["paragraph_mask"].shape, -50, np.float32)] * 2

    backend = StubBackend(compute_logits, SUBWORD_KEYS | {"paragraph_mask"})
    second_stage = SecondStage(backend, dataclasses.replace(POLICY, second_stage_weight=1.0))
    cascade = make_stub_reader(reader.predictor.pipeline.backend, reader.vectors, second_stage)
    assert cascade.answer(QUESTION, TEXT, min_score=0.5)[0].text == "Ada Renn"
    assert cascade.answer(QUESTION, TEXT, allow_no_answer=True) == []


def test_offsets_and_top_k_are_valid_and_independent_of_the_batch(cascade, sample):
    long_text = " ".join(dict.fromkeys(example.context for example in sample))
    texts = [UNRELATED_TEXT, "", f"{long_text} {TEXT}"]
    answers = cascade.answer(QUESTION, texts, top_k=4)
    assert len(answers) == 4
    assert (answers[0].text, answers[0].document) == ("Ada Renn", 2)
    assert all(texts[answer.document][answer.start : answer.end] == answer.text for answer in answers)
    scores = [answer.score for answer in answers]
    assert scores == sorted(scores, reverse=True)
    batch_answers = cascade.answer_many([*sample[:5], (QUESTION, texts), (QUESTION, "")], top_k=4)
    assert [answer.score for answer in batch_answers[5]] == pytest.approx(scores, abs=1e-4)
    assert batch_answers[6] == []


def test_second_stage_reads_a_duplicated_sentence_once(cascade, second_stage_inputs):
    copies = [f"Copy {number}. {TEXT}" for number in range(3)]
    cascade.answer(QUESTION, [UNRELATED_TEXT, *copies, TEXT.replace("Ada Renn", "Jon Aske")])
    assert len(second_stage_inputs) == 2


def test_excerpt_contains_the_probable_sentence_within_the_length_limit(cascade, second_stage_inputs):
    cascade.answer(QUESTION, [f"{UNRELATED_TEXT} " * 10 + TEXT + f" {UNRELATED_TEXT}" * 10, "Nothing."])
    [word_indices] = second_stage_inputs
    assert len(word_indices) == POLICY.max_sequence_length
    assert set(range(100, 108)) <= set(word_indices.tolist())


def test_pipeline_combines_logits_as_the_keras_model_does(keras_cascade):
    pipeline, vectors, row = keras_cascade.predictor.pipeline, keras_cascade.vectors, np.int32([0])
    words = vectors.tokenizer([f"{UNRELATED_TEXT} " * 5 + TEXT, QUESTION])
    rows = preprocess(words, QuestionTextPairs(row, row, np.float32([0])), 1, 250)
    _, first_stage_logits = pipeline.run_first_stage(rows, 1)
    logits, excerpts = pipeline.predict_second_stage(pipeline.second_stage, rows, row, first_stage_logits)
    inputs = make_batch(rows.features, vectors.table, rows.questions, rows.windows, Padding.CPU)
    expected = keras_cascade.model(inputs | excerpts.make_inputs(vectors.table))
    np.testing.assert_allclose(logits, expected, atol=1e-4)


def test_figure_shades_the_excerpt(reader, keras_cascade):
    text = f"{UNRELATED_TEXT} " * 30 + TEXT
    bars = figures.rereading(keras_cascade, QUESTION, text).axes[-1].containers[2]
    is_shaded = [bar.get_height() for bar in bars]
    assert all(is_shaded[-8:])
    assert not is_shaded[0]
    assert "early" in figures.rereading(keras_cascade, QUESTION, TEXT).axes[0].get_title("left")
    assert "early" not in figures.rereading(keras_cascade, QUESTION, UNRELATED_TEXT).axes[0].get_title("left")
    assert figures.rereading(reader, QUESTION, TEXT) is None
    assert figures.decoder_steps(keras_cascade, QUESTION, text) is None


def test_fine_tuning_trains_both_stages(keras_cascade, sample, tmp_path, monkeypatch, skip_exports):
    keras_cascade.save(tmp_path / "before")
    monkeypatch.setattr("spanzoo.training.monitor.is_better_validation", lambda *_: True)
    data = {"data": sample[:20], "validation_data": sample[-4:]}
    spanzoo.train(init_from=tmp_path / "before", run_dir=tmp_path / "after", max_steps=1, precision="float32", **data)
    before, after = load_weights(tmp_path / "before"), load_weights(tmp_path / "after")
    changed_stages = {name.split("/")[0] for name in before if (before[name] != after[name]).any()}
    assert changed_stages == {"first_stage", "second_stage"}
    assert load_config(tmp_path / "after").decoding_config.calibration
