"""Finds the words of a text that match a query."""

import re
from collections.abc import Set

from spanzoo.retrieval.analysis import analyze_text

# Matches a word. Python's \w excludes the soft hyphen and combining marks, so the pattern adds them. The range U+0300
# to U+1FFF contains the combining marks of the alphabetic scripts.
_WORD = re.compile(r"[\w\u00ad\u0300-\u1fff]+")


def find_matches(text: str, query_terms: Set[str]) -> list[tuple[int, int]]:
    """Returns the start and end offsets of each word of `text` that has one of `query_terms`."""
    return [word.span() for word in _WORD.finditer(text) if not query_terms.isdisjoint(analyze_text(word[0]).split())]
