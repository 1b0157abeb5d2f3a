"""Strips section numbers, and tracks the heading path while a document is traversed."""

import re

from spanzoo.documents.document import Block

# Headings are truncated to this many characters, because every passage repeats its heading path.
MAX_HEADING_LENGTH = 200

# Matches a section number at the start of a heading, such as "2.1" or "Chapter 3:". Most bare numbers with three or
# more digits or with a zero component don't match, because they are more likely years, codes or versions.
_SECTION_NUMBER = re.compile(
    r"""
    (?: (?i:chapter|section|part|appendix|article|annex|clause)\ (?:\d+|[IVXLC]+|[A-Z])(?:\.\d+)*[.:)]?
      | §\ ?\d+(?:\.\d+)*\.?
      | \(?\d{1,3}(?:\.\d{1,3})*[.):]
      | (?:[1-9]\d?|[A-Z](?=\.\d))(?:\.[1-9]\d{0,2})*
      | [1-9]\d?\.0(?=\s+[A-Z])
      | (?:[IVX]+|[A-Z]|Q\d+)(?:\.\d+)*[.)]
    )
    \s+(?:[-–—]\s+)?(?=\S)
    | (?: (?i:chapter|section|part|appendix)\ \d+(?:\.\d+)*\.? | \(?\d{1,3}(?:\.\d{1,3})*[.)] )$
    """,
    re.VERBOSE,
)


def strip_section_number(heading: str) -> str:
    """Returns the suffix of `heading` that follows a leading section number such as "2.1." or "Chapter 3:"."""
    match = _SECTION_NUMBER.match(heading)
    return heading[match.end() :] if match else heading


def strip_question_number(term: str) -> str:
    """Removes the leading number from a definition `term` if `term` is a sentence, such as a question in a FAQ."""
    return (strip_section_number(term) or term) if term.endswith(("?", "!", ".")) else term


def shorten_heading(text: str) -> str:
    """Returns `text` on one line of at most `MAX_HEADING_LENGTH` characters."""
    return " ".join(text.split())[:MAX_HEADING_LENGTH]


class HeadingStack:
    """The headings above the current position in a document."""

    def __init__(self, title: str) -> None:
        self._title = shorten_heading(title)
        self._headings: dict[int, str] = {}
        self.path: tuple[str, ...] = (self._title,) if self._title else ()

    def push_heading(self, heading: Block) -> None:
        """Pops the headings whose `level` is at least `heading.level`, pushes `heading`, and updates `path`."""
        self._headings = {level: text for level, text in self._headings.items() if level < heading.level}
        self._headings[heading.level] = shorten_heading(heading.text)
        texts = list(self._headings.values())
        # A page's title usually repeats its first heading. The title is added to the path only if neither of the two
        # outermost headings contains the title.
        if self._title and not any(self._title.casefold() in text.casefold() for text in texts[:2]):
            texts.insert(0, self._title)
        self.path = tuple(dict.fromkeys(texts))
