"""Creates the FastAPI application and its routes."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from spanzoo.data.errors import StorageError
from spanzoo.inference.reader import Reader
from spanzoo.retrieval.collection import Collection
from spanzoo.runtime import get_thread_count
from spanzoo.server import schemas
from spanzoo.server.access import AccessPolicy
from spanzoo.server.concurrency import AbortedError, WorkerPool, run_until_aborted
from spanzoo.server.errors import INDEX_ERROR_DETAIL, AsciiJsonResponse, add_error_handlers, describe_errors
from spanzoo.server.middleware import AdmissionMiddleware, get_size_class
from spanzoo.server.openapi_page import add_openapi_page_routes
from spanzoo.server.page import add_page_routes
from spanzoo.server.service import JsonObject, Service

logger = logging.getLogger(__name__)

_TEXT_OVERHEAD_CHARACTERS = 300  # The fixed inference cost of one text, as an equivalent number of characters.
_CLIENT_CLOSED_REQUEST = 499  # nginx's status code for a client that has disconnected. It is never transmitted.


def make_app(
    reader: Reader,
    collection: Collection | None,
    allowed_hosts: set[str] | None,
    api_key: str | None = None,
    allowed_origins: Sequence[str] = (),
) -> FastAPI:
    """Creates the application.

    Args:
        reader: The reader that answers the questions.
        collection: The index to search if a request has no `context`.
        allowed_hosts, api_key: See `AccessPolicy`.
        allowed_origins: The origins of the other sites whose pages may call the API.
    """
    reader.answer(schemas.EXAMPLE_QUESTION, schemas.EXAMPLE_CONTEXT)  # Warms up the backend before the first request.
    app = FastAPI(title="spanzoo", docs=None)
    api_router = _make_api_router(Service(reader, collection))
    # The `HTTPBearer` dependency only documents the API key on the OpenAPI page. `AdmissionMiddleware` checks the key,
    # before the request's body is read.
    app.include_router(api_router, dependencies=[Depends(HTTPBearer(auto_error=False))] if api_key else [])
    _add_health_route(app, reader, collection)
    add_page_routes(app)
    add_openapi_page_routes(app)
    add_error_handlers(app)
    app.add_middleware(AdmissionMiddleware, policy=AccessPolicy(allowed_hosts, api_key), api_routes=api_router.routes)
    # `CORSMiddleware` is added last, so that the error responses of `AdmissionMiddleware` also get CORS headers.
    if allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
        )
    return app


def _make_api_router(service: Service) -> APIRouter:
    """Returns the API routes. These routes require the API key, and have a limit on pending requests."""
    router = APIRouter(responses=describe_errors(400, 401, 404, 422, 429, 503))
    body_errors = describe_errors(408, 411, 413, 415)
    # Large requests have a separate thread, so that small requests never queue behind them.
    worker_pools = {"small": WorkerPool(get_thread_count()), "large": WorkerPool(1)}

    async def run_in_worker(request: Request, compute_body: Callable[[], JsonObject], cost: int = 0) -> Response:
        worker_pool = worker_pools[get_size_class(cost)]
        try:
            body = await run_until_aborted(worker_pool.run_function(compute_body), _wait_for_disconnect(request))
        except AbortedError:
            return Response(status_code=_CLIENT_CLOSED_REQUEST)
        return AsciiJsonResponse(body, headers={"Cache-Control": "no-store"})

    @router.post("/answer", response_model=schemas.AnswerResponse, responses=body_errors)
    async def answer_question(body: schemas.AnswerRequest, request: Request) -> Response:
        """Returns the answers in descending order of score, and the passages that they were selected from.

        `start` and `end` are code point offsets into the context, or into `passage` for an answer from the index.
        """
        texts = [body.context] if isinstance(body.context, str) else body.context
        cost = sum(len(text) + _TEXT_OVERHEAD_CHARACTERS for text in texts or ())
        return await run_in_worker(request, lambda: service.answer_question(body), cost)

    @router.post("/search", response_model=schemas.SearchResponse, responses=body_errors)
    async def search_passages(body: schemas.SearchRequest, request: Request) -> Response:
        """Returns the passages of the index that match the question, best first."""
        return await run_in_worker(request, lambda: service.search_passages(body))

    @router.get("/documents", response_model=schemas.DocumentsResponse)
    async def list_documents(
        request: Request,
        directory: Annotated[str | None, Query(description="Lists only this directory's files.")] = None,
        start: Annotated[int, Query(ge=0, description="The number of files to skip.")] = 0,
        count: Annotated[int, Query(ge=0, le=schemas.MAX_DOCUMENT_COUNT)] = schemas.MAX_DOCUMENT_COUNT,
    ) -> Response:
        """Returns up to `count` of the indexed files, and the directories of all matching files."""
        return await run_in_worker(request, lambda: service.list_documents(directory, start, count))

    @router.post("/passages", response_model=schemas.PassagesResponse, responses=body_errors)
    async def load_passages(body: schemas.PassagesRequest, request: Request) -> Response:
        """Returns consecutive passages of one file. They come from the index, and the file itself is not opened."""
        return await run_in_worker(request, lambda: service.load_passages(body))

    return router


def _add_health_route(app: FastAPI, reader: Reader, collection: Collection | None) -> None:
    @app.get("/health", response_model=schemas.HealthResponse, responses=describe_errors(400, 503))
    async def get_health() -> Response:
        """Returns the status "ready", or the status "unavailable" with code 503 if the index cannot be read."""
        capabilities = {"index": collection is not None, "can_abstain": reader.decoding_config.supports_no_answer}
        if collection is not None:
            try:
                await asyncio.to_thread(collection.check_index)
            except StorageError as error:
                logger.error("%s", error)
                body = {"status": "unavailable", "detail": INDEX_ERROR_DETAIL, **capabilities}
                return JSONResponse(body, HTTPStatus.SERVICE_UNAVAILABLE)
        return JSONResponse({"status": "ready", **capabilities})


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
