"""Assembles the paragraphs and tables of all pages into blocks."""

import itertools
import re
from collections.abc import Iterator

from spanzoo.documents.document import Block, BlockType
from spanzoo.documents.parsers.pdf.columns import split_columns
from spanzoo.documents.parsers.pdf.outline import Outline, demote_cover_headings
from spanzoo.documents.parsers.pdf.page import Line, Page
from spanzoo.documents.parsers.pdf.paragraphs import (
    SENTENCE_END,
    BodyStyle,
    Paragraph,
    group_paragraphs,
    is_definition_term,
)
from spanzoo.documents.parsers.pdf.tables import Table, find_tables
from spanzoo.documents.tables import Cell, convert_table
from spanzoo.documents.wrapping import dehyphenate_text, unwrap_text

_CHAPTER_LABEL = re.compile(r"(chapter|part|appendix)(\s\w{1,12}\.?)?", re.IGNORECASE)
_ADMONITION_LABEL = re.compile(r"(note|tip|hint|important|warning|caution|danger):?", re.IGNORECASE)
_TABLE_CAPTION = re.compile(r"Table [A-Z]?[\d.-]+[:.] ")
_WRAPPED_URL = re.compile(r"(://\S{0,300}[._]|[\w/]/|https?:)\n(?=[\w/~][^\s\0]{0,300}[./_-]\w)")
_MAX_DEFERRED_COUNT = 20
_MIN_PAGES_WITH_COVER = 5

_Element = Paragraph | Table


def build_blocks(pages: list[Page], body: BodyStyle) -> list[Block]:
    elements: list[_Element] = []
    for page in pages:
        for region in split_columns(page.lines, page.horizontal_rules):
            _append_region(elements, list(_find_elements(region, page, body)), body)
        for lines in page.rotated_lines:
            elements.extend(_find_elements(lines, Page(page.number), body))
    elements = _merge_labels(elements)
    _attach_captions(elements)
    _remove_line_breaks(elements)
    if len(pages) >= _MIN_PAGES_WITH_COVER:
        demote_cover_headings([item for item in elements if isinstance(item, Paragraph) and item.page == 1])
    return list(_convert_elements(elements, Outline(body.size)))


def _find_elements(lines: list[Line], page: Page, body: BodyStyle) -> Iterator[_Element]:
    text_lines: list[Line] = []
    for item in find_tables(lines, page, body.size):
        if isinstance(item, Line):
            text_lines.append(item)
            continue
        if text_lines:
            yield from group_paragraphs(text_lines, page.number, body)
            text_lines = []
        yield item
    if text_lines:
        yield from group_paragraphs(text_lines, page.number, body)


def _append_region(elements: list[_Element], region: list[_Element], body: BodyStyle) -> None:
    """Appends `region` to `elements`.

    If `region` starts with the continuation of an earlier paragraph, the continuation is inserted directly after the
    earlier paragraph, ahead of any footnotes.
    """
    if not region:
        return
    first = region[0]
    index = len(elements) - 1
    while index > max(len(elements) - _MAX_DEFERRED_COUNT, 0) and _is_footnote(elements[index], first, body):
        index -= 1
    previous = elements[index] if elements else None
    if isinstance(first, Table) and isinstance(previous, Table):
        _inherit_header(first, previous)
    elif isinstance(first, Paragraph) and isinstance(previous, Paragraph) and _is_continuation(first, previous):
        first.continues_previous = True
        first.type = previous.type
        if previous.text.endswith("-") and first.type is not BlockType.CODE:
            word, *rest = first.text.split(maxsplit=1)
            previous.text += f"\n{word}"
            first.text = "".join(rest)
        elements.insert(index + 1, region.pop(0))
    elements.extend(region)


def _is_footnote(element: _Element, following: _Element, body: BodyStyle) -> bool:
    if not isinstance(element, Paragraph) or element.type is BlockType.CODE:
        return False
    return element.size < 0.93 * min(body.size, following.size if isinstance(following, Paragraph) else body.size)


def _is_continuation(paragraph: Paragraph, previous: Paragraph) -> bool:
    """Returns whether `paragraph`, at the top of a page or column, continues `previous`."""
    if paragraph.type is previous.type is BlockType.CODE:
        return True
    if paragraph.type is not BlockType.PARAGRAPH or previous.type not in (BlockType.PARAGRAPH, BlockType.LIST_ITEM):
        return False
    last_text = previous.lines[-1].text
    if SENTENCE_END.search(last_text) or abs(paragraph.size - previous.size) > 0.15 * previous.size:
        return False
    is_full_line = len(last_text) > 50 or (
        len(previous.lines) > 1 and len(last_text) > 0.8 * len(previous.lines[-2].text)
    )
    return paragraph.text[0].islower() or is_full_line


def _inherit_header(table: Table, previous: Table) -> None:
    """Copies the header row of `previous` to `table`, if `table` continues `previous` without a header of its own."""
    if len(table.boundaries) != len(previous.boundaries) or table.has_header or table.rows[0] == previous.rows[0]:
        return
    if previous.has_header:
        table.rows.insert(0, list(previous.rows[0]))
        table.has_header = True


def _merge_labels(elements: list[_Element]) -> list[_Element]:
    """Merges a label such as "Chapter 2" or "Warning" with the heading or paragraph that follows it."""
    merged: list[_Element] = []
    for element in elements:
        label = merged[-1] if merged else None
        if isinstance(label, Paragraph) and isinstance(element, Paragraph) and not element.continues_previous:
            if element.type is BlockType.HEADING and _CHAPTER_LABEL.fullmatch(label.text):
                separator = " " if label.text.isalpha() else ". "  # "Chapter" may be on a line of its own.
                element.text = label.text.rstrip(".") + separator + element.text
                merged.pop()
            elif element.type is BlockType.PARAGRAPH and _ADMONITION_LABEL.fullmatch(label.text):
                element.text = f"{label.text.rstrip(':')}: {element.text}"
                merged.pop()
        merged.append(element)
    return merged


def _attach_captions(elements: list[_Element]) -> None:
    """Sets each table's caption from an adjacent paragraph such as "Table 2: Prices".

    The paragraph above the table takes precedence over the paragraph below the table.
    """
    used_index = -1
    for index, table in enumerate(elements):
        if not isinstance(table, Table):
            continue
        previous = elements[max(index - 1, 0)]
        if isinstance(previous, Table) and previous.rows[0] == table.rows[0]:
            table.caption = previous.caption
        for neighbor_index in (index - 1, index + 1):
            if not used_index < neighbor_index < len(elements):
                continue
            neighbor = elements[neighbor_index]
            if isinstance(neighbor, Paragraph) and _TABLE_CAPTION.match(neighbor.text):
                table.caption = unwrap_text(neighbor.text)
                if neighbor.type is BlockType.HEADING:
                    neighbor.type = BlockType.PARAGRAPH
                used_index = neighbor_index
                break


def _remove_line_breaks(elements: list[_Element]) -> None:
    """Dehyphenates and unwraps all text except code. Dehyphenation uses the vocabulary of the whole document."""
    texts: list[str] = []
    for element in elements:
        if isinstance(element, Table):
            texts.extend(cell for row in element.rows for cell in row)
        elif element.type is not BlockType.CODE:
            texts.append(element.text)
    joined_text = dehyphenate_text(_WRAPPED_URL.sub(r"\1", "\0".join(texts)))
    results = (unwrap_text(text.replace("\n", " ")) for text in joined_text.split("\0"))
    for element in elements:
        if isinstance(element, Table):
            element.rows = [[next(results) for _ in row] for row in element.rows]
        elif element.type is not BlockType.CODE:
            element.text = next(results)


def _convert_elements(elements: list[_Element], outline: Outline) -> Iterator[Block]:
    term_indents: list[float] = []  # The x coordinate of each open definition's term.
    for element, following in itertools.zip_longest(elements, elements[1:]):
        if isinstance(element, Table):
            term_indents.clear()
            yield from _convert_table(element)
        elif element.type is BlockType.HEADING:
            term_indents.clear()
            yield Block(element.type, element.text, outline.add_heading(element), element.page)
        elif element.text:
            left = min(line.left for line in element.lines)
            while term_indents and left < term_indents[-1] + element.size and not element.continues_previous:
                term_indents.pop()
            level = len(term_indents)
            if isinstance(following, Paragraph) and is_definition_term(element, following):
                term_indents.append(left)
                yield Block(BlockType.DEFINITION_TERM, " ".join(element.text.split()), level, element.page)
            else:
                level += int(element.type is BlockType.LIST_ITEM)
                yield Block(element.type, element.text, level, element.page, None, element.continues_previous)


def _convert_table(table: Table) -> list[Block]:
    rows = [
        [Cell(text, is_header=table.has_bold_keys and index == 0) for index, text in enumerate(row)]
        for row in table.rows
    ]
    return convert_table(rows, 1 if table.has_header else None, caption=table.caption, page=table.page)
