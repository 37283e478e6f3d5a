"""Outcomes in; drift and back-tests out."""

from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from starlette.concurrency import run_in_threadpool

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.files import JSON, READING, holds_records, read_options
from solvent.api.recording import origin_of
from solvent.api.requests import database_of, file_of, live_models, parse_json, scorer_for
from solvent.errors import Fault, InputError
from solvent.fields.periods import Frequency
from solvent.monitoring.outcomes import Receipt, from_file, from_json, record
from solvent.monitoring.results import Monitoring
from solvent.monitoring.stored import Window
from solvent.reports import PAGE_HEADERS
from solvent.reports.monitoring import monitoring_page
from solvent.serving.monitoring import monitor_live

router = APIRouter(tags=["monitoring"])

_TEXT = {"type": ["string", "null"]}
_OUTCOME = {
    "title": "Outcome",
    "type": "object",
    "properties": {
        "decision_id": _TEXT,
        "id": _TEXT | {"description": "The borrower, in place of `decision_id`."},
        "period": _TEXT | {"description": "When that borrower was scored, such as 2026-03."},
        "default": {
            "type": ["boolean", "string", "null"],
            "description": "`null` if it is not yet known; `withdrawn` to take an outcome back.",
        },
    },
    "required": ["default"],
    "additionalProperties": False,
}
_OUTCOMES = {
    "schema": {
        "type": "object",
        "properties": {"outcomes": {"type": "array", "items": _OUTCOME}},
        "required": ["outcomes"],
    },
    "example": {"outcomes": [{"id": "00123", "default": False}]},
}
_QUERY = {
    "by": {"type": "string", "enum": get_args(Frequency), "default": "month"},
    "last": Window.model_json_schema()["properties"]["last"],
    "format": {"type": "string", "enum": ["json", "html"]},
}


@router.post(
    "/v1/models/{name}/outcomes",
    summary="Report which borrowers defaulted",
    operation_id="post_outcomes",
    openapi_extra=openapi.operation(*READING, content={JSON: _OUTCOMES} | openapi.FILE),
)
@allow("score", body=limits.BODY_BYTES)
async def outcomes(request: Request) -> Receipt:
    """Sending an outcome again corrects it. `null` is an outcome that is not yet known."""
    scorer, body = await scorer_for(request), await file_of(request)

    def receive() -> Receipt:
        notes: list[str] = []
        if holds_records(request, body, "outcomes"):
            sent = from_json(parse_json(body))
        else:
            catalogue = live_models(request).catalogue
            sent, notes = from_file(catalogue, scorer, body, read_options(request))
        limits.require(
            len(sent), limits.BATCH_ROWS, "There are more than {} outcomes", "Split them."
        )
        receipt = record(database_of(request), scorer.name, sent, origin_of(request).caller)
        return receipt.replace(notes=tuple(notes))

    return await run_in_threadpool(receive)


@router.get(
    "/v1/models/{name}/monitoring",
    summary="Drift and back-tests, by period",
    operation_id="get_monitoring",
    responses={200: {"model": Monitoring, "content": {"text/html": {}}}},
    openapi_extra=openapi.operation(
        openapi.VERSION,
        *({"name": name, "in": "query", "schema": schema} for name, schema in _QUERY.items()),
    ),
)
@allow("read")
async def monitoring(request: Request) -> Response:
    """JSON, or a page for a browser or with `format=html`."""
    scorer, query = await scorer_for(request), request.query_params
    browser = "text/html" in request.headers.get("accept", "")
    if (kind := query.get("format", "html" if browser else "json")) not in ("json", "html"):
        raise InputError.of([Fault("format", "must be json or html")])
    window = Window.of(query.get("by"), query.get("last"))

    def answer() -> Response:
        found = monitor_live(live_models(request), scorer, window)
        if kind == "html":
            return HTMLResponse(monitoring_page(found, links=True), headers=PAGE_HEADERS)
        return Response(found.model_dump_json(), media_type=JSON)

    return await run_in_threadpool(answer)
