"""Removes running heads (repeated headers and footers), page numbers, tables of contents and indexes."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from spanzoo.documents.parsers.pdf.page import MIN_HEADING_SCALE, Line, Page

_PAGE_NUMBER = re.compile(r"[-–— \[]*(page )?(\d{1,5}|[ivx]+)( ?(/|of) ?\d+)?[-–— \]]*", re.IGNORECASE)
_EMBEDDED_PAGE_NUMBER = re.compile(r"\bpage (\d{1,5})\b|[|·•–—] (\d{1,5})$|^(\d{1,5}) [|·•–—]", re.IGNORECASE)
# Matches a currency amount. A line with an amount, such as an invoice total, is not a running head even if the line
# repeats.
_AMOUNT = re.compile(r"[$€£¥] ?\d|\d ?€")
_MARGIN_FRACTION = 0.2  # Running heads are within this fraction of the page's height from its top or bottom.
_MIN_REPEAT_COUNT = 3
_MAX_MARGIN_LINE_COUNT = 3

LEADER = re.compile(r" ?(?:[.·…_] ?){4,}")
_PAGE_REFERENCE = re.compile(r"(?<=[ .,])(\d{1,5}|[ivx]{1,6})$")
_CONTENTS_HEADING = re.compile(r"((table of|short|brief|detailed) )?contents|list of \w+", re.IGNORECASE)
_INDEX_HEADING = re.compile(r"([\w.,]+ ){0,7}index( of [\w ]{1,40})?", re.IGNORECASE)


def remove_running_heads(pages: list[Page], body_size: float) -> None:
    """Removes page numbers and running heads from `pages`.

    On the first page, a running head is removed only if it contains a page number.
    """
    candidates = {line: page for page in pages for line in _find_margin_lines(page)}
    keys = {line: set(_get_repeat_keys(line, page, body_size)) for line, page in candidates.items()}
    key_counts = Counter(key for line_keys in keys.values() for key in line_keys)
    min_count = max(min(_MIN_REPEAT_COUNT, len(pages)), 2)
    repeated = {line for line in candidates if any(key_counts[key] >= min_count for key in keys[line])}

    # Counts all lines and the repeated lines at each y coordinate. A header with a chapter name rarely repeats, but it
    # has the same y coordinate as the repeated headers. Conversely, a repeated line is body text if most pages have
    # body text at the line's y coordinate.
    line_counts = Counter(_get_height_key(line) for page in pages for line in page.lines)
    repeated_counts = Counter(_get_height_key(line) for line in repeated)

    def is_running_head(line: Line, page: Page) -> bool:
        if len(pages) > 1 and _PAGE_NUMBER.fullmatch(line.text):
            return True
        # "Chapter" repeats as the first line of each chapter title, but is not a running head.
        if line.text.lower() == "chapter":
            return False
        height = _get_height_key(line)
        if 2 * repeated_counts[height] <= line_counts[height] or line.size > MIN_HEADING_SCALE * body_size:
            return False
        if _get_page_numbers(line):
            return True
        return page.number > 1 and line in repeated and not _AMOUNT.search(line.text)

    for page in pages:
        page.lines = [line for line in page.lines if not (line in candidates and is_running_head(line, page))]


def _find_margin_lines(page: Page) -> Iterator[Line]:
    """Yields the lines at the top and bottom of `page` that are separated from the body by a gap."""
    margin = _MARGIN_FRACTION * (page.bottom - page.top)
    for lines, edge in ((page.lines, page.top), (page.lines[::-1], page.bottom)):
        for index, line in enumerate(lines[:_MAX_MARGIN_LINE_COUNT]):
            if abs(line.baseline - edge) > margin:
                break
            if index + 1 == len(lines):  # The page has no body text.
                yield lines[0]
                break
            if abs(lines[index + 1].baseline - line.baseline) > 1.9 * line.size:
                yield from lines[: index + 1]
                break
            if index == 0 and abs(line.baseline - edge) < margin / 2:
                yield line


def _get_height_key(line: Line) -> int:
    return round(line.baseline / 2)


def _get_page_numbers(line: Line) -> list[int]:
    """Returns the numbers in `line` that are formatted as page numbers. "Page 3" qualifies; "Invoice 1002" doesn't."""
    if len(line.spans) > 3:  # The line is a table row.
        return []
    matches = [_PAGE_NUMBER.fullmatch(span.text) for span in line.spans]
    numbers = [match[2] for match in matches if match]
    numbers += ["".join(groups) for groups in _EMBEDDED_PAGE_NUMBER.findall(line.text)]
    return [int(number) for number in numbers if number.isdecimal()]


def _get_repeat_keys(line: Line, page: Page, body_size: float) -> Iterator[tuple[str | int, int]]:
    """Yields the keys under which `line` is compared with the lines of other pages.

    Each key pairs a value with the line's y coordinate. The first key's value is the line's text. In the other keys,
    the value is a printed page number minus `page.number`. This difference is constant across pages.
    """
    height = _get_height_key(line)
    yield line.text, height
    for number in _get_page_numbers(line):
        yield number - page.number, height
    # In a small font, a bare number is also treated as a page number, as in "Annual report 12".
    if line.size < body_size:
        for digits in re.findall(r"^\d{1,4}(?= )|(?<= )\d{1,4}$", line.text):
            if int(digits) <= page.number:
                yield int(digits) - page.number, height


def remove_contents_and_index(pages: list[Page], body_size: float) -> None:
    """Removes tables of contents and indexes, and records them in each page's `omissions`."""
    line_texts = {_normalize_title(line.text) for page in pages for line in page.lines if not LEADER.search(line.text)}
    is_in_contents = is_in_index = False
    for page in pages:
        is_in_index = _remove_index(page, body_size, is_in_index)
        is_in_contents = _remove_contents(page, len(pages), line_texts, is_in_contents)


def _normalize_title(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text).lower()


def _remove_index(page: Page, body_size: float, is_continuation: bool) -> bool:
    """Removes the part of `page` that is an alphabetical index. Returns whether an index was found.

    An index must start with a heading whose font size exceeds `MIN_HEADING_SCALE * body_size`. No heading is required
    if `is_continuation` is true, which means that the previous page had an index.
    """
    headings = (
        index
        for index, line in enumerate(page.lines)
        if line.size > MIN_HEADING_SCALE * body_size and _INDEX_HEADING.fullmatch(line.text)
    )
    start = 0 if is_continuation else next(headings, None)
    if start is None:
        return False
    lines = [line for line in page.lines[start:] if len(line.text) > 3]
    reference_count = sum(bool(re.search(r"[.,] ?\d{1,5}\b(?!\.)", line.text)) for line in lines)
    if reference_count < max(0.6 * len(lines), 2):
        return False
    del page.lines[start:]
    page.omissions.add("the index")
    return True


def _remove_contents(page: Page, page_count: int, line_texts: set[str], is_continuation: bool) -> bool:
    """Removes the part of `page` that is a table of contents. Returns whether any lines were removed.

    Dot leaders alone are not sufficient, because a price list also has them. In a table of contents, the numbers are
    ascending page numbers, and the entries are headings.

    Args:
        page: The page to edit in place.
        page_count: The number of pages in the file, which is the maximum valid page number.
        line_texts: The normalized text of each line in the file that has no dot leader, for matching the entries.
        is_continuation: Whether the previous page had a table of contents.
    """
    lines = page.lines
    heading = next((index for index, line in enumerate(lines) if _CONTENTS_HEADING.fullmatch(line.text)), None)
    references = {
        index: match[1]
        for index, line in enumerate(lines)
        if (match := _PAGE_REFERENCE.search(line.text[-10:]))
        and (LEADER.search(line.text) or (line.spans[-1].text == match[1] and (heading is not None or is_continuation)))
    }
    numbers = [int(number) for number in references.values() if number.isdecimal()]
    if not numbers or max(numbers) > page_count:
        return False
    start, end = min(references), max(references) + 1
    descent_count = sum(second < first for first, second in itertools.pairwise(numbers))
    if descent_count > 0.1 * len(numbers) or len(references) < 0.4 * (end - start):
        return False
    titles = (_normalize_title(lines[index].text.removesuffix(number)) for index, number in references.items())
    has_known_titles = 2 * sum(title in line_texts for title in titles) >= len(references)
    has_heading = heading is not None and heading < start
    header_end = page.top + _MARGIN_FRACTION / 2 * (page.bottom - page.top)
    fills_page = end == len(lines) and all(line.baseline < header_end for line in lines[:start])
    if not (has_heading or has_known_titles or fills_page):
        return False
    if heading is not None and 0 < start - heading <= 3:
        start = heading
    del lines[start:end]
    page.omissions.add("the table of contents")
    return True
