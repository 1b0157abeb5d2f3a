"""Detects navigation elements that lack semantic markup, using their id, classes and link density."""

import re
from dataclasses import dataclass

from spanzoo.documents.document import Block, BlockType

_NAVIGATION_NAME = re.compile(
    r"(?<![a-z])((site|main|top|sub|side)?(nav|navbar|navigation|menu)|sidebar|breadcrumbs?|toc|(short)?contents"
    r"|header|footer|index|jumpbox|pagination|pager|quickview|related|summary-letter)(?![a-z])"
)
_NAVIGATION_LABEL = re.compile(r"(table of )?contents|index|navigation|jump to|(on|in) this \w+", re.IGNORECASE)
_MAX_PAGER_LENGTH = 300
_MIN_INDEX_LINK_COUNT = 200


@dataclass(slots=True)
class TextCounts:
    """Running counts of a page's text and links.

    The counts for one element are the counts at its end tag minus the counts at its start tag.

    Attributes:
        length: The number of characters of text.
        link_length: The number of characters in links.
        internal_link_length: The number of characters in links within the site.
        emphasized_length: The number of characters in bold or italic type.
        bold_length: The number of characters in bold type.
        link_count: The number of links.
        pager_link_count: The number of links to the next, previous or parent page.
        title_count: The number of `<h1>` elements.
        navigation_count: The number of elements that are marked as navigation. Their text isn't counted.
    """

    length: int = 0
    link_length: int = 0
    internal_link_length: int = 0
    emphasized_length: int = 0
    bold_length: int = 0
    link_count: int = 0
    pager_link_count: int = 0
    title_count: int = 0
    navigation_count: int = 0

    def subtract(self, earlier: "TextCounts") -> "TextCounts":
        return TextCounts(
            self.length - earlier.length,
            self.link_length - earlier.link_length,
            self.internal_link_length - earlier.internal_link_length,
            self.emphasized_length - earlier.emphasized_length,
            self.bold_length - earlier.bold_length,
            self.link_count - earlier.link_count,
            self.pager_link_count - earlier.pager_link_count,
            self.title_count - earlier.title_count,
            self.navigation_count - earlier.navigation_count,
        )

    def copy(self) -> "TextCounts":
        return self.subtract(_ZERO_COUNTS)


_ZERO_COUNTS = TextCounts()


def is_named_navigation(tag: str, names: str, counts: TextCounts) -> bool:
    """Returns whether an element consists largely of links, and is an `<aside>` or has a name such as "sidebar".

    `tag` is the element's tag name, `names` is its id and classes in lowercase, and `counts` are its text counts. An
    element that contains an `<h1>` is never navigation.
    """
    if counts.title_count or (counts.link_length <= 0.3 * counts.length and not counts.navigation_count):
        return False
    has_little_prose = counts.length - counts.link_length < 300 or counts.link_length > 0.5 * counts.length
    return has_little_prose and (tag == "aside" or bool(_NAVIGATION_NAME.search(names)))


def is_pager(counts: TextCounts) -> bool:
    """Returns whether an element is a line such as "Next: Installing, Previous: Overview, Up: Top"."""
    is_mostly_links = counts.link_length > 0.25 * counts.length
    return counts.pager_link_count > 0 and counts.length < _MAX_PAGER_LENGTH and is_mostly_links


def is_link_list(counts: TextCounts, previous: Block | None) -> bool:
    """Returns whether a list is navigation: it consists of internal links, and has no introductory sentence.

    `counts` are the counts of the list, and `previous` is the block before the list.
    """
    if counts.link_count > _MIN_INDEX_LINK_COUNT and counts.internal_link_length > 0.5 * counts.length:
        # The list is an index page. The link density threshold is 0.5 instead of 0.85, because an index entry has a few
        # words besides its link.
        return True
    if counts.link_count < 3 or counts.internal_link_length <= 0.85 * counts.length:
        return False
    if previous is None or previous.type is BlockType.HEADING or is_navigation_label(previous):
        return True
    return not previous.text.endswith(":")


def is_link_bar(text: str, counts: TextCounts) -> bool:
    """Returns whether a paragraph is only links and separators, as in "Home > Docs > Modules" or "A | B | C"."""
    if counts.link_count < 3 or counts.link_length < 0.4 * counts.length:
        return False
    separator_count = sum(text.count(separator) for separator in "|>»›·")
    return separator_count >= counts.link_count - 1 and counts.length - counts.link_length <= 2 * separator_count + 20


def is_navigation_label(block: Block) -> bool:
    return bool(_NAVIGATION_LABEL.fullmatch(block.text.rstrip(": ")))
