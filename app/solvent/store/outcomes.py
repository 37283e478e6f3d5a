"""What became of decisions, and the reads that monitoring makes."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from solvent.store.database import CHUNK, Database, Id, metadata
from solvent.store.decisions import Purge, Selection, decisions, shadows

outcomes = sa.Table(
    "outcomes",
    metadata,
    sa.Column("decision_id", Id, primary_key=True),
    sa.Column("defaulted", sa.Integer),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("caller", sa.Text, nullable=False),
)
"""`defaulted` is 1, 0, or null once withdrawn. `time` and `caller` are of its last change."""

_JOINED = decisions.outerjoin(outcomes, outcomes.c.decision_id == decisions.c.id)
_PART = 5_000


class Made(NamedTuple):
    """A decision, as far as an outcome needs it."""

    id: str
    borrower: str | None
    time: float
    defaulted: int | None


def made(database: Database, model: str, column: str, keys: Sequence[str]) -> Iterator[Made]:
    """A model's decisions whose `id` or `borrower` is among the keys."""
    c = decisions.c
    query = sa.select(c.model, c.id, c.borrower, c.time, outcomes.c.defaulted).select_from(_JOINED)
    query = query.where(c[column].in_(sa.bindparam("keys", expanding=True)))
    for start in range(0, len(keys), CHUNK):
        with database.reading() as connection:
            rows = connection.execute(query, {"keys": keys[start : start + CHUNK]}).all()
        # Asked in SQL, SQLite would go by the model's index, and read all of its decisions.
        yield from (Made(*row[1:]) for row in rows if row[0] == model)


def save(database: Database, changes: Mapping[str, int | None], caller: str) -> None:
    """Set these decisions' outcomes. One that is cut short can be run again."""
    insert, ids, now = database.insert(outcomes), sorted(changes), time.time()
    newer = {name: insert.excluded[name] for name in ("defaulted", "time", "caller")}
    statement = insert.on_conflict_do_update(index_elements=["decision_id"], set_=newer)
    for start in range(0, len(ids), CHUNK):
        rows = [
            {"decision_id": key, "defaulted": changes[key], "time": now, "caller": caller}
            for key in ids[start : start + CHUNK]
        ]
        with database.taking_turns(), database.transaction() as connection:
            connection.execute(statement, rows)


def latest_time(database: Database, selection: Selection) -> float | None:
    query = sa.select(sa.func.max(decisions.c.time)).where(selection.condition)
    with database.reading() as connection:
        latest: float | None = connection.scalar(query)
    return latest


def more_than(database: Database, model: str, count: int) -> bool:
    """Whether a model has more decisions than this, without counting them all."""
    query = sa.select(decisions.c.time).where(decisions.c.model == model).offset(count).limit(1)
    with database.reading() as connection:
        return connection.scalar(query) is not None


def newest_first(database: Database, selection: Selection) -> Iterator[Sequence[Sequence[Any]]]:
    """Parts of: version, uid, borrower, PD, outcome, the shadow's version and PD, cells, time."""
    c, shadow = decisions.c, shadows.c
    query = (
        sa.select(c.version, c.uid, c.borrower, c.pd)
        .add_columns(outcomes.c.defaulted, shadow.version, shadow.pd, c.cells, c.time)
        .select_from(_JOINED.outerjoin(shadows, shadow.decision_id == c.id))
        .where(selection.condition)
        .order_by(c.time.desc(), c.id.desc())
    )
    with database.reading() as connection:
        yield from connection.execution_options(yield_per=_PART).execute(query).partitions()


def erase(database: Database, purge: Purge) -> None:
    # The second part takes those that were saved while an earlier purge removed their decisions.
    own = decisions.c.id == outcomes.c.decision_id
    database.delete_many(
        outcomes, sa.exists().where(own, purge.decisions) | ~sa.exists().where(own)
    )
