"""Serves the web page, whose files are in `static/`."""

from pathlib import Path

from fastapi import FastAPI, Response

_STATIC_DIRECTORY = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",  # The page's URL contains the question.
    "Cache-Control": "no-cache",
}


def add_page_routes(app: FastAPI) -> None:
    for path in _STATIC_DIRECTORY.iterdir():
        if path.suffix in _MEDIA_TYPES:
            _add_file_route(app, "/" if path.name == "page.html" else f"/{path.name}", path)


def _add_file_route(app: FastAPI, route: str, path: Path) -> None:
    content = path.read_bytes()

    @app.get(route, include_in_schema=False)
    async def get_static_file() -> Response:
        return Response(content, media_type=_MEDIA_TYPES[path.suffix], headers=_HEADERS)
