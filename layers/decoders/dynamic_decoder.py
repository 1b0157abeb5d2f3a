from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.highway_maxout import HighwayMaxout
from spanzoo.layers.masking import Tensor, masked_softmax, weighted_sum


class DynamicDecoder(Layer):
    """Estimates the start s and end e, and refines them iteratively from the words at s and e (Xiong et al.).

        h = LSTM(h, [u_s; u_e]),  s = argmax HMN_start(u_t, h, u_s, u_e),  e = argmax HMN_end(u_t, h, u_s, u_e)

    u_t is the encoding of word t, and HMN is a `HighwayMaxout`. The logits have the shape (batch, steps, words).
    Iteration stops for an example once neither s nor e changes. The example's remaining steps repeat its last logits.

    Args:
        hidden_size: the size of the LSTM and of both Highway Maxout Networks.
        pool_size: see `HighwayMaxout`.
        steps: the maximum number of iterations.
        trained_start: whether the first step uses a trained LSTM state, and the paragraph's mean encoding as u_s and
            u_e (Tepanyan model 3). If false, the first step uses a zero state, and s = e = 0.

    Example:
        >>> start, end = DynamicDecoder(4, steps=3)(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool"))
        >>> tuple(start.shape)
        (2, 3, 5)
    """

    def __init__(
        self, hidden_size: int, pool_size: int = 4, steps: int = 4, trained_start: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.steps = steps
        self.trained_start = trained_start
        self.cell = keras.layers.LSTMCell(hidden_size, **self.part("cell"))
        self.start = HighwayMaxout(hidden_size, pool_size, **self.part("start"))
        self.end = HighwayMaxout(hidden_size, pool_size, **self.part("end"))

    def build(self, paragraph_shape: tuple[int, ...]) -> None:
        self.start.build(paragraph_shape)
        self.end.build(paragraph_shape)
        shape = (2, 1, self.hidden_size)
        self.initial_state = self.add_weight(shape, "zeros", trainable=self.trained_start, name="initial_state")

    def call(self, paragraph: Tensor, paragraph_mask: Tensor) -> tuple[Tensor, Tensor]:
        batch_size = ops.shape(paragraph)[0]
        start_word_terms = self.start.project_words(paragraph)
        end_word_terms = self.end.project_words(paragraph)
        initial_state = self.initial_state + 0  # converts the variable to a tensor of the compute dtype
        lstm_state = [ops.tile(row, (batch_size, 1)) for row in ops.unstack(initial_state)]
        positions = ops.arange(ops.shape(paragraph)[1], dtype="int32")
        estimates = ops.zeros((batch_size, 2, 1), "int32")  # the start s and the end e
        step_logits: list[Tensor] = []
        has_stopped = None

        for step in range(self.steps):
            if self.trained_start and step == 0:
                mean = weighted_sum(masked_softmax(ops.zeros_like(paragraph[..., 0]), paragraph_mask), paragraph)
                boundary_words = ops.concatenate([mean, mean], axis=-1)
            else:
                selection = ops.cast(ops.equal(estimates, positions), paragraph.dtype)  # (batch, 2, words)
                boundary_words = ops.reshape(ops.matmul(selection, paragraph), (-1, 2 * paragraph.shape[-1]))
            hidden, lstm_state = self.cell(boundary_words, lstm_state)
            decoder_state = ops.concatenate([hidden, boundary_words], axis=-1)  # [h; u_s; u_e]
            start_logits = self.start(paragraph, decoder_state, paragraph_mask, start_word_terms)
            end_logits = self.end(paragraph, decoder_state, paragraph_mask, end_word_terms)
            logits = ops.stack([start_logits, end_logits], axis=1)  # (batch, 2, words)
            if has_stopped is not None:
                logits = ops.where(has_stopped, step_logits[-1], logits)
            step_logits.append(logits)

            _, new_estimates = ops.top_k(logits, 1)  # Keras's argmax does not convert to ONNX
            has_stopped = ops.all(ops.equal(new_estimates, estimates), axis=1, keepdims=True)
            estimates = new_estimates

        all_logits = ops.stack(step_logits, axis=2)  # (batch, 2, steps, words)
        return all_logits[:, 0], all_logits[:, 1]
