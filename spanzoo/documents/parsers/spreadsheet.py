"""Parses CSV, TSV and Excel (.xlsx) tables."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import open_text
from spanzoo.data.formats.csv_text import SEPARATORS, preview_csv_rows, read_csv_rows
from spanzoo.data.formats.table_rows import HEADER_SEARCH_ROWS, Header, Row
from spanzoo.data.formats.workbooks import open_workbook, read_sheet_rows
from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.parsers.office.cell_formats import format_displayed_cell
from spanzoo.documents.parsers.office.errors import wrap_parser_errors
from spanzoo.documents.parsers.office.omissions import Omissions
from spanzoo.documents.parsers.office.package import OfficePackage, open_package
from spanzoo.documents.parsers.office.sheet import Sheet, append_sheet

MAX_CELLS = 1_000_000
MAX_CHARACTERS = 50_000_000

# Matches a line such as "sep=;", which Excel accepts as the first line of a CSV file to declare the separator.
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_DEFAULT_SHEET_NAME = re.compile(r"(Sheet|Tabelle|Feuil|Hoja|Foglio|Blad|Planilha) ?\d*")
_CELL_END = re.compile(rb"</(?:\w+:)?c>")
_CELL_RANGE = re.compile(rb"<(?:\w+:)?(?:mergeCell|hyperlink)\s(?:[^<>]*\s)?ref\s*=\s*[\"']([^\"'<>]*)")
_FORMULA_WITHOUT_RESULT = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_OMISSION_BY_DIRECTORY = {
    "xl/media": "image(s)",
    "xl/charts": "chart(s)",
    "xl/embeddings": "embedded object(s)",
}


def parse_csv(content: bytes, path: Path) -> Document:
    """Parses a CSV or TSV file into one block per row. The separator may be a comma, a tab, a semicolon or "|".

    Raises:
        InputError: If the file isn't UTF-8, has an unmatched quotation mark, or is over a size limit.
    """
    document = Document([])
    with open_text(content, path) as stream:
        directive = _SEPARATOR_DIRECTIVE.fullmatch(stream.readline())
        header = _detect_dialect(stream, path)
        rows = read_csv_rows(stream, path, header)
        if directive:
            next(rows)
        append_sheet(document, Sheet(_SizeBudget(path).collect_rows(rows), is_csv=True))
    return document


def parse_excel(content: bytes, path: Path) -> Document:
    """Parses the visible cells of a workbook into one block per row. Each sheet's name is a heading.

    Raises:
        InputError: If the file is damaged, encrypted or over a size limit.
    """
    document = Document([])
    omissions = Omissions()
    budget = _SizeBudget(path)
    with open_package(content, path, "workbook") as package:
        _inspect_parts(package, path, omissions)
        main_part = package.find_related_part("", "officeDocument") or "xl/workbook.xml"
        sheet_count = len(package.get_root(main_part).findall("{*}sheets/{*}sheet"))
        workbook = open_workbook(package.serialize_archive(), path)
    # openpyxl silently skips the sheets that it can't read.
    omissions.add("unreadable sheet(s)", sheet_count - len(workbook.sheetnames))
    for worksheet in workbook.worksheets:
        if worksheet.sheet_state != "visible":
            omissions.add("hidden sheet(s)")
            continue
        with wrap_parser_errors(path, "workbook"):  # openpyxl resolves a cell's style on first use.
            sheet = _read_worksheet(worksheet, path, budget, omissions)
        if sheet.rows and (document.blocks or not _DEFAULT_SHEET_NAME.fullmatch(worksheet.title)):
            document.blocks.append(Block(BlockType.HEADING, worksheet.title, 1))
        append_sheet(document, sheet)
    document.omissions += omissions.format_descriptions()
    return document


class _SizeBudget:
    """Enforces the limits on the cells and the text of the file `path`, across all of its sheets."""

    _MAX_EMPTY_CELL_RATIO = 20

    def __init__(self, path: Path) -> None:
        self._path = path
        self._cell_count = 0
        self._position_count = 0
        self._character_count = 0

    def collect_rows(self, rows: Iterable[Row]) -> list[Row]:
        """Returns the non-empty `rows` with stripped cells. Raises `InputError` as soon as a size limit is exceeded."""
        collected_rows = []
        for row in rows:
            cells = [cell.strip() for cell in row.cells]
            self._cell_count += len(cells) - cells.count("")
            self._position_count += len(cells) + 1
            self._character_count += sum(map(len, cells))
            if self._cell_count > MAX_CELLS or self._position_count > self._MAX_EMPTY_CELL_RATIO * MAX_CELLS:
                raise _make_limit_error(self._path, f"{MAX_CELLS:,} cells")
            if self._character_count > MAX_CHARACTERS:
                raise _make_limit_error(self._path, f"{MAX_CHARACTERS:,} characters")
            if any(cells):
                collected_rows.append(Row(row.number, cells))
        return collected_rows


def _make_limit_error(path: Path, limit: str) -> InputError:
    return InputError(f"{path} has more than {limit}, which is the limit. Split it into smaller files.")


def _detect_dialect(stream: TextIO, path: Path) -> Header:
    """Detects the separator that maximizes the number of rows with an equal cell count.

    Returns a `Header` with the separator and the first row that has this cell count.
    """
    best_score = (0, 0, 0)
    best_header = Header(0, (), "\t" if ".tsv" in path.suffixes else ",")
    for separator in SEPARATORS:
        non_empty_rows = (row for row in preview_csv_rows(stream, separator) if any(row.cells))
        rows = list(itertools.islice(non_empty_rows, 2 * HEADER_SEARCH_ROWS))
        row_count_by_width = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        for width, row_count in row_count_by_width.most_common(1):
            # In a tie, any other separator outranks the comma, because commas are the most likely to occur in cell
            # text.
            score = (row_count, separator != ",", width)
            if score > best_score:
                first_row = next(row for row in rows if len(row.cells) == width)
                best_score = score
                best_header = Header(first_row.number, tuple(first_row.cells), separator)
    return best_header


def _inspect_parts(package: OfficePackage, path: Path, omissions: Omissions) -> None:
    """Checks the cell limit before openpyxl allocates the cells, and records the content that openpyxl ignores."""
    from openpyxl.utils import range_boundaries

    cell_count = 0
    for name, markup in package.iterate_parts():
        directory, _, filename = name.rpartition("/")
        if directory in _OMISSION_BY_DIRECTORY and filename and not filename.startswith(("colors", "style")):
            omissions.add(_OMISSION_BY_DIRECTORY[directory])
        omissions.add("comment(s)", markup.count(b"<comment "))
        omissions.add("text box(es)", markup.count(b'txBox="1"'))
        omissions.add("formula(s) without a saved result", len(_FORMULA_WITHOUT_RESULT.findall(markup)))
        cell_count += len(_CELL_END.findall(markup))
        # Counts the cells of merged ranges and hyperlink ranges, because openpyxl creates an object for each such cell.
        for reference in _CELL_RANGE.findall(markup):
            first_column, first_row, last_column, last_row = range_boundaries(reference.decode())
            width = (last_column or 2**14) - (first_column or 1) + 1
            height = (last_row or 2**20) - (first_row or 1) + 1
            cell_count += abs(width * height) - 1
    if cell_count > MAX_CELLS:
        raise _make_limit_error(path, f"{MAX_CELLS:,} cells")


def _read_worksheet(worksheet: Any, path: Path, budget: _SizeBudget, omissions: Omissions) -> Sheet:
    """Returns the cells of an openpyxl worksheet, without its hidden rows and its hidden or empty columns."""
    all_rows = budget.collect_rows(read_sheet_rows(worksheet, path, format_displayed_cell))
    hidden_row_numbers = {number for number, dimension in worksheet.row_dimensions.items() if dimension.hidden}
    rows = [row for row in all_rows if row.number not in hidden_row_numbers]
    omissions.add("hidden row(s)", len(all_rows) - len(rows))

    used_columns = {index for row in rows for index, cell in enumerate(row.cells) if cell}
    visible_columns = set(used_columns)
    for dimension in worksheet.column_dimensions.values():
        if dimension.hidden and dimension.min and dimension.max:
            visible_columns.difference_update(range(dimension.min - 1, min(dimension.max, 2**14)))
    omissions.add("hidden column(s)", len(used_columns) - len(visible_columns))
    columns = sorted(visible_columns)

    sheet = Sheet([])
    for row in rows:
        filled_columns = [index for index in columns if row.cells[index]]
        if filled_columns:
            sheet.rows.append(Row(row.number, [row.cells[index] for index in columns]))
            if all(worksheet.cell(row.number, index + 1).font.bold for index in filled_columns):
                sheet.bold_row_numbers.add(row.number)
    for merged_range in worksheet.merged_cells.ranges:
        first_index = bisect.bisect_left(columns, merged_range.min_col - 1)
        width = bisect.bisect_left(columns, merged_range.max_col) - first_index
        if width > 1:
            sheet.column_spans.setdefault(merged_range.min_row, {})[first_index] = width
    return sheet
