from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor


class RankingHead(Layer):
    """Scores a sequence by its first token x: W₂ activation(W₁ x).

    The output is float32 logits with the shape (batch,).

    Args:
        activation: the name of a Keras activation.

    Example:
        >>> tuple(RankingHead()(ops.ones((2, 5, 8))).shape)
        (2,)
    """

    def __init__(self, activation: str = "tanh", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activation

    def build(self, tokens_shape: tuple[int, ...]) -> None:
        self.pooler = keras.layers.Dense(tokens_shape[-1], self.activation, **self.part("pooler"))
        self.score = keras.layers.Dense(1, **self.part("score"))

    def call(self, tokens: Tensor) -> Tensor:
        return ops.cast(self.score(self.pooler(tokens[:, 0]))[:, 0], "float32")
