from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, normalize_rms, zero_padding


class ConvolutionBlock(Layer):
    """A residual convolution block: x + W relu(conv(normalize_rms(x))). W is initialized to zero.

    It processes all words in parallel, which is several times faster on a CPU than an LSTM.

    Args:
        kernel_size: the width of the convolution, in words.
        dropout: the dropout rate of the block's input, with one dropout mask per sequence.

    Example:
        >>> tuple(ConvolutionBlock()(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool")).shape)
        (2, 5, 8)
    """

    def __init__(self, kernel_size: int = 5, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel_size = kernel_size
        self.dropout = keras.layers.SpatialDropout1D(dropout, **self.part("dropout"))

    def build(self, words_shape: tuple[int, ...]) -> None:
        size = words_shape[-1]
        # The kernel is stored as a matrix, because Muon orthogonalizes only matrices.
        self.kernel = self.add_weight((self.kernel_size * size, size), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((size,), "zeros", name="bias")
        self.output_dense = keras.layers.Dense(
            size, use_bias=False, kernel_initializer="zeros", **self.part("output_dense")
        )

    def call(self, words: Tensor, words_mask: Tensor, training: bool = False) -> Tensor:
        hidden = zero_padding(self.dropout(normalize_rms(words), training=training), words_mask)
        kernel = ops.reshape(self.kernel, (self.kernel_size, words.shape[-1], words.shape[-1]))
        hidden = ops.conv(hidden, kernel, padding="same", data_format="channels_last") + self.bias
        return words + self.output_dense(ops.relu(hidden))
