from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, masked_logits


class PositionDecoder(Layer):
    """Computes a logit for each position from `query` alone, which is an LSTM's last state (Tepanyan model 1).

    Args:
        positions: the number of output units, with one unit per word position. Words beyond the first `positions` words
            get the logit of the last unit.

    Example:
        >>> start, end = PositionDecoder(250)(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool"), ops.ones((2, 8)))
        >>> tuple(start.shape)
        (2, 5)
    """

    def __init__(self, positions: int = 250, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.positions = positions
        self.start = keras.layers.Dense(positions, **self.part("start"))
        self.end = keras.layers.Dense(positions, **self.part("end"))

    def call(self, paragraph: Tensor, paragraph_mask: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        unit_indices = ops.minimum(ops.arange(ops.shape(paragraph)[1], dtype="int32"), self.positions - 1)
        start = ops.take(self.start(query), unit_indices, axis=1)
        end = ops.take(self.end(query), unit_indices, axis=1)
        return masked_logits(start, paragraph_mask), masked_logits(end, paragraph_mask)
