"""Converts check boxes, superscripts and characters from symbol fonts to plain text."""

import re

CHECKED_BOX = "☒"
UNCHECKED_BOX = "☐"

_SUPERSCRIPT_TRANSLATION = str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
_MAX_SUPERSCRIPT_LENGTH = 10  # A longer superscript is decorative rather than an exponent.
_NUMERIC_SUPERSCRIPT = re.compile(r"[\d\s+\-−(),]+")
_UNMARKED_SUPERSCRIPT = re.compile(r"\s*(st|nd|rd|th|TM|[A-Z]|\W*)\W*")
_CHARACTERS_BY_FONT = {
    "symbol": {
        **dict(zip(b"abcdefghijklmnopqrstuwxyz", "αβχδεφγηιϕκλμνοπθρστυωξψζ", strict=True)),
        **dict(zip(b"DFGLPQSWXY", "ΔΦΓΛΠΘΣΩΞΨ", strict=True)),
        **dict(zip(b"-\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb7\xb8\xb9\xbb\xd2\xd3\xd4", "−≤∞←→°±≥×•÷≠≈®©™", strict=True)),
    },
    "wingdings": {
        **dict.fromkeys(b"opqr\xa8", UNCHECKED_BOX),
        **dict.fromkeys(b"x\xfd\xfe", CHECKED_BOX),
        **dict(zip(b"\xdf\xe0\xe7\xe8\xfb\xfc", "←→←→✗✓", strict=True)),
    },
    "wingdings 2": {
        **dict.fromkeys(b"*\xa3", UNCHECKED_BOX),
        **dict.fromkeys(b"QRST", CHECKED_BOX),
        **dict(zip(b"OP", "✗✓", strict=True)),
    },
}


def format_superscript(text: str) -> str:
    """Formats a superscript so that 2³¹ doesn't become 231. An exponent n becomes "^n", and "1st" is unchanged."""
    if _UNMARKED_SUPERSCRIPT.fullmatch(text[:_MAX_SUPERSCRIPT_LENGTH]) and text.strip() not in ("+", "-", "−"):
        return text
    if _NUMERIC_SUPERSCRIPT.fullmatch(text):
        return text.translate(_SUPERSCRIPT_TRANSLATION)
    return f"^{text}" if len(text) <= _MAX_SUPERSCRIPT_LENGTH else text


def decode_symbol(font: str, code: int) -> str | None:
    """Returns the Unicode character that `font` shows for the one-byte `code`, or None if no mapping is known."""
    return _CHARACTERS_BY_FONT.get(font.lower(), {}).get(code)
