from typing import Any

import keras
from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.transformer_block import TransformerBlock
from spanzoo.layers.excerpts import PADDING, PARAGRAPH, QUESTION, ROLES, compute_excerpt_mask
from spanzoo.layers.masking import Tensor, zero_padding

MAX_POSITIONS = 512


class TransformerEncoder(Layer):
    """A BERT encoder over the subword tokens of "[CLS] question [SEP] paragraph [SEP]".

        x = LayerNorm(W vector + role embedding + position embedding), followed by the `TransformerBlock`s

    W projects the frozen word vectors, so the encoder needs no embedding table of its own. A token's role is one of
    [CLS], question, [SEP], paragraph and padding. Role embeddings replace BERT's segment, [CLS] and [SEP] embeddings.

    The paragraph and question outputs are both the whole sequence, with the shape (batch, tokens, h). The third output
    is a dict with `Encoded.piece_words`, and a `paragraph_mask` that excludes the words that have no token in the
    batch.

    Args:
        hidden_size: h, the size of each token's encoding.
        depth: the number of blocks.
        dropout: the dropout rate of each block.

    Example:
        >>> from spanzoo.models import make_dummy_batch
        >>> tokens, _, extra_fields = TransformerEncoder(8, depth=1)(make_dummy_batch(3))
        >>> tuple(tokens.shape)
        (1, 7, 8)
    """

    def __init__(self, hidden_size: int = 384, depth: int = 12, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size = hidden_size
        self.from_vector = keras.layers.Dense(hidden_size, **self.part("from_vector"))
        self.role_embeddings = self.add_weight((len(ROLES), hidden_size), "random_normal", name="role_embeddings")
        self.position_embeddings = self.add_weight(
            (MAX_POSITIONS, hidden_size), "random_normal", name="position_embeddings"
        )
        self.norm = keras.layers.LayerNormalization(epsilon=1e-12, **self.part("norm"))
        self.blocks = [TransformerBlock(dropout, **self.part(f"block{index}")) for index in range(depth)]

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        if "pieces" not in inputs:
            raise ValueError("`inputs` has no subword tokens. Create the batches with make_dataset(…, pieces=True).")
        roles = ops.cast(inputs["piece_roles"], "int32")
        positions = ops.minimum(ops.arange(ops.shape(roles)[1], dtype="int32"), MAX_POSITIONS - 1)
        is_text = ops.equal(roles, QUESTION) | ops.equal(roles, PARAGRAPH)
        tokens = zero_padding(self.from_vector(inputs["pieces"]), is_text)
        tokens += _look_up_embeddings(self.role_embeddings, roles, tokens.dtype)
        tokens += _look_up_embeddings(self.position_embeddings, positions, tokens.dtype)
        tokens = self.norm(tokens)
        for block in self.blocks:
            tokens = block(tokens, roles > PADDING, training=training)
        piece_words = ops.cast(inputs["piece_words"], "int32")
        return tokens, tokens, {"piece_words": piece_words, "paragraph_mask": compute_excerpt_mask(inputs)}


def _look_up_embeddings(table: Tensor, indices: Tensor, dtype: Any) -> Tensor:
    """Returns the rows of `table` at `indices`, computed as a product with a one-hot matrix.

    `ops.take` is not used, because its gradient is sparse, and optimizers handle sparse and dense gradients
    differently.
    """
    one_hot = ops.equal(indices[..., None], ops.arange(table.shape[0]))
    return ops.matmul(ops.cast(one_hot, dtype), ops.cast(table, dtype))
