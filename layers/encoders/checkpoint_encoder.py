from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.transformer_block import TransformerBlock
from spanzoo.layers.excerpts import PADDING, PARAGRAPH
from spanzoo.layers.masking import Tensor


class CheckpointEncoder(Layer):
    """The encoder of a BERT, DistilBERT, RoBERTa, XLM-R or ELECTRA checkpoint.

        x = LayerNorm(token embedding + position embedding + segment embedding), followed by the `TransformerBlock`s

    The token embeddings come from the batch's `pieces` input, so they are frozen like other word vectors. If the
    embedding size is not h, as in ELECTRA-small, a dense layer projects x to size h. The output has the
    shape (batch, tokens, h).

    Args:
        hidden_size: h, the size of each token's encoding.
        depth: the number of blocks.
        head_count, intermediate_size, epsilon, dropout: see `TransformerBlock`.
        position_count: the number of position embeddings.
        position_offset: the position of the first token, which is 2 in RoBERTa and XLM-R.
        segment_count: the number of segment embeddings, which is 0 in DistilBERT.
        paragraph_segment: the segment of the paragraph's tokens. The question's tokens have segment 0.

    Example:
        >>> from spanzoo.models import make_dummy_batch
        >>> tuple(CheckpointEncoder(8, depth=1, head_count=2, intermediate_size=16)(make_dummy_batch(8)).shape)
        (1, 7, 8)
    """

    def __init__(
        self,
        hidden_size: int = 768,
        depth: int = 12,
        head_count: int = 12,
        intermediate_size: int = 3072,
        position_count: int = 512,
        position_offset: int = 0,
        segment_count: int = 2,
        paragraph_segment: int = 1,
        epsilon: float = 1e-12,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.position_count = position_count
        self.position_offset = position_offset
        self.segment_count = segment_count
        self.paragraph_segment = paragraph_segment
        self.norm = keras.layers.LayerNormalization(epsilon=epsilon, **self.part("norm"))
        self.blocks = [
            TransformerBlock(dropout, head_count, intermediate_size, epsilon, **self.part(f"block{index}"))
            for index in range(depth)
        ]

    def build(self, inputs_shape: dict[str, tuple]) -> None:
        size = inputs_shape["pieces"][-1]
        self.position_embeddings = self.add_weight(
            (self.position_count, size), "random_normal", name="position_embeddings"
        )
        if self.segment_count:
            self.segment_embeddings = self.add_weight(
                (self.segment_count, size), "random_normal", name="segment_embeddings"
            )
        self.projection = None
        if size != self.hidden_size:
            self.projection = keras.layers.Dense(self.hidden_size, **self.part("projection"))

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        roles = ops.cast(inputs["piece_roles"], "int32")
        # Only padding tokens can be beyond `last_position`.
        last_position = self.position_count - self.position_offset - 1
        positions = ops.minimum(ops.arange(ops.shape(roles)[1], dtype="int32"), last_position)
        position_table = ops.cast(self.position_embeddings, self.compute_dtype)[self.position_offset :]
        tokens = ops.cast(inputs["pieces"], self.compute_dtype) + ops.take(position_table, positions, axis=0)
        if self.segment_count:
            segment_table = ops.cast(self.segment_embeddings, self.compute_dtype)
            in_paragraph = (roles >= PARAGRAPH)[..., None]
            tokens += ops.where(in_paragraph, segment_table[self.paragraph_segment], segment_table[0])
        tokens = self.norm(tokens)
        if self.projection is not None:
            tokens = self.projection(tokens)
        for block in self.blocks:
            tokens = block(tokens, roles > PADDING, training=training)
        return tokens
