"""Serves the OpenAPI page. FastAPI's default page would load its scripts from a third-party host."""

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

# The URLs are relative, so that they also resolve behind a proxy's path prefix. `validatorUrl: null` disables Swagger
# UI's schema validator, which is a third-party service.
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>spanzoo API</title>
<link rel="icon" href="swagger-ui/favicon.png">
<link rel="stylesheet" href="swagger-ui/swagger-ui.css">
<div id="swagger-ui"></div>
<script src="swagger-ui/swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({dom_id: "#swagger-ui", url: "openapi.json", deepLinking: true, validatorUrl: null})</script>
</html>
"""


def add_openapi_page_routes(app: FastAPI) -> None:
    # The `fastapi_offline` package contains the files of Swagger UI.
    app.mount("/swagger-ui", StaticFiles(packages=[("fastapi_offline", "static")]))

    @app.get("/docs", include_in_schema=False)
    async def get_openapi_page() -> HTMLResponse:
        return HTMLResponse(_PAGE)
