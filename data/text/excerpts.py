"""Selects an excerpt: the most relevant sentences of a paragraph, within a limit on subword tokens."""

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.ragged import gather_columns
from spanzoo.data.text.subwords import Role

# The weight of the proximity term in a word's priority. For comparison, the same-sentence term has a weight of 1.
_PROXIMITY_WEIGHT = 0.05
# The distances, in words, over which proximity decays by a factor of e before and after a relevant word.
# `_DECAY_BEFORE` is larger, because the preceding text is more useful than the following text.
_DECAY_BEFORE, _DECAY_AFTER = 30, 17
PREFIX_TOKENS = 24  # the number of tokens that an excerpt reserves for a heading prefix


def select_excerpt(
    roles: Array,
    word_indices: Array,
    sentence_ids: Array,
    relevance: Array,
    length: int,
    prefix_word_counts: Array | None = None,
) -> Array:
    """Selects at most `length` tokens per row, and returns their positions in ascending order.

    The question and the special tokens are always selected. Paragraph words are ranked by the total relevance of their
    sentence, and then by their proximity to relevant words. The last selected sentence may therefore be truncated.

    Args:
        roles, word_indices: The fields of `SubwordSequences`, with the shape (batch, tokens).
        sentence_ids: The sentence number of each paragraph word, with the shape (batch, words).
        relevance: A weight for each paragraph word, with the shape (batch, words).
        length: The maximum number of tokens, including the question and the special tokens.
        prefix_word_counts: The number of paragraph words in each row's heading prefix, with the shape (batch,). If
            given, each row keeps the last `PREFIX_TOKENS` tokens of its prefix, and `length` is increased by
            `PREFIX_TOKENS`.
    """
    xp = get_namespace(roles)
    positions = xp.cast(xp.arange(xp.shape(relevance)[1]), "float32")
    distances = positions[:, None] - positions
    proximity = _PROXIMITY_WEIGHT * xp.exp(xp.minimum(distances / _DECAY_BEFORE, -distances / _DECAY_AFTER))
    same_sentence = xp.cast(sentence_ids[:, :, None] == sentence_ids[:, None], "float32")
    word_priorities = xp.reduce_sum((same_sentence + proximity) * relevance[:, None], axis=-1)

    priorities = gather_columns(word_priorities, xp.maximum(word_indices, 0))
    if prefix_word_counts is not None:
        in_prefix = (word_indices >= 0) & (word_indices < prefix_word_counts[:, None])
        token_numbers = xp.cumsum(xp.cast(in_prefix, "int32"), axis=1)
        is_kept = token_numbers > token_numbers[:, -1:] - PREFIX_TOKENS
        priorities = xp.where(in_prefix, xp.where(is_kept, 1e8, xp.zeros_like(priorities)), priorities)
        length += PREFIX_TOKENS
    priorities = xp.where(roles == Role.PARAGRAPH.value, priorities, 1e9)
    priorities = xp.where(roles == Role.PADDING.value, -1.0, priorities)
    return xp.sort(xp.argsort(-priorities)[:, :length])


def compute_excerpt_mask(word_indices: Array, word_count: Array) -> Array:
    """Returns a mask with the shape (batch, word_count), true at each paragraph word with a token in `word_indices`."""
    xp = get_namespace(word_indices)
    return xp.reduce_any(xp.arange(word_count)[:, None] == word_indices[:, None], axis=-1)
