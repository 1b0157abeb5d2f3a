"""Reduces a transformer's training inputs to excerpts.

An excerpt needs half the compute of a paragraph, and matches the input of a cascade's second stage.
"""

from typing import Any

import tensorflow as tf

from spanzoo.data.text.excerpts import compute_excerpt_mask, select_excerpt
from spanzoo.data.text.ragged import gather_columns
from spanzoo.data.text.subwords import SUBWORD_KEYS
from spanzoo.layers import WordMatch

# The relevance added to the answer's words. For comparison, the relevance of the question-matching words sums to 1.
_ANSWER_RELEVANCE = 0.5


class ExcerptSelector:
    """Reduces subword inputs to `length` tokens: the answer's sentence and the sentences most similar to the question.

    Excerpts are selected by word overlap, and not by a cascade's first stage. The first stage was trained on the same
    questions, so it would select excerpts that are too easy.
    """

    def __init__(self, length: int) -> None:
        self.length = length
        self._word_match = WordMatch(dtype="float32")

    def __call__(self, inputs: dict[str, tf.Tensor], labels: tuple, weights: tf.Tensor) -> tuple[dict, Any, tf.Tensor]:
        has_soft_labels = labels[0].shape.rank == 3
        positions = [tf.argmax(label[:, 0], 1, tf.int32) - 1 for label in labels] if has_soft_labels else labels
        answers = tf.stack(positions, axis=1)  # (batch, start and end), or -1 for no answer

        answer_weights = tf.reduce_mean(tf.one_hot(answers, tf.shape(inputs["paragraph"])[1]), axis=1)
        inputs, outcome_mask = self._reduce_to_excerpts(inputs, answer_weights)
        if has_soft_labels:
            masked_labels = [label * outcome_mask[:, None] for label in labels]
            labels = tuple(tf.math.divide_no_nan(label, tf.reduce_sum(label, -1, True)) for label in masked_labels)
        contains_answer = tf.reduce_min(gather_columns(outcome_mask, answers + 1), axis=1)
        return inputs, labels, weights * contains_answer

    def _reduce_to_excerpts(
        self, inputs: dict[str, tf.Tensor], answer_weights: tf.Tensor, prefix_word_counts: tf.Tensor | None = None
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        """Returns `inputs` reduced to excerpts, and a mask with the shape (batch, 1 + words).

        The mask is 1 at the no-answer outcome and at the words in the excerpt. `answer_weights` has the
        shape (batch, words), and marks the first and last words of the answers. Each of its rows sums to 1, or to 0 if
        the row has no answer.
        """
        _, prefix_match, _, rarity, _ = tf.unstack(self._word_match.call(inputs)["features"], 5, axis=-1)
        similarity = prefix_match * rarity
        # Give the heading prefix zero relevance, to match inference, where a cascade's first stage gives the prefix
        # zero probability.
        if prefix_word_counts is not None:
            similarity *= 1 - tf.sequence_mask(prefix_word_counts, tf.shape(similarity)[1], tf.float32)
        relevance = similarity / (tf.reduce_sum(similarity, 1, True) + 1e-6) + _ANSWER_RELEVANCE * answer_weights

        sentence_ids = tf.gather(inputs["paragraph_sentences"], inputs["paragraph_index"])
        excerpt_positions = select_excerpt(
            inputs["piece_roles"], inputs["piece_words"], sentence_ids, relevance, self.length, prefix_word_counts
        )
        inputs = inputs | {key: gather_columns(inputs[key], excerpt_positions) for key in SUBWORD_KEYS}
        in_excerpt = compute_excerpt_mask(inputs["piece_words"], tf.shape(relevance)[1])
        return inputs, tf.pad(tf.cast(in_excerpt, tf.float32), [[0, 0], [1, 0]], constant_values=1)


class GroupExcerptSelector(ExcerptSelector):
    """The `ExcerptSelector` for a batch of groups. Each excerpt also includes its passage's heading prefix."""

    def __call__(self, inputs: dict[str, tf.Tensor], labels: tuple, weights: tf.Tensor) -> tuple[dict, Any, tf.Tensor]:
        start_answers, teacher, outcome_mask = tf.unstack(labels[0], axis=1)
        end_answers = labels[1][:, 0]
        answer_counts = (start_answers + end_answers)[:, 1:]
        answer_weights = tf.math.divide_no_nan(answer_counts, tf.reduce_sum(answer_counts, 1, True))
        prefix_word_counts = tf.argmax(outcome_mask[:, 1:], 1, tf.int32)  # the index of the first word after the prefix
        inputs, in_excerpt = self._reduce_to_excerpts(inputs, answer_weights, prefix_word_counts)
        labels = tuple(
            tf.stack([answers * in_excerpt, teacher, outcome_mask], axis=1) for answers in (start_answers, end_answers)
        )
        return inputs, labels, weights
