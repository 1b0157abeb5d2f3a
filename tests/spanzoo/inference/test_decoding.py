import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo.inference.decoding import IMPOSSIBLE, Spans, compute_expected_f1, enumerate_spans, select_best_spans


def decode_spans(start_scores, end_scores, length, max_words, count):
    candidates = enumerate_spans(start_scores[None], end_scores[None], np.int32([length]), max_words)
    spans = select_best_spans(candidates, count)
    is_possible = spans.log_scores > IMPOSSIBLE
    return list(zip(spans.first[is_possible].tolist(), spans.last[is_possible].tolist(), strict=True))


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 15), st.integers(1, 5))
def test_decoding_matches_exhaustive_search(seed, length, max_words, count):
    start_scores, end_scores = np.random.default_rng(seed).normal(size=(2, 12)).astype("float32")
    spans = [
        span for span in itertools.combinations_with_replacement(range(length), 2) if span[1] - span[0] < max_words
    ]
    expected = []
    for first, last in sorted(spans, key=lambda span: -(start_scores[span[0]] + end_scores[span[1]])):
        if all(last < other_first or first > other_last for other_first, other_last in expected):
            expected.append((first, last))
    assert decode_spans(start_scores, end_scores, length, max_words, count) == expected[:count]


def test_end_never_precedes_start():
    assert decode_spans(np.float32([0, 1, 9, 0]), np.float32([9, 0, 0, 1]), 4, 4, 1) == [(2, 3)]


@settings(max_examples=30)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_a_group_of_rows_decodes_like_one_concatenated_row(seed, count):
    start_scores, end_scores = np.random.default_rng(seed).normal(size=(2, 4, 6)).astype("float32")
    candidates = enumerate_spans(start_scores, end_scores, np.int32([6, 3, 5, 6]), 3)
    grouped = select_best_spans(candidates, count, np.int32([0, 2, 2, 2]), 3)
    assert np.all(grouped.log_scores[1] <= IMPOSSIBLE)
    for group, rows in ((0, slice(0, 1)), (2, slice(1, 4))):
        concatenated = Spans(*(field[rows].reshape(1, -1) for field in np.broadcast_arrays(*candidates)))
        for actual, expected in zip(grouped, select_best_spans(concatenated, count), strict=True):
            np.testing.assert_array_equal(actual[group], expected[0])


@given(st.integers(0, 1000), st.integers(0, 7), st.integers(0, 4))
def test_expected_f1_is_exact_if_one_boundary_is_certain(seed, first, extra_words):
    last = first + extra_words

    def compute_f1(true_first, true_last):
        predicted, reference = set(range(first, last + 1)), set(range(true_first, true_last + 1))
        return 2 * len(predicted & reference) / (len(predicted) + len(reference))

    uncertain = np.random.default_rng(seed).dirichlet(np.ones(12), 1).astype("float32")
    certain_start, certain_end = np.eye(12, dtype="float32")[[[first], [last]]]
    span = np.int32([[first]]), np.int32([[last]])
    expected = uncertain[0] @ [compute_f1(position, last) for position in range(12)]
    assert compute_expected_f1(uncertain, certain_end, *span)[0] == pytest.approx(expected, abs=1e-5)
    expected = uncertain[0] @ [compute_f1(first, position) for position in range(12)]
    assert compute_expected_f1(certain_start, uncertain, *span)[0] == pytest.approx(expected, abs=1e-5)
