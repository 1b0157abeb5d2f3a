"""Infers the level of each heading from its font size and its section number."""

import re
from dataclasses import dataclass

from spanzoo.documents.document import BlockType
from spanzoo.documents.parsers.pdf.page import MIN_HEADING_SCALE
from spanzoo.documents.parsers.pdf.paragraphs import Paragraph

_SECTION_NUMBER = re.compile(r"(?:(?i:chapter|appendix) )?((?:\d{1,3}|[A-Z](?=\.)|[IVX]+(?=\.))(?:\.\d+)*)\.? ")
_SIZE_TOLERANCE = 0.4  # The tolerance for comparing font sizes, in points.
_MIN_PROSE_LENGTH = 150


@dataclass(frozen=True)
class _Heading:
    size: float
    is_bold: bool
    number: tuple[str, ...]  # ("2", "1") for section 2.1, and empty if there is no number.


class Outline:
    """The headings above the current position."""

    def __init__(self, body_size: float) -> None:
        self._body_size = body_size
        self._stack: list[_Heading] = []

    def add_heading(self, paragraph: Paragraph) -> int:
        """Adds the heading `paragraph` to the outline, and returns the heading's level.

        Any open sections at the same or a deeper level are closed.
        """
        match = _SECTION_NUMBER.match(paragraph.text)
        heading = _Heading(paragraph.size, paragraph.lines[0].is_bold, tuple(match[1].split(".")) if match else ())
        for index, other in enumerate(self._stack):
            if 0 < len(heading.number) == len(other.number) and 0.8 < heading.size / other.size < 1.25:
                del self._stack[index:]
                break
        else:
            while self._stack and not self._is_parent(self._stack[-1], heading):
                self._stack.pop()
        self._stack.append(heading)
        return len(self._stack)

    def _is_parent(self, parent: _Heading, heading: _Heading) -> bool:
        if parent.number and parent.number == heading.number[:-1]:
            return True
        if abs(parent.size - heading.size) > _SIZE_TOLERANCE:
            return parent.size > heading.size
        if parent.is_bold != heading.is_bold:
            return parent.is_bold
        if parent.number:
            return not heading.number and heading.size < MIN_HEADING_SCALE * self._body_size
        return heading.number[1:] == ("1",)  # Section 2.1 follows a chapter title that has no number.


def demote_cover_headings(paragraphs: list[Paragraph]) -> None:
    """Converts the cover page's false headings, such as authors and dates, to paragraphs.

    `paragraphs` are the paragraphs of page 1. The title and any numbered headings remain headings.
    """
    prose_indices = (index for index, paragraph in enumerate(paragraphs) if len(paragraph.text) > _MIN_PROSE_LENGTH)
    cover = paragraphs[: max(next(prose_indices, len(paragraphs) + 1) - 1, 0)]
    headings = [paragraph for paragraph in cover if paragraph.type is BlockType.HEADING]
    title = max(headings, key=lambda heading: heading.size, default=None)
    for heading in headings:
        if heading is not title and not _SECTION_NUMBER.match(heading.text):
            heading.type = BlockType.PARAGRAPH
