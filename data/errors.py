"""Exceptions for errors that the user can correct."""

_MAX_VALUE_LENGTH = 60


class InputError(ValueError):
    """Invalid input from the user. The message names the cause and the fix."""


class StorageError(InputError):
    """A stored model or index is missing, corrupt or inaccessible.

    The server responds with HTTP 503, instead of the HTTP 422 that it uses for an `InputError`.
    """


def format_value(value: object) -> str:
    """Returns `repr(value)`, truncated for use in an error message."""
    text = repr(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else text[: _MAX_VALUE_LENGTH - 1] + "…"
