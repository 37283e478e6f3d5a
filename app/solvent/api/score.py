"""One borrower or bank."""

from fastapi import APIRouter, Request, Response

from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.documents import Decision
from solvent.api.recording import earlier_answer, origin_of, recorded
from solvent.api.requests import parse_json, scorer_for, wants_explanation
from solvent.errors import InputError, SolventError
from solvent.fields.records import from_records, record_id
from solvent.operations.audit import decision_of
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.store.decisions import new_id

router = APIRouter(tags=["any model"])


@router.post(
    "/v1/models/{name}/score",
    summary="Score one borrower or bank",
    operation_id="score",
    responses={200: {"model": Decision}},
    openapi_extra=openapi.operation(
        openapi.EXPLAIN,
        openapi.VERSION,
        openapi.IDEMPOTENCY,
        content={"application/json": {"schema": openapi.record_reference()}},
    ),
)
@allow("score")
async def score(request: Request) -> Response:
    """The decision is in the audit trail before it is answered."""
    body = await request.body()
    try:
        scorer, record = await scorer_for(request), parse_json(body)
        rows = from_records(scorer.schema, [record])
        if rows.faults:
            raise InputError.of(rows.faults[0])
    except SolventError:
        # A retry gets its first answer even if the model has changed since, and would refuse it.
        if first := await earlier_answer(request, body):
            return first
        raise
    scores = scorer.score(rows, wants_explanation(request))
    result = {"decision_id": new_id(), **documents(scorer, scores, [record_id(record)])[0]}
    sent = body.decode().removeprefix("\ufeff")
    decision = decision_of(scorer, scores, 0, record, result, origin_of(request), sent)
    response = Response(decision.output, media_type="application/json")
    return await recorded(request, body, response, [decision])


def _body(scorer: Scorer) -> openapi.Json:
    example = openapi.example_record(scorer.schema)
    return {"application/json": {"schema": openapi.record_reference(scorer), "example": example}}


BODIES = {"score": _body}
