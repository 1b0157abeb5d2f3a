"""Handles lone surrogates, which a Python string may contain, but which UTF-8 and native libraries reject."""


def replace_surrogates(text: str) -> str:
    """Replaces each lone surrogate with "?". The length is unchanged, so offsets stay valid."""
    return text if text.isascii() else text.encode(errors="replace").decode()
