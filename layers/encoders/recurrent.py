from typing import Any

import keras

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, zero_padding


class Recurrent(Layer):
    """An LSTM or a BiLSTM over right-padded words. It uses only settings that cuDNN supports.

    Args:
        hidden_size: h. The output has h features per direction, and is zero at padding.
        bidirectional: whether to run in both directions.
        return_state: whether to also return the final states, which another `Recurrent` accepts as `initial_state`.
        backwards: whether a unidirectional LSTM runs from the last word to the first.

    Example:
        >>> tuple(Recurrent(4)(keras.ops.ones((2, 5, 8)), keras.ops.ones((2, 5), "bool")).shape)
        (2, 5, 8)
    """

    def __init__(
        self,
        hidden_size: int,
        bidirectional: bool = True,
        return_state: bool = False,
        backwards: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if backwards and bidirectional:
            raise ValueError("backwards=True requires bidirectional=False.")
        self.return_state = return_state
        self.backwards = backwards
        lstm = keras.layers.LSTM(
            hidden_size, return_sequences=True, return_state=True, go_backwards=self.backwards, **self.part("lstm")
        )
        self.rnn = keras.layers.Bidirectional(lstm, **self.part("bidirectional")) if bidirectional else lstm
        # Keeps `lstm` from being garbage-collected, because `Bidirectional` stores only copies of `lstm`. Keras
        # identifies layers by `id` while loading a model, and a new LSTM could reuse the id of a collected layer. The
        # reference is in a lambda so that Keras doesn't track `lstm` as a sublayer.
        self._keep_alive = lambda: lstm
        for layer in self.rnn._flatten_layers():
            layer.supports_masking = True  # suppresses an incorrect Keras warning about the explicit mask

    def call(self, words: Tensor, words_mask: Tensor, initial_state: list[Tensor] | None = None) -> Any:
        outputs, *state = self.rnn(words, mask=words_mask, initial_state=initial_state)
        outputs = zero_padding(keras.ops.flip(outputs, 1) if self.backwards else outputs, words_mask)
        return (outputs, state) if self.return_state else outputs
