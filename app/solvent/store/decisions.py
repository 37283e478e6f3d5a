"""The audit trail: what was asked, what was answered, by which model, and for whom."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from solvent.errors import InputError
from solvent.store.database import CHUNK, Database, Id, metadata, within

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False, key="uid"),
    sa.Column("borrower", sa.Text, index=True),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    sa.Column("pd", sa.Double, nullable=False),
    sa.Column("grade", sa.Integer, nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("cells", sa.LargeBinary, nullable=False),
    sa.Column("input", sa.Text, nullable=False),
    sa.Column("output", sa.Text, nullable=False),
    sa.Index(None, "model", "time"),
)

shadows = sa.Table(
    "shadows",
    metadata,
    sa.Column("decision_id", Id, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("pd", sa.Double, nullable=False),
)
"""The PD that the challenger gave to a decision's input."""


class DecisionRow(NamedTuple):
    """A row of `decisions`."""

    id: str
    """In a batch or a job, `<its id>-<the row's number>`."""
    time: float
    """Unix seconds."""
    model: str
    version: int
    uid: str
    """Tells this version from one with its name and number in another registry."""
    borrower: str | None
    caller: str
    request_id: str
    pd: float
    grade: int
    label: str
    cells: bytes
    """A double per field of the version: NaN for a gap, `UNSEEN` for a new category."""
    input: str
    """The record, as JSON that `/score` takes."""
    output: str


@dataclass(frozen=True)
class Selection:
    """Decisions that meet every condition given."""

    ids: Sequence[str] = ()
    model: str | None = None
    borrower: str | None = None
    since: float | None = None
    before: float | None = None
    after_id: str | None = None
    batch: str | None = None

    @property
    def condition(self) -> sa.ColumnElement[bool]:
        c = decisions.c
        if "\0" in "".join([*self.ids, self.model or "", self.after_id or ""]):
            return sa.false()  # PostgreSQL's text cannot hold it
        return sa.and_(
            c.id.in_(self.ids) if self.ids else sa.true(),
            sa.true() if self.model is None else c.model == self.model,
            sa.true() if self.borrower is None else c.borrower == borrower_key(self.borrower),
            sa.true() if self.since is None else c.time >= self.since,
            sa.true() if self.before is None else c.time < self.before,
            sa.true() if self.after_id is None else c.id > self.after_id,
            sa.true() if self.batch is None else of_batch(self.batch),
        )


def new_id() -> str:
    """Ids rise with time, so that each joins the end of its index."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(9).hex()}"


def borrower_key(borrower: str) -> str:
    """An id as it is stored: itself, trimmed, unless PostgreSQL could not index it."""
    borrower = borrower.strip()
    if len(borrower) <= 500 and "\0" not in borrower:
        return borrower
    return hashlib.sha256(borrower.encode()).hexdigest()


def of_batch(batch: str) -> sa.ColumnElement[bool]:
    """The decisions of a batch or a job."""
    return within(decisions.c.id, f"{batch}-", f"{batch}.")


def find(
    database: Database, selection: Selection, limit: int | None = None
) -> Iterator[DecisionRow]:
    """Decisions in the order of their ids, in constant memory."""
    query = decisions.select().where(selection.condition).order_by(decisions.c.id).limit(limit)
    with database.reading() as connection:
        yield from map(
            DecisionRow._make, connection.execution_options(yield_per=CHUNK).execute(query)
        )


def count(database: Database, condition: sa.ColumnElement[bool]) -> int:
    with database.reading() as connection:
        query = sa.select(sa.func.count()).select_from(decisions).where(condition)
        return connection.execute(query).scalar_one()


def tally(database: Database, batch: str) -> list[tuple[str, int, str, int]]:
    """A batch's model, version and labels, with the count of each label."""
    groups = (decisions.c.model, decisions.c.version, decisions.c.label)
    query = sa.select(*groups, sa.func.count()).where(of_batch(batch)).group_by(*groups)
    with database.reading() as connection:
        return [(m, version, label, n) for m, version, label, n in connection.execute(query)]


def add_shadows(database: Database, rows: Sequence[tuple[str, int, float]]) -> None:
    database.insert_many(shadows, rows)
    ids = [row[0] for row in rows]
    # A decision may have been purged while it waited for its shadow.
    database.delete_many(shadows, within(shadows.c.decision_id, min(ids), max(ids)) & orphaned())


def orphaned() -> sa.ColumnElement[bool]:
    return ~sa.exists().where(decisions.c.id == shadows.c.decision_id)


@dataclass(frozen=True)
class Purge:
    """One of the two is given."""

    borrower: str | None = None
    before: float | None = None
    """Unix seconds."""

    def __post_init__(self) -> None:
        if (self.borrower is None) == (self.before is None):
            raise InputError("Give either a borrower or a date to purge before.")

    @property
    def decisions(self) -> sa.ColumnElement[bool]:
        """The decisions that go. They are still there while each module's `erase` runs."""
        return Selection(borrower=self.borrower, before=self.before).condition
