import dataclasses
import io
import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo import DecodingConfig, Example, InputError, Reader, score
from spanzoo.evaluation.grading import predict
from spanzoo.evaluation.whole_articles import expand_to_articles
from spanzoo.inference.input_validation import MAX_QUESTION_WORDS, MAX_TEXT_CHARACTERS
from tests.stub_backend import StubBackend, make_stub_reader

QUESTION = "Who built the Orsa lighthouse?"
TEXT = "The Orsa lighthouse was built in 1871 by Inés Valcour. Its lamp burned oil until 1904, and is now electric."


@pytest.fixture(scope="module")
def unrelated_texts(sample):
    return [text for text in dict.fromkeys(example.context for example in sample) if "lighthouse" not in text]


@pytest.mark.parametrize(
    "before", ["One.\r\n\r\n", "Two  spaces.  ", "No\u00a0break. ", "🔦👩‍👩‍👧 ", "Cafe\u0301. ", "\ud83d\0 "]
)
def test_offsets_are_valid_after_unusual_characters(reader, before):
    [answer] = reader.answer(QUESTION, before + TEXT)
    assert (before + TEXT)[answer.start : answer.end] == answer.text == "Inés Valcour"


@settings(max_examples=60)
@given(st.text(st.characters()), st.text(st.characters()), st.integers(1, 3))
def test_offsets_are_valid_for_any_unicode(reader, before, after, top_k):
    context = f"{before} Ada built it. {after}"
    answers = reader.answer("Who built it?", context, top_k)
    assert answers
    for answer in answers:
        assert context[answer.start : answer.end] == answer.text
        assert 0 <= answer.score <= 1
        assert answer.text[0] != " " != answer.text[-1]


@pytest.mark.parametrize("repeats", [1, 40])
def test_top_k_answers_are_sorted_and_disjoint(reader, unrelated_texts, repeats):
    context = " ".join([*unrelated_texts[: repeats - 1], TEXT])
    answers = reader.answer(QUESTION, context, top_k=5)
    assert len(answers) == 5
    assert answers[:1] == reader.answer(QUESTION, context)
    assert all(first.score >= second.score for first, second in itertools.pairwise(answers))
    by_position = sorted(answers, key=lambda answer: answer.start)
    assert all(first.end <= second.start for first, second in itertools.pairwise(by_position))


def test_short_text_gives_fewer_than_top_k_answers(reader):
    assert [answer.text for answer in reader.answer("Who?", "Ada", top_k=5)] == ["Ada"]


def test_answer_is_independent_of_batching(reader, sample, monkeypatch):
    pairs = [(example.question, example.context) for example in random.Random(0).sample(sample, 50)]
    batch_answers = reader.answer_many(pairs)
    monkeypatch.setattr("spanzoo.inference.batching._TARGET_COST", 3000)
    monkeypatch.setattr("spanzoo.inference.batching._MAX_COST", 2000)
    for pair, [first], [second] in zip(pairs, batch_answers, reader.answer_many(pairs), strict=True):
        [unbatched] = reader.answer(*pair)
        assert (unbatched.start, unbatched.end) == (first.start, first.end) == (second.start, second.end)
        assert [first.score, second.score] == pytest.approx([unbatched.score] * 2, abs=1e-4)


def test_answer_is_extracted_from_the_relevant_text(reader, unrelated_texts):
    best, *_ = reader.answer(QUESTION, [*unrelated_texts[:9], TEXT, "", *unrelated_texts[9:]], top_k=3)
    assert (best.text, best.document) == ("Inés Valcour", 9)
    predictions = reader.predict_spans([(QUESTION, [*unrelated_texts, TEXT]), (QUESTION, [TEXT])])
    multi_text_score, single_text_score = predictions.log_scores[:, 0]
    assert multi_text_score == pytest.approx(single_text_score, abs=1e-4)
    assert (
        max(answers[0].score for answers in reader.answer_many([(QUESTION, text) for text in unrelated_texts]))
        < best.score
    )


def test_splitting_texts_into_requests_does_not_change_answers(reader, unrelated_texts, monkeypatch):
    pairs = [
        (QUESTION, [*unrelated_texts[:4], TEXT, unrelated_texts[0], *unrelated_texts[4:8]]),
        ("When was it built?", [TEXT, *unrelated_texts[:2]]),
    ]
    expected = reader.answer_many(pairs, top_k=4)
    for limit in (1, 1200, 2500):
        monkeypatch.setattr("spanzoo.inference.batching._TARGET_COST", limit)
        actual = reader.answer_many(pairs, top_k=4)
        for answer, reference in zip(itertools.chain(*actual), itertools.chain(*expected), strict=True):
            assert answer == dataclasses.replace(reference, score=pytest.approx(reference.score, abs=1e-4))


def test_batch_shape_is_bounded_for_a_text_of_100_000_words(reader, unrelated_texts):
    filler = "\n\n".join(unrelated_texts * (50_000 // len(" ".join(unrelated_texts).split()) + 1))
    shapes = set()

    def compute_logits(inputs):
        shapes.add(inputs["paragraph"].shape[:2])
        return onnx_backend.predict(inputs)

    onnx_backend = reader.predictor.pipeline.backend
    recording_reader = make_stub_reader(StubBackend(compute_logits, onnx_backend.input_names), reader.vectors)
    context = f"{filler}\n\n{TEXT}\n\n{filler}"
    assert recording_reader.answer(QUESTION, context)[0].start == context.index("Inés Valcour")
    assert max(shapes) == (StubBackend.batch_size, 250)


@pytest.mark.parametrize("context", ["", " \n\t\u00a0", [], ["", " "]])
def test_blank_context_gives_no_answers(reader, context):
    assert reader.answer(QUESTION, context) == []
    assert [len(answers) for answers in reader.answer_many([(QUESTION, context), (QUESTION, TEXT)])] == [0, 1]


def test_out_of_vocabulary_words_are_matched(reader):
    context = "The ᚠᚢᚦ guild was founded in 1410. The ᚱᚲᚷ guild was founded in 1522. The ᚺᚾᛁ guild was founded in 1637."
    results = reader.answer_many([(f"When was the {name} guild founded?", context) for name in ("ᚠᚢᚦ", "ᚱᚲᚷ", "ᚺᚾᛁ")])
    assert [answers[0].text for answers in results] == ["1410", "1522", "1637"]


def test_long_question_is_not_truncated(reader):
    preamble = "I have wondered about this for a very long while, and would be glad if you could tell me one thing: "
    first, second = (reader.answer(preamble + end, TEXT)[0] for end in ("who built it?", "when was it built?"))
    assert first.score != pytest.approx(second.score, abs=1e-3)


def test_missing_question_mark_and_soft_hyphens_do_not_affect_answer(reader):
    [clean], [modified] = reader.answer(QUESTION, TEXT), reader.answer(QUESTION[:-1], TEXT.replace("l", "l\u00ad"))
    assert (modified.text, modified.score) == ("Inés Val\u00adcour", pytest.approx(clean.score, abs=1e-5))


def test_answer_has_the_offsets_of_its_sentence(reader):
    context = f"History\n\n{TEXT}"
    assert context[slice(*reader.answer(QUESTION, context)[0].sentence)] == TEXT[: TEXT.index(" Its")]


def test_min_score_filters_lower_scores(reader):
    answers = reader.answer(QUESTION, TEXT, top_k=3)
    assert reader.answer(QUESTION, TEXT, top_k=3, min_score=answers[1].score) == answers[:2]
    assert reader.answer(QUESTION, TEXT, min_score=1) == []
    with pytest.raises(InputError, match="from 0 to 1"):
        reader.answer(QUESTION, TEXT, min_score=80)


def test_abstaining_requires_allow_no_answer(reader, unrelated_texts):
    assert reader.answer(QUESTION, unrelated_texts[0])
    assert not reader.answer(QUESTION, unrelated_texts[0], allow_no_answer=True)
    assert reader.answer(QUESTION, [unrelated_texts[0], TEXT], allow_no_answer=True)[0].document == 1
    with pytest.raises(InputError, match="paper"):
        Reader(reader.model, reader.vectors, DecodingConfig(supports_no_answer=False)).answer(
            QUESTION, TEXT, allow_no_answer=True
        )


@pytest.mark.parametrize(
    "arguments, message",
    [
        (("", TEXT), "question is empty"),
        ((" \u200b", []), "question is empty"),
        ((None, TEXT), "must be a string"),
        ((QUESTION, b"bytes"), "not bytes"),
        ((QUESTION, [TEXT, None]), "not NoneType"),
        ((QUESTION, {"a.txt": TEXT}), r"not dict\. Pass list\(texts\.values"),
        ((QUESTION, io.StringIO(TEXT)), "not StringIO"),
        ((QUESTION, TEXT, 0), "top_k"),
        ((QUESTION, TEXT, True), "top_k"),
        (("why " * (MAX_QUESTION_WORDS + 1), TEXT), "limit"),
    ],
    ids=range(10),
)
def test_invalid_input_is_rejected(reader, arguments, message):
    with pytest.raises(InputError, match=message):
        reader.answer(*arguments)


def test_answer_many_accepts_dicts_examples_and_arrays(reader):
    inputs = [{"context": TEXT, "question": QUESTION}, Example("1", QUESTION, TEXT), np.array([QUESTION, TEXT])]
    results = reader.answer_many(inputs, top_k=np.int64(3))
    assert [(len(answers), answers[0].text) for answers in results] == [(3, "Inés Valcour")] * 3


def test_answer_many_accepts_a_data_frame(reader):
    frame = pytest.importorskip("pandas").DataFrame({"question": [QUESTION], "context": [TEXT]})
    assert reader.answer_many(frame) == [reader.answer(QUESTION, TEXT)]


@pytest.mark.parametrize(
    "pairs", [[{"q": QUESTION, "c": TEXT}], {"question": [QUESTION], "context": [TEXT]}, ("Hi", "Yo"), [(QUESTION,)]]
)
def test_answer_many_rejects_other_input_types(reader, pairs):
    with pytest.raises(InputError, match=r"Give a list of \(question, context\) pairs"):
        reader.answer_many(pairs)


def test_texts_are_limited_in_characters_and_questions_in_words(reader):
    with pytest.raises(InputError, match="limit"):
        reader.answer(QUESTION, "a" * (MAX_TEXT_CHARACTERS + 1))
    assert reader.answer(" " * 30_000 + QUESTION, TEXT) == reader.answer(QUESTION, TEXT)


def test_whole_articles_keep_85_percent_of_the_f1(reader, dev_set):
    example_pairs = random.Random(0).sample(list(zip(dev_set, expand_to_articles(dev_set), strict=True)), 1000)
    paragraph_f1, article_f1 = (
        score(examples, predict(reader, examples))["f1"] for examples in zip(*example_pairs, strict=True)
    )
    assert paragraph_f1 > 79
    assert article_f1 >= 0.85 * paragraph_f1


@pytest.mark.parametrize("last", ["-", ". . ."])
def test_last_text_without_a_valid_span_is_skipped(reader, last):
    answers = reader.answer(QUESTION, [f"Title (\n\n{TEXT}", last], top_k=3)
    assert answers[0].text == "Inés Valcour"
    assert {answer.document for answer in answers} == {0}
    assert reader.answer_many([(QUESTION, f"Title\n\n{TEXT}"), (QUESTION, last)])[1] == []
