"""Extracts the text lines and the rules (drawn lines) of each page with PDFium."""

import re
from contextlib import closing
from typing import Any

from spanzoo.documents.parsers.pdf.characters import SpanReader, clean_text, extend_span
from spanzoo.documents.parsers.pdf.forms import read_annotations
from spanzoo.documents.parsers.pdf.page import (
    MAX_BASELINE_SHIFT,
    Line,
    Page,
    Span,
    get_dominant_font_size,
    rotate_point,
)
from spanzoo.documents.parsers.pdf.rules import read_rules

_UNMAPPED_CHARACTER = re.compile("[\x00\x01\x03-\x08\x0e-\x1b\ue000-\uf8ff\ufffd]")
_LIST_MARKER = re.compile(r"[-–—*•◦▪▫■□●○‣·⋆∗➢✓☐☒o]|\(?(\d{1,3}|[a-zA-Z]|[ivx]{1,4})[.)]|\[\w{1,8}\]|[QA]:")
_SECTION_NUMBER = re.compile(r"(\d{1,2}|[A-Z])(\.\d{1,2})*\.?")


def extract_page(pdf_page: Any, number: int) -> Page:
    """Returns the content of `pdf_page`, a `pypdfium2.PdfPage`. `number` is the page number, counted from 1."""
    page = Page(number)
    with closing(pdf_page.get_textpage()) as text_page:
        spans_by_direction = SpanReader(pdf_page, text_page).read_spans()
    if spans_by_direction.pop(None, None):
        page.omissions.add("diagonal text")
    texts = {key or 0: "".join(span.text for span in spans) for key, spans in spans_by_direction.items()}
    direction = max(texts, key=lambda key: len(texts[key]), default=0)
    main_text = texts.get(direction, "")
    if len(_UNMAPPED_CHARACTER.findall(main_text)) > 0.2 * len(main_text):
        page.omissions.add("text in a font without a Unicode mapping")

    left, bottom, right, top = pdf_page.get_bbox()
    page.top, page.bottom = sorted([rotate_point(left, top, direction)[1], rotate_point(right, bottom, direction)[1]])
    page.lines = _group_lines(spans_by_direction.pop(direction, []))
    page.rotated_lines = [_group_lines(spans) for spans in spans_by_direction.values()]
    values, has_comments = read_annotations(pdf_page, direction, get_dominant_font_size(page.lines))
    if values:
        page.lines = _group_lines([span for line in page.lines for span in line.spans] + values)
    if has_comments:
        page.omissions.add("comments")
    if sum(len(line.spans) > 1 for line in page.lines) > 1:
        page.horizontal_rules, page.vertical_rules = read_rules(pdf_page, direction)
    return page


def _group_lines(spans: list[Span]) -> list[Line]:
    groups: list[list[Span]] = []
    longest = None
    for span in sorted(spans, key=lambda span: span.baseline):
        span.text = clean_text(span.text)
        if not span.text:
            continue
        if longest is None or span.baseline - longest.baseline > MAX_BASELINE_SHIFT * min(span.size, longest.size):
            groups.append([])
            longest = span
        elif len(span.text) > len(longest.text):
            longest = span
        groups[-1].append(span)
    return [Line(_merge_spans(group)) for group in groups]


def _merge_spans(spans: list[Span]) -> list[Span]:
    """Sorts the spans of a line, merges adjacent spans, and merges each list marker with its item."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.left):
        if not merged:
            merged.append(span)
            continue
        previous = merged[-1]
        is_overprint = span.text == previous.text and span.left - previous.left < 0.2 * span.size
        if is_overprint or extend_span(previous, span):
            continue
        is_section_number = previous.is_bold and span.is_bold and _SECTION_NUMBER.fullmatch(previous.text)
        is_marker = len(spans) == 2 and (is_section_number or _LIST_MARKER.fullmatch(previous.text))
        if is_marker and span.left - previous.right < 4 * span.size:
            span.text = f"{previous.text} {span.text}"
            span.left = previous.left
            merged.pop()
        merged.append(span)
    return merged
