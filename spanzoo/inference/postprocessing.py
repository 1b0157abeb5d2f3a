"""Postprocessing: decodes each row's logits into spans, and merges the spans into each question's predictions."""

from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.ragged import get_group_bounds, get_row_indices
from spanzoo.inference.decoding import (
    IMPOSSIBLE,
    Spans,
    compute_log_probabilities,
    enumerate_spans,
    select_best_spans,
)
from spanzoo.inference.predictions import SpanPredictions
from spanzoo.inference.preprocessing import Rows
from spanzoo.storage.model_config import DecodingConfig

PADDING_LOGIT = -1e4  # The logit of a padding position. It is low enough to give a softmax probability of zero.


class Logits(NamedTuple):
    """A network's start and end logits. Each field is a float32 array of shape (rows, words)."""

    start: Array
    end: Array


class RowSpans(NamedTuple):
    """The best spans and the no-answer log-score of each row.

    The span positions index the words of all texts, and are not relative to the row's window.
    """

    spans: Spans
    no_answer_log_scores: Array


def make_empty_row_spans(rows: Rows, top_k: Array) -> RowSpans:
    xp = get_namespace(rows.priors)
    shape = [0, _get_candidate_count(top_k)]
    spans = Spans(xp.zeros(shape, "float32"), xp.zeros(shape, "int32"), xp.zeros(shape, "int32"))
    return RowSpans(spans, xp.zeros([0], "float32"))


def decode_rows(logits: Logits, rows: Rows, row_indices: Array, config: DecodingConfig, top_k: Array) -> RowSpans:
    """Decodes `logits`, which belong to the rows at `row_indices`, into each row's best spans."""
    xp = get_namespace(logits.start)
    windows = rows.windows.take(row_indices)
    start_scores, no_start_scores = compute_log_probabilities(logits.start, config.supports_no_answer)
    end_scores, no_end_scores = compute_log_probabilities(logits.end, config.supports_no_answer)
    boundaries = None
    if config.constrain_boundaries:
        positions, _ = windows.get_padded_positions(xp.shape(start_scores)[1])
        boundaries = rows.boundaries.take(positions)

    candidates = enumerate_spans(start_scores, end_scores, windows.lengths, config.max_answer_words, boundaries)
    best = select_best_spans(candidates, _get_candidate_count(top_k))
    # An impossible span may lie in the padding, so positions are clipped to the window.
    first = windows.starts[:, None] + xp.minimum(best.first, windows.lengths[:, None] - 1)
    last = windows.starts[:, None] + xp.minimum(best.last, windows.lengths[:, None] - 1)
    return RowSpans(Spans(best.log_scores, first, last), no_start_scores + no_end_scores)


def select_row_spans(condition: Array, if_true: RowSpans, if_false: RowSpans) -> RowSpans:
    """Takes each row from `if_true` where `condition` holds, and otherwise from `if_false`."""
    xp = get_namespace(condition)
    field_pairs = zip(if_true.spans, if_false.spans, strict=True)
    return RowSpans(
        Spans(*(xp.where(condition[:, None], first, second) for first, second in field_pairs)),
        xp.where(condition, if_true.no_answer_log_scores, if_false.no_answer_log_scores),
    )


def normalize_scores(rows: Rows, row_spans: RowSpans) -> tuple[Spans, Array]:
    """Returns the spans with scores normalized across windows, and each question's lowest no-answer log-score.

    All windows of a question share the softmax denominator of the window with the lowest no-answer probability. If each
    window used its own denominator, a window whose only candidate is poor could outrank the window that has the answer.
    """
    xp = get_namespace(rows.priors)
    lowest = xp.segment_min(row_spans.no_answer_log_scores, rows.question_indices, xp.size(rows.window_counts))
    lowest = xp.minimum(lowest, 0.0)
    offsets = xp.take(lowest, rows.question_indices) - row_spans.no_answer_log_scores + rows.priors
    return row_spans.spans._replace(log_scores=row_spans.spans.log_scores + offsets[:, None]), lowest


def postprocess(
    rows: Rows, row_spans: RowSpans, verified_spans: RowSpans, config: DecodingConfig, top_k: Array
) -> SpanPredictions:
    """Selects each question's `top_k` spans from all of its rows, and converts them to character offsets.

    The result's `verified_log_scores` and `verified_no_answer_log_scores` are computed from `verified_spans`.
    """
    xp = get_namespace(rows.priors)
    spans, no_answer_log_scores = normalize_scores(rows, row_spans)
    if config.constrain_boundaries:
        spans = Spans(spans.log_scores, *rows.boundaries.expand_spans(spans.first, spans.last))
    best = select_best_spans(spans, top_k, rows.question_indices, xp.size(rows.window_counts))
    is_possible = best.log_scores > IMPOSSIBLE

    def gather_values(values: Array, positions: Array) -> Array:
        """Returns `values[positions]`, or zero for an impossible span. `values` may be empty."""
        return xp.take(xp.pad(values, 1, 0), xp.where(is_possible, positions + 1, 0))

    verified, verified_no_answer_log_scores = normalize_scores(rows, verified_spans)
    verified_log_scores = xp.segment_max(verified.log_scores[:, 0], rows.question_indices, xp.size(rows.window_counts))
    words = rows.features.words
    sentence_first, sentence_last = get_group_bounds(rows.features.sentence_ids)
    return SpanPredictions(
        log_scores=best.log_scores,
        text_indices=gather_values(get_row_indices(words.text_splits), best.first),
        starts=gather_values(words.starts, best.first),
        ends=gather_values(words.ends, best.last),
        sentence_starts=gather_values(words.starts, gather_values(sentence_first, best.first)),
        sentence_ends=gather_values(words.ends, gather_values(sentence_last, best.last)),
        no_answer_log_scores=no_answer_log_scores,
        window_counts=xp.cast(rows.window_counts, "float32"),
        verified_log_scores=verified_log_scores,
        verified_no_answer_log_scores=verified_no_answer_log_scores,
    )


def _get_candidate_count(top_k: Array) -> Array:
    """Returns the number of spans to keep per row.

    The count can exceed `top_k`, because windows overlap: a span is dropped if it overlaps a higher-scoring span from
    another row.
    """
    return 2 * top_k - 1
