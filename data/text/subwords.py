"""Builds a transformer's input, which joins each question and its paragraph into one sequence of subword tokens."""

import enum
from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.patterns import SequenceLayout
from spanzoo.data.text.ragged import gather_columns
from spanzoo.data.text.windows import Ranges
from spanzoo.data.text.word_features import WordFeatures

SUBWORD_KEYS = frozenset({"pieces", "piece_roles", "piece_words"})

_MAX_WORD_SUBWORDS = 16
_MAX_QUESTION_SUBWORDS = 48


class Role(enum.IntEnum):
    """The values of a batch's `piece_roles`."""

    PADDING = 0
    CLS = 1
    QUESTION = 2
    SEP = 3
    PARAGRAPH = 4
    FINAL_SEP = 5


class SubwordSequences(NamedTuple):
    """Rows of "[CLS] question [SEP] paragraph [SEP]". Each field has the shape (batch, length).

    Attributes:
        ids: The row of the vector table for each token. It is arbitrary for padding.
        roles: The `Role` of each token.
        word_indices: The paragraph word that each token belongs to, or -1.
    """

    ids: Array
    roles: Array
    word_indices: Array

    def gather_tokens(self, positions: Array) -> "SubwordSequences":
        """Returns the tokens at `positions`, which has the shape (batch, new length)."""
        return SubwordSequences(*(gather_columns(field, positions) for field in self))

    def make_inputs(self, table: Array) -> dict[str, Array]:
        """Returns the `SUBWORD_KEYS` of a batch, with the tokens' vectors from `table`."""
        xp = get_namespace(self.ids)
        vectors = xp.cast(xp.take(table, self.ids), "float32")
        return {"pieces": vectors, "piece_roles": self.roles, "piece_words": self.word_indices}


def build_subword_sequences(
    features: WordFeatures, questions: Ranges, paragraphs: Ranges, length_multiple: int
) -> SubwordSequences:
    """Joins each question with the paragraph at the same index, and pads to a multiple of `length_multiple`.

    A long question is truncated at the start. If a paragraph has too many subwords, each word's subwords are truncated
    to a common limit. The limit is the highest value for which the paragraph fits.
    """
    xp = get_namespace(questions.starts)
    layout = features.words.layout
    question_starts, question_counts = _get_subword_ranges(features, questions)
    total = xp.reduce_sum(question_counts, axis=1, keepdims=True)
    remaining = total - xp.cumsum(question_counts, axis=1) + question_counts
    question_counts = xp.where(remaining <= _MAX_QUESTION_SUBWORDS, question_counts, 0)

    paragraph_starts, paragraph_counts = _get_subword_ranges(features, paragraphs)
    word_limits = xp.arange(_MAX_WORD_SUBWORDS) + 1
    totals_by_limit = xp.reduce_sum(xp.minimum(paragraph_counts[..., None], word_limits), axis=1)
    fits = totals_by_limit <= get_max_paragraph_subwords(layout)
    word_limit = xp.reduce_sum(xp.cast(fits, "int32"), axis=1, keepdims=True)
    paragraph_counts = xp.minimum(paragraph_counts, xp.maximum(word_limit, 1))

    # A slot is a word or a special token. The last slot is empty, and represents padding.
    one = xp.ones_like(question_counts[:, :1])
    zero = xp.zeros_like(one)
    counts_by_role = {
        Role.CLS: one,
        Role.QUESTION: question_counts,
        Role.SEP: one * layout.separator_count,
        Role.PARAGRAPH: paragraph_counts,
        Role.FINAL_SEP: one,
        Role.PADDING: zero,
    }
    slot_counts = xp.concatenate(list(counts_by_role.values()), axis=1)
    slot_roles = xp.concatenate(
        [xp.zeros_like(counts[:1]) + role.value for role, counts in counts_by_role.items()], axis=1
    )
    slot_starts = xp.concatenate([zero, question_starts, zero, paragraph_starts, zero, zero], axis=1)
    slot_ends = xp.cumsum(slot_counts, axis=1)

    positions = xp.arange(round_up(xp.reduce_max(slot_ends), length_multiple))
    slots = xp.reduce_sum(xp.cast(slot_ends[:, None, :-1] <= positions[:, None], "int32"), axis=-1)  # (batch, length)
    roles = gather_columns(slot_roles, slots)
    subword_positions = gather_columns(slot_starts - (slot_ends - slot_counts), slots) + positions
    is_text = (roles == Role.QUESTION.value) | (roles == Role.PARAGRAPH.value)
    ids = xp.take(features.words.subword_ids, xp.where(is_text, subword_positions, 0))
    ids = xp.where(roles == Role.CLS.value, layout.cls_id, xp.where(is_text, ids, layout.sep_id))
    first_paragraph_slot = xp.shape(question_counts)[1] + 2
    return SubwordSequences(ids, roles, xp.where(roles == Role.PARAGRAPH.value, slots - first_paragraph_slot, -1))


def get_max_paragraph_subwords(layout: SequenceLayout) -> int:
    """Returns the number of tokens available for the paragraph, assuming a question of the maximum length."""
    return layout.max_length - _MAX_QUESTION_SUBWORDS - layout.separator_count - 2


def round_up(value: Array, multiple: Array) -> Array:
    return (value + multiple - 1) // multiple * multiple


def _get_subword_ranges(features: WordFeatures, texts: Ranges) -> Ranges:
    """Returns each word's range in `subword_ids`, with the shape (texts, words). Padding has a length of zero."""
    xp = get_namespace(texts.starts)
    positions, mask = texts.get_padded_positions(xp.reduce_max(texts.lengths))
    subwords = features.subwords.take(xp.take(features.words.type_ids, positions))
    return Ranges(subwords.starts, xp.where(mask, xp.minimum(subwords.lengths, _MAX_WORD_SUBWORDS), 0))
