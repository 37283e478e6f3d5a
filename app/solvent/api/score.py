"""One borrower or bank.

This route alone reads its own request and writes its own answer, and the gate calls it directly:
FastAPI's way there costs as much as the model does. A test holds its answer to `Decision`.
"""

from codecs import BOM_UTF8

import pydantic
from fastapi import APIRouter, Request, Response

from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import model_named, origin_of
from solvent.api.documents import Decision
from solvent.api.recording import earlier, replayed, retry_of, winner
from solvent.api.services import Services
from solvent.audit.decisions import decision_of
from solvent.errors import SolventError
from solvent.fields.bodies import parse_json
from solvent.scoring.scorer import Scorer
from solvent.store.decisions import answer_in
from solvent.store.entries import new_id
from solvent.values import parse

router = APIRouter(tags=["any model"])


class _Query(pydantic.BaseModel):
    explain: bool = True
    version: int | None = pydantic.Field(None, ge=1, lt=10**9)


_NO_QUERY = _Query()


@router.post(
    "/v1/models/{name}/score",
    summary="Score one borrower or bank",
    operation_id="score",
    responses={200: {"model": Decision}},
    openapi_extra=openapi.operation(
        {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}},
        *(
            {"name": name, "in": "query", "schema": schema}
            for name, schema in _Query.model_json_schema()["properties"].items()
        ),
        openapi.IDEMPOTENCY,
        content={"application/json": {"schema": openapi.record_reference()}},
    ),
)
@allow("score")
async def score(request: Request) -> Response:
    """The decision is in the audit trail before it is answered."""
    services: Services = request.scope["services"]
    body = await request.body()
    retry = await retry_of(request, body)
    try:
        asked = request.scope["query_string"]
        query = parse(_Query, dict(request.query_params)) if asked else _NO_QUERY
        name, access = request.path_params["name"], request.scope["access"]
        scorer = await model_named(services, name, query.version, access)
        record = parse_json(body)
        scores, row, document = await services.batcher.score(scorer, record, query.explain)
    except SolventError:
        # A retry gets its first answer even if the model has changed since, and would refuse it.
        if first := await earlier(services, retry):
            return replayed(first)
        raise
    result, sent = {"decision_id": new_id(), **document}, body.removeprefix(BOM_UTF8)
    entry = decision_of(scorer, scores.rows, row, record, sent, result, origin_of(request), retry)
    if not await services.recorder.record(entry):
        return replayed(await winner(services, retry))
    services.metrics.decided(scorer.name, scorer.version, result["label"])
    services.shadow.offer([(entry.subject, 1)], scorer.name)
    return Response(answer_in(entry), media_type="application/json")


def _body(scorer: Scorer) -> openapi.Json:
    example = openapi.example_record(scorer.schema)
    return {"application/json": {"schema": openapi.record_reference(scorer), "example": example}}


BODIES = {"score": _body}
