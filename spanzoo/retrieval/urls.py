"""Builds the URLs at which indexed files are published."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import quote

from spanzoo.data.errors import InputError
from spanzoo.retrieval.paths import Root, list_ancestors

_BASE_URL = re.compile(r"https?://[^\s/?#@\\]+(/[^?#]*)?", re.IGNORECASE)
# The punctuation that RFC 3986 allows in a URL fragment without percent-encoding.
_FRAGMENT_PUNCTUATION = "!$&'()*+,;=:@/?"


def normalize_base_url(base_url: str) -> str:
    """Returns `base_url` with a trailing slash and without spaces. An empty string stays empty."""
    if base_url == "":
        return base_url
    if not (isinstance(base_url, str) and base_url.isprintable() and _BASE_URL.fullmatch(base_url)):
        # The value is not repeated in the message, because it may contain a password.
        raise InputError(
            "--base_url (`base_url`) must be an http or https URL without a query, a fragment or credentials, "
            "such as https://example.org/docs/."
        )
    return base_url.replace(" ", "%20").removesuffix("/") + "/"


def add_fragment(file_url: str | None, anchor: str | None, page: int | None) -> str | None:
    """Returns `file_url` with a fragment: "#anchor" if `anchor` is set, or else "#page=N", as PDF viewers expect."""
    if file_url and anchor:
        return f"{file_url}#{quote(anchor, safe=_FRAGMENT_PUNCTUATION, errors='replace')}"
    if file_url and page:
        return f"{file_url}#page={page}"
    return file_url


class FileUrls:
    """Builds each file's URL from the innermost enclosing root that has a `base_url`."""

    def __init__(self, roots: Iterable[Root]) -> None:
        self._base_urls = {root.real_path: root.base_url for root in roots}

    def get_url(self, source: str) -> str | None:
        for path in reversed(list_ancestors(source)):
            if base_url := self._base_urls.get(path):
                relative_path = os.path.basename(source) if path == source else os.path.relpath(source, path)
                return base_url + quote(os.fsencode(PurePath(relative_path).as_posix()))
        return None
