from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor, masked_softmax

_HEAD_SIZE = 32


class TransformerBlock(Layer):
    """One encoder layer of BERT (Devlin, Chang, Lee and Toutanova).

        x = LayerNorm(x + W_o [softmax(Q Kᵀ / √head size) V of each head]),  x = LayerNorm(x + W₂ gelu(W₁ x))

    Args:
        dropout: the dropout rate of both residual branches.
        head_count: the number of attention heads. By default each head has size 32. If the input size is not a multiple
            of 32, the default is one head.
        intermediate_size: the output size of W₁. By default it is four times the input size.
        epsilon: the epsilon of both layer normalizations.

    Example:
        >>> tuple(TransformerBlock()(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool")).shape)
        (2, 5, 8)
    """

    def __init__(
        self,
        dropout: float = 0.0,
        head_count: int | None = None,
        intermediate_size: int | None = None,
        epsilon: float = 1e-12,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._requested_head_count = head_count
        self.intermediate_size = intermediate_size
        self.epsilon = epsilon
        self.dropout = keras.layers.SpatialDropout1D(dropout, **self.part("dropout"))

    def build(self, tokens_shape: tuple[int, ...]) -> None:
        size = tokens_shape[-1]
        self.head_count = self._requested_head_count or (size // _HEAD_SIZE if size % _HEAD_SIZE == 0 else 1)
        self.query_key_value = keras.layers.Dense(3 * size, **self.part("query_key_value"))
        self.attention_output = keras.layers.Dense(size, **self.part("attention_output"))
        self.attention_norm = keras.layers.LayerNormalization(epsilon=self.epsilon, **self.part("attention_norm"))
        self.intermediate_dense = keras.layers.Dense(
            self.intermediate_size or 4 * size, **self.part("intermediate_dense")
        )
        self.output_dense = keras.layers.Dense(size, **self.part("output_dense"))
        self.output_norm = keras.layers.LayerNormalization(epsilon=self.epsilon, **self.part("output_norm"))

    def call(self, tokens: Tensor, tokens_mask: Tensor, training: bool = False) -> Tensor:
        attention_output = self.attention_output(self._compute_attention(tokens, tokens_mask))
        tokens = self.attention_norm(tokens + self.dropout(attention_output, training=training))
        feedforward_output = self.output_dense(gelu(self.intermediate_dense(tokens)))
        return self.output_norm(tokens + self.dropout(feedforward_output, training=training))

    def _compute_attention(self, tokens: Tensor, tokens_mask: Tensor) -> Tensor:
        length = ops.shape(tokens)[1]
        size = tokens.shape[-1]
        head_size = size // self.head_count

        def split_heads(x: Tensor) -> Tensor:
            return ops.transpose(ops.reshape(x, (-1, length, self.head_count, head_size)), (0, 2, 1, 3))

        # (batch, heads, tokens, head size) each
        queries, keys, values = map(split_heads, ops.split(self.query_key_value(tokens), 3, axis=-1))
        scores = ops.matmul(queries * head_size**-0.5, ops.swapaxes(keys, 2, 3))
        head_outputs = ops.matmul(masked_softmax(scores, tokens_mask[:, None, None]), values)
        return ops.reshape(ops.transpose(head_outputs, (0, 2, 1, 3)), (-1, length, size))


def gelu(x: Tensor) -> Tensor:
    """The exact GELU. It uses erf, which is faster than the erfc in Keras's implementation."""
    return (0.5 * x) * (ops.erf(x / 2**0.5) + 1.0)
