"""Defines the exception handlers, and the descriptions of error responses on the OpenAPI page."""

import json
import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from spanzoo.data.errors import InputError, StorageError
from spanzoo.retrieval.catalog import NotIndexedError
from spanzoo.server.middleware import BODY_TIMEOUT_SECONDS, MAX_BODY_BYTES
from spanzoo.server.schemas import ErrorResponse

logger = logging.getLogger(__name__)

INDEX_ERROR_DETAIL = "The index cannot be read. The cause is in the server's log."
_MAX_REPORTED_ERRORS = 3
_MAX_FIELD_NAME_LENGTH = 40
_DESCRIPTIONS_BY_STATUS = {
    400: "The Host header is not allowed, or the body cannot be decoded.",
    401: "The server has an API key, and the request's key is missing or incorrect.",
    404: "The server has no index, or the index has no such file or directory.",
    408: f"The body did not arrive within {BODY_TIMEOUT_SECONDS} seconds.",
    411: "The request has no Content-Length header.",
    413: f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB.",
    415: "The Content-Type is not application/json.",
    422: "The JSON is invalid, or a field is missing, unknown or invalid.",
    429: "Too many requests are pending. Try again.",
    503: "The server is shutting down, or the index is missing or corrupt.",
}


class AsciiJsonResponse(JSONResponse):
    """A JSON response that escapes non-ASCII characters.

    A request may contain lone surrogates, which UTF-8 cannot encode.
    """

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def describe_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Returns a mapping from each HTTP status code in `statuses` to its OpenAPI response model and description.

    Pass the mapping as the `responses` argument of a FastAPI route.
    """
    return {
        status: {"model": ErrorResponse, "description": _DESCRIPTIONS_BY_STATUS[status]} for status in sorted(statuses)
    }


def add_error_handlers(app: FastAPI) -> None:
    app.exception_handler(InputError)(_handle_input_error)
    app.exception_handler(NotIndexedError)(_handle_not_indexed_error)
    app.exception_handler(StorageError)(_handle_storage_error)
    app.exception_handler(RequestValidationError)(_handle_validation_error)


async def _handle_input_error(_: Request, error: InputError) -> Response:
    return AsciiJsonResponse({"detail": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)


async def _handle_not_indexed_error(_: Request, error: NotIndexedError) -> Response:
    return AsciiJsonResponse({"detail": str(error)}, HTTPStatus.NOT_FOUND)


async def _handle_storage_error(_: Request, error: StorageError) -> Response:
    logger.error("%s", error)  # The message contains server paths, so it is not sent to the client.
    return AsciiJsonResponse({"detail": INDEX_ERROR_DETAIL}, HTTPStatus.SERVICE_UNAVAILABLE)


async def _handle_validation_error(_: Request, error: RequestValidationError) -> Response:
    """Returns a 422 response that describes the first `_MAX_REPORTED_ERRORS` field errors in `error`.

    FastAPI's default handler would echo the whole request body.
    """
    messages = []
    for field_error in error.errors()[:_MAX_REPORTED_ERRORS]:
        location = field_error["loc"]  # ("body" or "query", field name, ...), or just ("body",)
        field_name = str(location[1]) if len(location) > 1 else "body"
        messages.append(f"{field_name[:_MAX_FIELD_NAME_LENGTH]}: {field_error['msg']}")
    return AsciiJsonResponse({"detail": "; ".join(messages)}, HTTPStatus.UNPROCESSABLE_ENTITY)
