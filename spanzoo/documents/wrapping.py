"""Removes hard line wraps, and the hyphens that split words at line ends."""

import re

# The tokenizer ignores soft hyphens. Replacing a character with a soft hyphen therefore hides the character without
# changing any offset.
_SOFT_HYPHEN = "\u00ad"
_HYPHENATED_WRAP = re.compile(r"(?<!\w)(\w+)([-\u2010\u00ad])([ \t]*(?:\r\n?|\n)[ \t]*)(?=(\w+))")
_HYPHEN_AT_LINE_END = re.compile(r"[-\u2010\u00ad][ \t]*[\r\n]")
# Matches a line break, unless the next line starts with a list marker.
_WRAP = re.compile(r"\n(?![-*+•◦▪·–—] |(?:\d\d?|[a-z])[.)] )")
# These prefixes start hyphenated compounds far more often than unhyphenated words.
_COMPOUND_PREFIXES = {"all", "cross", "full", "half", "high", "ill", "long", "low", "non", "self", "third", "well"}


def dehyphenate_text(text: str) -> str:
    """Joins the words that are hyphenated at a line end, padding with soft hyphens so that offsets don't change.

    The hyphen is kept if the hyphenated form occurs elsewhere in `text`. If neither the hyphenated nor the joined form
    occurs, the hyphen is kept in two cases: the first half is a prefix such as "self", or both halves occur as separate
    words.
    """
    if not _HYPHEN_AT_LINE_END.search(text):
        return text
    other_text = _HYPHENATED_WRAP.sub(r"\1_", text).lower()
    words = set(re.findall(r"\w+", other_text))
    compounds = set(re.findall(r"(?<!\w)(?=(\w+-\w+))", other_text))

    def join_halves(match: re.Match[str]) -> str:
        first, hyphen, whitespace, second = match.groups()
        halves = [first.lower(), second.lower()]
        is_known_word = "".join(halves) in words
        if second in ("and", "or") and not is_known_word:  # Keeps a suspended hyphen, as in "pre- and post-war".
            return match[0]
        is_compound = "-".join(halves) in compounds or not (first + second).isalpha()
        has_two_words = (halves[0] in _COMPOUND_PREFIXES and len(second) > 3) or words.issuperset(halves)
        is_single_word = is_known_word or (second.islower() and not has_two_words)
        separator = _SOFT_HYPHEN if is_single_word and not is_compound else hyphen
        return first + separator + _SOFT_HYPHEN * len(whitespace)

    return _HYPHENATED_WRAP.sub(join_halves, text)


def unwrap_text(text: str) -> str:
    """Returns `text` with each paragraph on one line, with single spaces and without soft hyphens."""
    lines = "\n".join(" ".join(line.split()) for line in text.replace(_SOFT_HYPHEN, "").splitlines())
    return "\n\n".join(_WRAP.sub(" ", paragraph) for paragraph in re.split(r"\n{2,}", lines.strip()))
