"""Defines `Hit`, a search result."""

from dataclasses import dataclass, field
from typing import Any

from spanzoo.documents.passage import Passage
from spanzoo.retrieval.highlighting import find_matches
from spanzoo.retrieval.urls import add_fragment


@dataclass(frozen=True, slots=True)
class Hit:
    """A passage that matches a query.

    Attributes:
        score: The passage's relevance. A higher score is better.
        source: The absolute path of the passage's file.
        name: The suffix of `source` that starts at the indexed directory's name. Names are unique in an index.
        passage: The text, with its heading path, page and anchor.
        position: The index of the passage within its file, counted from 0.
        file_url: The URL of the file, if it was indexed with a `base_url`.
        query_terms: The terms that were searched for.
        reranker_logit: The reranker's relevance logit, or None if the search was not reranked. A passage that the
            reranker didn't read has the lowest logit of the search.
    """

    score: float
    source: str
    name: str
    passage: Passage
    position: int = 0
    file_url: str | None = None
    query_terms: frozenset[str] = field(default=frozenset(), repr=False)
    reranker_logit: float | None = field(default=None, repr=False)

    @property
    def text(self) -> str:
        return self.passage.text

    @property
    def heading_path(self) -> tuple[str, ...]:
        """The document's title and the headings above the passage, outermost first."""
        return self.passage.heading_path

    @property
    def page(self) -> int | None:
        """The page or slide that the passage starts on, counted from 1."""
        return self.passage.page

    @property
    def url(self) -> str | None:
        """`file_url` with a fragment for the passage's anchor or page."""
        return self.get_url(0)

    @property
    def matches(self) -> list[tuple[int, int]]:
        """The start and end offsets of the words in `text` that match the query."""
        return find_matches(self.text, self.query_terms)

    def get_url(self, offset: int) -> str | None:
        """Returns `file_url` with a fragment: the passage's anchor, or else the page that contains `offset`."""
        return add_fragment(self.file_url, self.passage.anchor, self.passage.get_page(offset))

    def to_dict(self) -> dict[str, Any]:
        """Returns the fields that `spanzoo search --json` prints."""
        names = "text", "score", "source", "name", "heading_path", "page", "url", "position", "matches"
        return {name: getattr(self, name) for name in names}
