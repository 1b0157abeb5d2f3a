"""Parses one file into passages. A worker process reads pickled requests from standard input."""

import os
import pickle
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.loading import parse_document
from spanzoo.documents.passage import Passage


@dataclass(frozen=True)
class ParseRequest:
    """The arguments of `parse_document`, and the file's size in bytes."""

    path: Path
    skip_secrets: bool
    size: int


@dataclass(frozen=True)
class ParseResult:
    """A file's passages and the descriptions of its omitted content, or the `error` message if parsing failed."""

    passages: list[Passage] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    error: str | None = None


def parse_file(request: ParseRequest) -> ParseResult:
    try:
        document = parse_document(request.path, request.skip_secrets)
        return ParseResult(list(chunk_document(document)), document.omissions)
    except InputError as error:
        return ParseResult(error=str(error))
    except Exception as error:  # A bug in a parser must not abort the update of the other files.
        return ParseResult(error=f"{request.path} can't be parsed: {type(error).__name__}: {error}")


def serve_requests() -> None:
    """Handles parse requests until standard input is closed, for example because the parent process was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    with os.fdopen(os.dup(1), "wb") as responses:
        os.dup2(2, 1)  # redirects stdout to stderr, so that a library's output can't corrupt the responses
        while True:
            try:
                request = pickle.load(sys.stdin.buffer)
                pickle.dump(parse_file(request), responses)
                responses.flush()
            except (EOFError, BrokenPipeError):
                os._exit(0)
