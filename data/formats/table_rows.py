"""Header detection and record extraction for tables, shared by the CSV and Excel parsers."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.formats.field_names import INPUT_FIELDS, Record, RequiredFields, match_fields, normalize_name
from spanzoo.data.formats.field_values import parse_answer_cells

HEADER_SEARCH_ROWS = 50

_WIDTH_SAMPLE_ROWS = 1000
_MAX_COLUMNS_SHOWN = 20
_SENTENCE_ENDINGS = tuple(".!?…。\"”')]")


class Row(NamedTuple):
    """A table row. `number` is its line in a text file or its row in a worksheet, counted from 1."""

    number: int
    cells: list[str]


class Header(NamedTuple):
    """A table's header row, or a candidate for it.

    Attributes:
        row_number: The `Row.number` of the header.
        names: The column names.
        separator: The character between cells. It is empty for a worksheet.
    """

    row_number: int
    names: tuple[str, ...]
    separator: str = ""

    def has_input_fields(self, required_fields: RequiredFields) -> bool:
        """Returns whether the header has a column for each of `INPUT_FIELDS` that is in `required_fields`."""
        return set(required_fields) & set(INPUT_FIELDS) <= match_fields(self.names).keys()

    @property
    def score(self) -> tuple[int, ...]:
        """A sort key that is highest for the real header, and lower for title rows and data rows.

        The key is (number of `INPUT_FIELDS` matched, number of all fields matched, -`row_number`, column count).
        """
        fields = match_fields(self.names)
        input_field_count = sum(field in fields for field in INPUT_FIELDS)
        return input_field_count, len(fields), -self.row_number, len(self.names)

    @property
    def has_space_after_separator(self) -> bool:
        return any(name.startswith(" ") for name in self.names)


def find_header(rows: Iterable[Row], separator: str = "") -> Header | None:
    """Returns the row with the highest `Header.score` among the first `HEADER_SEARCH_ROWS` non-empty `rows`.

    Returns None if all `rows` are empty.
    """
    non_empty_rows = (row for row in rows if any(row.cells))
    first_rows = itertools.islice(non_empty_rows, HEADER_SEARCH_ROWS)
    candidates = [Header(row.number, tuple(row.cells), separator) for row in first_rows]
    return max(candidates, key=lambda header: header.score, default=None)


def select_data_rows(rows: Iterable[Row], header: Header) -> Iterator[Row]:
    """Yields the rows below `header`, except for blank rows and repetitions of the header."""
    names = [name.strip() for name in header.names]
    for row in rows:
        cells = [cell.strip() for cell in row.cells]
        if row.number > header.row_number and any(cells) and cells != names:
            yield row


def read_table_records(
    rows: Iterable[Row], header: Header, path: Path, required_fields: RequiredFields, row_label: str = "line"
) -> Iterator[Record]:
    """Yields a record for each data row. `Record.location` is `row_label` followed by the row's number."""
    column_by_field = _find_columns(header, path, required_fields)
    reads_answers = "answer" in required_fields
    column_count = len(header.names)
    data_rows = select_data_rows(rows, header)
    sample_rows = list(itertools.islice(data_rows, _WIDTH_SAMPLE_ROWS))
    # Some tools end every row with extra separators. `expected_width` is therefore the width of the header or of the
    # narrowest sampled row, whichever is greater.
    expected_width = column_count
    if len(sample_rows) > 1:
        expected_width = max(column_count, min(len(row.cells) for row in sample_rows))

    hint = f"quote the cells that contain {header.separator!r}"
    for row_number, cells in itertools.chain(sample_rows, data_rows):
        fields: dict[str, Any] = {field: cells[index] for field, index in column_by_field.items() if index < len(cells)}
        is_too_wide = len(cells) > expected_width
        split_field = None
        # If `reads_answers` is true, `_find_split_field` runs only on rows that exceed `expected_width`. In any other
        # row, a split field is detected later, when the answer fails to align with the context.
        if is_too_wide or not reads_answers:
            split_field = _find_split_field(cells, column_by_field, header.separator, is_too_wide)

        error = ""
        if any(cell.strip() for cell in cells[column_count:]):
            error = f"it has {len(cells)} cells, not {column_count}; {hint}"
        elif split_field:
            next_cell = cells[column_by_field[split_field] + 1]
            error = f"its {split_field} seems to continue in the next cell, {format_value(next_cell)}; {hint}"
        elif reads_answers:
            parse_answer_cells(fields)
        yield Record(f"{row_label} {row_number}", fields, error)


def _find_split_field(
    cells: list[str], column_by_field: dict[str, int], separator: str, is_too_wide: bool
) -> str | None:
    """Returns "question" or "context" if an unquoted `separator` seems to have split that field across two cells.

    Returns None if neither field seems to be split. The check inspects the cells' text, because the cell count doesn't
    reveal a split if the row's last cells were empty.
    """
    if separator not in (",", ";"):
        return None
    for field in INPUT_FIELDS:
        index = column_by_field.get(field)
        if index is None or index + 1 >= len(cells):
            continue
        cell = cells[index]
        next_cell = cells[index + 1]
        was_quoted = separator in cell
        next_cell_is_blank_or_answer = next_cell.strip() in cell
        if was_quoted or next_cell_is_blank_or_answer:
            continue
        ends_sentence = cell.rstrip().endswith(_SENTENCE_ENDINGS)
        sentence_continues = next_cell.startswith(" ") and not ends_sentence
        if field == "question" and sentence_continues and next_cell.rstrip().endswith("?"):
            return field
        if field == "context" and (sentence_continues or (is_too_wide and not ends_sentence)):
            return field
    return None


def _find_columns(header: Header, path: Path, required_fields: RequiredFields) -> dict[str, int]:
    """Maps each field to its column index. Raises `InputError` for a missing or ambiguous column."""
    name_by_field = match_fields(header.names)
    if missing_fields := [field for field in required_fields if field not in name_by_field]:
        found_names = ", ".join(format_value(name) for name in header.names[:_MAX_COLUMNS_SHOWN])
        raise InputError(
            f"{path} has no {' or '.join(map(repr, missing_fields))} column. The columns found are: {found_names}. "
            f"Add a header row with the columns {', '.join(required_fields)}."
        )
    normalized_names = [normalize_name(name) for name in header.names]
    for name in name_by_field.values():
        if normalized_names.count(normalize_name(name)) > 1:
            raise InputError(f"{path} has several columns named {format_value(name)}. Rename all but one.")
    return {field: header.names.index(name) for field, name in name_by_field.items()}
