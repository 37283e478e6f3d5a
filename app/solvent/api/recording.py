"""No decision leaves the service before it is in the audit trail, and a retry makes no second."""

import hashlib

import orjson
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from solvent.api.services import Services
from solvent.errors import ConflictError, Fault, InputError
from solvent.store import retries
from solvent.store.decisions import answer_in
from solvent.store.entries import DECISION, Entry
from solvent.store.retries import KEY_BYTES, REQUEST_DIGITS, Retry

REPLAYED = {"idempotent-replayed": "true"}


async def retry_of(request: Request, body: bytes) -> Retry | None:
    """None without an `Idempotency-Key`. `body` is what was sent, or a hash of it."""
    scope = request.scope
    if not (sent := scope["header"].get(b"idempotency-key")):
        return None
    digest = hashlib.sha256(b"%b?%b\n" % (scope["path"].encode(), scope["query_string"]))
    if len(body) < 1 << 20:
        digest.update(body)
    else:
        await run_in_threadpool(digest.update, body)
    key = _hashed(scope["caller"], sent)
    # The header's standard puts a key in quotes, and most callers do not.
    if len(sent) > 2 and sent[:1] == sent[-1:] == b'"':
        services: Services = scope["services"]
        migrated = None  # such an answer is under its key as it was sent
        if services.recorder.found_answers:
            migrated = await run_in_threadpool(retries.find, services.database, key)
        if migrated is None:
            key = _hashed(scope["caller"], sent[1:-1])
    return Retry(key, digest.hexdigest()[:REQUEST_DIGITS])


async def earlier(services: Services, retry: Retry | None) -> Entry | None:
    """What the first such request left, if this is a retry."""
    if retry is None:
        return None
    first = await run_in_threadpool(retries.find, services.database, retry.key)
    if first and retries.request_of(first) != retry.request:
        raise InputError.of([Fault("Idempotency-Key", "was used for another request")])
    return first


async def winner(services: Services, retry: Retry | None) -> Entry:
    """For a request that has found its key taken."""
    if (first := await earlier(services, retry)) is None:
        raise ConflictError("The first answer to this request has just been purged. Try again.")
    return first


def replayed(first: Entry) -> Response:
    """A single decision's answer, or one that was kept whole."""
    if first.kind == DECISION:
        return Response(answer_in(first), 200, REPLAYED, "application/json")
    said = orjson.loads(first.document)
    return Response(first.body, said["status"], said["headers"] | REPLAYED)


def _hashed(caller: str, key: bytes) -> bytes:
    return hashlib.sha256(b"%b\n%b" % (caller.encode(), key)).digest()[:KEY_BYTES]
