"""The word tokenizer of `tokenizer.py` in tensorflow-text ops, for the SavedModel."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf
import tensorflow_text as tf_text

from spanzoo.data.text import patterns
from spanzoo.data.text.patterns import UNKNOWN, TokenizedTexts, TokenPattern
from spanzoo.data.text.ragged import compute_row_splits, count_row_starts, get_row_indices, shift_left, shift_right

_STANDALONE_WORD = f"{patterns.STANDALONE}{patterns.COMBINING_MARK}*"
_SPACES = f"{patterns.SPACE}+"
_INVISIBLE_RUN = f"{patterns.INVISIBLE}+"


class _SplitTexts(NamedTuple):
    """`tokenizer.SplitTexts`, as tensors."""

    spellings: tf.Tensor
    type_ids: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor
    line_breaks: tf.Tensor
    text_splits: tf.Tensor


class TfWordTokenizer(tf.Module):
    """Tokenizes a vector of strings. See `WordVectors` for the arguments."""

    def __init__(self, vocabulary: Sequence[str], uses_subwords: bool) -> None:
        super().__init__()
        self.uses_subwords = uses_subwords
        self.unknown_row = vocabulary.index(UNKNOWN)
        initializer = tf.lookup.KeyValueTensorInitializer(
            tf.constant(vocabulary), tf.range(len(vocabulary), dtype=tf.int64)
        )
        self.row_by_token = tf.lookup.StaticHashTable(initializer, default_value=-1)

    def __call__(self, texts: tf.Tensor) -> TokenizedTexts:
        split = _split_words(texts)
        folded = tf_text.case_fold_utf8(split.spellings)
        prefixes = tf.strings.substr(folded, 0, patterns.PREFIX_LENGTH, unit="UTF8_CHAR")
        subword_ids = self._look_up_token_ids(split.spellings, folded)
        matches = [tf.strings.regex_full_match(split.spellings, pattern.value) for pattern in TokenPattern]
        return TokenizedTexts(
            split.type_ids,
            split.starts,
            split.ends,
            split.line_breaks,
            split.text_splits,
            pattern_matches=tf.stack(matches),
            keys=tf.stack([tf.unique(folded).idx, tf.unique(prefixes).idx], axis=-1),
            subword_ids=tf.cast(subword_ids.values, tf.int32),
            subword_splits=tf.cast(subword_ids.row_splits, tf.int32),
        )

    def _look_up_token_ids(self, words: tf.Tensor, folded: tf.Tensor) -> tf.RaggedTensor:
        if self.uses_subwords:
            unaccented = tf.strings.regex_replace(tf_text.normalize_utf8(folded, "NFD"), patterns.ACCENT, "")
            word_piece = tf_text.WordpieceTokenizer(
                self.row_by_token, "##", patterns.MAX_WORD_BYTES, unknown_token=UNKNOWN
            )
            return word_piece.tokenize(unaccented)
        rows = self.row_by_token.lookup(words)
        rows = tf.where(rows < 0, self.row_by_token.lookup(tf.strings.lower(words, "utf-8")), rows)
        rows = tf.where(rows < 0, tf.constant(self.unknown_row, tf.int64), rows)
        return tf.RaggedTensor.from_row_splits(rows, tf.range(tf.size(rows, tf.int64) + 1), validate=False)


def normalize_questions(questions: tf.Tensor) -> tf.Tensor:
    """Applies `tokenizer.normalize_question` to a vector of strings."""
    questions = _replace_nul(questions)
    is_capitalized = tf.strings.regex_full_match(questions, patterns.EVERY_WORD_CAPITALIZED)
    questions = tf.where(is_capitalized, tf.strings.lower(questions, "utf-8"), questions)
    return tf.strings.regex_replace(questions, patterns.NO_QUESTION_MARK, r"\1?")


def count_characters(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(strings, unit="UTF8_CHAR")


def _split_words(texts: tf.Tensor) -> _SplitTexts:
    texts = _replace_nul(texts)
    tokens, byte_starts, _ = tf_text.regex_split_with_offsets(
        texts, f"{_SPACES}|{_STANDALONE_WORD}", keep_delim_regex_pattern=_STANDALONE_WORD
    )

    # Remove invisible characters from each distinct token, and drop the tokens that become empty.
    raw_words, raw_ids = tf.unique(tokens.values)
    left_trimmed = tf.strings.regex_replace(raw_words, f"^{_INVISIBLE_RUN}", "")
    trimmed_counts = count_characters(raw_words) - count_characters(left_trimmed)
    lengths = count_characters(tf.strings.regex_replace(left_trimmed, f"{_INVISIBLE_RUN}$", ""))
    is_visible = tf.gather(lengths, raw_ids) > 0
    raw_ids = tf.boolean_mask(raw_ids, is_visible)
    text_splits = tf.gather(compute_row_splits(is_visible), tokens.row_splits)
    visible_words = tf.boolean_mask(tf.strings.regex_replace(left_trimmed, _INVISIBLE_RUN, ""), lengths > 0)
    spellings, type_by_visible_id = tf.unique(visible_words)
    type_ids = tf.gather(type_by_visible_id, tf.gather(compute_row_splits(lengths > 0), raw_ids))

    # Convert the byte offsets from `regex_split_with_offsets` to code point offsets. In UTF-8, a byte starts a code
    # point unless it has the form 10xxxxxx.
    text_bytes = tf.io.decode_raw(tf.strings.reduce_join(texts), tf.uint8)
    code_point_offsets = compute_row_splits(tf.bitwise.bitwise_and(text_bytes, 0xC0) != 0x80)
    text_origins = tf.cumsum(tf.strings.length(texts, unit="BYTE"), exclusive=True)
    origins = tf.gather(text_origins, get_row_indices(text_splits))
    byte_offsets = origins + tf.cast(tf.boolean_mask(byte_starts.values, is_visible), tf.int32)
    starts = tf.gather(code_point_offsets, byte_offsets) - tf.gather(code_point_offsets, origins)
    starts += tf.gather(trimmed_counts, raw_ids)

    is_line_feed = text_bytes == ord("\n")
    is_lone_carriage_return = (text_bytes == ord("\r")) & ~shift_left(is_line_feed, False)
    line_numbers = tf.gather(compute_row_splits(is_line_feed | is_lone_carriage_return), byte_offsets)
    line_breaks = tf.minimum(line_numbers - shift_right(line_numbers, 0), 2)
    line_breaks = tf.cast(tf.where(count_row_starts(text_splits) > 0, 0, line_breaks), tf.uint8)
    return _SplitTexts(spellings, type_ids, starts, starts + tf.gather(lengths, raw_ids), line_breaks, text_splits)


def _replace_nul(strings: tf.Tensor) -> tf.Tensor:
    """Replaces NUL characters with spaces, because some string ops treat NUL as the end of the string."""
    return tf.strings.regex_replace(strings, r"\x00", " ")
