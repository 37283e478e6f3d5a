"""What would move one borrower or bank across the boundary."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field, field_validator
from starlette.concurrency import run_in_threadpool

from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import JsonBody, Served
from solvent.api.documents import Document, ModelVersion, Stress
from solvent.scoring.scorer import Scorer
from solvent.stress.advice import advise
from solvent.stress.entities import numbers_of
from solvent.stress.limits import Limit
from solvent.values import parse

router = APIRouter(tags=["any model"])


class AdviceRequest(Document):
    """A record, with the fields that may move. A misspelt `move` must not pass for no limits."""

    id: Any = None
    features: Any = None
    history: Any = None
    move: dict[str, Limit] | None = None

    @field_validator("move", mode="before")
    @classmethod
    def _listed(cls, move: Any) -> Any:
        names = isinstance(move, list) and all(isinstance(name, str) for name in move)
        return {name: {} for name in move} if names else move


class Move(Document):
    to: dict[str, float] = Field(description="The new values, ready to send to `/score`.")
    by: dict[str, float]
    length: float = Field(description="In scaled units, like the distance.")
    distance: float
    pd: float = Field(description="The served model's, after the move.")
    label: Literal["default", "non_default"]


class NoMove(Document):
    to: None
    reason: str


class Shares(Document):
    base: float = Field(description="The distance of an entity with typical values.")
    values: dict[str, float] = Field(description="With `base`, they add up to the distance.")


class Advice(Document):
    id: str | None
    model: ModelVersion
    pd: float
    pd_floored: float | None = None
    threshold: float
    label: Literal["default", "non_default"]
    grade: int
    points: float
    stress: Stress
    shares: Shares
    critical_values: dict[str, Move | NoMove] = Field(description="Each field on its own.")
    nearest_point: Move | NoMove = Field(description="Within the recipe's bounds.")
    smallest_change: Move | NoMove = Field(description="To the boundary, within `move`.")
    label_flip: Move | NoMove = Field(description="Changes the served label, within `move`.")
    warnings: list[str]


def _body(scorer: Scorer | None = None) -> openapi.Json:
    limits = {"type": "object", "additionalProperties": Limit.model_json_schema()}
    move = {
        "description": "The fields that may move. By default, all that the recipe allows.",
        "anyOf": [limits, {"type": "array", "items": {"type": "string"}}],
    }
    content: openapi.Json = {
        "schema": {"allOf": [openapi.record_reference(scorer), {"properties": {"move": move}}]}
    }
    if scorer:
        movable: openapi.Json = {
            field.name: {} for field in numbers_of(scorer.schema) if field.movable
        }
        content["example"] = openapi.example_record(scorer.schema) | {"move": movable}
    return {"application/json": content}


BODIES = {"stress": _body}


@router.post(
    "/v1/models/{name}/stress",
    summary="Find one entity's way out of distress, or its headroom",
    operation_id="stress",
    response_model_exclude_unset=True,
    openapi_extra=openapi.operation(content=_body()),
)
@allow("score")
async def stress(scorer: Served, record: JsonBody) -> Advice:
    """This is analysis, not a decision, so it is not kept in the audit trail."""
    question = parse(AdviceRequest, record)
    record.pop("move", None)
    return Advice(**await run_in_threadpool(advise, scorer, record, question.move))
