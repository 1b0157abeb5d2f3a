from typing import Any

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.block_stack import BlockStack
from spanzoo.layers.encoders.encoded import Encoded
from spanzoo.layers.masking import Tensor
from spanzoo.layers.matching.coverage import Coverage
from spanzoo.layers.matching.merge import Merge


class BlockFusion(Layer):
    """A `Merge` followed by a `BlockStack`. The `tuned` recipe uses it instead of U = BiLSTM([D; C^D]).

    It needs the `matches` and the `query` that a `BlockEncoder` returns.

    Args:
        blocks, dropout: see `BlockStack`.

    Example:
        >>> from keras import ops
        >>> from spanzoo.layers import WordMatch
        >>> from spanzoo.models import make_dummy_batch
        >>> x, mask, matches = ops.ones((1, 2, 8)), ops.ones((1, 2), "bool"), WordMatch()(make_dummy_batch(8))
        >>> encoded = Encoded(x, x, mask, mask, ops.zeros((1, 2), "int32"), matches, query=x[:, 0])
        >>> tuple(BlockFusion()(encoded, ops.ones((1, 2, 16))).shape)
        (1, 2, 8)
    """

    def __init__(
        self, blocks: str = "convolution attention convolution attention", dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.coverage = Coverage(**self.part("coverage"))
        self.merge = Merge(**self.part("merge"))
        self.stack = BlockStack(blocks, dropout, **self.part("stack"))

    def call(self, encoded: Encoded, context: Tensor, training: bool = False) -> Tensor:
        if encoded.query is None:
            raise ValueError("A BlockFusion needs `matches` and `query`, which only a BlockEncoder returns.")
        question = encoded.question
        question_mask = encoded.question_mask
        matches = encoded.matches
        coverage = self.coverage(matches, question, encoded.paragraph_mask, question_mask, encoded.sentences)
        merged = self.merge(encoded.paragraph, context, question, question_mask, encoded.query, matches, coverage)
        return self.stack(merged, encoded.paragraph_mask, encoded.sentences, training=training)
