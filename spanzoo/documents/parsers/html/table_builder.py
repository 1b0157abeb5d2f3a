"""Collects the cells of a `<table>`, and distinguishes data tables from layout tables."""

from dataclasses import dataclass, field

from spanzoo.documents.document import Block, BlockType
from spanzoo.documents.tables import Cell, convert_table

_MAX_DATA_CELL_LENGTH = 1500
_MAX_WORD_LIST_CELL_LENGTH = 40


@dataclass
class TableBuilder:
    """The state of an open `<table>` element.

    Attributes:
        is_layout: Whether the table is known to be a layout table.
        caption: The text of the `<caption>` element.
        rows: The cells that have been added so far.
        has_header_cells: Whether the table has `<th>` elements. Layout tables rarely have any.
        has_block_content: Whether a cell has a heading, code or a table.
        has_long_cell: Whether a cell is longer than `_MAX_DATA_CELL_LENGTH`.
        nested_depth: The maximum nesting depth of the tables inside this table.
    """

    is_layout: bool = False
    caption: str | None = None
    rows: list[list[Cell]] = field(default_factory=list)
    has_header_cells: bool = False
    has_block_content: bool = False
    has_long_cell: bool = False
    nested_depth: int = 0

    def add_cell(self, blocks: list[Block], is_header: bool, row_span: int, column_span: int) -> None:
        """Appends a cell with the text of `blocks` to the last row."""
        if not self.rows:
            self.rows.append([])
        text = _join_blocks(blocks)
        self.rows[-1].append(Cell(text, is_header, row_span, column_span))
        block_types = {block.type for block in blocks}
        self.has_long_cell |= len(text) > _MAX_DATA_CELL_LENGTH
        if block_types & {BlockType.HEADING, BlockType.CODE, BlockType.TABLE_ROW}:
            self.has_block_content = True

    def has_data(self) -> bool:
        """Returns whether the table is a data table rather than a layout table."""
        if self.is_layout:
            return False
        if self._has_one_column():
            is_word_list = all(len(cell.text) <= _MAX_WORD_LIST_CELL_LENGTH for row in self.rows for cell in row)
            return self.has_header_cells and len(self.rows) > 2 and not is_word_list
        return self.has_header_cells or not (self.has_block_content or self.has_long_cell)

    def make_blocks(self, level: int, anchor: str | None) -> list[Block]:
        if self._has_one_column():  # Each cell is an entry, such as a function's signature and description.
            texts = (cell.text for row in self.rows for cell in row if cell.text)
            return [Block(BlockType.TABLE_ROW, text, level, anchor=anchor, caption=self.caption) for text in texts]
        return convert_table(self.rows, caption=self.caption, level=level, anchor=anchor)

    def _has_one_column(self) -> bool:
        return all(len(row) < 2 for row in self.rows)


def _join_blocks(blocks: list[Block]) -> str:
    """Joins `blocks` into one line. Adds a comma between two list items if the first ends with a letter or digit."""
    texts = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        is_between_items = following is not None and following.type is block.type is BlockType.LIST_ITEM
        texts.append(f"{block.text}," if is_between_items and block.text[-1].isalnum() else block.text)
    return " ".join(texts)
