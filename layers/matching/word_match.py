from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, compare_pairwise, gather_paragraphs

# The order of the last axis of `WordMatch`'s "features".
_FEATURE_NAMES = ("exact", "prefix", "cosine", "rarity", "rare_exact")


class WordMatch(Layer):
    """Computes the similarity of each paragraph word to each question word. It has no weights.

    The layer takes a batch, and returns a dict. `exact`, `prefix` and `cosine` have the
    shape (batch, words, question words), and are zero at padding. `exact` and `prefix` compare strings, so they also
    work for words that have no vector.

    - `exact`: 1 if the lower-cased words are equal.
    - `prefix`: 1 if the words' first five letters are equal.
    - `cosine`: the cosine similarity of the words' vectors, with negative values clipped to 0.
    - `features`: five features per paragraph word, with the shape (batch, words, 5). The first three are the maxima of
      `exact`, `prefix` and `cosine` over the question. The fourth is the rarity, which is 1 / the word's count in the
      paragraph. The fifth is the product of the rarity and the maximum of `exact`.

    Example:
        >>> from spanzoo.models import make_dummy_batch
        >>> tuple(WordMatch()(make_dummy_batch(8))["features"].shape)
        (1, 2, 5)
    """

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        # Replaces the keys of padding with -1 in the paragraph and -2 in the question. Word keys are never negative, so
        # paragraph padding and question padding match neither a word nor each other.
        paragraph_keys = ops.where(inputs["paragraph_mask"][..., None], inputs["paragraph_keys"], -1)
        question_keys = ops.where(inputs["question_mask"][..., None], inputs["question_keys"], -2)
        paragraph_words, paragraph_prefixes = ops.unstack(paragraph_keys, axis=-1)
        question_words, question_prefixes = ops.unstack(question_keys, axis=-1)
        exact = self._match_keys(gather_paragraphs(paragraph_words, inputs), question_words)
        prefix = self._match_keys(gather_paragraphs(paragraph_prefixes, inputs), question_prefixes)

        question = inputs["question"] * self._compute_inverse_norms(inputs["question"], inputs["question_mask"])
        products = ops.matmul(gather_paragraphs(inputs["paragraph"], inputs), ops.swapaxes(question, 1, 2))
        paragraph_scales = self._compute_inverse_norms(inputs["paragraph"], inputs["paragraph_mask"])
        # Without the ReLU, the zero at padding would be the maximum whenever all similarities are negative.
        cosine = ops.relu(products * gather_paragraphs(paragraph_scales, inputs))

        word_counts = ops.sum(self._match_keys(paragraph_words, paragraph_words), axis=-1)
        features = {
            "exact": ops.max(exact, axis=-1),
            "prefix": ops.max(prefix, axis=-1),
            "cosine": ops.max(cosine, axis=-1),
            "rarity": gather_paragraphs(1 / word_counts, inputs),
        }
        features["rare_exact"] = features["rarity"] * features["exact"]
        stacked_features = ops.stack([features[name] for name in _FEATURE_NAMES], axis=-1)
        return {"exact": exact, "prefix": prefix, "cosine": cosine, "features": stacked_features}

    def _match_keys(self, first_keys: Tensor, second_keys: Tensor) -> Tensor:
        return ops.cast(compare_pairwise(first_keys, second_keys), self.compute_dtype)

    def _compute_inverse_norms(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Returns the reciprocal of each vector's length, or zero at padding, with the shape (batch, words, 1)."""
        squared_norms = ops.sum(ops.square(vectors), axis=-1, keepdims=True)
        return ops.rsqrt(squared_norms + 1e-4) * ops.cast(mask, self.compute_dtype)[..., None]
