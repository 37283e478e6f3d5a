"""Who pointed which alias at which version, when, and why."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

import orjson
import sqlalchemy as sa

from solvent.store import search, trail
from solvent.store.database import Database
from solvent.store.entries import Entry, entries

PROMOTION = "promotion"
IN_MLFLOW = "(in MLflow)"
"""The actor of a move that the service only saw: MLflow does not say who made it."""


@dataclass(frozen=True)
class Promotion:
    model: str
    alias: str
    number: int
    time: float
    version: int | None
    """None where the alias was taken away."""
    previous: int | None
    actor: str
    reason: str | None = None

    @property
    def entry(self) -> Entry:
        said = {key: getattr(self, key) for key in ("alias", "number", "previous", "reason")}
        return trail.note(PROMOTION, self.actor, said, model=self.model, version=self.version)


def record(
    database: Database,
    model: str,
    alias: str,
    version: int | None,
    actor: str,
    reason: str | None = None,
) -> None:
    """Note a move that `actor` has just made."""
    with trail.held(database) as connection:
        last = _latest(connection, model, alias)
        if last.version != version:
            move = _after(last, version, actor, reason)
        elif last.actor == IN_MLFLOW and time.time() - last.time < 10:  # a worker saw it first
            move = replace(last, actor=actor, reason=reason)
        elif reason:
            move = _after(last, version, actor, reason)
        else:
            return
        trail.append(database, connection, [move.entry])


def observe(database: Database, model: str, alias: str, version: int | None, seen: float) -> None:
    """Note where an alias pointed. Every worker reports a move, and one entry comes of it."""
    with trail.held(database) as connection:
        last = _latest(connection, model, alias)
        if last.version != version and last.time < seen:  # or the news is out of date
            trail.append(database, connection, [_after(last, version, IN_MLFLOW, None).entry])


def history(database: Database, model: str | None = None) -> list[Promotion]:
    with database.reading() as connection:
        return _moves(connection, model)


def _after(last: Promotion, version: int | None, actor: str, reason: str | None) -> Promotion:
    numbered = last.model, last.alias, last.number + 1
    return Promotion(*numbered, time.time(), version, last.version, actor, reason)


def _latest(connection: sa.Connection, model: str, alias: str) -> Promotion:
    moves: Iterable[Promotion] = reversed(_moves(connection, model))
    none = Promotion(model, alias, 0, 0, None, None, "")
    return next((move for move in moves if move.alias == alias), none)


def _moves(connection: sa.Connection, model: str | None) -> list[Promotion]:
    """A later entry with the same number says who it was that made the move."""
    query = entries.select().filter_by(kind=PROMOTION)
    moves = {}
    for stored in sorted(
        search.stored(connection.execute(query.filter_by(model=model) if model else query))
    ):
        entry, said = stored.entry, orjson.loads(stored.entry.document)
        moves[entry.model, said["alias"], said["number"]] = Promotion(
            entry.model, time=stored.time, version=entry.version, actor=entry.caller, **said
        )
    return list(moves.values())
