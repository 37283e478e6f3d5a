"""Many borrowers or banks in one call."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from solvent import limits
from solvent.api import openapi
from solvent.api.access import allow
from solvent.api.dependencies import Caller, Requested, Scoring, Service, Upload
from solvent.api.documents import Batch
from solvent.api.files import FORMATS, JSON, TABLES, accepted, holds_records
from solvent.api.recording import REPLAYED, earlier, replayed, retry_of, winner
from solvent.api.services import Services
from solvent.batch.calls import BatchResult, Call, answer, answer_in_worker
from solvent.errors import ConflictError, InputError, UnavailableError
from solvent.scoring.packed import Packed
from solvent.scoring.rating import LABELS
from solvent.scoring.scorer import Scorer
from solvent.store.batches import KeyTakenError
from solvent.store.entries import Entry, new_id
from solvent.store.purging import withdraw
from solvent.store.retries import BATCH
from solvent.tables.reading import is_plain

router = APIRouter(tags=["any model"])
_FEW_JSON_BYTES, _FEW_TEXT_BYTES = 64_000, 16_000
"""A few hundred rows, which take milliseconds. Anything more goes to a worker process."""
BODIES = {"batch": openapi.records_body}


@router.post(
    "/v1/models/{name}/batch",
    summary="Score JSON records or a file",
    operation_id="batch",
    responses={200: {"model": Batch, "content": TABLES}},
    openapi_extra=openapi.operation(
        openapi.IDEMPOTENCY, content=openapi.records_body(None) | openapi.FILE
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
    is_json, retry = holds_records(request, body), await retry_of(request, body)
    first = await earlier(services, retry)
    if first and first.kind != BATCH:
        return replayed(first)
    kind = accepted(request, [JSON, *FORMATS] if is_json else [*FORMATS, JSON])
    call = Call(new_id(), origin, body, is_json, options, FORMATS.get(kind), retry)
    if first is None:
        with suppress(KeyTakenError):
            return _response(await _scored(services, await model.scorer(), call), kind, call)
        first = await winner(services, retry)
    # The same rows and the same version give the same answer, in whatever type is asked for now.
    call = replace(call, id=str(first.subject), is_retry=True)
    return _response(await _scored(services, await _maker(services, first), call), kind, call)


async def _maker(services: Services, first: Entry) -> Scorer:
    scorer = services.models.champions.get(first.model)
    if scorer is None or scorer.version != first.version:
        scorer = await run_in_threadpool(services.models.version, first.model, first.version or 0)
    if scorer.uid != first.uid:
        raise ConflictError(
            "The version that first scored this batch is no longer in the registry. "
            f"Its decisions are in the audit trail, with ids that begin {first.subject}."
        )
    return scorer


async def _scored(services: Services, scorer: Scorer, call: Call) -> BatchResult:
    body, database = call.body, services.database
    small = len(body) < (_FEW_JSON_BYTES if call.is_json else _FEW_TEXT_BYTES) and is_plain(body)
    try:
        if small and body.count(b"{" if call.is_json else b"\n") < 1_000:
            made = await run_in_threadpool(answer, database, scorer, call)
        else:
            packed = await run_in_threadpool(Packed.of, scorer)
            made = await run_in_threadpool(services.workers.call, answer_in_worker, packed, call)
    except Exception as error:
        # What a batch with a key has stored is kept for its retry, unless that must fail too.
        if not call.is_retry and (call.retry is None or isinstance(error, InputError)):
            with suppress(UnavailableError):
                await run_in_threadpool(withdraw, database, call.id, call.origin.caller)
        raise
    for default, count in made.labels.items():
        services.metrics.decided(scorer.name, scorer.version, LABELS[default], count)
    services.shadow.offer(made.stored, scorer.name)
    return made


def _response(made: BatchResult, kind: str, call: Call) -> Response:
    headers = dict(REPLAYED) if call.is_retry else {}
    if made.notes:
        headers["solvent-notes"] = quote(" ".join(made.notes), " ,.'")
    if call.answer_in:
        headers["content-disposition"] = f'attachment; filename="{call.id}.{call.answer_in}"'
    return Response(made.body, headers=headers, media_type=kind)
