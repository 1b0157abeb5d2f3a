from typing import Any

import keras

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, masked_softmax, weighted_sum


class AttentionPool(Layer):
    """Pools a sequence into one vector: the mean of its words, weighted by softmax(w · word).

    Example:
        >>> tuple(AttentionPool()(keras.ops.ones((2, 5, 8)), keras.ops.ones((2, 5), "bool")).shape)
        (2, 8)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.score = keras.layers.Dense(1, use_bias=False, **self.part("score"))

    def call(self, words: Tensor, words_mask: Tensor) -> Tensor:
        return weighted_sum(masked_softmax(self.score(words)[..., 0], words_mask), words)
