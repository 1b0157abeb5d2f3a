"""Decodes start and end logits into the most probable spans."""

from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.ragged import gather_columns
from spanzoo.inference.boundaries import Boundaries

IMPOSSIBLE = -1e30  # the log-score of a span that is not allowed. Log-scores are always float32.


class Spans(NamedTuple):
    """Candidate answer spans. Each field has the shape (rows, candidates).

    Attributes:
        log_scores: log P(start) + log P(end).
        first, last: The positions of each span's first and last word. If all rows have the same positions, these two
            fields may have the shape (1, candidates).
    """

    log_scores: Array
    first: Array
    last: Array


def compute_log_probabilities(logits: Array, supports_no_answer: bool) -> tuple[Array, Array]:
    """Returns the log-probabilities of the words and of the no-answer outcome.

    The two arrays have the shapes (rows, words) and (rows,). The no-answer outcome has a fixed logit of zero, or of
    `IMPOSSIBLE` if `supports_no_answer` is false.
    """
    xp = get_namespace(logits)
    log_probabilities = xp.log_softmax(xp.pad(logits, 1, 0, 0.0 if supports_no_answer else IMPOSSIBLE))
    return log_probabilities[:, 1:], log_probabilities[:, 0]


def compute_expected_f1(start_probabilities: Array, end_probabilities: Array, first: Array, last: Array) -> Array:
    """Returns the approximate expected F1 of each row's span, with shape (rows,).

    `first` and `last` are the positions of the span's first and last word, with shape (rows, 1).

    The approximation is the product of two expected F1 values: one over the true start position, and one over the true
    end position. Unlike a span's probability, the expected F1 stays high when only a word at the span's boundary is
    uncertain.
    """
    xp = get_namespace(start_probabilities)
    positions = xp.arange(xp.shape(start_probabilities)[1])
    length = xp.cast(last - first + 1, "float32")

    def compute_expectation(probabilities: Array, true_lengths: Array) -> Array:
        true_lengths = xp.cast(xp.maximum(true_lengths, 0), "float32")
        f1 = 2 * xp.minimum(length, true_lengths) / (length + true_lengths)
        return xp.reduce_sum(probabilities * f1, axis=1)

    over_starts = compute_expectation(start_probabilities, last - positions + 1)
    over_ends = compute_expectation(end_probabilities, positions - first + 1)
    return over_starts * over_ends


def enumerate_spans(
    start_scores: Array, end_scores: Array, lengths: Array, max_words: int, boundaries: Boundaries | None = None
) -> Spans:
    """Returns every span of up to `max_words` words, scored by the sum of its start's and its end's score.

    Args:
        start_scores, end_scores: The log-probability that each word starts or ends the answer, with the
            shape (rows, words).
        lengths: The number of words before the padding, with the shape (rows,).
        boundaries: Constraints with fields of shape (rows, words). A span that violates them even after
            `Boundaries.expand_spans` is `IMPOSSIBLE`.
    """
    xp = get_namespace(start_scores)
    word_count = xp.shape(start_scores)[1]
    positions = xp.arange(word_count)
    length_count = xp.minimum(max_words, word_count)
    can_end = positions < lengths[:, None]
    if boundaries is not None:
        start_scores = xp.where(boundaries.can_start, start_scores, IMPOSSIBLE)
        can_end &= boundaries.can_end

    end_scores = xp.get_shifted_windows(xp.where(can_end, end_scores, IMPOSSIBLE), length_count, IMPOSSIBLE)
    scores = start_scores[:, None] + end_scores  # (rows, span lengths, words)
    if boundaries is not None:
        lowest_end_depth = xp.get_shifted_windows(boundaries.depth_after - boundaries.precedes_closing, length_count, 0)
        lowest_start_depth = boundaries.depth_before - boundaries.follows_opening
        closes_brackets = lowest_end_depth <= boundaries.depth_before[:, None]
        opens_brackets = xp.get_shifted_windows(boundaries.depth_after, length_count, 0) >= lowest_start_depth[:, None]
        scores = xp.where(closes_brackets & opens_brackets, scores, IMPOSSIBLE)

    first = xp.tile(positions, [length_count])
    last = xp.minimum(positions + xp.arange(length_count)[:, None], word_count - 1)
    return Spans(*(xp.reshape(field, [-1, length_count * word_count]) for field in (scores, first, last)))


def select_best_spans(
    candidates: Spans, count: Array, group_ids: Array | None = None, group_count: Array | None = None
) -> Spans:
    """Returns each row's `count` highest-scoring non-overlapping spans, in descending order of log-score.

    A row with fewer spans is padded with `IMPOSSIBLE` spans. `group_ids`, if given, assigns each row to one of
    `group_count` groups. The spans are then selected per group, and the result has one row for each group.
    """
    xp = get_namespace(candidates.log_scores)

    def select_best_span(log_scores: Array) -> Spans:
        columns = xp.argmax(log_scores)[:, None]
        best = Spans(*(gather_columns(field, columns) for field in candidates._replace(log_scores=log_scores)))
        return best if group_ids is None else _select_best_rows(best, group_ids, group_count)

    def needs_more_spans(log_scores: Array, selected: Spans) -> Array:
        return xp.shape(selected.first)[1] < count

    def select_next_span(log_scores: Array, selected: Spans) -> tuple[Array, Spans]:
        first, last = selected.first[:, -1:], selected.last[:, -1:]
        if group_ids is not None:
            first, last = xp.take(first, group_ids), xp.take(last, group_ids)
        overlaps = (candidates.first <= last) & (candidates.last >= first)
        log_scores = xp.where(overlaps, IMPOSSIBLE, log_scores)
        field_pairs = zip(selected, select_best_span(log_scores), strict=True)
        return log_scores, Spans(*(xp.concatenate(pair, axis=1) for pair in field_pairs))

    _, selected = xp.while_loop(
        needs_more_spans, select_next_span, (candidates.log_scores, select_best_span(candidates.log_scores))
    )
    return selected


def _select_best_rows(spans: Spans, group_ids: Array, group_count: Array) -> Spans:
    """Returns each group's first row with the highest score. `spans` has one column."""
    xp = get_namespace(spans.log_scores)
    log_scores, row_count = spans.log_scores[:, 0], xp.size(group_ids)
    is_best = log_scores >= xp.take(xp.segment_max(log_scores, group_ids, group_count), group_ids)
    best_rows = xp.segment_min(xp.where(is_best, xp.arange(row_count), row_count), group_ids, group_count)
    best_rows = xp.minimum(best_rows, row_count)  # an empty group selects the `IMPOSSIBLE` span that `xp.pad` appends
    fields = zip(spans, Spans(IMPOSSIBLE, 0, 0), strict=True)
    return Spans(*(xp.take(xp.pad(field[:, 0], 0, 1, fill), best_rows)[:, None] for field, fill in fields))
