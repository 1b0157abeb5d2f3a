"""Corrects the spelling of a query, using the terms of an index as the dictionary.

The rules are conservative, because an unindexed word is usually not a typo, but names a topic that the documents don't
cover. Only the search uses the corrected query. The reader receives the original question, and scores its answers
against the original question.
"""

import math
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import tantivy
from tantivy import Occur, Query

from spanzoo.documents.passage import Passage
from spanzoo.retrieval.analysis import analyze_query, normalize_token

# Matches a word that may be corrected: a lower-case word that is not part of an identifier, a path or an option. A
# capitalized word is treated as a name.
_PLAIN_WORD = re.compile(r"(?<![^\s(])[a-z]{5,30}(?=[?!.,;:)]*(?:\s|$))")
_MAX_UNKNOWN_WORDS = 3
_MIN_CONTEXT_TERMS = 2
_MAX_CHECKED_PASSAGES = 20
_VOWELS = "aeiou"
# The (row, column) of each letter on a QWERTY keyboard, whose rows are staggered.
_KEY_POSITIONS = {
    letter: (row, column + row / 3)
    for row, letters in enumerate(["qwertyuiop", "asdfghjkl", "zxcvbnm"])
    for column, letter in enumerate(letters)
}
# Maps each letter to itself and the letters on adjacent keys.
_ADJACENT_KEYS = {
    letter: "".join(other for other in _KEY_POSITIONS if math.dist(position, _KEY_POSITIONS[other]) < 1.3)
    for letter, position in _KEY_POSITIONS.items()
}


class SpellingCorrector:
    """Corrects typos in queries against one index.

    Args:
        searcher: The searcher of the index.
        schema: The schema of the index.
        field: The name of the field that stores the terms from `analyze_text`.
        load_passage: A function that returns the passage at a search result's address.
    """

    def __init__(
        self,
        searcher: tantivy.Searcher,
        schema: tantivy.Schema,
        field: str,
        load_passage: Callable[[tantivy.DocAddress], Passage],
    ) -> None:
        self._searcher = searcher
        self._schema = schema
        self._field = field
        self._load_passage = load_passage

    def correct_query(self, query: str) -> str:
        """Returns `query` with its unindexed plain words corrected.

        A correction is at edit distance 1 from the word, and must occur in a passage with other terms of `query`.
        """
        words = dict.fromkeys(_PLAIN_WORD.findall(query))
        unknown_words = [word for word in words if (term := normalize_token(word)) and not self._has_term(term)]
        if not 0 < len(unknown_words) <= _MAX_UNKNOWN_WORDS:
            return query
        context_terms = list(filter(self._has_term, analyze_query(query)))
        corrections = {word: self._correct_word(word, context_terms) for word in unknown_words}
        return _PLAIN_WORD.sub(lambda match: corrections.get(match[0], match[0]), query)

    def _correct_word(self, word: str, context_terms: list[str]) -> str:
        """Returns the edit of `word` that co-occurs with `context_terms` in the most passages.

        Returns `word` unchanged if no edit qualifies.
        """
        edits_by_term = defaultdict(set)
        for edit in _generate_edits(word):
            edits_by_term[normalize_token(edit)].add(edit)
        if "" in edits_by_term:
            return word  # `word` may be a misspelled stop word
        best_count, best_edit = 0, word
        for term in filter(self._has_term, edits_by_term):
            result = self._search_passages(term, context_terms)
            if result.count > best_count and (
                verbatim_edit := self._find_verbatim_word(edits_by_term[term], result.hits)
            ):
                best_count, best_edit = result.count, verbatim_edit
        return best_edit

    def _has_term(self, term: str) -> bool:
        return self._searcher.doc_freq(self._field, term) > 0

    def _search_passages(self, term: str, context_terms: list[str]) -> Any:
        """Finds the passages that contain `term` and at least `_MIN_CONTEXT_TERMS` of `context_terms`.

        If there are fewer `context_terms`, a passage must contain all of them.
        """
        clauses = [(Occur.Must, self._make_term_query(term))]
        clauses += [(Occur.Should, self._make_term_query(context_term)) for context_term in context_terms]
        query = Query.boolean_query(clauses, min(len(context_terms), _MIN_CONTEXT_TERMS))
        return self._searcher.search(query, _MAX_CHECKED_PASSAGES, count=True)

    def _find_verbatim_word(self, words: set[str], hits: list[tuple[float, tantivy.DocAddress]]) -> str | None:
        """Returns one of `words` that occurs verbatim in the passages of `hits`, or None.

        A term match is not sufficient, because terms are stems: the non-word "setted" would match "set".
        """
        for _, address in hits:
            passage = self._load_passage(address)
            text = " ".join([*passage.heading_path, passage.text]).lower()
            if verbatim_words := words.intersection(re.findall("[a-z]+", text)):
                return min(verbatim_words)
        return None

    def _make_term_query(self, term: str) -> Query:
        return Query.term_query(self._schema, self._field, term, "basic")


def _generate_edits(word: str) -> Iterator[str]:
    """Yields the candidate corrections of `word`. Each candidate is one edit away, and has the same first letter.

    An edit inserts any letter, swaps two consecutive letters, deletes a letter, or replaces a letter. The last two
    operations are restricted to likely typos. A letter is deleted only if the previous or next letter is on the same or
    an adjacent keyboard key. A letter is replaced only by a letter on an adjacent key, or a vowel by another vowel.

    Without these restrictions, "stripe" would be corrected to "strip", and "flask" to "flash".
    """
    for offset in range(1, len(word) + 1):
        head, letter, tail = word[:offset], word[offset : offset + 1], word[offset + 1 :]
        for missing_letter in string.ascii_lowercase:
            yield head + missing_letter + letter + tail
        if not letter:
            break
        yield head + tail[:1] + letter + tail[1:]
        if any(neighbour in _ADJACENT_KEYS[letter] for neighbour in head[-1] + tail[:1]):
            yield head + tail
        for replacement in _ADJACENT_KEYS[letter] + (_VOWELS if letter in _VOWELS else ""):
            yield head + replacement + tail
