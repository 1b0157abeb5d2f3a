"""Formats the heading prefix: a line that contains a passage's heading path and is prepended to the passage.

The prefix is never part of an answer. Training and inference both use this module, so that they give a model the same
input format.
"""

from collections.abc import Sequence

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.patterns import TokenizedTexts
from spanzoo.data.text.ragged import get_row_indices

HEADING_SEPARATOR = " > "
_MAX_PATH_CHARACTERS = 200


def format_heading_prefix(heading_path: Sequence[str]) -> str:
    """Returns the text to prepend to a passage.

    Only the last `_MAX_PATH_CHARACTERS` characters of the path are kept, to preserve the innermost headings.
    """
    line = " ".join(HEADING_SEPARATOR.join(heading_path).split())
    return f"{line[-_MAX_PATH_CHARACTERS:]}\n\n" if line else ""


def count_prefix_words(words: TokenizedTexts, prefix_lengths: Array, text_indices: Array, offsets: Array) -> Array:
    """Returns the number of words at the start of each window that belong to a heading prefix.

    Args:
        words: The tokenized texts.
        prefix_lengths: The length in characters of each text's prefix, with the shape (texts,).
        text_indices: The index of each window's text, with the shape (windows,).
        offsets: The position in `words` of each window's first word, with the shape (windows,).
    """
    xp = get_namespace(words.starts)
    word_texts = get_row_indices(words.text_splits)
    in_prefix = xp.cast(words.starts < xp.take(prefix_lengths, word_texts), "int32")
    prefix_ends = words.text_splits[:-1] + xp.segment_sum(in_prefix, word_texts, xp.size(prefix_lengths))
    return xp.maximum(xp.take(prefix_ends, text_indices) - offsets, 0)
