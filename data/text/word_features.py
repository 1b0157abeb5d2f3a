"""The features of each word that a model can read."""

from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.patterns import TokenizedTexts, TokenPattern
from spanzoo.data.text.ragged import count_row_starts, expand_ranges, shift_right
from spanzoo.data.text.sentences import compute_sentence_ids
from spanzoo.data.text.windows import Ranges, get_text_ranges

_SHAPE_PATTERN_COUNT = 6
FLAG_NAMES = (
    *(pattern.name.lower() for pattern in list(TokenPattern)[:_SHAPE_PATTERN_COUNT]),
    "multi_subword",
    "joined",
)


class WordFeatures(NamedTuple):
    """Tokenized texts with their features. Spelling-dependent features are stored once per word type.

    Attributes:
        words: The tokenized texts.
        subwords: The range of each type in `words.subword_ids`, with the shape (types,).
        type_flags: The value of each flag in `FLAG_NAMES` except "joined", with the shape (types, flags - 1).
        is_joined: A mask with the shape (words,) that is true where no space comes before the word.
        sentence_ids: The id of each word's sentence, with the shape (words,).
    """

    words: TokenizedTexts
    subwords: Ranges
    type_flags: Array
    is_joined: Array
    sentence_ids: Array

    def embed_word_types(self, type_ids: Array, table: Array) -> Array:
        """Returns a float32 vector for each of `type_ids`, with the shape (types, size).

        A type's vector is the sum of its subwords' rows in `table`, divided by the square root of the subword count.
        """
        xp = get_namespace(type_ids)
        subwords = self.subwords.take(type_ids)
        positions, type_indices = expand_ranges(subwords.starts, subwords.lengths)
        rows = xp.cast(xp.take(table, xp.take(self.words.subword_ids, positions)), "float32")
        sums = xp.segment_sum(rows, type_indices, xp.size(type_ids))
        return sums / xp.sqrt(xp.cast(xp.maximum(subwords.lengths, 1), "float32"))[:, None]


def compute_word_features(words: TokenizedTexts) -> WordFeatures:
    xp = get_namespace(words.type_ids)
    subwords = get_text_ranges(words.subword_splits)
    shape_flags = xp.transpose(words.pattern_matches[:_SHAPE_PATTERN_COUNT])
    type_flags = xp.concatenate([shape_flags, (subwords.lengths > 1)[:, None]], axis=1)
    # A word's features must not depend on another text, so the first word of a text is never joined.
    is_joined = (count_row_starts(words.text_splits) == 0) & (words.starts == shift_right(words.ends, -1))
    return WordFeatures(words, subwords, type_flags, is_joined, compute_sentence_ids(words, is_joined))
