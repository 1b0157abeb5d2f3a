from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import MASKED, Tensor, compare_pairwise, compute_relative_positions, normalize_rms

_OTHER_DIRECTION_BIAS = -4.0
_SAME_SENTENCE_BIAS = 2.0


class AttentionBlock(Layer):
    """A residual self-attention block with one head for the preceding words and one for the following words.

    The two heads correspond to the two directions of a BiLSTM. Three fixed biases are added to each head's attention
    logits. Words in the opposite direction get −4. Every word gets −log(1 + distance). If `sentences` is passed, words
    in the same sentence get +2.

    Args:
        dropout: the dropout rate of the block's input, with one dropout mask per sequence.

    Example:
        >>> tuple(AttentionBlock()(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool")).shape)
        (2, 5, 8)
    """

    def __init__(self, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dropout = keras.layers.SpatialDropout1D(dropout, **self.part("dropout"))

    def build(self, words_shape: tuple[int, ...]) -> None:
        size = words_shape[-1]
        self.key_size = max(size // 4, 1)
        self.queries = keras.layers.Dense(2 * self.key_size, **self.part("queries"))
        self.keys = keras.layers.Dense(2 * self.key_size, use_bias=False, **self.part("keys"))
        self.values = keras.layers.Dense(size, use_bias=False, **self.part("values"))
        self.output_dense = keras.layers.Dense(
            size, use_bias=False, kernel_initializer="zeros", **self.part("output_dense")
        )

    def call(self, words: Tensor, words_mask: Tensor, sentences: Tensor = None, training: bool = False) -> Tensor:
        hidden = self.dropout(normalize_rms(words), training=training)
        queries = ops.split(self.queries(hidden) * self.key_size**-0.5, 2, axis=-1)  # one tensor per head
        keys = ops.split(self.keys(hidden), 2, axis=-1)
        values = ops.split(self.values(hidden), 2, axis=-1)
        # The biases don't depend on `words`, so a graph optimizer computes them once for all blocks.
        shared_bias = ops.cast(ops.where(words_mask[:, None], 0.0, MASKED), hidden.dtype)
        if sentences is not None:
            shared_bias += ops.cast(compare_pairwise(sentences, sentences), hidden.dtype) * _SAME_SENTENCE_BIAS
        offsets = compute_relative_positions(words_mask)

        head_outputs = []
        for head, is_in_direction in enumerate((offsets > 0, offsets < 0)):
            position_bias = ops.where(is_in_direction, 0.0, _OTHER_DIRECTION_BIAS) - ops.log1p(ops.abs(offsets))
            bias = ops.cast(position_bias, hidden.dtype) + shared_bias
            scores = ops.matmul(queries[head], ops.swapaxes(keys[head], 1, 2)) + bias  # (batch, words, words)
            head_outputs.append(ops.matmul(ops.softmax(scores), values[head]))
        return words + self.output_dense(ops.concatenate(head_outputs, axis=-1))
