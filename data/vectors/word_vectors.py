"""Frozen word vectors: an embedding table, and a tokenizer that maps each word to rows of the table."""

import functools
from collections.abc import Sequence

import numpy as np

from spanzoo.data.text.tokenizer import WordTokenizer


class WordVectors:
    """An embedding table and its vocabulary.

    A word's vector is the sum of the word's rows in `table`, divided by the square root of the row count.

    Args:
        vocabulary: The word or subword of each row. It must include "[UNK]", for unknown words.
        table: The embeddings, with the shape (rows, size). They are stored in float16.
        uses_subwords: Whether `vocabulary` consists of uncased WordPiece tokens, so that a word can have several rows.
            If false, each word has one row. The lookup tries the exact spelling, then the lower-cased spelling, and
            then "[UNK]".
    """

    def __init__(self, vocabulary: Sequence[str], table: np.ndarray, uses_subwords: bool) -> None:
        self.vocabulary = list(vocabulary)
        self.table = np.asarray(table, np.float16)
        self.uses_subwords = uses_subwords
        self.size = int(table.shape[1])

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.vocabulary, self.table, self.uses_subwords)

    @functools.cached_property
    def tokenizer(self) -> WordTokenizer:
        return WordTokenizer(self.vocabulary, self.uses_subwords)
