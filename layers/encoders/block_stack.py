from typing import Any

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.attention_block import AttentionBlock
from spanzoo.layers.encoders.convolution_block import ConvolutionBlock
from spanzoo.layers.masking import Tensor, normalize_rms

_BLOCK_CLASSES = {"convolution": ConvolutionBlock, "attention": AttentionBlock}


class BlockStack(Layer):
    """A sequence of residual blocks followed by RMS normalization. The `tuned` recipe uses it instead of a BiLSTM.

    Args:
        blocks: the block types in order, separated by spaces. Each is "convolution" or "attention".
        dropout: the dropout rate of each block.

    Example:
        >>> from keras import ops
        >>> tuple(BlockStack("convolution attention")(ops.ones((2, 5, 8)), ops.ones((2, 5), "bool")).shape)
        (2, 5, 8)
    """

    def __init__(self, blocks: str, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if unknown_types := set(blocks.split()) - _BLOCK_CLASSES.keys():
            raise ValueError(
                f"There is no block type {unknown_types.pop()!r}. Choose from: {', '.join(_BLOCK_CLASSES)}."
            )
        self.blocks = [
            _BLOCK_CLASSES[block_type](dropout=dropout, **self.part(f"{block_type}_{index}"))
            for index, block_type in enumerate(blocks.split())
        ]

    def call(self, words: Tensor, words_mask: Tensor, sentences: Tensor = None, training: bool = False) -> Tensor:
        for block in self.blocks:
            if isinstance(block, AttentionBlock):
                words = block(words, words_mask, sentences, training=training)
            else:
                words = block(words, words_mask, training=training)
        return normalize_rms(words)
