"""Reads a page's characters from PDFium, and groups them into spans of words."""

import ctypes
import functools
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pypdfium2.raw as pdfium

from spanzoo.documents.parsers.pdf.page import MAX_BASELINE_SHIFT, MIN_SPAN_GAP, MIN_WORD_GAP, Span, rotate_point
from spanzoo.documents.parsers.pdf.rules import read_underscores

_BOLD_FONT = re.compile(r"bold|black|heavy|demi|-medi(ital)?$|(cm|sf|ec)(ss)?(bx|sx)|cmb\d", re.IGNORECASE)
_MONOSPACE_FONT = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|code(pro|-)|(cm|sf|ec|tx|t1x)(sl|i)?tt",
    re.IGNORECASE,
)
# Matches the Computer Modern fonts in which TeX draws an underscore as a rule (a line) instead of a glyph.
_COMPUTER_MODERN_FONT = re.compile(r"CM(R|SL|TI|BX|SS)\d")
# The maximum angle between text and the page's edges, in units of 90°. Text at a larger angle counts as diagonal.
_MAX_SKEW = 0.2
_HYPHEN_MARKERS = "\x02\ufffe"  # The characters that PDFium substitutes for a hyphen and the following line break.
_WORD = re.compile(f"[^\\s{_HYPHEN_MARKERS}]+[{_HYPHEN_MARKERS}]?|[{_HYPHEN_MARKERS}]")
_KERNED_PAIR = re.compile("[a-eg-zA-Z][a-eghik-oq-z]")
_LINE = re.compile(f"\\S[^\\n{_HYPHEN_MARKERS}]*[{_HYPHEN_MARKERS}]?")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_SUPERSCRIPT_NUMBER = re.compile(r"[-−+]|[-−+]?[0-9]+(,[0-9]+)*")
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_UNMARKED_SUPERSCRIPT = re.compile(r"st|nd|rd|th|TM|A|\W+")


@dataclass(frozen=True, slots=True)
class _Font:
    name: str
    is_bold: bool
    is_monospace: bool
    lacks_underscore: bool


@dataclass(slots=True)
class _Style:
    """The properties shared by the characters of one text object. `direction` is None for diagonal text."""

    direction: int | None
    baseline: float
    size: float
    is_bold: bool = False
    is_monospace: bool = False
    lacks_underscore: bool = False


class SpanReader:
    """Reads the text of one page.

    PDFium calls are slow, so usually only the first and last character of each word are queried.
    """

    def __init__(self, page: Any, text_page: Any) -> None:
        self._page = page
        self._handle = text_page.raw
        self._text = _read_text(text_page)
        self._styles: dict[bytes, _Style] = {}
        self._fonts: dict[bytes, _Font] = {}
        self._box = pdfium.FS_RECTF()
        self._box_pointer = ctypes.pointer(self._box)
        self._spans: dict[int | None, list[Span]] = defaultdict(list)

    def read_spans(self) -> dict[int | None, list[Span]]:
        """Returns the spans of each text direction, in drawing order."""
        for line in _LINE.finditer(self._text):
            self._add_line([match.span() for match in _WORD.finditer(self._text, *line.span())])
        return self._spans

    def _add_line(self, words: list[tuple[int, int]]) -> None:
        """Adds the words of one line, grouped by PDF text object. `words` has each word's start and end index."""
        last_style = self._get_style(words[-1][1] - 1)
        index = 0
        while index < len(words):
            style = self._get_style(words[index][0])
            end = len(words) if style is last_style else index
            while end < len(words) and self._get_style(words[end][1] - 1) is style:
                end += 1
            if end > index:
                self._add_words(words[index:end], style)
            else:
                self._add_mixed_word(*words[index])
            index = max(end, index + 1)

    def _add_words(self, words: list[tuple[int, int]], style: _Style) -> None:
        """Adds the words of one text object as runs.

        Two adjacent words share a run if their gap is between `MIN_WORD_GAP` and `MIN_SPAN_GAP` ems. If the baseline
        has underscores that are drawn as rules, each word is a separate run.
        """
        direction = style.direction or 0
        min_gap = math.inf if self._get_underscores(style) else MIN_WORD_GAP * style.size
        max_gap = MIN_SPAN_GAP * style.size
        run_start = words[0][0]
        for (_, previous_end), (start, _) in itertools.pairwise(words):
            gap = self._get_extent(start, direction)[0] - self._get_extent(previous_end - 1, direction)[1]
            if not min_gap < gap < max_gap:
                self._add_run(run_start, previous_end, style)
                run_start = start
        self._add_run(run_start, words[-1][1], style)

    def _add_mixed_word(self, start: int, end: int) -> None:
        """Adds a word that spans several text objects, for example because of a superscript or letter spacing.

        `start` and `end` are the word's character indices. `end` is exclusive.
        """
        style = self._get_style(start)
        right = self._get_extent(start, style.direction or 0)[1]
        for index in range(start + 1, end):
            next_style = self._get_style(index)
            left, next_right = self._get_extent(index, next_style.direction or 0)
            if left - right > MIN_WORD_GAP * style.size or (next_style is not style and next_style != style):
                self._add_run(start, index, style)
                start = index
            style, right = next_style, next_right
        self._add_run(start, end, style)

    def _add_run(self, start: int, end: int, style: _Style) -> None:
        first_left, first_right = self._get_extent(start, style.direction or 0)
        last_left, last_right = self._get_extent(end - 1, style.direction or 0)
        left, right = min(first_left, last_left), max(first_right, last_right)
        if not math.isfinite(left + right):
            return
        text = " ".join(self._text[start:end].split())
        run = Span(text, left, right, style.baseline, style.size, style.is_bold, style.is_monospace)
        spans = self._spans[style.direction]
        follows_space = self._text[start - 1 : start] == " "
        is_adjacent = style.lacks_underscore and bool(spans) and left - spans[-1].right < MIN_SPAN_GAP * style.size
        if is_adjacent and any(spans[-1].right - 1 < x < left for x in self._get_underscores(style)):
            run.text = f"_{text}"
            run.left = spans[-1].right
            follows_space = False
        if not spans or not extend_span(spans[-1], run, follows_space):
            spans.append(run)

    def _get_underscores(self, style: _Style) -> Sequence[float]:
        """Returns the x coordinates of the rules that represent underscores on the baseline of `style`."""
        return self._underscores.get(round(style.baseline), ()) if style.lacks_underscore else ()

    @functools.cached_property
    def _underscores(self) -> dict[int, list[float]]:
        return read_underscores(self._page)

    def _get_extent(self, index: int, direction: int) -> tuple[float, float]:
        box = self._box
        pdfium.FPDFText_GetLooseCharBox(self._handle, index, self._box_pointer)
        if direction == 0:
            return box.left, box.right
        first = rotate_point(box.left, box.bottom, direction)[0]
        second = rotate_point(box.right, box.top, direction)[0]
        return min(first, second), max(first, second)

    def _get_style(self, index: int) -> _Style:
        text_object = pdfium.FPDFText_GetTextObject(self._handle, index)
        address = bytes(text_object)
        style = self._styles.get(address)
        if style is None:
            style = self._styles[address] = self._read_style(index, text_object)
        return style

    def _read_style(self, index: int, text_object: Any) -> _Style:
        matrix = pdfium.FS_MATRIX()
        pdfium.FPDFText_GetMatrix(self._handle, index, matrix)
        size = pdfium.FPDFText_GetFontSize(self._handle, index) * math.hypot(matrix.c, matrix.d)
        turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + (2 if size < 0 else 0)
        if not math.isfinite(turns + size + matrix.e + matrix.f):
            return _Style(None, 0.0, 1.0)
        direction = round(turns) % 4
        font = self._get_font(pdfium.FPDFTextObj_GetFont(text_object))
        # A Type 3 font has its own scale factor, which PDFium applies to character boxes but not to the font size.
        if not font.name and abs(size) < 3:
            top, bottom = self._get_extent(index, (direction + 1) % 4)
            size = min(1000.0, bottom - top)
        return _Style(
            direction=direction if abs(turns - round(turns)) < _MAX_SKEW else None,
            baseline=rotate_point(matrix.e, matrix.f, direction)[1],
            size=max(round(abs(size), 1), 1.0),
            is_bold=font.is_bold,
            is_monospace=font.is_monospace,
            lacks_underscore=font.lacks_underscore,
        )

    def _get_font(self, handle: Any) -> _Font:
        address = bytes(handle)
        if address not in self._fonts:
            self._fonts[address] = _read_font(handle)
        return self._fonts[address]


def _read_font(handle: Any) -> _Font:
    buffer = ctypes.create_string_buffer(256)
    pdfium.FPDFFont_GetBaseFontName(handle, buffer, len(buffer))
    name = buffer.value.decode("latin-1").rpartition("+")[2]
    return _Font(
        name,
        is_bold=bool(_BOLD_FONT.search(name)),
        is_monospace=bool(_MONOSPACE_FONT.search(name)),
        lacks_underscore=bool(_COMPUTER_MODERN_FONT.match(name)),
    )


def _read_text(text_page: Any) -> str:
    """Returns the page's text, with string indices that equal PDFium's character indices."""
    text: str = text_page.get_text_range(errors="surrogatepass")
    count = text_page.count_chars()
    if len(text) == count:
        return text
    codes = (pdfium.FPDFText_GetUnicode(text_page.raw, index) for index in range(count))
    return "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)


def extend_span(span: Span, run: Span, follows_space: bool = False) -> bool:
    """Appends `run` to `span` if the two are adjacent and on the same line. Returns whether `run` was appended.

    `follows_space` is whether a space character precedes `run` in the page's text.
    """
    size = max(span.size, run.size)
    rise = span.baseline - run.baseline
    if abs(rise) > MAX_BASELINE_SHIFT * size:
        return False
    gap = run.left - span.right
    if gap < -size and _RIGHT_TO_LEFT.search(span.text[-100:]):
        gap = max(span.left - run.right, 0.0)
    if not -size <= gap <= MIN_SPAN_GAP * size:
        return False
    has_space = gap > MIN_WORD_GAP * size
    if rise > 0.2 * size and run.size < 0.9 * size and (not has_space or run.text.isdecimal()):
        span.text += _format_superscript(run.text)
    # `span` is a footnote number, and `run` starts the footnote's text.
    elif rise < -0.2 * size and span.size < 0.9 * size:
        span.text = f"{_format_superscript(span.text).lstrip('^')} {run.text}"
        span.size, span.baseline = run.size, run.baseline
    else:
        if len(run.text) > len(span.text) and abs(rise) < 0.1 * size:
            span.size = run.size
        # Some PDF generators emit a narrow space for kerning, which is ignored here. A real space is this narrow only
        # next to an overhanging letter such as "f", and `_KERNED_PAIR` excludes such letters.
        if gap < 0.06 * size and _KERNED_PAIR.fullmatch(span.text[-1] + run.text[0]):
            follows_space = False
        if len(span.text) < 4 and not any(map(str.isalnum, span.text)):  # Punctuation is often in another font.
            span.is_bold, span.is_monospace = run.is_bold, run.is_monospace
        span.text += f" {run.text}" if has_space or follows_space else run.text
        if any(map(str.isalnum, run.text)):
            span.is_bold = span.is_bold and (run.is_bold or run.is_monospace)
            span.is_monospace = span.is_monospace and run.is_monospace
    span.left = min(span.left, run.left)
    span.right = max(span.right, run.right)
    return True


def _format_superscript(text: str) -> str:
    if _SUPERSCRIPT_NUMBER.fullmatch(text):
        return text.translate(_SUPERSCRIPT_DIGITS)
    return text if _UNMARKED_SUPERSCRIPT.fullmatch(text) else f"^{text}"


_REPLACEMENTS = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xFFFF], ""),
    **dict.fromkeys(map(ord, _HYPHEN_MARKERS + "\u00ad"), "-"),  # In a PDF, a soft hyphen is always visible.
    **dict.fromkeys([0xF0A7, 0xF0B7, 0xF0D8, 0xF0FC, 0xF076], "•"),  # The bullets of Symbol and Wingdings.
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},  # Ligatures.
}


def clean_text(text: str) -> str:
    """Normalizes the hyphens, bullets and ligatures in `text`, and removes control characters and surrogates."""
    if text.isascii() and text.isprintable():
        return text
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.translate(_REPLACEMENTS).strip()
