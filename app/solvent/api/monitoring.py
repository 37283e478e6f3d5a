"""Outcomes in; drift and back-tests out."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from starlette.concurrency import run_in_threadpool

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import Permitted, Reading, Served, Service, Upload
from solvent.api.files import JSON, holds_records
from solvent.fields.bodies import parse_json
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


@router.post(
    "/v1/models/{name}/outcomes",
    summary="Report which borrowers defaulted",
    operation_id="post_outcomes",
    openapi_extra=openapi.operation(content={JSON: _OUTCOMES} | openapi.FILE),
)
@allow("score", "outcomes", body=limits.BODY_BYTES)
async def outcomes(
    request: Request,
    services: Service,
    scorer: Served,
    body: Upload,
    read: Reading,
    access: Permitted,
) -> Receipt:
    """Sending an outcome again corrects it. `null` is an outcome that is not yet known.

    Without the scope `outcomes`, only the key's own decisions are matched.
    """

    def receive() -> Receipt:
        notes: list[str] = []
        if holds_records(request, body, "outcomes"):
            sent = from_json(parse_json(body))
        else:
            sent, notes = from_file(scorer, body, read)
        limits.require(
            len(sent), limits.BATCH_ROWS, "There are more than {} outcomes", "Split them."
        )
        receipt = record(services.database, scorer.name, sent, access.name, access.has("outcomes"))
        return receipt.replace(notes=tuple(notes))

    return await run_in_threadpool(receive)


@router.get(
    "/v1/models/{name}/monitoring",
    summary="Drift and back-tests, by period",
    operation_id="get_monitoring",
    responses={200: {"model": Monitoring, "content": {"text/html": {}}}},
)
@allow("read")
def monitoring(
    request: Request,
    services: Service,
    scorer: Served,
    by: Frequency = "month",
    last: Annotated[int, Query(ge=1, le=400, description="How many periods.")] = 24,
    format: Literal["json", "html"] | None = None,
) -> Response:
    """JSON, or a page for a browser or with `format=html`."""
    found = monitor_live(services.models, services.workers, scorer, Window(by=by, last=last))
    browser = "text/html" in request.headers.get("accept", "")
    if format == "html" or (format is None and browser):
        return HTMLResponse(monitoring_page(found, links=True), headers=PAGE_HEADERS)
    return Response(found.model_dump_json(), media_type=JSON)
