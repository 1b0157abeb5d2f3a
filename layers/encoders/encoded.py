from typing import NamedTuple

from spanzoo.layers.masking import Tensor


class Encoded(NamedTuple):
    """The encoder's outputs and the masks, as `SpanModel.encode` returns them. Each field has one row per question."""

    paragraph: Tensor  # (batch, words, size)
    question: Tensor  # (batch, question words, size)
    paragraph_mask: Tensor  # (batch, words)
    question_mask: Tensor  # (batch, question words)
    sentences: Tensor = None  # (batch, words): the index of each word's sentence
    # Only some encoders return the following fields.
    matches: Tensor = None  # the dict that `WordMatch` returns
    prior: Tensor = None  # (batch, words, question words): a bias for `Coattention`'s affinity matrix
    query: Tensor = None  # (batch, size): a summary of the question
    piece_words: Tensor = None  # (batch, tokens), if `paragraph` has subword tokens: each token's word index, or −1

    @property
    def features(self) -> Tensor:
        """`WordMatch`'s features, with the shape (batch, words, 5), or None if the encoder returns no matches."""
        return self.matches["features"] if self.matches else None
