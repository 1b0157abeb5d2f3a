"""Finds the tables among the lines of a region, using drawn rules or the alignment of cells."""

import bisect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from spanzoo.documents.parsers.pdf.navigation import LEADER
from spanzoo.documents.parsers.pdf.page import MIN_HEADING_SCALE, MIN_SPAN_GAP, Line, Page, Rule, Span
from spanzoo.documents.parsers.pdf.paragraphs import is_signature

_MAX_COLUMN_COUNT = 64
_MAX_ROW_STEP = 3.2  # The maximum distance between the baselines of consecutive rows, in ems.

_Interval = tuple[float, float]


@dataclass
class Table:
    """A table that was detected on a page.

    Attributes:
        rows: The text of each cell, with its line breaks.
        boundaries: The x coordinates that separate the columns.
        has_header: Whether bold type or a rule marks the first row as the column names.
        has_bold_keys: Whether the first column is bold.
        page: The number of the page.
        caption: The title above the table.
    """

    rows: list[list[str]]
    boundaries: list[float]
    has_header: bool
    has_bold_keys: bool
    page: int
    caption: str | None = None


def find_tables(lines: list[Line], page: Page, body_size: float) -> Iterator[Line | Table]:
    """Yields `lines` in order, with a `Table` in place of the lines of each table."""
    lines = [_split_at_leaders(line) for line in lines]
    separators = [rule for rule in page.vertical_rules if _separates_cells(rule, lines)]
    for is_ruled, group in itertools.groupby(
        lines, lambda line: any(_rule_crosses_line(rule, line) for rule in separators)
    ):
        group_lines = list(group)
        if is_ruled and len(group_lines) > 1:
            positions = {
                rule.position for rule in separators if any(_rule_crosses_line(rule, line) for line in group_lines)
            }
            yield _make_table(group_lines, sorted(positions)[:_MAX_COLUMN_COUNT], page)
        else:
            yield from _find_unruled_tables(group_lines, page, body_size)


def _split_at_leaders(line: Line) -> Line:
    """Returns `line` with a gap in place of each dot leader."""
    if line.is_monospace or not LEADER.search(line.text):
        return line
    spans = []
    for span in line.spans:
        label_and_value = LEADER.split(span.text, maxsplit=1)
        if len(label_and_value) == 1:
            spans.append(span)
            continue
        label, value = label_and_value
        width = (span.right - span.left) / len(span.text)
        if label:
            spans.append(Span(label, span.left, span.left + width * len(label), span.baseline, span.size, span.is_bold))
        if value:
            spans.append(Span(value, span.right - width * len(value), span.right, span.baseline, span.size))
    return Line(spans) if spans else line


def _rule_crosses_line(rule: Rule, line: Line) -> bool:
    return rule.start < line.baseline - 0.3 * line.size < rule.end


def _separates_cells(rule: Rule, lines: list[Line]) -> bool:
    return any(
        line.spans[0].right - 1 <= rule.position <= line.spans[-1].left + 1 and _rule_crosses_line(rule, line)
        for line in lines
    )


def _find_unruled_tables(lines: list[Line], page: Page, body_size: float) -> Iterator[Line | Table]:
    start = 0
    while start < len(lines):
        end, columns = _find_table_bounds(lines, start, body_size)
        if _has_aligned_cells(lines[start:end]):
            yield _make_table(lines[start:end], [left - 1 for left, _ in columns[1:]], page)
        else:
            yield from lines[start:end]
        start = end


def _find_table_bounds(lines: list[Line], start: int, body_size: float) -> tuple[int, list[_Interval]]:
    """Finds the longest run of lines that begins at index `start` and has consistent gaps between columns.

    Returns the end index of the run, and the x interval of each column.
    """
    first = lines[start]
    if not 1 < len(first.spans) <= _MAX_COLUMN_COUNT or first.is_monospace or is_signature(first):
        return start + 1, []
    columns = [(span.left, span.right) for span in first.spans]
    end = start + 1
    while end < len(lines):
        line, previous = lines[end], lines[end - 1]
        step = (line.baseline - previous.baseline) / line.size
        if is_signature(line) or step > _MAX_ROW_STEP or line.size > MIN_HEADING_SCALE * max(body_size, first.size):
            break
        merged = _merge_intervals(columns, line)
        if merged is None:
            break
        if len(line.spans) == 1 and line.left < columns[0][1]:
            following = lines[end + 1] if end + 1 < len(lines) else line
            is_wrapped_cell = step < 1.35 and not line.text[0].isupper()
            if not is_wrapped_cell and (line.is_bold or following.spans[-1].left < merged[0][1]):
                break
        columns = merged
        end += 1
    return end, columns


def _merge_intervals(columns: list[_Interval], line: Line) -> list[_Interval] | None:
    """Returns `columns` widened to cover `line`, or None if `line` closes the gap between two columns."""
    merged: list[_Interval] = []
    for left, right in sorted(columns + [(span.left, span.right) for span in line.spans]):
        if merged and left < merged[-1][1] + MIN_SPAN_GAP / 2 * line.size:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    starts = [left for left, _ in merged]
    targets = {bisect.bisect_right(starts, left) for left, _ in columns}
    return merged if len(targets) == len(columns) and len(merged) <= _MAX_COLUMN_COUNT else None


def _has_aligned_cells(lines: list[Line]) -> bool:
    """Returns whether `lines` are a table, rather than other text whose wide spaces line up."""
    rows = [line for line in lines if len(line.spans) > 1]
    cells = [span.text for line in rows for span in line.spans]
    # With fewer than 4 rows and a mean cell length under 3 characters, the lines are a formula rather than a table.
    if len(rows) < 4 and sum(map(len, cells)) < 3 * len(cells):
        return False
    statement_count = sum(line.text[0].isdecimal() and line.text.endswith((";", "{", "}")) for line in rows)
    if 3 * statement_count > len(rows):  # The lines are code with line numbers.
        return False
    if len(rows) != 2:
        return len(rows) > 2
    first, second = (line.spans[1] for line in rows)
    gaps = [line.spans[1].left - line.spans[0].right for line in rows]
    return abs(first.left - second.left) < 0.5 or min(gaps) > 2 * first.size


def _make_table(lines: list[Line], boundaries: list[float], page: Page) -> Table:
    rules = [rule.position for rule in page.horizontal_rules if rule.start < boundaries[0] - 2 < rule.end]
    bands = [list(band) for _, band in itertools.groupby(lines, lambda line: bisect.bisect(rules, line.baseline - 1))]
    # A band is the lines between two horizontal rules. If rules separate only the header from the body, a band has
    # several rows, and `_split_rows` separates the rows by their text.
    rows = []
    for band in bands:
        is_single_row = len(bands) > 2 and not _has_several_full_lines(band, boundaries)
        rows += [band] if is_single_row else _split_rows(band, boundaries)
    cells = [_get_cells(row, boundaries) for row in rows]
    is_header_bold = all(line.is_bold for line in rows[0])
    is_header_ruled = len(bands) == 2 and len(bands[0]) <= 2 < len(lines)
    has_bold_keys = all(row[0].spans[0].is_bold for row in rows)
    return Table(cells, boundaries, is_header_bold or is_header_ruled, has_bold_keys, page.number)


def _get_column_indices(line: Line, boundaries: list[float]) -> set[int]:
    return {bisect.bisect(boundaries, span.left + 1) for span in line.spans}


def _has_several_full_lines(lines: list[Line], boundaries: list[float]) -> bool:
    full_lines = [line for line in lines if len(_get_column_indices(line, boundaries)) > len(boundaries)]
    return len(full_lines) > 2 and not any(line.spans[-1].text[0].islower() for line in full_lines)


def _split_rows(lines: list[Line], boundaries: list[float]) -> list[list[Line]]:
    """Groups `lines` into table rows. `boundaries` are the x coordinates that separate the columns.

    A line that contains only wrapped cell text continues the previous row.
    """
    rows = [[lines[0]]]
    for previous, line in itertools.pairwise(lines):
        indices = _get_column_indices(line, boundaries)
        is_close = line.baseline - previous.baseline < 1.35 * line.size
        if 0 not in indices:
            is_continuation = len(indices) == 1 or (is_close and not line.text[0].isdigit())
        elif len(indices) == 1:
            is_continuation = is_close and not line.text[0].isupper()
        else:
            is_lowercase = all(span.text[0].islower() for span in line.spans)
            is_continuation = is_close and is_lowercase and all(span.text[0].isupper() for span in rows[-1][0].spans)
            is_continuation = is_continuation and len(rows) > 1
        if is_continuation:
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _get_cells(lines: list[Line], boundaries: list[float]) -> list[str]:
    cells: list[list[str]] = [[] for _ in range(len(boundaries) + 1)]
    for line in lines:
        for span in line.spans:
            cells[bisect.bisect(boundaries, span.left + 1)].append(span.text)
    return ["\n".join(texts) for texts in cells]
