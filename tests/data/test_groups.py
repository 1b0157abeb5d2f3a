"""Tests batches of passage groups, both alone and mixed with batches of ordinary questions."""

import numpy as np
import pytest

from spanzoo import Example, Span
from spanzoo.data.base_pipeline import Shard
from spanzoo.data.corpus import Corpus
from spanzoo.data.formats.alignment import find_answer_spans
from spanzoo.data.group_corpus import GroupCorpus
from spanzoo.data.group_pipeline import GroupPipeline, MixedPipeline
from spanzoo.data.pipeline import Pipeline


def make_passage(text, heading_path=(), answer="Ada Renn"):
    return Example("1", "Who built the mill?", text, find_answer_spans(text, [answer]), heading_path=heading_path)


def load_batches(pipeline, first_step=0, last_step=1, shard=None):
    return list(pipeline.make_dataset(first_step, last_step, shard).as_numpy_iterator())


def list_true_indices(matrix):
    return [np.flatnonzero(row).tolist() for row in matrix]


@pytest.fixture(scope="module")
def group_corpus(vectors):
    """Returns a corpus of seven passage groups. Group `i` has `2 + i % 3` passages."""
    groups = [
        (make_passage("By Ada Renn" + " again" * index), *[make_passage("By nobody")] * (1 + index % 3))
        for index in range(7)
    ]
    return GroupCorpus(groups, vectors)


@pytest.mark.parametrize(
    "context, answer, expected",
    [
        ("On, then on; only on-line.", "on", [Span("On", 0), Span("on", 9)]),
        ("mem, work_mem and mem_size", "mem", [Span("mem", 0)]),
        ("5, 3.5, 15 or 5th", "5", [Span("5", 0)]),
        ("Pass -v, not -V", "-V", [Span("-V", 13)]),
        ("the public\ndomain", "public domain", [Span("public\ndomain", 4)]),
        ("Ada's mill, in Ada'd", "Ada", [Span("Ada", 0)]),
        ("a+b, aab", "a+b", [Span("a+b", 0)]),
    ],
)
def test_answer_occurrences_are_whole_words(context, answer, expected):
    assert list(find_answer_spans(context, [answer])) == expected


def test_labels_mark_every_occurrence_and_exclude_heading_prefix(vectors):
    group = (make_passage("Ada Renn or ada renn", ("Ada Renn", "Mill")), make_passage("Nobody did"))
    [(inputs, (start, end), weights)] = load_batches(GroupPipeline(GroupCorpus([group], vectors), 1))
    assert inputs["paragraph_mask"][inputs["paragraph_index"]].sum(axis=1).tolist() == [9, 2]
    # Outcome 0 is the no-answer outcome. In the first row, outcomes 1 to 4 are the heading prefix "Ada Renn > Mill".
    assert list_true_indices(start[:, 0]) == [[5, 8], []]
    assert list_true_indices(end[:, 0]) == [[6, 9], []]
    assert list_true_indices(start[:, 2]) == [[0, 5, 6, 7, 8, 9], [1, 2]]
    assert weights.tolist() == [2, 2]


def test_negative_group_omits_positive_passage_and_is_labelled_no_answer(vectors):
    group = (make_passage("By Ada Renn"), make_passage("Nobody did"), make_passage("No"))
    pipeline = GroupPipeline(GroupCorpus([group], vectors), 1, negatives=1)
    labels = {len(start): start for _, (start, _), _ in load_batches(pipeline, last_step=2)}
    assert list_true_indices(labels[3][:, 0]) == [[2], [], []]
    assert list_true_indices(labels[2][:, 0]) == [[0], []]
    assert list_true_indices(labels[2][:, 2]) == [[0, 1, 2], [1]]


@pytest.mark.parametrize("preceding_word_count", [0, 37, 100])
def test_long_passage_keeps_three_windows_around_its_answer(vectors, preceding_word_count):
    text = "rain " * preceding_word_count + "Ada Renn" + " rain" * (100 - preceding_word_count)
    corpus = GroupCorpus([(make_passage(text, ("Mill",)),)], vectors, paragraph_length=12)
    [rows] = corpus.groups
    starts, lengths = corpus.corpus.windows.take(rows["window"])
    first_word, last_word = corpus.answer_words[0, :, 0]
    assert (first_word, last_word) == (preceding_word_count + 1, preceding_word_count + 2)
    assert ((starts <= first_word) & (last_word < starts + lengths)).any()
    assert rows["prefix_word_count"].tolist() == [preceding_word_count == 0, 0, 0]


def test_replicas_get_complete_groups_with_equal_question_weights(group_corpus):
    pipeline = GroupPipeline(group_corpus, batch_size=5)
    batches = load_batches(pipeline, last_step=2, shard=Shard(0, 3, 3))
    for step_batches in (batches[:3], batches[3:]):
        question_weights = []
        for _, (start, _), weights in step_batches:
            is_first_row = start[:, 2, 0] > 0
            assert is_first_row[0]
            question_weights += (weights[is_first_row] / len(weights) / 3).tolist()
        question_weights = np.array(question_weights)
        question_weights = question_weights[question_weights > 0]  # Drops the weights of idle replicas, which are zero.
        np.testing.assert_allclose(question_weights, 1 / len(question_weights), rtol=1e-6)


def test_mixed_epoch_has_every_question_once_and_resumes_at_any_step(group_corpus, sample, vectors):
    pipeline = MixedPipeline(Pipeline(Corpus(sample[:10], vectors), 2), GroupPipeline(group_corpus, 2))
    assert pipeline.steps_per_epoch == 9
    labels = [start for _, (start, _), _ in load_batches(pipeline, last_step=18)]
    for epoch_labels in (labels[:9], labels[9:]):
        assert sum(start[:, 2, 0].sum() for start in epoch_labels) == 17
        assert sum(len(start) for start in epoch_labels) == 10 + sum(map(len, group_corpus.groups))
    shards = [start for _, (start, _), _ in load_batches(pipeline, first_step=7, last_step=18, shard=Shard(0, 2, 2))]
    for first_shard, expected in zip(shards[::2], labels[7:], strict=True):
        assert list_true_indices(first_shard[:, 0]) == list_true_indices(expected[: len(first_shard), 0])
