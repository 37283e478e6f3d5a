"""The front page and the probes."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from solvent.api.access import allow
from solvent.api.requests import live_models
from solvent.errors import UnavailableError
from solvent.reports.html import render

router = APIRouter(tags=["service"])


@router.get("/", include_in_schema=False)
@allow("read")
async def index(request: Request) -> HTMLResponse:
    champions = live_models(request).champions
    return HTMLResponse(render("index.html", models=[champions[n] for n in sorted(champions)]))


@router.get("/healthz", summary="Is the process alive?", operation_id="health")
@allow("public")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", summary="Can it score?", operation_id="readiness")
@allow("public")
async def readiness(request: Request) -> dict[str, str]:
    if not live_models(request).champions:
        raise UnavailableError("No model is served yet. Train one with `solvent train`.")
    if not request.app.state.keyring.is_current:
        raise UnavailableError("The database does not answer, so nothing can be decided.")
    return {"status": "ready"}
