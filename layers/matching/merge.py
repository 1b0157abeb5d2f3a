import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, join, masked_softmax

_ALIGNMENT_SCALE = 10


class Merge(Layer):
    """Combines a paragraph word with its context and features. The `tuned` recipe uses it instead of [D; C^D].

        D ∘ (1 + W₁ query) + relu(W₂ [D; C^D; D ∘ A^D Q]) + W₃ features + W₄ query + aligned

    The output has the size of D. A^D Q is the first half of `Coattention`'s C^D. `features` concatenates the five
    `WordMatch` features and `coverage`. `aligned` is a weighted sum of the question words Q. Its weights are softmax(10
    × cosine) × max(cosine), where cosine is the paragraph word's similarity to each question word.

    Example:
        >>> from spanzoo.layers import WordMatch
        >>> from spanzoo.models import make_dummy_batch
        >>> words, matches = ops.ones((1, 2, 8)), WordMatch()(make_dummy_batch(8))
        >>> context, mask = ops.ones((1, 2, 16)), ops.ones((1, 2), "bool")
        >>> tuple(Merge()(words, context, words, mask, words[:, 0], matches, ops.ones((1, 2, 13))).shape)
        (1, 2, 8)
    """

    def build(self, paragraph_shape: tuple[int, ...]) -> None:
        size = paragraph_shape[-1]
        self.from_context = keras.layers.Dense(size, "relu", **self.part("from_context"))
        self.from_features = keras.layers.Dense(size, use_bias=False, **self.part("from_features"))
        self.gate = keras.layers.Dense(size, kernel_initializer="zeros", **self.part("gate"))
        self.from_query = keras.layers.Dense(size, **self.part("from_query"))

    def call(
        self,
        paragraph: Tensor,
        context: Tensor,
        question: Tensor,
        question_mask: Tensor,
        query: Tensor,
        matches: dict[str, Tensor],
        coverage: Tensor,
    ) -> Tensor:
        cosine = matches["cosine"]
        alignment = masked_softmax(_ALIGNMENT_SCALE * cosine, question_mask[:, None]) * ops.max(
            cosine, -1, keepdims=True
        )
        attended_question, _ = ops.split(context, 2, axis=-1)
        return (
            paragraph * (1 + self.gate(query)[:, None])
            + self.from_context(join(paragraph, context, paragraph * attended_question))
            + self.from_features(join(matches["features"], coverage))
            + self.from_query(query)[:, None]
            + ops.matmul(alignment, question)
        )
