"""Shuts the server down gracefully. Requests that are still running after a grace period get a 503 response."""

import asyncio
import socket
from http import HTTPStatus

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spanzoo.server.concurrency import AbortedError, run_until_aborted

GRACE_PERIOD_SECONDS = 5
_FLUSH_TIMEOUT_SECONDS = 2  # The timeout for sending the 503 responses after the grace period.


class ShutdownMiddleware:
    """Cancels the running requests when `abort_event` is set, and responds to them with 503."""

    def __init__(self, app: ASGIApp, abort_event: asyncio.Event) -> None:
        self.app = app
        self.abort_event = abort_event

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_response_started = False

        async def send_message(message: Message) -> None:
            nonlocal has_response_started
            has_response_started = True
            await send(message)

        try:
            await run_until_aborted(self.app(scope, receive, send_message), self.abort_event.wait())
        except AbortedError:
            if not has_response_started:
                body = {"detail": "The server is shutting down. Send the request again later."}
                response = JSONResponse(body, HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "1"})
                await response(scope, receive, send)


class GracefulServer(uvicorn.Server):
    """A uvicorn server that aborts running requests with status 503 at the end of the grace period.

    Without the abort, uvicorn's shutdown timeout would fail the requests with status 500.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._abort_event = asyncio.Event()
        config = uvicorn.Config(
            ShutdownMiddleware(app, self._abort_event),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=GRACE_PERIOD_SECONDS + _FLUSH_TIMEOUT_SECONDS,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(GRACE_PERIOD_SECONDS, self._abort_event.set)
        await super().shutdown(sockets)
        if self.server_state.tasks:  # A second Ctrl+C has ended the grace period early.
            self._abort_event.set()
            await asyncio.wait(self.server_state.tasks, timeout=_FLUSH_TIMEOUT_SECONDS)
