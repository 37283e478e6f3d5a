"""A portfolio's watch list, and what shocks do to it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import (
    Reading,
    Served,
    Upload,
)
from solvent.api.documents import Document, ModelVersion
from solvent.api.files import FORMATS, JSON, accepted, holds_records, media_type
from solvent.batch.calls import parse_records
from solvent.errors import Fault, InputError
from solvent.fields.bodies import parse_json
from solvent.reports import PAGE_HEADERS
from solvent.scoring.scorer import Scorer
from solvent.stress import results
from solvent.stress.entities import numbers_of
from solvent.stress.plan import Plan, Scenario
from solvent.stress.portfolio import Portfolio
from solvent.stress.scenarios import StressTest
from solvent.tables.writing import table_bytes
from solvent.values import parse

router = APIRouter(tags=["any model"])
_HTML = "text/html"
_Plan = Annotated[
    str | None,
    Query(
        alias="plan",
        description="With a file: the JSON body's keys, but for `records`. Or a form field.",
    ),
]


class Totals(Document):
    mean_pd: float
    median_distance: float
    distressed: int
    labelled_default: int
    expected_loss: float | None


class Reverse(Document):
    share: float | None = Field(
        description="Of the portfolio, newly distressed; null for the first."
    )
    entities: int
    multiple: float | None = Field(description="Of the scenario's shock; null if none would do.")
    shock: str | None


class ScenarioEffect(Document):
    name: str
    shock: str
    after: Totals
    to_distressed: list[str | None]
    to_solvent: list[str | None]
    downgraded: int
    upgraded: int
    migration: list[list[int]] = Field(description="A row per grade before, a column per after.")
    reverse: list[Reverse]
    notes: list[str]


class Position(Document):
    distance: float
    side: Literal["solvent", "distressed"]
    pd: float
    label: Literal["default", "non_default"]
    grade: int
    expected_loss: float | None = None


class Shocked(Position):
    crosses_at: float | None = Field(description="The multiple of the shock that takes it across.")


class Watched(Position):
    rank: int
    id: str | None
    period: str | None = None
    carried: dict[str, str | None]
    stress_score: float
    weakest_field: str | None
    warnings: str | None
    scenarios: dict[str, Shocked]


class StressResults(Document):
    model: ModelVersion
    entities: int
    boundary: str
    agreement: float = Field(description="The share whose side matches their served label.")
    before: Totals
    scenarios: list[ScenarioEffect]
    watch_list: list[Watched]
    refused: list[dict[str, str | None]]
    notes: list[str]


def _body(scorer: Scorer | None = None) -> openapi.Json:
    properties = Plan.model_json_schema()["properties"]
    properties["scenarios"]["items"] = Scenario.model_json_schema()
    properties["records"] = {"type": "array", "items": openapi.record_reference(scorer)}
    content: openapi.Json = {
        "schema": {"type": "object", "properties": properties, "required": ["records"]}
    }
    if scorer:
        first = [{"name": "up a fifth", "scale": {f.name: 1.2}} for f in numbers_of(scorer.schema)]
        content["example"] = {
            "records": [openapi.example_record(scorer.schema)],
            "scenarios": [*first[:1], {"name": "uniform", "uniform": 0.5}],
        }
    return {JSON: content}


BODIES = {"scenarios": _body}


@router.post(
    "/v1/models/{name}/scenarios",
    summary="Rank a portfolio, and shock it",
    operation_id="scenarios",
    responses={200: {"model": StressResults, "content": {m: {} for m in (_HTML, *FORMATS)}}},
    openapi_extra=openapi.operation(content=_body() | openapi.FILE),
)
@allow("score", body=limits.BODY_BYTES)
async def scenarios(
    request: Request, scorer: Served, body: Upload, read: Reading, stated: _Plan = None
) -> Response:
    """`Accept` chooses the summary (JSON), the report (HTML), or a table of every entity."""
    wanted = accepted(request, [JSON, _HTML, *FORMATS])
    if media_type(request) == "multipart/form-data":
        stated = str((await request.form()).get("plan") or "") or stated

    def answer() -> Response:
        if holds_records(request, body):
            if stated:
                raise InputError.of([Fault("plan", "goes with a file; put its keys in the body")])
            test = _of_records(scorer, body)
        else:
            plan = parse(Plan, parse_json(stated.encode()) if stated else {})
            test = StressTest.run(Portfolio.of_file(scorer, body, read, plan), plan)
        if wanted == JSON:
            summary = StressResults.model_validate(results.document(test))
            return Response(summary.model_dump_json(exclude_unset=True), media_type=JSON)
        if wanted == _HTML:
            from solvent.reports.stress import stress_page  # Matplotlib is slow to import

            return HTMLResponse(stress_page(test), headers=PAGE_HEADERS)
        return Response(table_bytes(results.table(test), FORMATS[wanted]), media_type=wanted)

    return await run_in_threadpool(answer)


def _of_records(scorer: Scorer, body: bytes) -> StressTest:
    records, rest = parse_records(body)
    plan = parse(Plan, rest)
    return StressTest.run(Portfolio.of_records(scorer, records, plan), plan)
