"""The inventory, and each model's card and validation report."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.requests import live_models, scorer_for
from solvent.reports import PAGE_HEADERS, REPORT
from solvent.scoring.bundle import Card
from solvent.scoring.rating import RatingScale
from solvent.scoring.scorer import Scorer

router = APIRouter(tags=["inventory"])


class Input(BaseModel):
    name: str
    type: Literal["number", "category"]
    description: str
    categories: tuple[str, ...]
    special_codes: tuple[float, ...]
    example: str | float


class ModelCard(Card):
    name: str
    version: int
    threshold: float
    scale: RatingScale
    needs_history: bool
    fields: list[Input]


class Inventory(BaseModel):
    models: list[ModelCard]


def card_of(scorer: Scorer) -> ModelCard:
    bundle = scorer.bundle
    return ModelCard(
        **dict(bundle.card),
        name=scorer.name,
        version=scorer.version,
        threshold=bundle.threshold,
        scale=bundle.scale,
        needs_history=scorer.schema.needs_history,
        fields=[Input(**dict(f), type=f.kind, example=f.example) for f in scorer.schema.inputs],
    )


@router.get("/v1/models", summary="List the served models", operation_id="list_models")
@allow("score", "read")
async def inventory(request: Request) -> Inventory:
    champions = live_models(request).champions
    return Inventory(models=[card_of(champions[name]) for name in sorted(champions)])


@router.get(
    "/v1/models/{name}",
    summary="Describe a model",
    operation_id="get_model",
    openapi_extra=openapi.operation(openapi.VERSION),
)
@allow("score", "read")
async def model(request: Request) -> ModelCard:
    return card_of(await scorer_for(request))


@router.get(
    "/v1/models/{name}/report",
    summary="Read a model's validation report",
    operation_id="get_report",
    response_class=HTMLResponse,
    openapi_extra=openapi.operation(openapi.VERSION),
)
@allow("read")
async def report(request: Request) -> HTMLResponse:
    scorer, catalogue = await scorer_for(request), live_models(request).catalogue
    page = await run_in_threadpool(catalogue.read_file, scorer.name, scorer.version, REPORT)
    return HTMLResponse(page, headers=PAGE_HEADERS)
