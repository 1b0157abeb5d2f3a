"""Parses AsciiDoc. The parser ignores `include::` directives, and reads both branches of a conditional."""

import re
from pathlib import Path

from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.parsers.text import decode_text
from spanzoo.documents.tables import Cell, convert_table
from spanzoo.documents.wrapping import dehyphenate_text, unwrap_text

_HEADING = re.compile(r"(={1,6}|#{1,6}) +(\S.*)")
_UNDERLINE = re.compile(r"([=~^+-])\1{2,}")
_VERBATIM_DELIMITER = re.compile(r"-{4,}|\.{4,}|\+{4,}|/{4,}|```.*|\|={3,}")
_CONTAINER_DELIMITER = re.compile(r"={4,}|\*{4,}|_{4,}|--|'{3,}|<<<")
_ATTRIBUTE_ENTRY = re.compile(r":!?([\w-]+)!?:(?: +(.*))?")
_BLOCK_MACRO = re.compile(r"(include|image|video|audio|toc|ifdef|ifndef|ifeval|endif)::[^\[]*+\[.*\]")
_ANCHOR = re.compile(r"\[(?:\[|#)([\w:.-]+)")
_LIST_ITEM = re.compile(r"(?P<marker>\*{1,5}|-|\.{1,5}|\d{1,3}\.|<\d{1,2}>) +(?P<text>\S.*)")
_TERM = re.compile(r"(?P<term>\S.{0,200}?)(?P<marker>:{2,4}|;;)(?: +(?P<text>.*))?")
_CELL_SEPARATOR = re.compile(r"(?:(?<!\S)(?:(\d{1,3})?(?:\.(\d{1,3}))?\+)?[<^>.]{0,3}[ahlms]?)?(?<!\\)\|")
_INLINE_MARKUP = re.compile(
    r"""`\+?(?P<literal>[^`]{1,500}?)\+?`
    | (?:link|xref|mailto|kbd|btn|pass):(?P<target>[^\s\[]{0,300}+)\[(?P<label>[^\]]{0,500}+)\]
    | (?P<url>https?://[^\s\[]{1,300}+)\[(?P<url_label>[^\]]{0,500}+)\]
    | <<(?:[^,<>]{1,200}+,\ ?)?(?P<reference>[^<>]{1,300}+)>>
    | (?<![\w*])(?P<mark>\*\*?|_(?!_))(?P<emphasis>[^*_\s][^*_]{0,500}+)(?<!\s)(?P=mark)(?![\w*])
    | (?P<superscript>\^[^\s^]{1,30}+)\^
    | \[\[[\w:.-]{1,100}+\]\] | image:[^\s\[]{1,300}+\[[^\]]{0,300}+\] | \ \+$""",
    re.VERBOSE | re.MULTILINE,
)
_ADMONITIONS = {"[NOTE]", "[TIP]", "[IMPORTANT]", "[WARNING]", "[CAUTION]"}
# An attribute's value is truncated to this many characters. This bounds the output size, because every reference to the
# attribute repeats the value.
_MAX_ATTRIBUTE_LENGTH = 200


def parse_asciidoc(content: bytes, path: Path) -> Document:
    text = decode_text(content, path)
    parser = _Parser(text)
    parser.parse_lines()
    return Document(parser.blocks, omissions=list(parser.omissions), source_text=dehyphenate_text(text))


class _Parser:
    """Parses line by line. The lines of a paragraph or list item are buffered until `_flush_open_lines` runs."""

    def __init__(self, text: str) -> None:
        self.blocks: list[Block] = []
        self.omissions: dict[str, None] = {}
        self._lines = text.split("\n")
        self._index = 0  # The index of the next line to parse. That line starts at the character offset `_offset`.
        self._offset = 0
        self._attributes = {"nbsp": " ", "empty": "", "plus": "+", "sp": " "}
        self._block_attributes = ""  # The most recent block attribute line, such as "[source,python]".
        self._anchor: str | None = None
        self._open_lines: list[str] = []
        self._open_type = BlockType.PARAGRAPH
        # Maps the marker of each open list to the list's item count. The outermost list is first.
        self._list_counts: dict[str, int] = {}
        self._is_attached = False  # Whether the next block belongs to the last list item or term.
        self._open_block_depth: int | None = None  # The list depth at which a "--" block began.

    def parse_lines(self) -> None:
        while self._index < len(self._lines):
            offset = self._offset
            line = self._consume_line()
            if not line:
                self._flush_open_lines()
            elif not self._parse_heading(line, offset) and not self._parse_markup_line(line):
                self._parse_text_line(line)
        self._flush_open_lines()

    def _consume_line(self) -> str:
        line = self._lines[self._index]
        self._index += 1
        self._offset += len(line) + 1
        return line.rstrip()

    def _parse_heading(self, line: str, offset: int) -> bool:
        if self._open_lines:
            return False
        next_line = self._lines[self._index].rstrip() if self._index < len(self._lines) else ""
        if heading := _HEADING.fullmatch(line):
            title, level, offset = heading[2].rstrip("= "), len(heading[1]), offset + heading.start(2)
        elif line[0].isalnum() and _UNDERLINE.fullmatch(next_line) and abs(len(next_line) - len(line)) <= 1:
            title, level = line, "=-~^+".index(self._consume_line()[0]) + 1
        else:
            return False
        self.blocks.append(
            Block(BlockType.HEADING, self._format_inline_text(title), level, anchor=self._anchor, offset=offset)
        )
        self._anchor = self._open_block_depth = None
        self._list_counts.clear()
        return True

    def _parse_markup_line(self, line: str) -> bool:
        """Parses `line` if it is markup, such as a delimiter or a comment. Returns whether it was markup."""
        if _VERBATIM_DELIMITER.fullmatch(line):
            self._flush_open_lines()
            self._parse_verbatim_block("```" if line.startswith("`") else line)
        elif line == "+":
            self._flush_open_lines()
            self._is_attached = True
        elif _CONTAINER_DELIMITER.fullmatch(line):
            self._flush_open_lines()
            if line == "--":
                self._open_block_depth = len(self._list_counts) if self._open_block_depth is None else None
        elif macro := _BLOCK_MACRO.fullmatch(line):
            if macro[1] == "include":
                self.omissions["the files that its `include::` lines name were not read"] = None
        elif entry := _ATTRIBUTE_ENTRY.fullmatch(line):
            self._attributes[entry[1]] = (entry[2] or "")[:_MAX_ATTRIBUTE_LENGTH]
        elif line.startswith("[") and line.endswith("]") and not self._open_lines:
            self._block_attributes = line
            self._anchor = anchor[1] if (anchor := _ANCHOR.match(line)) else self._anchor
            if line in _ADMONITIONS:
                self._add_block(BlockType.PARAGRAPH, f"{line[1:-1].capitalize()}:")
        else:
            return line.startswith("//")
        return True

    def _parse_text_line(self, line: str) -> None:
        text = line.lstrip()
        can_start_item = not self._open_lines or bool(self._list_counts)
        if can_start_item and (item := _LIST_ITEM.fullmatch(text)):
            marker = item["marker"]
            number = self._start_item(re.sub(r"\d+", "1", marker))
            rendered_marker = f"{number}." if marker.startswith(".") else marker.strip("*-")
            self._open_type = BlockType.LIST_ITEM
            self._open_lines.append(f"{rendered_marker} {item['text']}")
        elif can_start_item and (term := _TERM.fullmatch(text)):
            self._start_item(term["marker"])
            level = len(self._list_counts) - 1
            self.blocks.append(Block(BlockType.DEFINITION_TERM, self._format_inline_text(term["term"]), level))
            self._open_lines.extend(filter(None, [term["text"]]))
        elif self._open_lines:
            self._open_lines.append(line)
        elif re.match(r"\.\w", line):  # A line such as ".Title" is the title of the next block.
            self._add_block(BlockType.PARAGRAPH, f"{self._format_inline_text(line[1:])}:")
        else:
            follows_term = bool(self.blocks) and self.blocks[-1].type is BlockType.DEFINITION_TERM
            is_literal = line[0].isspace() and not follows_term
            if is_literal or self._block_attributes.startswith("[source"):
                self._open_type = BlockType.CODE
            self._open_lines.append(line)

    def _start_item(self, marker: str) -> int:
        """Starts an item in the list that uses `marker`, and returns the item's number.

        Any lists that are nested in the previous item are closed.
        """
        self._flush_open_lines()
        while marker in self._list_counts and next(reversed(self._list_counts)) != marker:
            self._list_counts.popitem()
        self._list_counts[marker] = self._list_counts.get(marker, 0) + 1
        self._is_attached = True
        return self._list_counts[marker]

    def _parse_verbatim_block(self, delimiter: str) -> None:
        lines = []
        while self._index < len(self._lines) and (line := self._consume_line()) != delimiter:
            lines.append(line)
        if delimiter.startswith("|"):
            self._add_table(lines)
        elif not delimiter.startswith("/"):
            self._add_block(BlockType.CODE, "\n".join(lines).strip("\n"))

    def _add_table(self, lines: list[str]) -> None:
        """Adds a table. The column count comes from the `cols` attribute, or else from the table's first line."""
        cells = _split_cells("\n".join(lines))
        first_line = next(filter(None, lines), "")
        column_count = _count_columns(self._block_attributes) or sum(c.column_span for c in _split_cells(first_line))
        has_header = "header" in self._block_attributes.replace("noheader", "") or lines[:2] == [first_line, ""]
        rows: list[list[Cell]] = [[]]
        filled_counts = [0]  # The number of occupied columns in the current row and in each later row.
        for cell in cells:
            while rows[-1] and filled_counts[0] >= column_count:
                rows.append([])
                filled_counts = filled_counts[1:] or [0]
            rows[-1].append(Cell(self._format_inline_text(cell.text), False, cell.row_span, cell.column_span))
            filled_counts.extend([0] * (cell.row_span - len(filled_counts)))
            for index in range(cell.row_span):
                filled_counts[index] += cell.column_span
        self.blocks.extend(convert_table(rows, 1 if has_header else None, level=self._resolve_next_level()))
        self._block_attributes = ""

    def _flush_open_lines(self) -> None:
        if self._open_lines:
            source = "\n".join(self._open_lines)
            self._add_block(
                self._open_type, source if self._open_type is BlockType.CODE else self._format_inline_text(source)
            )
        self._open_lines.clear()
        self._open_type = BlockType.PARAGRAPH

    def _resolve_next_level(self) -> int:
        """Returns the level of the next block. Closes the open lists unless that block is attached to an item."""
        if not self._is_attached:
            while len(self._list_counts) > (self._open_block_depth or 0):
                self._list_counts.popitem()
        self._is_attached = False
        return len(self._list_counts)

    def _add_block(self, block_type: BlockType, text: str) -> None:
        is_label = block_type is BlockType.PARAGRAPH and not self._open_lines
        was_attached = self._is_attached
        self.blocks.append(Block(block_type, text, self._resolve_next_level(), anchor=self._anchor))
        self._anchor = None
        # A label such as "Note:" must not reset `_is_attached` or `_block_attributes`, which apply to the block after
        # the label.
        if is_label:
            self._is_attached = was_attached
        else:
            self._block_attributes = ""

    def _format_inline_text(self, source: str) -> str:
        """Returns `source` on one line, with attribute references replaced and without inline markup."""
        text = re.sub(r"\{([\w-]+)\}", lambda match: self._attributes.get(match[1], match[0]), source)
        return unwrap_text(_INLINE_MARKUP.sub(_get_rendered_text, text))


def _get_rendered_text(match: re.Match[str]) -> str:
    groups = ("literal", "label", "target", "url_label", "url", "reference", "emphasis", "superscript")
    return next((match[group] for group in groups if match[group]), "")


def _split_cells(source: str) -> list[Cell]:
    split_fields = _CELL_SEPARATOR.split(source)
    specifications = zip(split_fields[1::3], split_fields[2::3], split_fields[3::3], strict=True)
    return [Cell(text, False, int(rows or 1), int(columns or 1)) for columns, rows, text in specifications]


def _count_columns(block_attributes: str) -> int:
    """Returns the column count from the `cols` attribute, or 0 if `block_attributes` has no `cols`.

    The supported forms are `cols="1,2a"`, `cols="3*"` and `cols=3`.
    """
    match = re.search(r'cols=(?:"([^"]*)"|([\d*]+))', block_attributes)
    if match is None:
        return 0
    specifications = re.split("[,;]", match[1] or match[2] or "")
    if len(specifications) == 1 and re.fullmatch(r"\d{1,3}", specifications[0]):
        return int(specifications[0])
    repeats = (re.match(r" *(\d{1,3})\*", specification) for specification in specifications)
    return sum(int(repeat[1]) if repeat else 1 for repeat in repeats)
