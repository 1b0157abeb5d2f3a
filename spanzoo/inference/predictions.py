"""A model's raw predictions for a list of questions, before they are calibrated and turned into answers."""

from typing import NamedTuple

import numpy as np

from spanzoo.data.arrays import Array

_SPAN_FIELDS = ("text_indices", "starts", "ends", "sentence_starts", "sentence_ends")


class SpanPredictions(NamedTuple):
    """The highest-scoring spans of each question, as arrays with the shape (questions, top_k).

    Empty spans pad a row that has fewer than `top_k` spans.

    Attributes:
        log_scores: log P(start) + log P(end), with the softmax denominators of the reference window. The reference
            window is the question's window with the lowest no-answer probability.
        text_indices: The index of the text that contains each span.
        starts, ends: The span's character offsets.
        sentence_starts, sentence_ends: The character offsets of the sentences that contain the span.
        no_answer_log_scores: The log-score of no answer in the reference window, with the shape (questions,).
        window_counts: The number of windows that were read, as floats with the shape (questions,).
        verified_log_scores, verified_no_answer_log_scores: The log-scores of the highest-scoring span and of no answer,
            with the shape (questions,). They are used to decide whether to abstain. They differ from `log_scores` and
            `no_answer_log_scores` only if a cascade's second stage has verified an early exit. Verification is needed
            because the first stage alone misses many unanswerable questions.
    """

    log_scores: Array
    text_indices: Array
    starts: Array
    ends: Array
    sentence_starts: Array
    sentence_ends: Array
    no_answer_log_scores: Array
    window_counts: Array
    verified_log_scores: Array
    verified_no_answer_log_scores: Array

    def take(self, question_indices: Array) -> "SpanPredictions":
        return SpanPredictions(*(field[question_indices] for field in self))

    def get_verified(self) -> "SpanPredictions":
        """Returns a copy in which the `verified_` fields replace `log_scores` and `no_answer_log_scores`.

        The copy's `log_scores` has a single column.
        """
        return self._replace(
            log_scores=self.verified_log_scores[:, None], no_answer_log_scores=self.verified_no_answer_log_scores
        )


def make_empty_predictions(question_count: int, top_k: int) -> SpanPredictions:
    shape = (question_count, top_k)
    return SpanPredictions(
        log_scores=np.full(shape, -np.inf),
        **{name: np.zeros(shape, np.int64) for name in _SPAN_FIELDS},
        no_answer_log_scores=np.zeros(question_count),
        window_counts=np.zeros(question_count),
        verified_log_scores=np.full(question_count, -np.inf),
        verified_no_answer_log_scores=np.zeros(question_count),
    )


def merge_predictions(first: SpanPredictions, second: SpanPredictions) -> SpanPredictions:
    """Merges `first` and `second`, and keeps each question's `top_k` highest-scoring spans.

    The two arguments must be predictions for the same questions on different texts. `top_k` is the number of columns in
    `first.starts`.
    """
    no_answer_log_scores = np.minimum(first.no_answer_log_scores, second.no_answer_log_scores)

    def rescale_log_scores(predictions: SpanPredictions) -> np.ndarray:
        log_scores = np.where(predictions.ends > predictions.starts, predictions.log_scores, -np.inf)
        return log_scores + (no_answer_log_scores - predictions.no_answer_log_scores)[:, None]

    columns = {name: np.hstack([getattr(first, name), getattr(second, name)]) for name in _SPAN_FIELDS}
    columns["log_scores"] = np.hstack([rescale_log_scores(first), rescale_log_scores(second)])
    verified_no_answer_log_scores = np.minimum(
        first.verified_no_answer_log_scores, second.verified_no_answer_log_scores
    )
    best_verified_logits = np.maximum(
        first.verified_log_scores - first.verified_no_answer_log_scores,
        second.verified_log_scores - second.verified_no_answer_log_scores,
    )
    top_k = first.starts.shape[1]
    best_columns = np.argsort(-columns["log_scores"], axis=1, kind="stable")[:, :top_k]
    return SpanPredictions(
        **{name: np.take_along_axis(values, best_columns, axis=1) for name, values in columns.items()},
        no_answer_log_scores=no_answer_log_scores,
        window_counts=first.window_counts + second.window_counts,
        verified_log_scores=best_verified_logits + verified_no_answer_log_scores,
        verified_no_answer_log_scores=verified_no_answer_log_scores,
    )
