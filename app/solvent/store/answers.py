"""First answers to requests that carried an `Idempotency-Key`."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from solvent.store.database import Database, Id, metadata
from solvent.store.decisions import Purge, borrower_key

answers = sa.Table(
    "answers",
    metadata,
    sa.Column("key", Id, primary_key=True),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("borrowers", sa.Text, nullable=False),
    sa.Column("status", sa.Integer, nullable=False),
    sa.Column("headers", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
)


class Answer(NamedTuple):
    """A row of `answers`."""

    key: str
    """A hash of the caller and the key that it sent."""
    time: float
    request: str
    """A hash of what was asked."""
    borrowers: str
    """Everyone whom the body names, from `listed`."""
    status: int
    headers: str
    body: bytes


def listed(borrowers: Iterable[str | None]) -> str:
    return orjson.dumps([borrower_key(b) for b in borrowers if b is not None]).decode()


def names(database: Database, column: sa.Column[str], borrower: str) -> sa.ColumnElement[bool]:
    """Whether a column of what `listed` gives holds this borrower."""
    position = sa.func.instr if database.is_sqlite else sa.func.strpos
    return position(column, listed([borrower])[1:-1]) > 0


def find(database: Database, key: str) -> Answer | None:
    with database.reading() as connection:
        row = connection.execute(answers.select().where(answers.c.key == key)).first()
    return Answer._make(row) if row else None


def erase(database: Database, purge: Purge) -> None:
    if purge.borrower is None:
        database.delete_many(answers, answers.c.time < purge.before)
    else:
        database.delete_many(answers, names(database, answers.c.borrowers, purge.borrower))
