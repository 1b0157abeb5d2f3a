"""The word tokenizer, in Python and NumPy. A property-based test checks that `tf_tokenizer.py` matches it.

A word is either a run of letters, combining marks and digits, or a single visible character of any other type.
Invisible characters inside a word are removed from the word's spelling. Word offsets always refer to the original text.
"""

import functools
import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import re2
from tokenizers.models import WordPiece

from spanzoo.data.text import patterns
from spanzoo.data.text.patterns import UNKNOWN, TokenizedTexts, TokenPattern
from spanzoo.data.text.surrogates import replace_surrogates

# Matches Unicode's default ignorable characters that `patterns.INVISIBLE` doesn't match. Case folding removes the
# characters of both patterns.
_IGNORABLE_PATTERN = (
    r"[\x{34f}\x{115f}\x{1160}\x{17b4}\x{17b5}\x{180b}-\x{180f}\x{2065}\x{3164}\x{fe00}-\x{fe0f}\x{ffa0}"
    r"\x{fff0}-\x{fff8}\x{e0000}-\x{e0fff}]"
)
_CHARACTER_PATTERNS = (
    patterns.SPACE,
    patterns.STANDALONE,
    patterns.COMBINING_MARK,
    patterns.INVISIBLE,
    patterns.ACCENT,
    _IGNORABLE_PATTERN,
)
# The bit flags for `_CHARACTER_PATTERNS`, in the same order.
_SPACE, _STANDALONE, _COMBINING_MARK, _INVISIBLE, _ACCENT, _IGNORABLE = 1, 2, 4, 8, 16, 32
_TOKEN_PATTERNS = tuple(pattern.value for pattern in TokenPattern)
# The approximate number of characters per chunk. Splitting needs about 50 bytes of memory per character.
_CHUNK_CHARACTERS = 1_000_000


class SplitTexts(NamedTuple):
    """Texts that are split into words.

    `spellings` has the spelling of each word type. The other fields are the same as in `TokenizedTexts`.
    """

    spellings: list[str]
    type_ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    line_breaks: np.ndarray
    text_splits: np.ndarray


class WordTokenizer:
    """Tokenizes texts for word vectors with the given `vocabulary`. See `WordVectors` for the arguments."""

    def __init__(self, vocabulary: Sequence[str], uses_subwords: bool) -> None:
        self._row_by_token = dict(zip(vocabulary, itertools.count()))
        self._word_piece = WordPiece(self._row_by_token, unk_token=UNKNOWN) if uses_subwords else None
        self._analyze_word_cached = functools.lru_cache(2**16)(self._analyze_word)

    def __call__(self, texts: Sequence[str]) -> TokenizedTexts:
        split = split_words(texts)
        analyses = [self._analyze_word_cached(spelling) for spelling in split.spellings]
        folded_words, pattern_bits, subword_ids = zip(*analyses, strict=True) if analyses else ((), (), ())
        word_keys = _assign_ids(folded_words, {})
        prefix_keys = _assign_ids([word[: patterns.PREFIX_LENGTH] for word in folded_words], {})
        pattern_matches = (np.array(pattern_bits, np.int64) >> np.arange(len(TokenPattern))[:, None]) & 1
        return TokenizedTexts(
            split.type_ids,
            split.starts,
            split.ends,
            split.line_breaks,
            split.text_splits,
            pattern_matches=pattern_matches.astype(bool),
            keys=np.stack([word_keys, prefix_keys], axis=-1),
            subword_ids=np.fromiter(itertools.chain.from_iterable(subword_ids), np.int32),
            subword_splits=np.cumsum([0, *map(len, subword_ids)], dtype=np.int32),
        )

    def _analyze_word(self, word: str) -> tuple[str, int, list[int]]:
        """Returns the case-folded `word`, a bit mask of the `TokenPattern`s that `word` matches, and its token ids."""
        folded = _fold_case(word)
        return folded, _match_patterns(_TOKEN_PATTERNS, word), self._look_up_token_ids(word, folded)

    def _look_up_token_ids(self, word: str, folded: str) -> list[int]:
        unknown_row = self._row_by_token[UNKNOWN]
        if self._word_piece is None:
            return [self._row_by_token.get(word, self._row_by_token.get(word.lower(), unknown_row))]
        unaccented = _remove_characters(unicodedata.normalize("NFD", folded), _ACCENT)
        if len(unaccented.encode()) > patterns.MAX_WORD_BYTES:
            return [unknown_row]
        if unaccented in self._row_by_token:  # fast path, because most words are a single token
            return [self._row_by_token[unaccented]]
        return [token.id for token in self._word_piece.tokenize(unaccented)]


def split_words(texts: Sequence[str]) -> SplitTexts:
    raw_ids: dict[str, int] = {}  # maps each raw word, including its invisible characters, to an id
    chunks = [_split_chunk(chunk, raw_ids) for chunk in _group_into_chunks(texts)]
    word_raw_ids, starts, ends, line_breaks, word_counts = map(np.concatenate, zip(*chunks, strict=True))
    type_ids: dict[str, int] = {}
    type_by_raw_id = _assign_ids([_remove_characters(word, _INVISIBLE) for word in raw_ids], type_ids)
    text_splits = np.concatenate([[0], np.cumsum(word_counts)]).astype(np.int32)
    return SplitTexts(list(type_ids), type_by_raw_id[word_raw_ids], starts, ends, line_breaks, text_splits)


def count_words(text: str) -> int:
    return len(split_words([text]).starts)


def has_words(text: str) -> bool:
    return any(not _classify_character(replace_surrogates(character)) & (_SPACE | _INVISIBLE) for character in text)


def normalize_question(question: str) -> str:
    """Adds a missing question mark, and lower-cases a question in which every word is capitalized."""
    question = replace_surrogates(question).replace("\0", " ")
    if re2.fullmatch(patterns.EVERY_WORD_CAPITALIZED, question):
        question = question.lower()
    match = re2.search(patterns.NO_QUESTION_MARK, question)
    return f"{match[1]}?" if match else question


def _group_into_chunks(texts: Sequence[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    character_count = 0
    for text in texts:
        if character_count >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, character_count = [], 0
        chunk.append(text)
        character_count += len(text) + 1
    yield chunk


def _split_chunk(texts: Sequence[str], raw_ids: dict[str, int]) -> tuple[np.ndarray, ...]:
    """Splits `texts` into words, and adds the new words to `raw_ids`.

    Returns five arrays. The first four have one entry per word: the id in `raw_ids`, the start offset, the end offset
    and the number of preceding line breaks. The fifth has the word count of each text.
    """
    joined_text = replace_surrogates(" ".join(texts) + " ")
    code_points = np.frombuffer(joined_text.encode("utf-32-le"), np.uint32)
    starts, ends = _find_word_offsets(code_points)
    text_offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
    text_splits = np.searchsorted(starts, text_offsets)

    is_line_feed = code_points == ord("\n")
    is_lone_carriage_return = (code_points == ord("\r")) & ~np.roll(is_line_feed, -1)
    line_numbers = np.searchsorted(np.flatnonzero(is_line_feed | is_lone_carriage_return), starts)
    line_breaks = np.minimum(np.diff(line_numbers, prepend=0), 2).astype(np.uint8)
    line_breaks[text_splits[text_splits < len(starts)]] = 0

    words = [joined_text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    word_counts = np.diff(text_splits)
    origins = np.repeat(text_offsets[:-1], word_counts)
    starts, ends = (starts - origins).astype(np.int32), (ends - origins).astype(np.int32)
    return _assign_ids(words, raw_ids), starts, ends, line_breaks, word_counts


def _find_word_offsets(code_points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the start and end offsets of each word in `code_points`. The last code point must be a space."""
    distinct = np.flatnonzero(np.bincount(code_points))
    class_by_code_point = np.zeros(distinct[-1] + 1, np.uint8)
    class_by_code_point[distinct] = [_classify_character(chr(code_point)) for code_point in distinct.tolist()]
    classes = class_by_code_point[code_points]

    is_standalone = classes & _STANDALONE > 0
    is_mark = (classes & (_COMBINING_MARK | _STANDALONE)) == _COMBINING_MARK
    base_positions = np.maximum.accumulate(np.where(is_mark, -1, np.arange(len(code_points), dtype=np.int32)))
    in_standalone_word = is_standalone | (is_mark & is_standalone[base_positions])
    in_letter_run = (classes & _SPACE == 0) & ~in_standalone_word
    continues_word = (classes & _COMBINING_MARK > 0) & np.roll(in_standalone_word, 1)
    continues_word |= in_letter_run & np.roll(in_letter_run, 1)

    visible_positions = np.flatnonzero(classes & (_SPACE | _INVISIBLE) == 0)
    word_numbers = np.cumsum(~continues_word, dtype=np.int32)[visible_positions]
    starts = visible_positions[np.diff(word_numbers, prepend=-1) > 0]
    ends = visible_positions[np.diff(word_numbers, append=-1) != 0] + 1
    return starts, ends


def _assign_ids(values: Sequence[str], ids: dict[str, int]) -> np.ndarray:
    """Returns `ids[value]` for each of `values`. Missing values are first added to `ids`, in order of appearance."""
    for value in dict.fromkeys(values):
        ids.setdefault(value, len(ids))
    return np.fromiter(map(ids.__getitem__, values), np.int32, len(values))


def _fold_case(word: str) -> str:
    """Applies Unicode's NFKC_Casefold mapping."""
    if word.isascii():
        return word.lower()
    characters = _remove_characters(word, _IGNORABLE)
    folded = "".join(unicodedata.normalize("NFKC", character).casefold() for character in characters)
    return unicodedata.normalize("NFKC", folded)


def _remove_characters(word: str, character_class: int) -> str:
    if word.isascii():
        return word
    return "".join(character for character in word if not _classify_character(character) & character_class)


@functools.lru_cache(2**16)
def _classify_character(character: str) -> int:
    return _match_patterns(_CHARACTER_PATTERNS, character)


def _match_patterns(expressions: tuple[str, ...], text: str) -> int:
    """Returns an integer in which bit i is set if `expressions[i]` matches all of `text`."""
    return _compute_bit_mask(tuple(_compile_pattern_set(expressions).Match(text) or ()))


@functools.cache
def _compute_bit_mask(indices: tuple[int, ...]) -> int:
    return sum(1 << index for index in indices)


@functools.cache
def _compile_pattern_set(expressions: tuple[str, ...]) -> re2.Set:
    pattern_set = re2.Set.FullMatchSet()
    for expression in expressions:
        pattern_set.Add(expression)
    pattern_set.Compile()
    return pattern_set
