"""A portfolio's watch list, and what shocks do to it."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import Field

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import Served, Service
from solvent.api.documents import Document, ModelVersion
from solvent.api.files import FORMATS, JSON
from solvent.api.portfolios import ANSWERS, HTML, Called, PortfolioCall, answered
from solvent.batch.calls import parse_records
from solvent.scoring.scorer import Scorer
from solvent.stress import results
from solvent.stress.entities import numbers_of
from solvent.stress.plan import Plan, Scenario
from solvent.stress.portfolio import Portfolio
from solvent.stress.scenarios import StressTest
from solvent.tables.writing import table_bytes
from solvent.values import parse

router = APIRouter(tags=["any model"])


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
    summary: str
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
    critical_now: float | None = Field(None, description="With `critical`: that field's value.")
    critical_model: float | None = Field(None, description="Where the served label changes.")
    critical_svm: float | None = Field(None, description="Where the side changes.")
    weakest_field: str | None
    warnings: str | None
    scenarios: dict[str, Shocked]


class StressResults(Document):
    model: ModelVersion
    entities: int
    boundary: str
    critical_field: str | None
    agreement: float = Field(description="The share whose side matches their served label.")
    before: Totals
    scenarios: list[ScenarioEffect]
    watch_list: list[Watched]
    refused: list[dict[str, str | None]]
    notes: list[str]


def _body(scorer: Scorer | None = None) -> openapi.Json:
    properties = Plan.model_json_schema()["properties"]
    properties["scenarios"]["items"] = Scenario.model_json_schema()
    numbers = numbers_of(scorer.schema) if scorer else ()
    scaled = [{"name": "up a fifth", "scale": {field.name: 1.2}} for field in numbers[:1]]
    example = {"scenarios": [*scaled, {"name": "uniform", "uniform": 0.5}]}
    return openapi.records_body(scorer, properties, example)


BODIES = {"scenarios": _body}


@router.post(
    "/v1/models/{name}/scenarios",
    summary="Rank a portfolio, and shock it",
    operation_id="scenarios",
    responses={200: {"model": StressResults, "content": ANSWERS}},
    openapi_extra=openapi.operation(content=_body() | openapi.FILE),
)
@allow("score", body=limits.BODY_BYTES)
async def scenarios(services: Service, scorer: Served, call: Called) -> Response:
    """`Accept` chooses the summary (JSON), the report (HTML), or a table of every entity."""
    return await answered(services, scorer, call, _answer, "stress")


def _answer(scorer: Scorer, call: PortfolioCall) -> bytes:
    if call.is_json:
        records, keys = parse_records(call.body)
        portfolio = Portfolio.of_records(scorer, records, plan := parse(Plan, keys))
    else:
        plan = parse(Plan, call.plan)
        portfolio = Portfolio.of_file(scorer, call.body, call.read, plan)
    test = StressTest.run(portfolio, plan)
    if call.media_type == JSON:
        summary = StressResults.model_validate(results.document(test))
        return summary.model_dump_json(exclude_unset=True).encode()
    if call.media_type == HTML:
        from solvent.reports.stress import stress_page  # Matplotlib is slow to import

        return stress_page(test).encode()
    return table_bytes(results.table(test), FORMATS[call.media_type])
