"""Converts anydoc's document model to blocks."""

from collections.abc import Iterator

import anydoc

from spanzoo.documents.document import Block, BlockType
from spanzoo.documents.parsers.office.check_boxes import group_check_boxes
from spanzoo.documents.parsers.office.omissions import Omissions
from spanzoo.documents.parsers.office.page_numbers import remove_page_numbers
from spanzoo.documents.tables import Cell, convert_table

_ROMAN_NUMERALS = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4,
    "i": 1,
}  # fmt: skip
_MAX_ROMAN_NUMBER = 3999
# The largest number in an alphabetic list. After "z", Word repeats the letter ("aa", "bb") up to 30 times.
_MAX_ALPHABETIC_NUMBER = 780


def convert_document(document: anydoc.Document, omissions: Omissions) -> list[Block]:
    """Returns the blocks of anydoc's `document`, and records any omitted content in `omissions`."""
    blocks = _BlockConverter(document, omissions).iterate_blocks()
    return list(group_check_boxes(remove_page_numbers(blocks)))


class _BlockConverter:
    """Converts the blocks of one anydoc document.

    Each footnote or endnote is inserted after the first block that refers to the note.
    """

    def __init__(self, document: anydoc.Document, omissions: Omissions) -> None:
        self._source_blocks = document.blocks
        self._unreferenced_notes = {note.id: note for note in document.notes}
        self._pending_notes: list[anydoc.Note] = []
        self._omissions = omissions

    def iterate_blocks(self) -> Iterator[Block]:
        for source_block in self._source_blocks:
            yield from self._convert_block(source_block, level=0)
            while self._pending_notes:
                notes, self._pending_notes = self._pending_notes, []
                for note in notes:
                    yield from self._convert_children(note.blocks, level=0)

    def _convert_children(self, source_blocks: list[anydoc.Block], level: int) -> Iterator[Block]:
        for source_block in source_blocks:
            yield from self._convert_block(source_block, level)

    def _convert_block(self, source_block: anydoc.Block, level: int) -> Iterator[Block]:
        match source_block.kind:
            case "heading":
                if text := " ".join(self._extract_text(source_block.content or []).split()):
                    yield Block(BlockType.HEADING, text, source_block.level or 1)
            case "paragraph":
                for line in _split_lines(self._extract_text(source_block.content or [])):
                    yield Block(BlockType.PARAGRAPH, line, level)
            case "list" if source_list := source_block.list:
                yield from self._convert_list(source_list, level + 1)
            case "table" if table := source_block.table:
                yield from self._convert_table(table, level)
            case "block_quote":
                yield from self._convert_children(source_block.blocks or [], level)
            case "code_block" | "math" if text := (source_block.text or "").strip("\n").rstrip():
                yield Block(BlockType.CODE, text, level)

    def _convert_list(self, source_list: anydoc.List, level: int) -> Iterator[Block]:
        marker = source_list.marker
        for number, item in enumerate(source_list.items, source_list.start):
            blocks = list(self._convert_children(item.blocks, level))
            if blocks and blocks[0].type == BlockType.PARAGRAPH and blocks[0].level == level:
                label = "" if marker == "bullet" else item.marker_label or f"{_format_list_number(number, marker)}."
                blocks[0] = Block(BlockType.LIST_ITEM, f"{label} {blocks[0].text}".strip(), level)
            yield from blocks

    def _convert_table(self, table: anydoc.Table, level: int) -> Iterator[Block]:
        """Yields a block for each row, or the cells' own blocks for a layout table."""
        rows = [[slot.cell for slot in slots if slot.cell] for slots in table.grid]
        cell_blocks = [[list(self._convert_children(cell.blocks, level)) for cell in row] for row in rows]
        all_blocks = [block for row in cell_blocks for blocks in row for block in blocks]
        has_nested_table = any(block.type == BlockType.TABLE_ROW for block in all_blocks)
        has_columns = any(len(row) > 1 for row in rows)
        if has_nested_table or not has_columns or (len(rows) == 1 and len(all_blocks) > len(rows[0])):
            yield from all_blocks
            return
        texts = [[" ".join(block.text for block in blocks) for blocks in row] for row in cell_blocks]
        # anydoc infers a header row for almost every table. `table.header_rows` is ignored if the table may be a form,
        # in which each row is a label and a value.
        may_be_form = len(table.grid[0]) == 2 or any(text.endswith(":") for text in texts[0])
        header_row_count = 0 if may_be_form else table.header_rows
        table_rows = []
        for row_index, (row, row_texts) in enumerate(zip(rows, texts, strict=True)):
            table_row = []
            for cell, text in zip(row, row_texts, strict=True):
                is_header = row_index < header_row_count or _is_bold(cell)
                table_row.append(Cell(text, is_header, row_span=cell.row_span, column_span=cell.col_span))
            table_rows.append(table_row)
        yield from convert_table(table_rows, level=level)

    def _extract_text(self, inlines: list[anydoc.Inline]) -> str:
        """Returns the visible text of `inlines`, and queues the notes that they refer to."""
        text_fragments = []
        for inline in inlines:
            match inline.kind:
                case "text" if inline.style and inline.style.strike:
                    self._omissions.add_text("struck-out", inline.text or "")
                case "text" | "math":
                    text_fragments.append(inline.text or "")
                case "link":
                    text_fragments.append(self._extract_text(inline.content or []))
                case "line_break":
                    text_fragments.append("\n")
                case "note_ref" if note := self._unreferenced_notes.pop(inline.note_id or "", None):
                    self._pending_notes.append(note)
        return "".join(text_fragments)


def _split_lines(text: str) -> list[str]:
    """Splits `text` at its manual line breaks.

    A line that starts with a lowercase letter continues a sentence, so it is joined to the previous line.
    """
    lines: list[list[str]] = []
    for line in text.split("\n"):
        words = line.split()
        if lines and words and words[0][0].islower():
            lines[-1] += words
        elif words:
            lines.append(words)
    return [" ".join(words) for words in lines]


def _is_bold(cell: anydoc.Cell) -> bool:
    inlines = [inline for block in cell.blocks for inline in block.content or []]
    styles = [inline.style for inline in inlines if inline.style and (inline.text or "").strip()]
    return bool(styles) and all(style.bold for style in styles)


def _format_list_number(number: int, marker: str) -> str:
    """Formats `number` in the style `marker`, such as "lower_roman"."""
    text = str(number)
    if marker.endswith("alpha") and 0 < number <= _MAX_ALPHABETIC_NUMBER:
        repeat_count, letter_index = divmod(number - 1, 26)
        text = chr(ord("a") + letter_index) * (repeat_count + 1)
    elif marker.endswith("roman") and 0 < number <= _MAX_ROMAN_NUMBER:
        text = ""
        for numeral, value in _ROMAN_NUMERALS.items():
            repeat_count, number = divmod(number, value)
            text += numeral * repeat_count
    return text.upper() if marker.startswith("upper") else text
