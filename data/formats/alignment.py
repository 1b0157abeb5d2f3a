"""Aligns an answer's text and offset with the context."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import Enum, IntEnum
from typing import NamedTuple

from spanzoo.data.examples import Span

_EQUIVALENT_CHARACTERS = ("'‘’ʼ´`", '"“”„', "-‐‑‒–—−")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
# Matches punctuation between two word characters, as in "U.S.", "4/5" and "no-one".
_PUNCTUATION_IN_WORD = re.compile(r"\w[.,:/'’-]\w")
_PUNCTUATION_IN_NUMBER = re.compile(r"\d[.,]\d")
_POSSESSIVE_SUFFIX = re.compile(r"['’]s\b")
_MAX_SUFFIX_LENGTH = 3
_INITIAL_SEARCH_RADIUS = 64


class Repair(Enum):
    """A correction that was needed to align an answer.

    Each value is the text of a warning. In the log, the number of affected answers precedes the text.
    """

    OFFSET_MOVED = "offset(s) missed the answer and were moved to its nearest occurrence"
    FIRST_OCCURRENCE = "answer(s) without an offset occur several times: used the first, preferring a whole word"
    TEXT_REPLACED = (
        "answer(s) differ from the context in whitespace, quotes, dashes, letter case or Unicode form: "
        "used the context's spelling"
    )


class Alignment(NamedTuple):
    """An answer's span in its context, and the repair that it needed, if any."""

    span: Span
    repair: Repair | None


class _Boundary(IntEnum):
    """How closely the ends of an occurrence match word boundaries. A lower value is a closer match."""

    WORD = 0
    SUBWORD = 1  # "38" in "38m", "mill" in "mills" or in "mill-race"
    FRAGMENT = 2  # "no" in "known", "5" in "3.5"


def align_answer(context: str, answer: str, start: int | None) -> Alignment | None:
    """Locates `answer` in `context`.

    An occurrence in the middle of a word or a number is accepted only if `start` is given.

    Args:
        context: The text to search.
        answer: The answer as the file gives it. It must not be blank.
        start: The offset that the file gives, or None.

    Returns:
        The alignment, or None if `answer` doesn't occur. The span's text has no surrounding whitespace, and equals
        the substring of `context` at the span's offset.
    """
    text = answer.strip()
    if start is not None:
        start += len(answer) - len(answer.lstrip())
        text_at_offset = context[start : start + len(text)]
        if text_at_offset == text:
            return Alignment(Span(text, start), None)
        if text_at_offset.lower() == text.lower():
            return Alignment(Span(text_at_offset, start), Repair.TEXT_REPLACED)

    span = _search_context(context, text, start)
    if span is None:
        return None
    if span.text != text:
        return Alignment(span, Repair.TEXT_REPLACED)
    if start is not None:
        return Alignment(span, Repair.OFFSET_MOVED)
    first_two_offsets = list(itertools.islice(_find_occurrences(context, text, 0), 2))
    return Alignment(span, Repair.FIRST_OCCURRENCE if len(first_two_offsets) > 1 else None)


def find_answer_spans(context: str, answers: Iterable[str]) -> tuple[Span, ...]:
    """Returns every occurrence of `answers` in `context` as whole words, and not as part of an identifier.

    Whitespace, quote style, dash style and letter case may differ. An option, such as "-V", must match in case. An
    occurrence may be followed by a possessive "'s".
    """
    spans = []
    for answer in answers:
        flags = re.NOFLAG if answer.startswith("-") else re.IGNORECASE
        for match in re.finditer(_build_variant_pattern(answer), context, flags):
            span = Span(match.group(), match.start())
            neighbours = context[max(match.start() - 1, 0) : match.start()] + context[match.end() : match.end() + 1]
            suffix = _POSSESSIVE_SUFFIX.match(context, match.end())
            whole_span = Span(span.text + suffix.group(), span.start) if suffix else span
            if span.text and "_" not in neighbours and _classify_span(context, whole_span) == _Boundary.WORD:
                spans.append(span)
    return tuple(dict.fromkeys(spans))


def _search_context(context: str, text: str, start: int | None) -> Span | None:
    """Returns the occurrence of `text` in `context` with the lowest `_Boundary` value, or None if there is none.

    Ties go to the occurrence nearest to the offset `start`, or to the first occurrence if `start` is None. If `start`
    is given, `SUBWORD` counts as `WORD`. If `start` is None, a `FRAGMENT` occurrence is never returned. A typographic
    variant of `text` is returned only if its value is lower than that of every exact occurrence.
    """
    origin = start or 0
    # If `start` is given, a nearby `SUBWORD` occurrence is preferred to a distant `WORD` occurrence.
    sufficient_boundary = _Boundary.WORD if start is None else _Boundary.SUBWORD

    exact_spans = (Span(text, offset) for offset in _find_occurrences(context, text, origin))
    boundary, span = _select_span(context, exact_spans, sufficient_boundary)
    if boundary > _Boundary.WORD:
        matches = re.finditer(_build_variant_pattern(text), context)
        variant_spans = [Span(match.group(), match.start()) for match in matches]
        variant_spans.sort(key=lambda variant: abs(variant.start - origin))
        variant_boundary, variant_span = _select_span(context, variant_spans, sufficient_boundary)
        if span is None or variant_boundary < boundary:
            boundary, span = variant_boundary, variant_span
    if boundary == _Boundary.FRAGMENT and start is None:
        return None
    return span


def _select_span(context: str, spans: Iterable[Span], sufficient_boundary: _Boundary) -> tuple[_Boundary, Span | None]:
    """Returns the lowest `_Boundary` value among `spans`, and the first span with that value.

    Returns `(_Boundary.WORD, span)` early, at the first span whose value is at most `sufficient_boundary`. Returns
    `(_Boundary.FRAGMENT, None)` if `spans` is empty.
    """
    best_boundary = _Boundary.FRAGMENT
    best_span = None
    for span in spans:
        boundary = _classify_span(context, span)
        if boundary <= sufficient_boundary:
            return _Boundary.WORD, span
        if best_span is None or boundary < best_boundary:
            best_boundary, best_span = boundary, span
    return best_boundary, best_span


def _find_occurrences(context: str, text: str, origin: int) -> Iterator[int]:
    """Yields the offsets of `text` in `context`, in ascending order of distance from `origin`.

    The search radius grows geometrically, so the time to find a nearby offset doesn't depend on `len(context)`.
    """
    origin = min(origin, len(context))
    searched_radius = -1
    radius = _INITIAL_SEARCH_RADIUS
    while searched_radius < len(context):
        search_end = origin + radius + len(text)
        new_offsets = []
        offset = context.find(text, max(origin - radius, 0), search_end)
        while offset >= 0:
            if abs(offset - origin) > searched_radius:
                new_offsets.append(offset)
            offset = context.find(text, offset + 1, search_end)
        yield from sorted(new_offsets, key=lambda offset: abs(offset - origin))
        searched_radius = radius
        radius *= 4


def _build_variant_pattern(text: str) -> str:
    """Returns a regular expression for `text` that ignores whitespace, quote style, dash style and Unicode form."""
    forms = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    alternatives = []
    for form in forms:
        word_patterns = ["".join(map(_build_character_pattern, word)) for word in form.split()]
        alternatives.append(r"\s+".join(word_patterns))
    return "|".join(alternatives)


def _build_character_pattern(character: str) -> str:
    for group in _EQUIVALENT_CHARACTERS:
        if character in group:
            return f"[{re.escape(group)}]"
    return re.escape(character)


def _classify_span(context: str, span: Span) -> _Boundary:
    """Returns the higher of the `_Boundary` values at the start and at the end of `span`.

    An end inside a word counts as `SUBWORD` if `span` has at least `_MAX_SUFFIX_LENGTH` characters, ends with a letter,
    and omits at most `_MAX_SUFFIX_LENGTH` letters of the word.
    """
    end = span.start + len(span.text)
    end_boundary = _classify_boundary(context, end)
    if end_boundary == _Boundary.FRAGMENT and len(span.text) >= _MAX_SUFFIX_LENGTH and span.text[-1].isalpha():
        following_text = context[end : end + _MAX_SUFFIX_LENGTH + 1]
        omits_only_suffix = len(following_text) <= _MAX_SUFFIX_LENGTH or not following_text.isalpha()
        if omits_only_suffix:
            end_boundary = _Boundary.SUBWORD
    return max(_classify_boundary(context, span.start), end_boundary)


def _classify_boundary(context: str, offset: int) -> _Boundary:
    """Returns the type of the boundary between `context[offset - 1]` and `context[offset]`."""
    if offset in (0, len(context)):
        return _Boundary.WORD
    neighbours = context[offset - 1 : offset + 1]
    # Combining marks (category M) count as letters (category L).
    categories = {unicodedata.category(character)[0].replace("M", "L") for character in neighbours}
    if categories <= {"L", "N"}:
        is_unspaced = any(unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) for character in neighbours)
        return _Boundary.SUBWORD if is_unspaced or len(categories) > 1 else _Boundary.FRAGMENT
    surrounding_text = context[max(offset - 2, 0) : offset + 2]
    if _PUNCTUATION_IN_NUMBER.search(surrounding_text):
        return _Boundary.FRAGMENT
    if _PUNCTUATION_IN_WORD.search(surrounding_text):
        return _Boundary.SUBWORD
    return _Boundary.WORD
