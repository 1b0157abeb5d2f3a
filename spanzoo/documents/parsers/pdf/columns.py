"""Splits a page into regions, such as columns. Each region is read from top to bottom."""

import itertools
from collections import Counter
from collections.abc import Iterator
from statistics import median

from spanzoo.documents.parsers.pdf.page import Line, Rule, Span

_MIN_COLUMN_LINE_COUNT = 3
_MIN_COLUMN_LINE_LENGTH = 18  # The minimum length of a line in a text column, in characters.
_MIN_LONG_COLUMN_LINE_COUNT = 8
_MAX_GUTTER_CANDIDATES = 4
_MAX_DEPTH = 6


def split_columns(lines: list[Line], horizontal_rules: list[Rule], depth: int = 0) -> Iterator[list[Line]]:
    """Yields the lines of each column, and of the full-width parts above and below the columns, in reading order.

    `horizontal_rules` are used to detect tables, which must not be split into text columns. `depth` is the recursion
    depth, which is limited to `_MAX_DEPTH`.
    """
    if not lines:
        return
    for gutter in _find_gutter_candidates(lines) if depth < _MAX_DEPTH else []:
        for start, end in _find_uncrossed_ranges(lines, gutter):
            left = _select_spans(lines[start:end], float("-inf"), gutter)
            right = _select_spans(lines[start:end], gutter, float("inf"))
            if _are_text_columns(left, right) and not _is_ruled_table(right, gutter, horizontal_rules):
                for region in (lines[:start], left, right, lines[end:]):
                    yield from split_columns(region, horizontal_rules, depth + 1)
                return
    yield lines


def _find_gutter_candidates(lines: list[Line]) -> list[float]:
    """Returns the candidate x coordinates of a gutter, the gap between two columns.

    Each candidate is about 3 points left of an x coordinate at which two or more spans start. A span counts only if it
    has at least `_MIN_COLUMN_LINE_LENGTH` characters and is indented by more than 8 ems.
    """
    margin = min(line.left for line in lines)
    counts = Counter(
        span.left // 2 * 2
        for line in lines
        for span in line.spans
        if len(span.text) >= _MIN_COLUMN_LINE_LENGTH and span.left > margin + 8 * span.size
    )
    return sorted(left - 3 for left, count in counts.most_common(_MAX_GUTTER_CANDIDATES) if count > 1)


def _find_uncrossed_ranges(lines: list[Line], gutter: float) -> Iterator[tuple[int, int]]:
    """Yields the index range of each run of lines that have no text at x = `gutter`."""
    start = 0
    for is_crossed, group in itertools.groupby(
        lines, key=lambda line: any(span.left < gutter < span.right for span in line.spans)
    ):
        end = start + len(list(group))
        if not is_crossed and end - start >= _MIN_COLUMN_LINE_COUNT:
            yield start, end
        start = end


def _select_spans(lines: list[Line], left: float, right: float) -> list[Line]:
    selections = ([span for span in line.spans if left <= span.left < right] for line in lines)
    return [Line(spans) for spans in selections if spans]


def _are_text_columns(left: list[Line], right: list[Line]) -> bool:
    """Returns whether `left` and `right` are columns of wrapped prose. The right column may be shorter."""
    if len(left) < _MIN_COLUMN_LINE_COUNT or len(right) < 2:
        return False
    if right[0].baseline > left[-1].baseline or left[0].baseline > right[-1].baseline:
        return False
    left_spans = [line.spans[-1] for line in left]
    right_spans = [line.spans[0] for line in right]
    left_count, right_count = _count_wrapped_lines(left_spans), _count_wrapped_lines(right_spans)
    if min(left_count, right_count) >= _MIN_LONG_COLUMN_LINE_COUNT or _are_independent_columns(left, right):
        return True
    if left_count < max(0.3 * len(left), 2) or right_count < 0.15 * len(right):
        return False
    # Rules out a table, in which each row starts with a capital letter on the same baseline in both columns.
    left_starts = {round(line.baseline) for line in left[1:] if line.text[0].isupper()}
    right_starts = {round(line.baseline) for line in right[1:] if line.text[0].isupper()}
    return len(left_starts & right_starts) < max(0.7 * len(left_starts), 2)


def _are_independent_columns(left: list[Line], right: list[Line]) -> bool:
    """Returns whether `left` and `right` have similar widths and line counts, but share few baselines.

    The two sides are then not a table, because the cells of a table row share a baseline.
    """
    line_counts = len(left), len(right)
    widths = [max(line.right for line in side) - min(line.left for line in side) for side in (left, right)]
    if min(line_counts) < max(_MIN_LONG_COLUMN_LINE_COUNT, 0.6 * max(line_counts)) or min(widths) < 0.7 * max(widths):
        return False
    shared_baselines = {round(line.baseline) for line in left} & {round(line.baseline) for line in right}
    return 2 * len(shared_baselines) < min(line_counts)


def _count_wrapped_lines(spans: list[Span]) -> int:
    """Returns the number of wrapped lines in `spans`.

    A wrapped line fills the width of its column, and its sentence continues in the next span.
    """
    long_spans = [span for span in spans if len(span.text) >= _MIN_COLUMN_LINE_LENGTH and not span.is_monospace]
    if not long_spans:
        return 0
    min_width = 0.8 * median(span.right - span.left for span in long_spans)
    return sum(
        len(span.text) >= _MIN_COLUMN_LINE_LENGTH
        and span.text.count(" ") >= 2
        and span.right - span.left >= min_width
        and not span.is_monospace
        and not span.text.endswith(".")
        and following.text[0].isalpha()
        and not following.text[0].isupper()
        and following.baseline - span.baseline < 1.7 * span.size
        for span, following in itertools.pairwise(spans)
    )


def _is_ruled_table(lines: list[Line], gutter: float, horizontal_rules: list[Rule]) -> bool:
    top, bottom = lines[0].baseline, lines[-1].baseline
    return any(top < rule.position < bottom and rule.start < gutter < rule.end for rule in horizontal_rules)
