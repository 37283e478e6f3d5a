"""Swagger UI, served with no help from the internet."""

from fastapi import FastAPI, Request, Response
from starlette.routing import Route

from solvent.api.browser import page


async def _page(request: Request) -> Response:
    return page(request, "swagger.html", script="swagger.js")


def install(app: FastAPI) -> None:
    app.router.routes.insert(0, Route("/docs", _page, include_in_schema=False))
