"""The inventory, and each model's card and validation report."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from solvent.api.access import allow
from solvent.api.dependencies import Permitted, Served, Service, champions_for
from solvent.fields.schema import Field
from solvent.notes import texts
from solvent.reports import PAGE_HEADERS, REPORT
from solvent.scoring.rating import RatingScale
from solvent.scoring.scorer import Scorer
from solvent.scoring.target import Target
from solvent.stats.performance import Performance

router = APIRouter(tags=["inventory"])


class Input(BaseModel):
    name: str
    type: Literal["number", "category"]
    description: str
    categories: tuple[str, ...]
    special_codes: tuple[float, ...]
    example: str | float


class ModelCard(BaseModel):
    """What a caller may know about a model. It holds no borrower's data."""

    name: str
    version: int
    description: str
    target: str
    predicts: Target
    learners: dict[str, float]
    simulated: bool
    training_rows: int
    data_sha256: str
    evaluated_on: str
    performance: Performance
    notes: list[str]
    threshold: float
    scale: RatingScale
    needs_history: bool
    fields: list[Input]


class Inventory(BaseModel):
    models: list[ModelCard]


def card_of(scorer: Scorer) -> ModelCard:
    bundle = scorer.bundle
    return ModelCard(
        **dict(bundle.card) | {"notes": texts(bundle.card.notes)},
        target=bundle.target.column,
        predicts=bundle.target,
        name=scorer.name,
        version=scorer.version,
        threshold=bundle.threshold,
        scale=bundle.scale,
        needs_history=scorer.schema.needs_history,
        fields=[_input(field) for field in scorer.schema.inputs],
    )


def _input(field: Field) -> Input:
    shown = {"type": field.kind, "example": field.example, "categories": field.shown_categories}
    return Input(**dict(field) | shown)


@router.get("/v1/models", summary="List the served models", operation_id="list_models")
@allow("score", "read")
async def inventory(services: Service, access: Permitted) -> Inventory:
    return Inventory(models=[card_of(scorer) for scorer in champions_for(services, access)])


@router.get(
    "/v1/models/{name}",
    summary="Describe a model",
    operation_id="get_model",
)
@allow("score", "read", "approve")
async def model(scorer: Served) -> ModelCard:
    return card_of(scorer)


@router.get(
    "/v1/models/{name}/report",
    summary="Read a model's validation report",
    operation_id="get_report",
    response_class=HTMLResponse,
)
@allow("read", "approve")
async def report(services: Service, scorer: Served) -> HTMLResponse:
    catalogue = services.models.catalogue
    page = await run_in_threadpool(catalogue.read_file, scorer.name, scorer.version, REPORT)
    return HTMLResponse(page, headers=PAGE_HEADERS)
