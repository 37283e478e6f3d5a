"""One borrower or bank."""

from uuid import uuid4

from fastapi import APIRouter, Request, Response

from solvent.api import openapi
from solvent.api.documents import Decision
from solvent.api.requests import json_response, parse_json, scorer_for, wants_explanation
from solvent.errors import InputError
from solvent.fields.records import from_records, record_id
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer

router = APIRouter(tags=["any model"])


@router.post(
    "/v1/models/{name}/score",
    summary="Score one borrower or bank",
    operation_id="score",
    responses={200: {"model": Decision}},
    openapi_extra=openapi.operation(
        openapi.EXPLAIN,
        openapi.VERSION,
        content={"application/json": {"schema": openapi.record_reference()}},
    ),
)
async def score(request: Request) -> Response:
    scorer, record = await scorer_for(request), parse_json(await request.body())
    rows = from_records(scorer.schema, [record])
    if rows.faults:
        raise InputError.of(rows.faults[0])
    scores = scorer.score(rows, wants_explanation(request))
    (result,) = documents(scorer, scores, [record_id(record)])
    return json_response({"decision_id": str(uuid4()), **result})


def _body(scorer: Scorer) -> openapi.Json:
    example = openapi.example_record(scorer.schema)
    return {"application/json": {"schema": openapi.record_reference(scorer), "example": example}}


BODIES = {"score": _body}
