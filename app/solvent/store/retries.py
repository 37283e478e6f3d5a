"""What lets a request with an `Idempotency-Key` be answered again.

A single decision carries its own key. A batch has an entry that names its id and its version, from
which the answer is made anew. Any other answer is kept whole.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import orjson

from solvent.store import search, trail
from solvent.store.borrowers import borrower_key, names_of
from solvent.store.database import Database
from solvent.store.entries import Entry, entries

BATCH, ANSWER, REFUSED = "batch", "answer", "refused"
KEY_BYTES, REQUEST_DIGITS = 16, 16


class Retry(NamedTuple):
    key: bytes
    """A hash of the caller and the key that it sent."""
    request: str
    """A hash of what was asked."""


def find(database: Database, key: bytes) -> Entry | None:
    found = search.stored(search.read(database, entries.select().filter_by(retry=key)))
    return found[0].entry if found else None


def request_of(entry: Entry) -> str:
    return str(orjson.loads(entry.document)["request"])


def for_batch(about: Entry, batch: str, retry: Retry) -> Entry:
    document = orjson.dumps({"request": retry.request})
    return about._replace(kind=BATCH, subject=batch, retry=retry.key, document=document)


def for_answer(
    caller: str, subject: str, retry: Retry, status: int, headers: Mapping[str, str], body: bytes
) -> Entry:
    document = {"request": retry.request, "status": status, "headers": dict(headers)}
    return trail.note(ANSWER, caller, document, subject=subject, retry=retry.key, body=body)


def for_refused(batch: str, borrowers: Iterable[str | None]) -> list[Entry]:
    """Those who were sent and got no decision, so that their purge finds the batch's remains."""
    names = names_of(borrower_key(borrower) for borrower in borrowers if borrower is not None)
    return [Entry(REFUSED, subject=batch, names=names)] if names else []
