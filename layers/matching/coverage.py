from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, compare_pairwise, compute_relative_positions, masked_softmax, zero_padding

_DECAY_LENGTH = 8  # the number of words over which a match's weight falls by a factor of e
_COSINE_THRESHOLD = 0.3  # a lower cosine similarity counts as no match


class Coverage(Layer):
    """Computes how much of the question is matched near each paragraph word, with the shape (batch, words, 13).

    The answer is usually in the sentence that repeats most of the question. The features are:

    - 9 coverages: the matched fraction of the question in three regions (the word's sentence, the preceding words and
      the following words), under three weightings of the question's words (two trained, and one by rarity).
    - 3 differences between the coverage of the word's sentence and the highest coverage of any sentence.
    - Whether the word and its predecessor match a bigram of the question.

    Example:
        >>> from spanzoo.layers import WordMatch
        >>> from spanzoo.models import make_dummy_batch
        >>> matches, mask = WordMatch()(make_dummy_batch(8)), ops.ones((1, 2), "bool")
        >>> tuple(Coverage()(matches, ops.ones((1, 2, 8)), mask, mask, ops.zeros((1, 2), "int32")).shape)
        (1, 2, 13)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.importance = keras.layers.Dense(2, use_bias=False, **self.part("importance"))

    def call(
        self,
        matches: dict[str, Tensor],
        question: Tensor,
        paragraph_mask: Tensor,
        question_mask: Tensor,
        sentences: Tensor,
    ) -> Tensor:
        prefix_match = matches["prefix"]
        cosine_match = ops.relu(matches["cosine"] - _COSINE_THRESHOLD) / (1 - _COSINE_THRESHOLD)
        match = ops.maximum(prefix_match, cosine_match)  # (batch, words, question words)
        question_weights = self._weight_question_words(question, question_mask, match)  # (batch, question words, 3)

        def compute_coverage(region: Tensor) -> Tensor:
            """Returns each word's coverage. `region[b, i, j]` is the weight of word j in the region of word i."""
            region_match = ops.minimum(ops.matmul(ops.cast(region, match.dtype), match), 1)
            return ops.matmul(region_match, question_weights)  # (batch, words, 3)

        offsets = compute_relative_positions(match)
        decay = ops.exp(-ops.abs(offsets) / _DECAY_LENGTH)
        in_sentence = compute_coverage(compare_pairwise(sentences, sentences))
        preceding = compute_coverage(ops.where(offsets > 0, decay, 0.0)[None])
        following = compute_coverage(ops.where(offsets < 0, decay, 0.0)[None])
        gap_to_best = in_sentence - ops.max(zero_padding(in_sentence, paragraph_mask), axis=1, keepdims=True)

        previous_match = ops.pad(prefix_match, ((0, 0), (1, 0), (1, 0)))[:, :-1, :-1]
        bigram_match = ops.max(prefix_match * previous_match, axis=-1, keepdims=True)
        # The factors 2 and 3 scale the coverage features to the range of the `WordMatch` features.
        return ops.concatenate([2 * in_sentence, 2 * preceding, 2 * following, 3 * gap_to_best, bigram_match], axis=-1)

    def _weight_question_words(self, question: Tensor, question_mask: Tensor, match: Tensor) -> Tensor:
        """Returns three weights per question word, with the shape (batch, question words, 3).

        The first two weights are trained. The third is higher for words that have few matches in the paragraph.
        """
        trained_weights = masked_softmax(ops.swapaxes(self.importance(question), 1, 2), question_mask[:, None])
        rarity = ops.max(match, axis=1, keepdims=True) / (1 + ops.sum(match, axis=1, keepdims=True))
        rarity /= ops.sum(rarity, axis=-1, keepdims=True) + 0.1
        return ops.swapaxes(ops.concatenate([trained_weights, rarity], axis=1), 1, 2)
