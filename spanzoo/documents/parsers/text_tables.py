"""Parses the two reStructuredText table styles that are drawn with characters: grid tables and simple tables."""

import itertools
import re

from spanzoo.documents.tables import Cell

_MAX_COLUMN_COUNT = 100


def parse_grid_table(lines: list[str]) -> tuple[list[list[Cell]], int]:
    """Returns the rows and the header row count of a table with borders such as "+---+".

    The list of rows is empty if `lines` are not a grid table.
    """
    borders = [line for line in lines if line.startswith("+")]
    edges = sorted({match.start() for border in borders for match in re.finditer(r"\+", border)})
    if not 2 < len(edges) <= _MAX_COLUMN_COUNT or not all(line.startswith(("+", "|")) for line in lines):
        return [], 0
    rows = []
    header_row_count = 0
    for is_border, group in itertools.groupby(lines, key=lambda line: line.startswith("+") or "+--" in line):
        row_lines = list(group)
        if not is_border:
            rows.append(_split_grid_row(row_lines, edges))
        elif "=" in row_lines[0]:
            header_row_count = len(rows)
    return rows, header_row_count


def parse_simple_table(lines: list[str]) -> tuple[list[list[Cell]], int]:
    """Returns the rows and the header row count of a table with borders such as "=====  =====".

    A line with an empty first column continues the row above it.
    """
    starts = [match.start() for match in re.finditer("=+", lines[0])]
    if len(starts) > _MAX_COLUMN_COUNT:
        return [], 0
    rows: list[list[list[str]]] = []
    header_row_count = 0
    for line in lines[1:]:
        if not line.strip("=- "):
            if line.startswith("=") and line is not lines[-1]:
                header_row_count = len(rows)
            continue
        texts = [line[start:end] for start, end in itertools.zip_longest(starts, starts[1:])]
        if texts[0].strip() or len(rows) == header_row_count:
            rows.append([[] for _ in texts])
        for cell_lines, text in zip(rows[-1], texts, strict=True):
            cell_lines.append(text)
    return [[Cell(" ".join(cell_lines)) for cell_lines in row] for row in rows], header_row_count


def _split_grid_row(lines: list[str], edges: list[int]) -> list[Cell]:
    """Splits the `lines` of one table row into cells.

    `edges` are the offsets of the column borders. If the row has no "|" at an edge, one cell spans both adjacent
    columns.
    """
    inner_columns = [column for column in range(1, len(edges) - 1) if lines[0][edges[column] :].startswith("|")]
    cells = []
    for first, end in itertools.pairwise([0, *inner_columns, len(edges) - 1]):
        end_offset = edges[end] if end < len(edges) - 1 else None
        text = " ".join(line[edges[first] + 1 : end_offset].strip("| ") for line in lines)
        cells.append(Cell(text, column_span=end - first))
    return cells
