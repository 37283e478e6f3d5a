"""A person's action in place of a decision's. The decision stays, and of two the later counts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime

import orjson
from pydantic import Field

from solvent.errors import ConflictError
from solvent.scoring.policy import Action
from solvent.store import search, trail
from solvent.store.approvals import Remark
from solvent.store.database import Database
from solvent.store.decisions import DecisionRow, Selection, count, no_such_decision
from solvent.store.entries import Stored, entries
from solvent.store.search import EntryHeader
from solvent.values import Frozen

OVERRIDE = "override"


class Ruling(Frozen):
    action: Action
    reason: Remark = Field(description="For the record. It is not in the notice.")
    applicant_reason: Remark | None = Field(None, description="For the notice.")


class Override(Ruling):
    decision_id: str
    original: Action = Field(description="The action that the service gave.")
    by: str
    time: datetime


class Overturned(Frozen):
    """What monitoring needs of a decision that stands overridden."""

    version: int
    uid: str
    pd: float
    original: Action
    action: Action


def original_action(decision: DecisionRow) -> Action:
    """Without a policy, it follows from the label."""
    result = orjson.loads(decision.output)
    by_label: Action = "decline" if result["label"] == "default" else "approve"
    return result.get("action") or by_label


def record(database: Database, decision: DecisionRow, ruling: Ruling, caller: str) -> Override:
    """A retry gets the override that it made the first time."""
    original, said = original_action(decision), dict(ruling)
    entry = trail.note(
        OVERRIDE,
        caller,
        said | {"original": original, "pd": orjson.loads(decision.output)["pd"]},
        model=decision.model,
        version=decision.version,
        uid=decision.uid,
        subject=decision.id,
    )
    with trail.held(database) as connection:
        if not count(database, Selection([decision.id])):  # a purge came in between
            raise no_such_decision()
        earlier = of_decisions(database, [decision.id])[decision.id]
        if not earlier and ruling.action == original:
            raise ConflictError(f"The decision's action is {original} already. Give another.")
        if earlier and earlier[-1].replace(by=caller, **said) == earlier[-1]:
            return earlier[-1]
        position = trail.append(database, connection, [entry])
        (stored,) = search.stored(connection.execute(entries.select().filter_by(position=position)))
        return _override(stored)


def of_decisions(database: Database, ids: Collection[str]) -> defaultdict[str, list[Override]]:
    """Each decision's, the oldest first."""
    found = defaultdict[str, list[Override]](list)
    # Most trails have none, and then an export need not ask about each decision.
    if len(ids) == 1 or next(search.of_kind(database, OVERRIDE), None):
        for stored in _loaded(database, sorted(search.having(database, "subject", ids))):
            found[str(stored.entry.subject)].append(_override(stored))
    return found


def overturned(database: Database, model: str) -> dict[str, Overturned]:
    """By id, a model's decisions whose action is not now the one that the service gave."""
    latest = {}
    for stored in _loaded(database, search.of_kind(database, OVERRIDE, [model])):
        entry, said = stored.entry, orjson.loads(stored.entry.document)
        kept = {key: said[key] for key in ("pd", "original", "action")}
        latest[str(entry.subject)] = Overturned(version=entry.version, uid=entry.uid, **kept)
    return {one: last for one, last in latest.items() if last.action != last.original}


def _loaded(database: Database, found: Iterable[EntryHeader]) -> Iterator[Stored]:
    return search.loaded(database, (header for header in found if header.kind == OVERRIDE))


def _override(stored: Stored) -> Override:
    entry, said = stored.entry, orjson.loads(stored.entry.document)
    return Override(
        **{key: said[key] for key in (*Ruling.model_fields, "original")},
        decision_id=entry.subject,
        by=entry.caller,
        time=datetime.fromtimestamp(stored.time, UTC),
    )
