"""Validates a request's headers, and limits the number of pending requests, before the body is read."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spanzoo.server.access import AccessPolicy

MAX_BODY_BYTES = 10 * 2**20
MAX_SMALL_REQUEST_BYTES = 50_000
MAX_PENDING_REQUESTS = {"small": 256, "large": 4}  # Pending means queued or running.
BODY_TIMEOUT_SECONDS = 60


def get_size_class(byte_count: int) -> str:
    """Returns "large" if `byte_count` exceeds `MAX_SMALL_REQUEST_BYTES`, and "small" otherwise.

    Each size class has its own queue and worker threads.
    """
    return "large" if byte_count > MAX_SMALL_REQUEST_BYTES else "small"


class AdmissionMiddleware:
    """Rejects a request if it is unauthorized, if its headers are invalid, or if its queue is full.

    Args:
        app: The application that handles the admitted requests.
        policy: The rules for accepting the Host header and the API key.
        api_routes: The routes that require the API key and count toward `MAX_PENDING_REQUESTS`. Other routes require
            only a valid Host header.
    """

    def __init__(self, app: ASGIApp, policy: AccessPolicy, api_routes: Sequence[BaseRoute]) -> None:
        self.app = app
        self.policy = policy
        self.api_routes = api_routes
        self._pending_counts: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        is_api_request = any(route.matches(scope)[0] is Match.FULL for route in self.api_routes)
        size_class = get_size_class(int(headers.get("content-length", 0)))
        try:
            self.policy.check_host(headers)
            if is_api_request:
                self.policy.check_api_key(headers)
                if scope["method"] == "POST":
                    _validate_body_headers(headers)
                self._check_capacity(size_class)
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await response(scope, receive, send)
            return
        if not is_api_request:
            await self.app(scope, receive, send)
            return

        self._pending_counts[size_class] += 1
        try:
            await self.app(scope, _add_body_timeout(receive) if scope["method"] == "POST" else receive, send)
        finally:
            self._pending_counts[size_class] -= 1

    def _check_capacity(self, size_class: str) -> None:
        limit = MAX_PENDING_REQUESTS[size_class]
        if self._pending_counts[size_class] >= limit:
            raise HTTPException(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"{limit} {size_class} requests are already pending, which is the limit. Try again shortly.",
                {"Retry-After": "1"},
            )


def _validate_body_headers(headers: Headers) -> None:
    if "content-length" not in headers or "transfer-encoding" in headers:
        raise HTTPException(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length header, and no Transfer-Encoding.")
    if int(headers["content-length"]) > MAX_BODY_BYTES:
        raise HTTPException(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            f"The body exceeds the limit of {MAX_BODY_BYTES // 2**20} MiB. Index the documents instead.",
        )
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise HTTPException(
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send JSON, with the header Content-Type: application/json."
        )


def _add_body_timeout(receive: Receive) -> Receive:
    """Wraps `receive` so that it raises a 408 error unless the body is complete within `BODY_TIMEOUT_SECONDS`."""
    deadline: float | None = asyncio.get_running_loop().time() + BODY_TIMEOUT_SECONDS

    async def receive_with_timeout() -> Message:
        nonlocal deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            detail = f"The body did not arrive within {BODY_TIMEOUT_SECONDS} seconds."
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, detail) from None
        if not message.get("more_body"):
            # The body is complete. Later calls of `receive` wait for a client disconnect during inference, so they have
            # no timeout.
            deadline = None
        return message

    return receive_with_timeout
