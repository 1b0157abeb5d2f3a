"""Detects the tables, headers and title rows in a grid of cells, and converts the rows to blocks."""

import itertools
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from spanzoo.data.formats.table_rows import HEADER_SEARCH_ROWS, Header, Row, select_data_rows
from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.parsers.office.credentials import contains_secrets
from spanzoo.documents.tables import Cell, convert_table

_NUMBER_EXCEPT_YEAR = re.compile(r"(?!(?:19|20)\d\d$)[-+($€£¥]*\d[\d.,]*\s?[)%€]?")
_DIGIT = re.compile(r"\d")
_MAX_CAPTION_LENGTH = 120
_MAX_PLACEHOLDER_LENGTH = 3  # The maximum length of a placeholder such as "n/a" in a column of numbers.


@dataclass
class Sheet:
    """The visible cells of a worksheet or a CSV file.

    Attributes:
        rows: The non-empty rows. Their cells have no surrounding whitespace.
        is_csv: Whether the cells come from a CSV file, whose first row names the columns by convention.
        bold_row_numbers: The numbers of the rows in which all text is bold.
        column_spans: The width of each horizontally merged cell, by row number and then by column index.
    """

    rows: list[Row]
    is_csv: bool = False
    bold_row_numbers: set[int] = field(default_factory=set)
    column_spans: dict[int, dict[int, int]] = field(default_factory=dict)


def append_sheet(document: Document, sheet: Sheet) -> None:
    """Adds the blocks of `sheet` to `document`. Sets `document.contains_secrets` if `sheet` stores secrets."""
    for rows in _split_tables(sheet):
        start = _find_table_start(rows, sheet)
        title_rows = rows[:start]
        table_rows = rows[start:]
        header_row_count = _count_header_rows(table_rows, sheet)
        if contains_secrets(table_rows[: header_row_count or 1], rows):
            document.contains_secrets = True

        titles = [_join_cells(row) for row in title_rows]
        document.blocks += [Block(BlockType.PARAGRAPH, title) for title in titles]
        caption = titles[0] if titles and len(titles[0]) <= _MAX_CAPTION_LENGTH else None
        overlong_rows = []
        if header_row_count:
            header_rows = table_rows[:header_row_count]
            header = Header(header_rows[-1].number, tuple(header_rows[-1].cells))
            data_rows = list(select_data_rows(table_rows, header))
            # A CSV row with more cells than the header is emitted without column names. An unquoted separator has
            # shifted the row's cells, so the names would be wrong.
            overlong_rows = [row for row in data_rows if any(row.cells[len(header.names) :])]
            table_rows = header_rows + [row for row in data_rows if not any(row.cells[len(header.names) :])]
        cells = (_build_cells(row, sheet) for row in table_rows)
        document.blocks += convert_table(cells, header_row_count, caption=caption)
        if overlong_rows:
            document.blocks += [Block(BlockType.TABLE_ROW, _join_cells(row), caption=caption) for row in overlong_rows]
            document.omissions.append(
                f"column names omitted from {len(overlong_rows):,} row(s) with more cells than the header, "
                f"starting at line {overlong_rows[0].number}"
            )


def _split_tables(sheet: Sheet) -> Iterator[list[Row]]:
    """Splits the rows of `sheet` at each empty row that is followed by a new header."""
    groups: list[list[Row]] = []
    for row in sheet.rows:
        if not groups or (row.number > groups[-1][-1].number + 1 and not _has_line_break(groups[-1][-1], sheet)):
            groups.append([])
        groups[-1].append(row)

    table: list[Row] = []
    has_table_row = False
    for group in groups:
        if has_table_row and _starts_new_table(group, table[-1], sheet):
            yield table
            table = []
        table += group
        has_table_row = has_table_row or any(_count_cells(row) > 1 for row in group[1:])
    if table:
        yield table


def _has_line_break(row: Row, sheet: Sheet) -> bool:
    """Returns whether `row` spans several lines of a CSV file.

    Such a row leaves a gap in the row numbers, which must not be mistaken for an empty row.
    """
    return sheet.is_csv and any("\n" in cell for cell in row.cells)


def _starts_new_table(rows: list[Row], previous_row: Row, sheet: Sheet) -> bool:
    """Returns whether `rows` start with a new header: a bold row, or a row of words above a row of numbers."""
    start = _find_table_start(rows, sheet)
    if start + 1 >= len(rows) or _count_cells(rows[start]) < 2 or _has_number(rows[start]):
        return False
    header, first_row = rows[start : start + 2]
    if header.number in sheet.bold_row_numbers:
        return first_row.number not in sheet.bold_row_numbers
    if any(_DIGIT.search(cell) for cell in header.cells) or not _has_number(previous_row):
        return False
    return any(
        len(name) > _MAX_PLACEHOLDER_LENGTH and _NUMBER_EXCEPT_YEAR.fullmatch(value)
        for name, value in zip(header.cells, first_row.cells, strict=False)
    )


def _find_table_start(rows: list[Row], sheet: Sheet) -> int:
    """Returns the index of the table's first row, which is the first row with about the median number of cells.

    The earlier rows are titles and notes.
    """
    sample = rows[:HEADER_SEARCH_ROWS]
    cell_counts = [count for count in map(_count_cells, sample) if count > 1]
    if not cell_counts:
        return 0
    typical_count = statistics.median_high(cell_counts)
    for index, row in enumerate(sample):
        cell_count = _count_cells(row)
        if cell_count < 2:
            continue
        merged_count = sum(span - 1 for span in sheet.column_spans.get(row.number, {}).values())
        # A header may leave some columns unnamed, such as the column of row labels.
        unnamed_count = 1 if not row.cells[0] or row.number in sheet.bold_row_numbers else typical_count // 4
        if cell_count + merged_count + unnamed_count >= typical_count:
            return index
    return 0


def _count_header_rows(rows: list[Row], sheet: Sheet) -> int | None:
    """Returns the number of header rows, or None to let `convert_table` infer the number."""
    first_row = rows[0]
    if len(rows) < 2 or _count_cells(first_row) < 2:
        return None
    if first_row.number in sheet.column_spans and len(rows) > 2 and not _has_number(rows[1]):
        return 2  # The merged cells of the first row name groups of columns, and the second row names the columns.
    if first_row.number in sheet.bold_row_numbers:
        return 1
    may_be_form = _count_cells(first_row) == 2 and (not sheet.is_csv or first_row.cells[0].endswith(":"))
    return None if may_be_form or _has_number(first_row) else 1


def _count_cells(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _has_number(row: Row) -> bool:
    return any(_NUMBER_EXCEPT_YEAR.fullmatch(cell) for cell in row.cells)


def _join_cells(row: Row) -> str:
    return " ".join("; ".join(filter(None, row.cells)).replace(":; ", ": ").split())


def _build_cells(row: Row, sheet: Sheet) -> list[Cell]:
    """Returns the cells of `row`. A run of empty cells becomes one cell, so that a sparse sheet stays small."""
    spans = sheet.column_spans.get(row.number, {})
    cells = []
    next_index = 0
    for index in itertools.compress(itertools.count(), row.cells):
        if index > next_index:
            cells.append(Cell("", column_span=index - next_index))
        cells.append(Cell(row.cells[index], column_span=spans.get(index, 1)))
        next_index = index + cells[-1].column_span
    if next_index < len(row.cells):
        cells.append(Cell("", column_span=len(row.cells) - next_index))
    return cells
