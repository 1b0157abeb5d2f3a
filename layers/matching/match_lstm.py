from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.encoded import Encoded
from spanzoo.layers.masking import MASKED, Tensor, join


class MatchLSTM(Layer):
    """A BiLSTM over the paragraph that attends to the question at every word (Wang and Jiang).

        G = tanh(W^q H^q + W^p h^p + W^r h^r + b),  α = softmax(wᵀ G),  h^r = LSTM([h^p; α H^q], h^r)

    H^q is the question, h^p the current paragraph word with any match features, and h^r the LSTM's hidden state.
    Both directions share the attention parameters.

    Args:
        hidden_size: h. The output has 2h features.

    Example:
        >>> paragraph, question = ops.ones((2, 5, 8)), ops.ones((2, 3, 8))
        >>> masks = ops.ones((2, 5), "bool"), ops.ones((2, 3), "bool")
        >>> tuple(MatchLSTM(4)(Encoded(paragraph, question, *masks)).shape)
        (2, 5, 8)
    """

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.from_question = keras.layers.Dense(hidden_size, use_bias=False, **self.part("from_question"))
        self.from_paragraph = keras.layers.Dense(hidden_size, **self.part("from_paragraph"))
        self.from_state = keras.layers.Dense(hidden_size, use_bias=False, **self.part("from_state"))
        self.score = keras.layers.Dense(1, use_bias=False, **self.part("score"))
        self.forward_cell = keras.layers.LSTMCell(hidden_size, **self.part("forward"))
        self.backward_cell = keras.layers.LSTMCell(hidden_size, **self.part("backward"))

    def build(self, encoded_shape: Encoded) -> None:
        # `from_state`, `score` and the cells are built here, because layers can't create weights inside `ops.scan`.
        self.from_state.build((None, self.hidden_size))
        self.score.build((None, self.hidden_size))
        input_shapes = (encoded_shape.paragraph, encoded_shape.features, encoded_shape.question)
        for cell in (self.forward_cell, self.backward_cell):
            cell.build((None, sum(shape[-1] for shape in input_shapes if shape)))

    def call(self, encoded: Encoded) -> Tensor:
        question = encoded.question
        paragraph = ops.swapaxes(join(encoded.paragraph, encoded.features), 0, 1)  # (words, batch, size)
        paragraph_mask = ops.cast(ops.swapaxes(encoded.paragraph_mask, 0, 1), paragraph.dtype)[..., None]
        # The terms that do not depend on the state are computed once, outside the loop.
        word_terms = self.from_paragraph(paragraph)
        question_terms = self.from_question(question)
        padding_bias = (1 - ops.cast(encoded.question_mask, paragraph.dtype)) * MASKED
        # The three per-word tensors are concatenated, because on TensorFlow `ops.scan` accepts only one tensor of
        # unknown length.
        scan_inputs = join(paragraph, word_terms, paragraph_mask)
        split_indices = [paragraph.shape[-1], paragraph.shape[-1] + self.hidden_size]

        def run_direction(cell: keras.layers.LSTMCell, reverse: bool) -> Tensor:
            def run_step(state: list[Tensor], inputs: Tensor) -> tuple[list[Tensor], list[Tensor]]:
                word, word_term, is_word = ops.split(inputs, split_indices, axis=-1)
                hidden_state, _ = state
                features = ops.tanh(question_terms + (word_term + self.from_state(hidden_state))[:, None])  # G
                scores = self.score(ops.reshape(features, (-1, self.hidden_size)))
                attention = ops.softmax(ops.reshape(scores, ops.shape(padding_bias)) + padding_bias)  # α
                question_summary = ops.sum(attention[..., None] * question, axis=1)
                _, state = cell(ops.concatenate([word, question_summary], axis=-1), state)
                # Zeroes the state at padding, so that the backward LSTM reaches the last word with a zero state.
                state = [tensor * is_word for tensor in state]
                return state, state

            zeros = ops.zeros_like(word_terms[0])
            _, (hidden_states, _) = ops.scan(run_step, [zeros, zeros], scan_inputs, reverse=reverse)
            return hidden_states

        forward = run_direction(self.forward_cell, reverse=False)
        backward = run_direction(self.backward_cell, reverse=True)
        return ops.swapaxes(ops.concatenate([forward, backward], axis=-1), 0, 1)  # (batch, words, 2h)
