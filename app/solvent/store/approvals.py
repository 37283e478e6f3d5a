"""Who signed which version off, when, and with what comment."""

from datetime import UTC, datetime
from typing import Annotated

import orjson
import sqlalchemy as sa
from pydantic import StringConstraints

from solvent.errors import ConflictError
from solvent.store import search, trail
from solvent.store.database import Database
from solvent.store.entries import entries
from solvent.values import Frozen

APPROVAL = "approval"
Remark = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
"""A person's own words, in the trail."""


class SignOff(Frozen):
    comment: Remark


class Approval(Frozen):
    model: str
    version: int
    uid: str
    """What is approved. In another registry, the same name and number are another model."""
    approver: str
    """The name of the key."""
    comment: str
    time: datetime


class NotApprovedError(ConflictError):
    @classmethod
    def of(cls, model: str, version: int) -> "NotApprovedError":
        return cls(
            f"Version {version} of '{model}' has not been approved, so it is not served. "
            f"A key with the scope approve can run `solvent approve {model} {version}`."
        )


def record(
    database: Database, model: str, version: int, uid: str, approver: str, said: SignOff
) -> Approval:
    """A retry gets the approval that it made the first time."""
    with trail.held(database) as connection:
        for earlier in _history(connection, model):
            if (earlier.uid, earlier.approver, earlier.comment) == (uid, approver, said.comment):
                return earlier
        about = {"model": model, "version": version, "uid": uid}
        trail.append(database, connection, [trail.note(APPROVAL, approver, dict(said), **about)])
        return _history(connection, model)[-1]


def history(database: Database, model: str | None = None) -> list[Approval]:
    """The oldest first."""
    if "\0" in (model or ""):  # PostgreSQL's text cannot hold it
        return []
    with database.reading() as connection:
        return _history(connection, model)


def is_approved(database: Database, model: str, uid: str) -> bool:
    return any(approval.uid == uid for approval in history(database, model))


def _history(connection: sa.Connection, model: str | None) -> list[Approval]:
    query = entries.select().filter_by(kind=APPROVAL)
    rows = connection.execute(query.filter_by(model=model) if model else query)
    return [
        Approval(
            model=stored.entry.model,
            version=stored.entry.version,
            uid=stored.entry.uid,
            approver=stored.entry.caller,
            comment=orjson.loads(stored.entry.document)["comment"],
            time=datetime.fromtimestamp(stored.time, UTC),
        )
        for stored in sorted(search.stored(rows))
    ]
