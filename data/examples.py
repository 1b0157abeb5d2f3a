"""The in-memory form of a labelled question, which every data file format is converted to."""

from dataclasses import dataclass
from typing import NamedTuple


class Span(NamedTuple):
    """A reference answer: its text, and its start offset in the context, in code points."""

    text: str
    start: int


@dataclass(frozen=True, slots=True)
class Example:
    """A question about a context. `answers` is empty if the question is unanswerable.

    `title` is the title of the context's article, or empty if the data file has none. `heading_path` has the
    headings above the context, outermost first. Only training on an index uses `heading_path`.
    """

    id: str
    question: str
    context: str
    answers: tuple[Span, ...] = ()
    title: str = ""
    heading_path: tuple[str, ...] = ()
