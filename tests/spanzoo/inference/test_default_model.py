"""Tests the default model, with its shipped weights, on its default backend."""

import dataclasses
import pickle

import pytest

from spanzoo import Reader, pipeline, score
from spanzoo.evaluation.grading import predict

QUESTION = "Who built the Orsa lighthouse?"
TEXT = "The Orsa lighthouse was built in 1871 by Inés Valcour. Its lamp burned oil until 1904, and is now electric."


@pytest.fixture(scope="module")
def default_reader():
    return Reader.load()


@pytest.fixture(scope="module")
def unrelated_texts(sample):
    return [text for text in dict.fromkeys(example.context for example in sample) if "lighthouse" not in text]


def test_default_model_is_a_cascade_on_onnx_runtime(default_reader):
    assert (default_reader.preset, default_reader.backend) == ("cascade", "onnx")


def test_cascade_is_more_accurate_than_its_first_stage(default_reader, reader, sample):
    cascade_f1 = score(sample, predict(default_reader, sample))["f1"]
    assert cascade_f1 > score(sample, predict(reader, sample))["f1"]
    assert cascade_f1 > 85


@pytest.mark.parametrize("options", [{"min_score": 0.3}, {"min_score": 0.9}, {"allow_no_answer": True}])
def test_filter_options_do_not_change_answer_text_or_score(default_reader, sample, options):
    pairs = [(example.question, text) for example in sample[::6] for text in (example.context, sample[0].context)]
    unfiltered = default_reader.answer_many(pairs, top_k=2)
    filtered = default_reader.answer_many(pairs, top_k=2, **options)
    for all_answers, answers in zip(unfiltered, filtered, strict=True):
        if "min_score" in options:
            assert answers == [answer for answer in all_answers if answer.score >= options["min_score"]]
        else:
            assert answers in ([], all_answers)
    assert 0 < sum(map(bool, filtered)) < len(pairs)


def test_answer_is_independent_of_the_batch(default_reader, sample):
    for example, [batched] in zip(sample[:30], default_reader.answer_many(sample[:30]), strict=True):
        [unbatched] = default_reader.answer(example.question, example.context)
        assert unbatched == dataclasses.replace(batched, score=pytest.approx(batched.score, abs=1e-4))


def test_answer_comes_from_the_relevant_part_of_a_long_text(default_reader, unrelated_texts):
    context = "\r\n\r\n".join([*unrelated_texts[:9], f"🔦 {TEXT}", *unrelated_texts[9:]])
    answer, *others = default_reader.answer(QUESTION, context, top_k=3)
    assert context[answer.start : answer.end] == answer.text == "Inés Valcour"
    assert answer.score > 0.5 > max(other.score for other in others)


def test_model_abstains_only_on_unrelated_texts(default_reader, unrelated_texts):
    assert default_reader.answer(QUESTION, unrelated_texts, allow_no_answer=True) == []
    assert default_reader.answer(QUESTION, [*unrelated_texts, TEXT], allow_no_answer=True)[0].text == "Inés Valcour"


@pytest.mark.parametrize("question", [QUESTION.lower()[:-1], QUESTION.upper(), QUESTION.title()])
def test_case_variants_of_a_question_get_the_same_answer(default_reader, question):
    assert default_reader.answer(question, TEXT)[0].text == "Inés Valcour"


def test_pickle_of_shipped_model_contains_only_its_name(default_reader):
    content = pickle.dumps(default_reader)
    assert b"weights" not in content
    assert pickle.loads(content).answer(QUESTION, TEXT) == default_reader.answer(QUESTION, TEXT)


def test_dev_f1_exceeds_85(default_reader, dev_set):
    examples = dev_set[::20]
    assert score(examples, predict(default_reader, examples))["f1"] > 85


def test_pipeline_abstains_when_the_reader_does(default_reader):
    context = "The mill was built by Ada Renn in 1802. It was sold to the town in 1850 for 300 pounds."
    questions = ["Who built the mill?", "Who built the bridge?", "When was the church built?"]
    answer_lists = default_reader.answer_many([(question, context) for question in questions], allow_no_answer=True)
    answer_questions = pipeline("question-answering", default_reader, handle_impossible_answer=True)
    results = answer_questions(question=questions, context=context)
    assert [result["answer"] for result in results] == [answers[0].text if answers else "" for answers in answer_lists]
    assert not all(answer_lists)
