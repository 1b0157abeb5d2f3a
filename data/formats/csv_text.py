"""The parser for CSV and TSV files with one row per question."""

import csv
import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from spanzoo.data.errors import InputError
from spanzoo.data.formats.field_names import Record, RequiredFields
from spanzoo.data.formats.table_rows import Header, Row, find_header, read_table_records

SEPARATORS = ",\t;|"


def read_csv_records(stream: TextIO, path: Path, required_fields: RequiredFields) -> Iterator[Record]:
    """Returns the records of `stream`.

    Each of `SEPARATORS` is tried, and the separator whose header has the highest `Header.score` is used.
    """
    headers = []
    for separator in SEPARATORS:
        if header := find_header(preview_csv_rows(stream, separator), separator):
            headers.append(header)
    if not headers:
        raise InputError(f"{path} is empty. Pass a file with at least one question.")
    header = max(headers, key=lambda header: header.score)
    return read_table_records(read_csv_rows(stream, path, header), header, path, required_fields)


def preview_csv_rows(stream: TextIO, separator: str) -> Iterator[Row]:
    """Yields the rows of `stream`, split by `separator`, and ignores quoting errors.

    `Row.number` is the number of the row's last line.
    """
    csv.field_size_limit(2**31 - 1)  # The default limit rejects cells of more than 131,072 characters.
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator)
    for cells in reader:
        yield Row(reader.line_num, cells)


def read_csv_rows(stream: TextIO, path: Path, header: Header) -> Iterator[Row]:
    """Yields all rows of `stream`, in the dialect of `header`. `Row.number` is the number of the row's first line."""
    is_unquoted = header.separator == "\t" and _is_unquoted_tsv(stream, header)
    stream.seek(0)
    reader = csv.reader(
        stream,
        delimiter=header.separator,
        quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=header.has_space_after_separator,
        strict=True,  # Otherwise an unclosed quote would silently merge all later rows into one cell.
    )
    line_number = 1
    try:
        for cells in reader:
            yield Row(line_number, cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line_number}, has an unmatched quotation mark, or the file is truncated ({error}). "
            'Enclose the whole cell in quotes, and write each " inside it as "".'
        ) from error


def _is_unquoted_tsv(stream: TextIO, header: Header) -> bool:
    """Returns whether the quotation marks in `stream` are literal characters.

    They are literal if `stream` fails to parse as quoted TSV, and every non-blank data line has as many cells as
    `header`.
    """
    stream.seek(0)
    with suppress(csv.Error):
        for _ in csv.reader(stream, delimiter="\t", strict=True):
            pass
        return False
    stream.seek(0)
    data_lines = itertools.islice(stream, header.row_number, None)
    return all(line.isspace() or line.count("\t") == len(header.names) - 1 for line in data_lines)
