from typing import Any

import keras

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.recurrent import Recurrent
from spanzoo.layers.masking import Tensor, masked_logits


class RecurrentDecoder(Layer):
    """Computes the start logits from the word encodings, and the end logits after a BiLSTM (Burkle eqs. 14–18).

    Args:
        hidden_size: h, the size of each direction of the BiLSTM.

    Example:
        >>> start, end = RecurrentDecoder(4)(keras.ops.ones((2, 5, 8)), keras.ops.ones((2, 5), "bool"))
        >>> tuple(start.shape)
        (2, 5)
    """

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start = keras.layers.Dense(1, use_bias=False, **self.part("start"))
        self.end_rnn = Recurrent(hidden_size, **self.part("end_rnn"))
        self.end = keras.layers.Dense(1, use_bias=False, **self.part("end"))

    def call(self, paragraph: Tensor, paragraph_mask: Tensor) -> tuple[Tensor, Tensor]:
        start = self.start(paragraph)
        end = self.end(self.end_rnn(paragraph, paragraph_mask))
        return masked_logits(start[..., 0], paragraph_mask), masked_logits(end[..., 0], paragraph_mask)
