from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, masked_logits, weighted_sum


class AnswerPointer(Layer):
    """Predicts the answer's start, and then its end conditioned on the start (Burkle eqs. 19–21).

    Between the two predictions, an LSTM step reads the sum of the words weighted by the start distribution.

        F_k = tanh(H V + W h_(k−1) + b),  β_k = softmax(F_k v + c),  h_k = LSTM(β_kᵀ H, h_(k−1))

    H is `paragraph`, β_1 is the start distribution and β_2 is the end distribution. The optional `query` is a summary
    of the question. h_0 is tanh(Dense(`query`)) if `query` is passed, and zero otherwise.

    Args:
        hidden_size: h, the size of F_k and of the LSTM's state.

    Example:
        >>> start, end = AnswerPointer(4)(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool"))
        >>> tuple(start.shape)
        (2, 5)
    """

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.from_word = keras.layers.Dense(hidden_size, use_bias=False, **self.part("from_word"))
        self.from_state = keras.layers.Dense(hidden_size, **self.part("from_state"))
        self.score = keras.layers.Dense(1, **self.part("score"))
        self.cell = keras.layers.LSTMCell(hidden_size, **self.part("cell"))

    def build(self, paragraph_shape: tuple[int, ...], query_shape: tuple[int, ...] | None = None) -> None:
        if query_shape:
            self.from_query = keras.layers.Dense(self.hidden_size, "tanh", **self.part("from_query"))

    def call(self, paragraph: Tensor, paragraph_mask: Tensor, query: Tensor = None) -> tuple[Tensor, Tensor]:
        word_terms = self.from_word(paragraph)  # (batch, words, h)

        def compute_logits(hidden: Tensor) -> Tensor:
            scores = self.score(ops.tanh(word_terms + self.from_state(hidden)[:, None]))
            return masked_logits(scores[..., 0], paragraph_mask)

        zeros = ops.zeros((ops.shape(paragraph)[0], self.hidden_size), word_terms.dtype)
        hidden = zeros if query is None else self.from_query(query)
        start_logits = compute_logits(hidden)
        hidden, _ = self.cell(weighted_sum(ops.softmax(start_logits), paragraph), [hidden, zeros])
        end_logits = compute_logits(hidden)
        return start_logits, end_logits
