from typing import Any

import keras

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.encoded import Encoded
from spanzoo.layers.encoders.recurrent import Recurrent
from spanzoo.layers.masking import Tensor, join


class RecurrentFusion(Layer):
    """Runs a BiLSTM over the paragraph and its coattention context: U = BiLSTM([D; C^D]).

    The course reports cited in docs/models.md call this step "fusion of temporal information".

    Args:
        hidden_size: h. The output has 2h features.
        dropout: the dropout rate of the BiLSTM's input.

    Example:
        >>> paragraph, mask = keras.ops.ones((2, 5, 8)), keras.ops.ones((2, 5), "bool")
        >>> tuple(RecurrentFusion(4)(Encoded(paragraph, None, mask, None), keras.ops.ones((2, 5, 16))).shape)
        (2, 5, 8)
    """

    def __init__(self, hidden_size: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dropout = keras.layers.Dropout(dropout, **self.part("dropout"))
        self.rnn = Recurrent(hidden_size, **self.part("rnn"))

    def call(self, encoded: Encoded, context: Tensor, training: bool = False) -> Tensor:
        rnn_inputs = self.dropout(join(encoded.paragraph, context), training=training)
        return self.rnn(rnn_inputs, encoded.paragraph_mask)
