"""A cascade's policy: which windows its second stage reads, and how the two stages' logits are combined."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.excerpts import compute_excerpt_mask, select_excerpt
from spanzoo.data.text.subwords import SubwordSequences
from spanzoo.data.text.word_features import WordFeatures
from spanzoo.inference.decoding import (
    IMPOSSIBLE,
    Spans,
    compute_expected_f1,
    select_best_spans,
)
from spanzoo.inference.postprocessing import PADDING_LOGIT, Logits, RowSpans, normalize_scores
from spanzoo.inference.preprocessing import Rows

# The number of words on each side of a span's start that `_find_duplicates` compares to detect a repeated sentence.
_DUPLICATE_RADIUS = 20


@dataclasses.dataclass(frozen=True)
class CascadePolicy:
    """The inference settings of a cascade. `spanzoo.models.Cascade` documents each field."""

    max_sequence_length: int
    first_stage_weight: float
    second_stage_weight: float
    bias: float
    fill_logit: float
    sure: float
    max_second_stage_windows: int
    min_probability_ratio: float

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Creates a policy from the constructor `arguments` of a `Cascade`, ignoring the two stage models."""
        return cls(**{field.name: arguments[field.name] for field in dataclasses.fields(cls)})

    def find_early_exits(self, rows: Rows, row_spans: RowSpans, logits: Logits) -> Array:
        """Returns whether each row skips the second stage.

        A row exits early if its question has no other row, and its best span has an expected F1 of at least `sure`.
        """
        xp = get_namespace(rows.priors)
        window_starts = rows.windows.starts[:, None]
        first, last = row_spans.spans.first[:, :1] - window_starts, row_spans.spans.last[:, :1] - window_starts
        is_only_row = xp.take(rows.window_counts, rows.question_indices) == 1
        return is_only_row & (compute_first_stage_f1(logits, first, last) >= self.sure)

    def find_second_stage_candidates(self, rows: Rows, row_spans: RowSpans) -> Array:
        """Returns whether each row qualifies for the second stage.

        A question's rows are ranked by the highest normalized log-score of their spans. A row qualifies if it is among
        the top `max_second_stage_windows` rows, passes the `min_probability_ratio` threshold, and doesn't duplicate a
        higher-ranked row.
        """
        xp = get_namespace(rows.priors)
        spans, _ = normalize_scores(rows, row_spans)
        best = Spans(*(field[:, :1] for field in spans))
        top_by_question = select_best_spans(
            best, self.max_second_stage_windows, rows.question_indices, xp.size(rows.window_counts)
        )
        top = Spans(*(xp.take(field, rows.question_indices) for field in top_by_question))
        is_top = xp.reduce_any((best.log_scores == top.log_scores) & (best.first == top.first), axis=1)
        min_log_scores = xp.maximum(top.log_scores[:, 0] + math.log(self.min_probability_ratio), IMPOSSIBLE)
        is_competitive = best.log_scores[:, 0] > min_log_scores
        return is_top & is_competitive & ~_find_duplicates(rows.features, best, top)

    def select_excerpts(
        self, sequences: SubwordSequences, sentence_ids: Array, logits: Logits, prefix_word_counts: Array | None = None
    ) -> SubwordSequences:
        """Reduces each sequence to the question and the sentences with the highest first-stage probability."""
        xp = get_namespace(sentence_ids)
        relevance = (xp.exp(xp.log_softmax(logits.start)) + xp.exp(xp.log_softmax(logits.end))) / 2
        positions = select_excerpt(
            sequences.roles,
            sequences.word_indices,
            sentence_ids,
            relevance,
            self.max_sequence_length,
            prefix_word_counts,
        )
        return sequences.gather_tokens(positions)

    def combine_logits(self, first_stage: Logits, second_stage: Logits, word_indices: Array, mask: Array) -> Logits:
        """Returns the weighted sum of the two stages' logits.

        `word_indices` lists the words in each excerpt. `mask` is true at the words that are not padding.
        """
        xp = get_namespace(mask)
        in_excerpt = compute_excerpt_mask(word_indices, xp.shape(mask)[1])
        combined = (
            self._compute_weighted_sum(first, xp.where(in_excerpt, second, self.fill_logit))
            for first, second in zip(first_stage, second_stage, strict=True)
        )
        return Logits(*(xp.where(mask, logits, PADDING_LOGIT) for logits in combined))

    def merge_stages(self, rows: Rows, first_stage: RowSpans, row_indices: Array, second_stage: RowSpans) -> RowSpans:
        """Returns `first_stage`, with the spans of the rows at `row_indices` replaced by `second_stage`.

        If the second stage read only some of a question's rows, the unread rows are rescored with `fill_logit` as their
        second-stage logit. Words outside an excerpt are scored in the same way.
        """
        xp = get_namespace(row_indices)
        selected_questions = xp.take(rows.question_indices, row_indices)
        selected_counts = xp.segment_sum(xp.ones_like(row_indices), selected_questions, xp.size(rows.window_counts))
        is_rescored = xp.take(selected_counts, rows.question_indices) > 0

        log_scores = first_stage.spans.log_scores
        # The mean of the start and end logits.
        mean_logits = (log_scores - first_stage.no_answer_log_scores[:, None]) / 2
        rescored = 2 * self._compute_weighted_sum(mean_logits, self.fill_logit)
        log_scores = xp.where(is_rescored[:, None] & (log_scores > IMPOSSIBLE), rescored, log_scores)
        no_answer_log_scores = xp.where(is_rescored, 0.0, first_stage.no_answer_log_scores)

        field_pairs = zip(first_stage.spans._replace(log_scores=log_scores), second_stage.spans, strict=True)
        return RowSpans(
            Spans(*(xp.scatter(old, row_indices, new) for old, new in field_pairs)),
            xp.scatter(no_answer_log_scores, row_indices, second_stage.no_answer_log_scores),
        )

    def _compute_weighted_sum(self, first_stage_logits: Array, second_stage_logits: Array) -> Array:
        return self.first_stage_weight * first_stage_logits + self.second_stage_weight * second_stage_logits + self.bias


def compute_first_stage_f1(logits: Logits, first: Array, last: Array) -> Array:
    """Returns the expected F1 of the span from word `first` to word `last`, assuming that an answer exists.

    The cascade compares this value with the early-exit threshold `sure`.
    """
    xp = get_namespace(logits.start)
    start_probabilities, end_probabilities = xp.exp(xp.log_softmax(logits.start)), xp.exp(xp.log_softmax(logits.end))
    return compute_expected_f1(start_probabilities, end_probabilities, first, last)


def _find_duplicates(features: WordFeatures, spans: Spans, top_spans: Spans) -> Array:
    """Returns whether each of `spans` has the same surrounding words as a higher-ranked span in `top_spans`.

    Such spans occur in duplicate documents. Spans are ranked by log-score, and the earlier span wins a tie. The
    surrounding words are the words of the same sentence within `_DUPLICATE_RADIUS` of the span's first word.
    """
    xp = get_namespace(spans.first)

    def get_surrounding_words(centers: Array) -> Array:
        positions = centers[..., None] + xp.arange(2 * _DUPLICATE_RADIUS + 1) - _DUPLICATE_RADIUS
        positions = xp.minimum(xp.maximum(positions, 0), xp.size(features.sentence_ids) - 1)
        in_sentence = xp.take(features.sentence_ids, positions) == xp.take(features.sentence_ids, centers)[..., None]
        return xp.where(in_sentence, xp.take(features.words.type_ids, positions), -1)

    wins_tie = (top_spans.log_scores == spans.log_scores) & (top_spans.first < spans.first)
    is_better = (top_spans.log_scores > spans.log_scores) | wins_tie
    has_same_words = xp.reduce_all(
        get_surrounding_words(top_spans.first) == get_surrounding_words(spans.first), axis=-1
    )
    return xp.reduce_any(is_better & has_same_words, axis=1)
