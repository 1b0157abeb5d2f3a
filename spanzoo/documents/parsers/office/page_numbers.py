"""Removes page numbers, such as "Page 2 of 9", from headers and footers."""

import dataclasses
import re
from collections.abc import Iterable, Iterator

from spanzoo.documents.document import Block

# The placeholder that the parsers substitute for the value of a page number field. U+FDD0 is a Unicode noncharacter.
PAGE_NUMBER = "\ufdd0"

_PAGE_LABEL = re.compile(
    rf"(?:\b(?:page|p\.):? ?)?{PAGE_NUMBER}+(?: ?\S{{1,3}} ?{PAGE_NUMBER}+| of \d+)?(?: \| page\b)?", re.IGNORECASE
)


def remove_page_numbers(blocks: Iterable[Block]) -> Iterator[Block]:
    """Removes each `PAGE_NUMBER` with its label, and drops a block that has no other text."""
    for block in blocks:
        if PAGE_NUMBER not in block.text:
            yield block
        elif text := " ".join(_PAGE_LABEL.sub(" ", block.text).split()).strip(" -–—|•·,;:[]"):
            yield dataclasses.replace(block, text=text)
