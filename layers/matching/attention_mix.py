from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.encoded import Encoded
from spanzoo.layers.masking import Tensor, join, masked_softmax


class AttentionMix(Layer):
    """Combines each paragraph word with the question words that it attends to (Burkle eqs. 11–13).

        A = softmax(P Qᵀ),  C_P = A Q,  H_r = [C_P; P; features] W + b

    `features` are the match features, if the encoder returns them.

    Args:
        hidden_size: h. The output has 2h features.

    Example:
        >>> paragraph, question = ops.ones((2, 5, 8)), ops.ones((2, 3, 8))
        >>> masks = ops.ones((2, 5), "bool"), ops.ones((2, 3), "bool")
        >>> tuple(AttentionMix(4)(Encoded(paragraph, question, *masks)).shape)
        (2, 5, 8)
    """

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mix = keras.layers.Dense(2 * hidden_size, **self.part("mix"))

    def call(self, encoded: Encoded) -> Tensor:
        affinity = ops.matmul(encoded.paragraph, ops.swapaxes(encoded.question, 1, 2))
        attention = masked_softmax(affinity, encoded.question_mask[:, None])  # (batch, words, question words)
        context = ops.matmul(attention, encoded.question)
        return self.mix(join(context, encoded.paragraph, encoded.features))
