"""Converts a grid of cells to self-contained blocks, such as "Name: Mill; Built: 1802"."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from spanzoo.documents.document import Block, BlockType

_MAX_COLUMN_NAME_LENGTH = 120
_MAX_HEADER_ROW_COUNT = 4
_MAX_RECORD_ROW_COUNT = 12
# A cell that spans several rows is repeated in each row. These constants limit the length of the repeated text and the
# number of such cells, so that the output size stays linear in the input size.
_MAX_REPEATED_LENGTH = 200
_MAX_OPEN_ROW_SPANS = 64

_NUMBER = re.compile(r"[^\w\s]{0,2}\s?\d[\d\s.,:/%-]*\s?[^\W\d]{0,3}")
_YEAR = re.compile(r"(19|20)\d\d")
_COMMON_COLUMN_NAME = re.compile(
    r"name|key|value|description|meaning|option|parameter|setting|property|attribute|field|type|default|term"
    r"|definition|item|code|command|variable|argument|question|answer|purpose|result|example|notes?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Cell:
    """A table cell. As in HTML, a merged cell is listed once, in its first row and column.

    Attributes:
        text: The visible text.
        is_header: Whether the file marks the cell as a header, by its markup or by bold type.
        row_span: The number of rows that the cell covers.
        column_span: The number of columns that the cell covers.
    """

    text: str
    is_header: bool = False
    row_span: int = 1
    column_span: int = 1


@dataclass(frozen=True, slots=True)
class _PositionedCell:
    text: str
    is_header: bool
    first_column: int
    end_column: int
    end_row: int


_Row = list[_PositionedCell]


def convert_table(
    rows: Iterable[Sequence[Cell]],
    header_row_count: int | None = None,
    *,
    caption: str | None = None,
    level: int = 0,
    page: int | None = None,
    anchor: str | None = None,
) -> list[Block]:
    """Returns a TABLE_ROW block for each data row, in which each value follows the name of its column.

    A row of two cells without column names becomes "key: value". A short table whose keys are all headers is a
    single record, and becomes one block. A table with a single column, or a single row of long cells, is a layout
    table, and becomes paragraphs.

    Args:
        rows: The cells of each row, including the empty ones.
        header_row_count: The number of leading rows that name the columns. If None, the number is inferred from
            `Cell.is_header`, or from the first row's text if no cell is marked as a header.
        caption, level, page, anchor: The values for the fields of each `Block`.
    """
    grid = list(_assign_cell_positions(rows))
    if not grid or _is_layout(grid, header_row_count):
        texts = (cell.text for row in grid for cell in row if cell.text)
        return [Block(BlockType.PARAGRAPH, text, level, page, anchor) for text in texts]

    def make_block(text: str, group: str = "") -> Block:
        full_caption = ": ".join(filter(None, [caption, group])) or None
        return Block(BlockType.TABLE_ROW, text, level, page, anchor, caption=full_caption)

    if not header_row_count and _is_record(grid):
        return [make_block("\n".join(_format_row(row, []) for row in grid))]
    if header_row_count is None:
        header_row_count = _count_header_rows(grid)
    header_row_count = min(header_row_count, len(grid) - 1)
    column_count = max(row[-1].end_column for row in grid)
    # A header row that spans all columns is the table's title, not a part of each column's name.
    titles = [row[0].text for row in grid[:header_row_count] if _is_full_width(row, column_count)]
    caption = ": ".join(filter(None, [caption, *titles]))
    header = [row for row in grid[:header_row_count] if not _is_full_width(row, column_count)]

    body = grid[header_row_count:]
    return [make_block(text, group) for text, group in _format_body(body, header, column_count)]


def _format_body(body: list[_Row], header: list[_Row], column_count: int) -> Iterator[tuple[str, str]]:
    """Yields a `(text, group_title)` pair for each data row of `body`. `header` has the rows of column names.

    A group title is a row that labels the rows below it, such as one cell that spans all `column_count` columns.
    `group_title` is the text of the most recent such row, or an empty string.
    """
    is_full_width = [_is_full_width(row, column_count) for row in body] + [False]
    # In some tables, each data row is followed by a full-width row that describes it. Such a table starts with a data
    # row, and about half of its rows are full-width.
    has_details = not is_full_width[0] and sum(is_full_width) > 0.4 * len(body)
    group = ""
    for index, row in enumerate(body):
        texts = [cell.text for cell in row if cell.text]
        has_next_row = index + 1 < len(body) and not is_full_width[index + 1]
        is_marked_title = column_count > 2 and row[0].is_header and texts == [row[0].text]
        if has_details and not is_full_width[index] and is_full_width[index + 1]:
            yield f"{_format_row(row, header)}; {body[index + 1][0].text}", group
        elif has_details and is_full_width[index] and not is_full_width[index - 1]:
            continue
        elif (is_full_width[index] or is_marked_title) and has_next_row and _is_group_title(texts[0]):
            group = texts[0]
        else:
            yield (texts[0] if is_full_width[index] else _format_row(row, header)), group


def _is_group_title(text: str) -> bool:
    return len(text) <= _MAX_COLUMN_NAME_LENGTH and not text.endswith(".")


def _assign_cell_positions(rows: Iterable[Sequence[Cell]]) -> Iterator[_Row]:
    """Yields each non-empty row with column indices assigned, including cells that span into it from earlier rows."""
    open_spans: _Row = []
    for row_index, cells in enumerate(rows):
        inherited = {cell.first_column: cell for cell in open_spans if cell.end_row > row_index}
        row_cells = []
        column = 0
        for cell in cells:
            while column in inherited:
                column = inherited[column].end_column
            end_column = column + max(cell.column_span, 1)
            text = " ".join(cell.text.split())
            row_cells.append(_PositionedCell(text, cell.is_header, column, end_column, row_index + cell.row_span))
            column = end_column
        new_spans = [
            _PositionedCell(
                cell.text[:_MAX_REPEATED_LENGTH], cell.is_header, cell.first_column, cell.end_column, cell.end_row
            )
            for cell in row_cells
            if cell.end_row > row_index + 1
        ]
        open_spans = [*inherited.values(), *new_spans][:_MAX_OPEN_ROW_SPANS]
        if any(cell.text for cell in row_cells):
            yield sorted([*inherited.values(), *row_cells], key=_get_first_column)


def _get_first_column(cell: _PositionedCell) -> int:
    return cell.first_column


def _is_full_width(row: _Row, column_count: int) -> bool:
    return len(row) == 1 and row[0].end_column == column_count


def _is_layout(grid: list[_Row], header_row_count: int | None) -> bool:
    if len(grid) == 1:
        texts = [cell.text for cell in grid[0] if cell.text]
        return len(texts) == 1 or len(texts[0]) > _MAX_COLUMN_NAME_LENGTH
    return not header_row_count and len({cell.first_column for row in grid for cell in row if cell.text}) <= 1


def _is_record(grid: list[_Row]) -> bool:
    """Returns whether each row is a label and a value, as in a form or an infobox."""
    if len(grid) > _MAX_RECORD_ROW_COUNT or any(len(row) != 2 for row in grid):
        return False
    return all((key.is_header and not value.is_header) or key.text.endswith(":") for key, value in grid)


def _count_header_rows(grid: list[_Row]) -> int:
    marked_count = 0
    for row in grid[:_MAX_HEADER_ROW_COUNT]:
        if not all(cell.is_header for cell in row if cell.text):
            break
        if marked_count and not any(cell.text for cell in row[1:]):  # This row is the title of the first row group.
            break
        marked_count += 1
    if marked_count == len(grid):
        return 1
    if marked_count:
        return marked_count
    return 1 if len(grid) > 1 and _has_unmarked_header(grid) else 0


def _has_unmarked_header(grid: list[_Row]) -> bool:
    """Returns whether the first row consists of column names, judging by its text."""
    names = [cell.text for cell in grid[0]]
    if len(names) < 2 or not all(names[1:]) or len(set(names)) < len(names):
        return False
    if any(len(name) > 40 or name.endswith((".", ":")) for name in names):
        return False
    if len(names) > 2 and all(_YEAR.fullmatch(name) for name in names[1:]):
        return True
    if any(_NUMBER.fullmatch(name) for name in names):
        return False
    if not names[0] or all(_COMMON_COLUMN_NAME.fullmatch(name) for name in names):
        return True
    sample = [row for row in grid[1:21] if len(row) == len(names)]
    columns = [[row[index].text for row in sample if row[index].text] for index in range(len(names))]
    if any(name in column for name, column in zip(names, columns, strict=True)):
        return False
    if any(len(column) > 1 and all(_NUMBER.fullmatch(text) for text in column) for column in columns):
        return True
    return len(names) > 2 and all(name[0].isupper() for name in names)


def _format_row(row: _Row, header: list[_Row]) -> str:
    cells = [cell for cell in row if cell.text]
    if not header:
        if len(cells) == 2 or (len(cells) > 2 and cells[0].is_header):
            return f"{cells[0].text.rstrip(': ')}: {'; '.join(cell.text for cell in cells[1:])}"
        return "; ".join(cell.text for cell in cells)
    fields = []
    for cell in cells:
        name = _get_column_name(header, cell)
        fields.append(f"{name}: {cell.text}" if name else cell.text)
    return "; ".join(fields)


def _get_column_name(header: list[_Row], cell: _PositionedCell) -> str:
    """Returns the header texts above `cell`, from top to bottom. A merged cell gets the names of all its columns."""
    name_components: list[str] = []
    for row in header:
        first = max(bisect.bisect_right(row, cell.first_column, key=_get_first_column) - 1, 0)
        end = bisect.bisect_left(row, cell.end_column, key=_get_first_column)
        names = [
            name.text[:_MAX_COLUMN_NAME_LENGTH].rstrip(": ")
            for name in row[first : min(end, first + 8)]
            if name.text and name.end_column > cell.first_column
        ]
        part = " / ".join(names)
        if part and part not in name_components:
            name_components.append(part)
    return " ".join(name_components)
