"""Converts a passage or a query to search terms.

An index stores these terms, so any change to the terms of a passage requires a new index format version.
"""

import re
import unicodedata

import tantivy
from tantivy import Filter, Tokenizer

from spanzoo.data.text.surrogates import replace_surrogates

MAX_TERM_LENGTH = 128  # The maximum length of a term, which equals the length of a hexadecimal SHA-512 digest.
_MAX_CACHE_SIZE = 100_000
_MAX_UPPER_CASE_QUERY_WORDS = 3

# Lucene's English stop words, followed by question words, pronouns and auxiliary verbs. These words are common in
# questions and rare in documents, so BM25 would give them a high weight.
_STOP_WORDS = frozenset(
    """
    a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to
    was will with
    what which who whom whose when where why how many much i me my we our you your
    am do does did can could should would
    """.split()  # noqa: SIM905
)
_INVISIBLE_CHARACTERS = re.compile("[\u00ad\u200c\u200d\u2060\ufeff]")
_CONTRACTION = re.compile(r"\b\w+n['’]t\b|(?<=\w)['’](?:s|d|m|ll|re|ve)\b", re.IGNORECASE)
_COMBINING_ACCENTS = re.compile("[\u0300-\u036f]")
_COMPONENT_SEPARATOR = re.compile(r"[.-]")
_PART_SEPARATOR = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")

# tantivy's \w includes combining marks, unlike Python's \w.
_TOKENIZER = tantivy.TextAnalyzerBuilder(Tokenizer.regex(r"\w+(?:[.-]\w+)*")).build()
_STEMMER = (
    tantivy.TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()
)


def analyze_text(text: str) -> str:
    """Returns the terms of `text`, separated by spaces."""
    return " ".join(map(_TERM_CACHE.__getitem__, text.split()))


def analyze_query(query: str) -> list[str]:
    """Returns the distinct terms of `query`, in order."""
    if query.isupper() and len(query.split()) > _MAX_UPPER_CASE_QUERY_WORDS:
        query = query.lower()  # in an all-caps query, upper-case stop words are not acronyms
    return list(dict.fromkeys(analyze_text(query).split()))


class _TermCache(dict[str, str]):
    """Caches the terms of each whitespace-delimited word.

    Most words repeat, so the cache makes indexing several times faster.
    """

    def __missing__(self, word: str) -> str:
        tokens = [part for token in _tokenize_text(word) for part in (token, *_split_identifier(token))]
        terms = " ".join(map(normalize_token, tokens))
        if len(self) >= _MAX_CACHE_SIZE:
            self.clear()
        if len(word) <= MAX_TERM_LENGTH:
            self[word] = terms
        return terms


_TERM_CACHE = _TermCache()


def _tokenize_text(text: str) -> list[str]:
    """Returns the words and identifiers of `text`, such as `os.getcwd`, without accents and contractions."""
    if "'" in text or "’" in text:
        text = _CONTRACTION.sub("", text)
    if text.isascii():
        return _TOKENIZER.analyze(text)
    valid_text = replace_surrogates(text)  # tantivy rejects lone surrogates
    tokens = _TOKENIZER.analyze(_INVISIBLE_CHARACTERS.sub("", valid_text))
    return [_COMBINING_ACCENTS.sub("", unicodedata.normalize("NFKD", token)) for token in tokens]


def _split_identifier(token: str) -> list[str]:
    """Splits `app.maxAge` into `app`, `maxAge`, `max` and `Age`. Returns an empty list for a plain word."""
    if token.isalpha() and token[1:].islower():
        return []
    components = _COMPONENT_SEPARATOR.split(token)
    parts = list(components) if len(components) > 1 else []
    for component in components:
        subwords = _PART_SEPARATOR.split(component)
        if len(subwords) > 1:
            parts += subwords
    return parts


def normalize_token(token: str) -> str:
    """Returns the search term for `token`, or an empty string if `token` is a stop word or is too long."""
    folded = token.casefold()
    if folded in _STOP_WORDS:
        is_acronym = len(token) > 1 and token.isupper()  # "IT", "WHO", or a keyword such as "NOT"
        return token if is_acronym else ""
    if len(folded) > MAX_TERM_LENGTH:
        return ""
    return "".join(_STEMMER.analyze(folded))
