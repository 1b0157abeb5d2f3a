"""Converts the exceptions of the parsing libraries to `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spanzoo.data.errors import InputError


@contextmanager
def wrap_parser_errors(path: Path, type_name: str) -> Iterator[None]:
    """Converts any exception in the `with` block to an `InputError` that reports `path` as damaged.

    Args:
        path: The file that is being parsed.
        type_name: The expected file type, such as "Word document".
    """
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        # zipfile, zlib and lxml raise many exception types for damaged input. `BaseException` is caught because a Rust
        # panic raises `PanicException`, which is not a subclass of `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{path} is a damaged {type_name} ({type(error).__name__}). Save it again.") from error
