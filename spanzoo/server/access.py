"""Checks the Host header and the API key of a request, and validates the allowed CORS origins."""

import hmac
import ipaddress
import os
import re
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from spanzoo.data.errors import InputError, format_value

API_KEY_VARIABLE = "SPANZOO_API_KEY"
# Matches a valid API key. A key consists of visible ASCII characters, which every client can send in a header.
_API_KEY = re.compile(r"[!-~]+")
_ORIGIN = re.compile(r"(?P<scheme>https?)://(?P<host>[a-z0-9._-]+|\[[0-9a-f:]+\])(?::(?P<port>\d+))?/?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}


@dataclass(frozen=True, repr=False)
class AccessPolicy:
    """The rules for accepting a request's Host and Authorization headers.

    Attributes:
        allowed_hosts: The host names that are accepted in the Host header, in addition to loopback addresses. None
            accepts any name. Restricting the names prevents DNS rebinding.
        api_key: The bearer token that the API requires, if any.
    """

    allowed_hosts: set[str] | None
    api_key: str | None

    def check_host(self, headers: Headers) -> None:
        if self.allowed_hosts is None:
            return
        try:
            host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
        except ValueError:
            host = ""
        if host not in self.allowed_hosts and not is_loopback(host):
            raise HTTPException(
                HTTPStatus.BAD_REQUEST,
                "The Host header must be localhost or a loopback address. To serve other machines, pass --host.",
            )

    def check_api_key(self, headers: Headers) -> None:
        if self.api_key is None:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(), self.api_key.encode()):
            raise HTTPException(
                HTTPStatus.UNAUTHORIZED,
                "The API key is missing or incorrect. Send it in the header Authorization: Bearer KEY.",
                {"WWW-Authenticate": "Bearer"},
            )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def load_api_key() -> str | None:
    """Returns the value of `$SPANZOO_API_KEY`, or None if it is not set."""
    if API_KEY_VARIABLE not in os.environ:
        return None
    api_key = os.environ[API_KEY_VARIABLE].strip()
    if not _API_KEY.fullmatch(api_key):  # An empty value often comes from an unset shell variable.
        raise InputError(
            f"${API_KEY_VARIABLE} is empty, or has a space or a character other than ASCII. Set it to a random "
            "string, such as the output of `openssl rand -hex 24`, or unset it."
        )
    return api_key


def normalize_origin(origin: str) -> str:
    """Normalizes a value of `--allow_origin` to the form of a browser's Origin header.

    The result is in lower case, and has no default port or trailing slash.
    """
    if origin == "*":
        return origin
    match = _ORIGIN.fullmatch(origin.lower())
    if not match:
        raise InputError(
            "--allow_origin must be a scheme and a host without a path, such as https://docs.example.org, or '*'. "
            f"Received: {format_value(origin)}"
        )
    port = "" if match["port"] in (None, _DEFAULT_PORTS[match["scheme"]]) else f":{match['port']}"
    return f"{match['scheme']}://{match['host']}{port}"
