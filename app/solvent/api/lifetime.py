"""Lifetime PDs, stages and expected losses."""

from functools import partial, reduce
from operator import add
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import Field

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import Served, Service
from solvent.api.documents import Document, ModelVersion
from solvent.api.files import FORMATS, JSON
from solvent.api.portfolios import ANSWERS, HTML, Called, PortfolioCall, answered
from solvent.batch.calls import parse_records
from solvent.batch.lifetime import ProjectedPart, open_table, projected_parts, projected_records
from solvent.lifetime.book import hazards_of
from solvent.lifetime.plan import LifetimePlan, MacroScenario, Staging
from solvent.lifetime.results import Projector
from solvent.notes import texts
from solvent.scoring.forms.cumulative import Cumulative
from solvent.scoring.scorer import Scorer
from solvent.tables.writing import table_bytes
from solvent.values import parse

router = APIRouter(tags=["any model"])
_MOST_ROWS = 2_000_000


class LifetimeResults(Document):
    model: ModelVersion
    loans: list[dict[str, Any]] = Field(
        description="The rows of `solvent lifetime`: `pd_12m`, `pd_lifetime`, and given exposures "
        "`stage`, `stage_reason` and `ecl`. With `curves`, a row per loan and period."
    )
    totals: list[dict[str, Any]] = Field(
        description="For all loans, and by stage, segment and scenario."
    )
    notes: list[str]


def _body(scorer: Scorer | None = None) -> openapi.Json:
    properties = LifetimePlan.model_json_schema()["properties"]
    properties["scenarios"] = {"type": "array", "items": MacroScenario.model_json_schema()}
    properties["staging"] = Staging.model_json_schema()
    if scorer and not isinstance(scorer.bundle.form, Cumulative):
        return {}
    return openapi.records_body(scorer, properties)


BODIES = {"lifetime": _body}


@router.post(
    "/v1/models/{name}/lifetime",
    summary="Lifetime PDs, stages and expected loss",
    operation_id="lifetime",
    responses={200: {"model": LifetimeResults, "content": ANSWERS}},
    openapi_extra=openapi.operation(content=_body() | openapi.FILE),
)
@allow("score", body=limits.BODY_BYTES)
async def lifetime(
    services: Service,
    scorer: Served,
    call: Called,
    curves: Annotated[bool, Query(description="A row per loan and period.")] = False,
) -> Response:
    """`Accept` chooses JSON, the report (HTML) or a table. Nothing is kept in the audit trail."""
    hazards_of(scorer)
    return await answered(services, scorer, call, partial(_answer, curves=curves), "lifetime")


def _answer(scorer: Scorer, call: PortfolioCall, curves: bool) -> bytes:
    if call.is_json:
        records, keys = parse_records(call.body)
        projector, notes = Projector(scorer, parse(LifetimePlan, keys)), []
        found = projected_records(projector, records, curves)
    else:
        projector = Projector(scorer, parse(LifetimePlan, call.plan))
        file = open_table(projector, call.body, call.read)
        found, notes = projected_parts(projector, file.frames(), curves=curves), file.notes
    parts: list[ProjectedPart] = []
    for part in found:
        parts.append(part)
        rows = sum(one.table.height for one in parts)
        limits.require(rows, _MOST_ROWS, "The answer would pass {} rows", "Use `solvent lifetime`.")
    totals = reduce(add, (part.totals for part in parts))
    if call.media_type == HTML:
        from solvent.reports.lifetime import loss_page  # Matplotlib is slow to import

        return loss_page(projector, totals).encode()
    table = pl.concat(part.table for part in parts)
    if call.media_type != JSON:
        return table_bytes(table, FORMATS[call.media_type])
    results = LifetimeResults(
        model=ModelVersion(name=scorer.name, version=scorer.version),
        loans=table.to_dicts(),
        totals=totals.table(projector.plan).to_dicts(),
        notes=texts([*notes, *projector.notes, *totals.notes]),
    )
    return results.model_dump_json().encode()
