from keras import ops

from spanzoo.layers.base import Layer
from spanzoo.layers.encoders.encoded import Encoded
from spanzoo.layers.masking import Tensor, join


class SubwordPool(Layer):
    """Pools a `TransformerEncoder`'s subword tokens into words, by concatenating each word's first and last token.

    Example:
        >>> tokens, mask = ops.ones((1, 4, 8)), ops.ones((1, 2), "bool")
        >>> tuple(SubwordPool()(Encoded(tokens, tokens, mask, mask, piece_words=ops.array([[-1, 0, 0, 1]]))).shape)
        (1, 2, 16)
    """

    def call(self, encoded: Encoded) -> Tensor:
        if encoded.piece_words is None:
            raise ValueError("A SubwordPool needs `piece_words`, which only a TransformerEncoder returns.")
        token_words = encoded.piece_words  # (batch, tokens)
        padded_token_words = ops.pad(token_words, ((0, 0), (1, 1)), constant_values=-1)
        word_indices = ops.arange(ops.shape(encoded.paragraph_mask)[1], dtype="int32")

        def gather_boundary_tokens(neighbor_words: Tensor) -> Tensor:
            """Returns each word's first token or last token.

            `neighbor_words` is the word index of each token's neighbor. Pass the left neighbors to select the first
            tokens, or the right neighbors to select the last tokens.
            """
            boundary_words = ops.where(ops.equal(token_words, neighbor_words), -1, token_words)
            selection = ops.equal(word_indices[:, None], boundary_words[:, None])  # (batch, words, tokens)
            return ops.matmul(ops.cast(selection, encoded.paragraph.dtype), encoded.paragraph)

        first_tokens = gather_boundary_tokens(padded_token_words[:, :-2])
        last_tokens = gather_boundary_tokens(padded_token_words[:, 2:])
        return join(first_tokens, last_tokens)
