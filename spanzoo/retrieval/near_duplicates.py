"""Removes or demotes near-duplicate passages in search results."""

import re
import string
from collections.abc import Iterable, Set

from spanzoo.documents.passage import Passage
from spanzoo.retrieval.analysis import analyze_query, analyze_text
from spanzoo.retrieval.hit import Hit

# The maximum number of variants per passage that keep their rank. A variant is a near duplicate with a different word,
# number or negation.
MAX_VARIANTS = 2
_MAX_NEW_WORD_RATIO = 0.25
_MIN_SHARED_WORD_RATIO = 0.5
_PUNCTUATION_TO_SPACE = str.maketrans(dict.fromkeys(string.punctuation + "‘’“”–—…", " "))
_VALUE = re.compile(r"[-<>]?\d+(?:[.,]\d+)*|\b(?:not?|never|cannot)\b|n['’]t\b")


class _Candidate:
    """The features of a passage that are used to detect near duplicates.

    `variant_count` is the number of selected hits that are variants of this passage.
    """

    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self._folded_text = passage.text.casefold()
        self._words = set(self._folded_text.translate(_PUNCTUATION_TO_SPACE).split())
        self.variant_count = 0

    def is_near_duplicate_of(self, other: "_Candidate", query_terms: Set[str]) -> bool:
        """Returns whether this passage is a near duplicate of `other`.

        The word overlap must satisfy `_MAX_NEW_WORD_RATIO` and `_MIN_SHARED_WORD_RATIO`. In addition, `other` must
        contain every term of `query_terms` that this passage contains.
        """
        shared_count = len(self._words & other._words)
        return (
            shared_count >= (1 - _MAX_NEW_WORD_RATIO) * len(self._words)
            and shared_count >= _MIN_SHARED_WORD_RATIO * len(other._words)
            and query_terms & self._compute_terms() <= other._compute_terms()
        )

    def is_variant_of(self, other: "_Candidate") -> bool:
        """Returns whether this near duplicate replaces a word of `other`, or differs in a number or a negation."""
        has_replaced_word = not (self._words <= other._words or other._words <= self._words)
        return has_replaced_word or _VALUE.findall(self._folded_text) != _VALUE.findall(other._folded_text)

    def _compute_terms(self) -> set[str]:
        return set(analyze_text(" ".join([*self._passage.heading_path, self._passage.text])).split())


def remove_near_duplicates(query: str, hits: Iterable[Hit], count: int) -> list[Hit]:
    """Selects up to `count` of `hits`, which must be sorted by descending score.

    A hit with the same text as a higher-ranked hit is dropped. A hit that only adds or omits a few words, such as the
    same passage in another file format, is moved to the end.

    A variant (see `_Candidate.is_variant_of`) keeps its rank, because it may state a different value. After
    `MAX_VARIANTS` variants of one passage, further variants are moved to the end.
    """
    query_terms = set(analyze_query(query))
    selected: list[Hit] = []
    demoted: list[Hit] = []
    originals: list[_Candidate] = []
    seen_texts: set[str] = set()
    for hit in hits:
        text = " ".join(hit.passage.text.split())
        if text in seen_texts:
            continue
        seen_texts.add(text)
        candidate = _Candidate(hit.passage)
        original = next((other for other in originals if candidate.is_near_duplicate_of(other, query_terms)), None)
        if original is None:
            originals.append(candidate)
            selected.append(hit)
        elif original.variant_count < MAX_VARIANTS and candidate.is_variant_of(original):
            original.variant_count += 1
            selected.append(hit)
        else:
            demoted.append(hit)
        if len(selected) == count:
            break
    return (selected + demoted)[:count]
