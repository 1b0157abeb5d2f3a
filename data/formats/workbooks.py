"""The parser for Excel workbooks with one row per question."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.formats.field_names import Record, RequiredFields
from spanzoo.data.formats.table_rows import Row, find_header, read_table_records

MAX_BYTES = 256 * 2**20
MAX_CELLS = 20_000_000

# Matches the digit placeholders of an Excel number format, such as "#,##0.0#%". "0" is a required digit, and "#" is an
# optional digit.
_DIGIT_PLACEHOLDERS = re.compile(r"(?P<integer>[#0][#0,]*)(?:\.(?P<required>0*)(?P<optional>#*))?(?P<percent>%?)")
_LOCALE_TAG = re.compile(r"\[\$(?P<symbol>[^-\]]*)[^\]]*\]")  # a currency symbol and a locale code, as in "[$€-407]"
_CURRENCY_SYMBOL = re.compile("[$€£¥]")


def read_workbook_records(content: bytes, path: Path, required_fields: RequiredFields) -> Iterator[Record]:
    """Yields the records of the visible sheet that has questions.

    Raises `InputError` if several visible sheets have questions.
    """
    rows_by_title = {}
    header_by_title = {}
    for sheet in open_workbook(content, path).worksheets:
        if sheet.sheet_state != "visible":
            continue
        rows = list(read_sheet_rows(sheet, path, format_cell))
        if header := find_header(rows):
            rows_by_title[sheet.title] = rows
            header_by_title[sheet.title] = header
    if not header_by_title:
        raise InputError(f"{path} is empty. Pass a file with at least one question.")

    titles_with_questions = [
        title
        for title, header in header_by_title.items()
        if header.has_input_fields(required_fields) and header.row_number < rows_by_title[title][-1].number
    ]
    if len(titles_with_questions) > 1:
        raise InputError(
            f"{path} has questions on several sheets: {', '.join(map(format_value, titles_with_questions))}. "
            "Hide all but one, or move the questions to one sheet."
        )
    # If no sheet has questions, selects the sheet with the highest `Header.score`, which gives the most specific error
    # message.
    title = max(titles_with_questions or header_by_title, key=lambda title: header_by_title[title].score)
    yield from read_table_records(rows_by_title[title], header_by_title[title], path, required_fields, row_label="row")


def open_workbook(content: bytes, path: Path) -> Any:
    """Returns `content` as an openpyxl workbook, in which formulas are replaced by their saved results.

    `path` is used only in error messages.
    """
    import openpyxl  # Imported lazily, because it is slow to import.

    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_BYTES:
        raise InputError(f"{path} exceeds the limit of {MAX_BYTES >> 20} MiB uncompressed. Save it as CSV.")
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about unsupported styles and extensions.
            return openpyxl.load_workbook(io.BytesIO(content), data_only=True, keep_links=False)
    except Exception as error:  # openpyxl raises arbitrary exception types for invalid XML.
        raise InputError(f"{path} is a damaged workbook ({type(error).__name__}). Save it again.") from error


def read_sheet_rows(sheet: Any, path: Path, formatter: Callable[[Any], str]) -> Iterator[Row]:
    """Yields the non-empty rows of an openpyxl worksheet. A vertically merged cell is repeated in each of its rows.

    Args:
        sheet: The worksheet.
        path: The file's path, for error messages.
        formatter: The function that converts a cell to text.
    """
    # Reads `sheet._cells` directly. `sheet.max_row` and `sheet.iter_rows` include empty cells that have a style, and
    # such cells may extend to the last row of the sheet.
    cells_by_row: dict[int, dict[int, Any]] = {}
    for (row_number, column_number), cell in sheet._cells.items():
        if cell.value is not None:
            cells_by_row.setdefault(row_number, {})[column_number] = cell
    row_count = max(cells_by_row, default=1)
    column_count = max((max(cells) for cells in cells_by_row.values()), default=1)
    if row_count * column_count > MAX_CELLS:
        raise InputError(f"{path} has a sheet that exceeds the limit of {MAX_CELLS:,} cells. Save it as CSV.")

    for merged_range in sheet.merged_cells.ranges:
        first_cell = sheet.cell(merged_range.min_row, merged_range.min_col)
        for row_number in range(merged_range.min_row, merged_range.max_row + 1):
            if row_number in cells_by_row and first_cell.value is not None:
                cells_by_row[row_number][merged_range.min_col] = first_cell

    for row_number in sorted(cells_by_row):
        texts = [""] * column_count
        for column_number, cell in cells_by_row[row_number].items():
            texts[column_number - 1] = formatter(cell)
        yield Row(row_number, texts)


def format_cell(cell: Any) -> str:
    """Returns the value of a non-empty openpyxl cell as text, with dates in ISO format.

    Excel stores "50%" as 0.5 and "€4.50" as 4.5, so the number format is applied to recover what was typed.
    """
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    if type(value) not in (int, float):
        return str(value)
    positive_format = cell.number_format.split(";")[0]
    return format_number(value, positive_format)


def format_number(value: float, number_format: str) -> str:
    """Applies the digit placeholders, percent sign and leading currency symbol of an Excel number format."""
    number_format = _LOCALE_TAG.sub(r"\g<symbol>", number_format)
    placeholders = _DIGIT_PLACEHOLDERS.search(number_format)
    if not placeholders:
        return f"{value:.15g}"
    groups = placeholders.groupdict(default="")
    if groups["percent"]:
        value *= 100
    thousands_separator = "," if "," in groups["integer"] else ""
    min_decimals = len(groups["required"])
    max_decimals = min_decimals + len(groups["optional"])

    integer_digits, _, decimals = f"{value:{thousands_separator}.{max_decimals}f}".partition(".")
    text = integer_digits.zfill(groups["integer"].count("0"))
    if decimals := decimals.rstrip("0").ljust(min_decimals, "0"):
        text += f".{decimals}"
    prefix = number_format[: placeholders.start()]
    currency_symbol = "".join(_CURRENCY_SYMBOL.findall(prefix))
    return f"{currency_symbol}{text}{groups['percent']}"
