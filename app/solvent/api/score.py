"""One borrower or bank."""

from fastapi import APIRouter, Request, Response

from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.documents import Decision
from solvent.api.recording import earlier_answer, origin_of, recorded
from solvent.api.requests import parse_json, scorer_for, wants_explanation
from solvent.audit.decisions import decision_of
from solvent.errors import SolventError
from solvent.scoring.scorer import Scorer
from solvent.serving.microbatch import MicroBatcher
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
        batcher: MicroBatcher = request.app.state.batcher
        scores, row, document = await batcher.score(scorer, record, wants_explanation(request))
    except SolventError:
        # A retry gets its first answer even if the model has changed since, and would refuse it.
        if first := await earlier_answer(request, body):
            return first
        raise
    result = {"decision_id": new_id(), **document}
    sent = body.decode().removeprefix("\ufeff")
    decision = decision_of(scorer, scores, row, record, result, origin_of(request), sent)
    response = Response(decision.output, media_type="application/json")
    return await recorded(request, body, response, [decision])


def _body(scorer: Scorer) -> openapi.Json:
    example = openapi.example_record(scorer.schema)
    return {"application/json": {"schema": openapi.record_reference(scorer), "example": example}}


BODIES = {"score": _body}
