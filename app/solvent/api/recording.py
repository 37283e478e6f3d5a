"""No decision leaves the service before it is in the audit trail."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import orjson
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from solvent.api.services import Services
from solvent.errors import ConflictError, Fault, InputError, UnavailableError
from solvent.store import answers
from solvent.store.database import Database, within
from solvent.store.decisions import DecisionRow, decisions, tally

_FEW = 16
"""More decisions than this would hold up the group that they joined."""


async def earlier_answer(services: Services, request: Request, body: bytes) -> Response | None:
    """The first answer, if this is a retry. `body` is what was sent, or a hash of it."""
    if (key := _key(request)) is None:
        return None
    if (first := await run_in_threadpool(answers.find, services.database, key)) is None:
        return None
    if first.request != await _fingerprint(request, body):
        raise InputError.of([Fault("Idempotency-Key", "was used for another request")])
    headers = orjson.loads(first.headers) | {"idempotent-replayed": "true"}
    return Response(first.body, first.status, headers)


async def recorded(
    services: Services,
    request: Request,
    body: bytes,
    response: Response,
    made: Sequence[DecisionRow],
    refused: Iterable[str | None] = (),
) -> Response:
    """Store the decisions, then give the response, or the first one if this was a retry.

    `refused` are the borrowers whom the response names without a decision, for a purge to find.
    """
    answer = None
    if (key := _key(request)) is not None:
        answer = answers.Answer(
            key,
            time.time(),
            await _fingerprint(request, body),
            answers.listed([*(decision.borrower for decision in made), *refused]),
            response.status_code,
            orjson.dumps(dict(response.headers)).decode(),
            bytes(response.body),
        )
    if len(made) <= _FEW and len(response.body) < 1 << 20:
        first = await services.recorder.record(made, answer)
    else:
        first = await run_in_threadpool(_record_many, services.database, made, answer)
    if first:
        for decision in made:
            services.metrics.decided(decision.model, decision.version, decision.label)
        services.shadow.offer(made)
        return response
    if (earlier := await earlier_answer(services, request, body)) is None:
        raise ConflictError("The first answer to this request has just been purged. Try again.")
    return earlier


async def announce(services: Services, model: str, batch: str) -> None:
    """Tell the metrics and the challenger of a batch that another process has stored."""
    services.shadow.offer_batch(model, batch)
    with suppress(UnavailableError):  # it is stored, so it is answered
        for counted in await run_in_threadpool(tally, services.database, batch):
            services.metrics.decided(*counted)


def _record_many(
    database: Database, made: Sequence[DecisionRow], answer: answers.Answer | None
) -> bool:
    """The answer goes in last, so one that is found has all its decisions."""
    try:
        database.insert_many(decisions, made)
    except UnavailableError:
        with suppress(UnavailableError):
            _withdraw(database, made)
        raise
    if answer is None:
        return True
    with database.transaction() as connection:
        insert = database.insert(answers.answers).values(answer).on_conflict_do_nothing()
        first = connection.execute(insert.returning(answers.answers.c.key)).first() is not None
    if not first:
        _withdraw(database, made)
    return first


def _withdraw(database: Database, made: Sequence[DecisionRow]) -> None:
    """Take back a batch that nobody will receive. Its ids rise with its rows."""
    if made:
        database.delete_many(decisions, within(decisions.c.id, made[0].id, made[-1].id))


def _key(request: Request) -> str | None:
    if not (sent := request.scope["header"].get(b"idempotency-key")):
        return None
    return hashlib.sha256(b"%s\n%s" % (request.scope["caller"].encode(), sent)).hexdigest()


async def _fingerprint(request: Request, body: bytes) -> str:
    digest = hashlib.sha256(request.scope["path"].encode())
    digest.update(b"?%s\n" % request.scope["query_string"])
    if len(body) < 1 << 20:
        digest.update(body)
    else:
        await run_in_threadpool(digest.update, body)
    return digest.hexdigest()
