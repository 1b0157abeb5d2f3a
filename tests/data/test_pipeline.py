import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import Example, InputError, Span, make_dataset
from spanzoo.data.base_pipeline import Shard
from spanzoo.data.corpus import NO_ANSWER, Corpus
from spanzoo.data.negatives import find_negatives
from spanzoo.data.pipeline import Pipeline
from spanzoo.data.text.windows import Ranges, cut_windows


def get_labelled_text(corpus, pair):
    origin = corpus.windows.starts[pair["window"]]
    context = corpus.examples[pair["question"]].context
    return context[corpus.word_starts[origin + pair["start"]] : corpus.word_ends[origin + pair["end"]]]


@pytest.fixture(scope="module")
def corpus(sample, vectors):
    return Corpus([dataclasses.replace(example, title="one article") for example in sample], vectors)


@given(st.integers(0, 400), st.integers(8, 60))
def test_windows_cover_a_text_and_overlap(words, length):
    windows, _ = cut_windows(Ranges(np.int32([5]), np.int32([words])), length)
    starts, ends = windows.starts - 5, windows.starts + windows.lengths - 5
    assert {word for start, end in zip(starts, ends, strict=True) for word in range(start, end)} == set(range(words))
    assert (ends - starts == min(words, length)).all()
    assert (ends[:-1] - starts[1:] >= length // 4).all()


def test_blank_text_has_no_window():
    windows, splits = cut_windows(Ranges(np.int32([0, 3, 3]), np.int32([3, 0, 2])), 250)
    assert (windows.lengths.tolist(), splits.tolist()) == ([3, 2], [0, 1, 1, 2])


def test_every_answer_in_a_long_text_is_labelled(vectors):
    context = " ".join(f"w{i}" for i in range(700))
    answers = [f"w{i} w{i + 1} w{i + 2}" for i in range(0, 697, 7)]
    corpus = Corpus(
        [Example(answer, "Where?", context, (Span(answer, context.index(answer)),)) for answer in answers], vectors
    )
    assert [get_labelled_text(corpus, pair) for pair in corpus.answered] == answers


def test_partial_word_answer_is_labelled_with_whole_word(vectors):
    corpus = Corpus([Example("q", "How tall?", "🔦 It is 38m tall.", (Span("38", 8),))], vectors)
    assert get_labelled_text(corpus, corpus.answered[0]) == "38m"


def test_answer_without_words_is_rejected(vectors):
    with pytest.raises(InputError, match="q7"):
        Corpus([Example("q7", "What?", "a \u200b b", (Span("\u200b", 2),))], vectors)


def test_batches_are_right_padded_with_each_paragraph_once(sample, vectors):
    questions = 0
    for inputs, (start, end), _ in make_dataset(sample, vectors, 16, 64, 8, negatives=0).as_numpy_iterator():
        for mask in (inputs["paragraph_mask"], inputs["question_mask"]):
            assert mask[:, 0].all()
            assert (mask[:, :-1] >= mask[:, 1:]).all()
        assert inputs["paragraph_mask"].sum(1).max() <= 64
        assert inputs["question_mask"].sum(1).max() <= 8
        assert len(np.unique(inputs["paragraph_keys"], axis=0)) == len(inputs["paragraph"])
        assert (start <= end).all()
        assert inputs["paragraph_mask"][inputs["paragraph_index"], end].all()
        questions += len(start)
    assert questions == len(sample)


def test_make_dataset_reshuffles_each_epoch(sample, vectors):
    dataset = make_dataset(sample, vectors, 16)
    first, second = (np.concatenate([labels[0] for _, labels, _ in dataset]).tolist() for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second)


def test_gpu_padding_gives_fixed_shape_and_preserves_words(corpus, monkeypatch):
    def get_batches():
        return [inputs for inputs, _, _ in Pipeline(corpus, 8).make_dataset(0, 40).as_numpy_iterator()]

    cpu_batches = get_batches()
    monkeypatch.setattr("spanzoo.data.text.tf_batches.has_gpu", lambda: True)
    gpu_batches = get_batches()
    shapes = [
        {(batch["paragraph"].shape, batch["question"].shape[1]) for batch in batches}
        for batches in (cpu_batches, gpu_batches)
    ]
    assert len(shapes[1]) == 1 < len(shapes[0])
    for first, second in zip(cpu_batches, gpu_batches, strict=True):
        words = (
            batch["paragraph"][batch["paragraph_index"]][batch["paragraph_mask"][batch["paragraph_index"]]]
            for batch in (first, second)
        )
        np.testing.assert_array_equal(*words)
        assert second["paragraph_mask"][:, 0].all()


def test_epoch_has_every_question_once_and_a_fraction_of_negatives(corpus):
    pipeline = Pipeline(corpus, 16, negatives=0.25)
    first, second = (np.concatenate(pipeline.get_epoch_batches(number)) for number in (0, 1))
    assert sorted(first["question"][first["start"] != NO_ANSWER]) == list(range(len(corpus.examples)))
    assert (first["start"] == NO_ANSWER).sum() == round(0.25 * len(corpus.examples))
    assert first.tolist() != second.tolist()


def test_a_dataset_can_start_at_any_step(corpus):
    pipeline = Pipeline(corpus, 32, negatives=0.15, seed=3)
    all_labels, resumed_labels = (
        [labels[0].tolist() for _, labels, _ in pipeline.make_dataset(number, 9).as_numpy_iterator()]
        for number in (0, 6)
    )
    assert resumed_labels == all_labels[6:]


def test_shards_weight_questions_equally_with_an_idle_replica(sample, vectors):
    pipeline = Pipeline(Corpus(sample[:4], vectors), 3)
    for step, batch in enumerate(pipeline.get_epoch_batches(0)):
        replica_weights = [
            weights for _, _, weights in pipeline.make_dataset(step, step + 1, Shard(0, 2, 2)).as_numpy_iterator()
        ]
        fractions = np.concatenate([weights / len(weights) / 2 for weights in replica_weights])
        np.testing.assert_allclose(fractions[fractions > 0], np.full(len(batch), 1 / len(batch)), 1e-6)


def test_negatives_never_contain_the_answer(corpus):
    negatives = find_negatives(corpus)
    assert len(negatives) > len(corpus.examples)
    for question, window, _, _ in negatives:
        assert corpus.examples[question].answers[0].text not in corpus.get_window_string(window)


def test_question_paired_with_every_context_has_no_negatives(vectors):
    examples = [
        Example(str(number), "What is the total?", f"The total is {number}.", (Span(str(number), 13),), "bills")
        for number in range(5)
    ]
    assert not len(find_negatives(Corpus(examples, vectors)))


def test_unanswerable_questions_are_labelled_no_answer_or_dropped(sample, vectors):
    corpus = Corpus([sample[0], dataclasses.replace(sample[1], answers=())], vectors)
    assert Pipeline(corpus, 8).pairs[1].tolist()[2:] == (NO_ANSWER, NO_ANSWER)
    assert len(Pipeline(corpus, 8, supports_no_answer=False).pairs) == 1


def test_unanswerable_question_is_paired_with_the_most_similar_windows(vectors):
    text = "It rained. " * 100 + "The ferry leaves. " + "It rained. " * 100 + "The mill stands. " + "It rained. " * 100
    corpus = Corpus([Example(word, f"Whose {word}?", text) for word in ("ferry", "mill")], vectors, 20)
    pairs = Pipeline(corpus, 8).pairs
    assert len(corpus.unanswerable) > 100
    assert pairs["question"].tolist() == [0, 0, 0, 1, 1, 1]
    for question, example in enumerate(corpus.examples):
        assert any(
            example.id in corpus.get_window_string(window) for window in pairs["window"][pairs["question"] == question]
        )


def test_case_augmentation_matches_case_converted_text_and_is_seeded(sample, vectors, monkeypatch):
    monkeypatch.setattr("spanzoo.data.corpus.normalize_question", str)

    def get_flags(examples, variation, seed=0):
        pipeline = Pipeline(Corpus(examples, vectors), 200, seed=seed, variation=variation)
        inputs, _, _ = next(pipeline.make_dataset(0, 1).as_numpy_iterator())
        return inputs["question_flags"]

    original = [
        dataclasses.replace(example, question=f"Who named the NATO mill in 19{number % 90 + 10}?")
        for number, example in enumerate(sample)
    ]
    variants = [
        [dataclasses.replace(example, question=convert(example.question)) for example in original]
        for convert in (str, str.lower, str.title, str.upper)
    ]
    augmented = get_flags(original, 1.0)
    matches_variant = np.array([(get_flags(examples, 0.0) == augmented).all(axis=(1, 2)) for examples in variants])
    assert (matches_variant.sum(axis=0) == 1).all()
    assert matches_variant.any(axis=1).all()
    assert 0.5 < matches_variant[0].mean() < 0.8
    assert (augmented == get_flags(original, 1.0)).all()
    assert (augmented != get_flags(original, 1.0, seed=1)).any()
