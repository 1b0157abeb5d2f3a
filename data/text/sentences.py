"""Splits tokenized texts into sentences.

A sentence ends at final punctuation, at a blank line or before a list item. A single line break in hard-wrapped text
doesn't end a sentence.
"""

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.patterns import TokenizedTexts, TokenPattern
from spanzoo.data.text.ragged import count_row_starts, shift_left, shift_right


def compute_sentence_ids(words: TokenizedTexts, is_joined: Array) -> Array:
    """Returns the sentence number of each word. `is_joined` is true for a word with no space before it."""
    xp = get_namespace(is_joined)
    line_breaks = xp.cast(words.line_breaks, "int32")
    is_next_joined = shift_left(is_joined, False)

    is_number_suffix = words.match_pattern(TokenPattern.LIST_NUMBER_SUFFIX) & ~is_next_joined
    is_list_number = (
        words.match_pattern(TokenPattern.LIST_NUMBER) & is_next_joined & shift_left(is_number_suffix, False)
    )
    is_bullet = words.match_pattern(TokenPattern.BULLET) & ~is_next_joined
    starts_list_item = (line_breaks > 0) & (is_list_number | is_bullet)

    follows_abbreviation = (
        shift_right(words.match_pattern(TokenPattern.ABBREVIATION) | starts_list_item, False) & is_joined
    )
    ends_sentence = words.match_pattern(TokenPattern.SENTENCE_END) & ~follows_abbreviation
    ends_sentence |= (
        shift_right(ends_sentence, False) & is_joined & words.match_pattern(TokenPattern.SENTENCE_END_SUFFIX)
    )

    starts_sentence = (
        shift_right(ends_sentence, False) & ~is_joined & ~words.match_pattern(TokenPattern.STARTS_LOWERCASE)
    )
    # Fullwidth punctuation ends a sentence even without a following space.
    starts_sentence |= shift_right(words.match_pattern(TokenPattern.FULLWIDTH_SENTENCE_END), False)
    starts_sentence |= starts_list_item | (line_breaks > 1) | (count_row_starts(words.text_splits) > 0)
    return xp.cumsum(xp.cast(starts_sentence, "int32"))
