"""Many borrowers or banks in one call."""

from contextlib import suppress
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import (
    Caller,
    Requested,
    Scoring,
    Service,
    Upload,
)
from solvent.api.documents import Batch
from solvent.api.files import FORMATS, JSON, TABLES, accepted, holds_records
from solvent.api.recording import announce, earlier_answer, recorded
from solvent.batch.calls import BatchResult, Call, answer, answer_in_worker
from solvent.errors import UnavailableError
from solvent.scoring.packed import Packed
from solvent.scoring.scorer import Scorer
from solvent.store.decisions import decisions, new_id, of_batch
from solvent.tables.reading import is_plain

router = APIRouter(tags=["any model"])
_FEW_JSON_BYTES, _FEW_TEXT_BYTES = 64_000, 16_000
"""A few hundred rows, which take milliseconds. Anything more goes to a worker process."""


def _body(scorer: Scorer | None = None) -> openapi.Json:
    records = {"type": "array", "items": openapi.record_reference(scorer)}
    schema = {"type": "object", "properties": {"records": records}, "required": ["records"]}
    example = {"example": {"records": [openapi.example_record(scorer.schema)]}} if scorer else {}
    return {JSON: {"schema": schema, **example}}


BODIES = {"batch": _body}


@router.post(
    "/v1/models/{name}/batch",
    summary="Score JSON records or a file",
    operation_id="batch",
    responses={200: {"model": Batch, "content": TABLES}},
    openapi_extra=openapi.operation(
        openapi.IDEMPOTENCY,
        content=_body() | openapi.FILE,
    ),
)
@allow("score", body=limits.BODY_BYTES)
async def batch(
    request: Request,
    services: Service,
    model: Requested,
    body: Upload,
    options: Scoring,
    origin: Caller,
) -> Response:
    """A row that cannot be scored gets an `error`, and the others are scored, in order.

    Unless `Accept` says otherwise, JSON is answered in JSON, and a file in CSV.
    """
    if first := await earlier_answer(services, request, body):
        return first
    scorer = await model.scorer()
    is_json = holds_records(request, body)
    kind = accepted(request, [JSON, *FORMATS] if is_json else [*FORMATS, JSON])
    answer_in = FORMATS.get(kind)
    call = Call(new_id(), origin, body, is_json, options, answer_in)
    small = len(body) < (_FEW_JSON_BYTES if is_json else _FEW_TEXT_BYTES) and is_plain(body)
    if small and body.count(b"{" if is_json else b"\n") < 1_000:
        made = await run_in_threadpool(answer, scorer, call)
        return await recorded(
            services, request, body, _response(made, kind), made.unstored, made.others
        )

    delivered = False
    try:
        packed = await run_in_threadpool(Packed.of, scorer)
        made = await run_in_threadpool(services.workers.call, answer_in_worker, packed, call)
        ours = _response(made, kind)
        response = await recorded(services, request, body, ours, [], made.others)
        if delivered := response is ours:
            await announce(services, scorer.name, call.id)
        return response
    finally:
        if not delivered:
            with suppress(UnavailableError):
                await run_in_threadpool(services.database.delete_many, decisions, of_batch(call.id))


def _response(made: BatchResult, kind: str) -> Response:
    notes = {"solvent-notes": quote(" ".join(made.notes), " ,.'")} if made.notes else {}
    return Response(made.body, headers=notes, media_type=kind)
