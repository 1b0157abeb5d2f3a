"""Defines `Passage`, the unit of retrieval: a self-contained chunk of a document."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Passage:
    """A chunk of text and its location in the document.

    Attributes:
        text: The text that is searched and read, including any definition term or table column names.
        heading_path: The document's title and the headings above the passage, outermost first.
        page: The page or slide that the passage starts on, counted from 1.
        anchor: The URL fragment that links to the passage.
        page_breaks: An `(offset, page)` pair for each page break in the passage. `page` starts at `offset` in `text`.
    """

    text: str
    heading_path: tuple[str, ...] = ()
    page: int | None = None
    anchor: str | None = None
    page_breaks: tuple[tuple[int, int], ...] = ()

    def get_page(self, offset: int) -> int | None:
        """Returns the page of the character at `offset` in `text`."""
        return max((page for start, page in self.page_breaks if start <= offset), default=self.page)
