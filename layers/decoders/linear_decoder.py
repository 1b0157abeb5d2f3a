from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, masked_logits


class LinearDecoder(Layer):
    """Computes the start and end logits as linear functions of each word's encoding.

    Args:
        end_given_start: whether a word's start logit is an input to the word's end logit. It is true in Burkle eqs.
            9–10, and false in Tepanyan's model 2.

    Example:
        >>> start, end = LinearDecoder()(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool"))
        >>> tuple(start.shape)
        (2, 5)
    """

    def __init__(self, end_given_start: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.end_given_start = end_given_start
        self.start = keras.layers.Dense(1, **self.part("start"))
        self.end = keras.layers.Dense(1, **self.part("end"))

    def call(self, paragraph: Tensor, paragraph_mask: Tensor) -> tuple[Tensor, Tensor]:
        start = self.start(paragraph)
        end = self.end(ops.concatenate([start, paragraph], axis=-1) if self.end_given_start else paragraph)
        return masked_logits(start[..., 0], paragraph_mask), masked_logits(end[..., 0], paragraph_mask)
