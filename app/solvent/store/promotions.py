"""Who pointed which alias at which version, and when."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from solvent.store.database import Database, metadata

promotions = sa.Table(
    "promotions",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("previous", sa.Integer),
    sa.Column("actor", sa.Text, nullable=False),
)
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


def record(
    database: Database,
    model: str,
    alias: str,
    version: int | None,
    actor: str,
    reason: str | None = None,
) -> None:
    """Note a move that `actor` has just made."""
    with _latest(database, model, alias) as (connection, last):
        if last.version != version:
            _add(connection, last, version, actor)
        elif last.actor == IN_MLFLOW and time.time() - last.time < 10:
            # A worker saw the move first.
            same = promotions.update().filter_by(model=model, alias=alias, number=last.number)
            connection.execute(same.values(actor=actor))


def observe(database: Database, model: str, alias: str, version: int | None, seen: float) -> None:
    """Note where an alias pointed. Every worker reports a move, and one row comes of it."""
    with _latest(database, model, alias) as (connection, last):
        if last.version != version and last.time < seen:  # or the news is out of date
            _add(connection, last, version, IN_MLFLOW)


@contextmanager
def _latest(
    database: Database, model: str, alias: str
) -> Iterator[tuple[sa.Connection, Promotion]]:
    query = promotions.select().filter_by(model=model, alias=alias)
    with database.transaction() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE promotions IN SHARE ROW EXCLUSIVE MODE")
        row = connection.execute(query.order_by(promotions.c.number.desc()).limit(1)).first()
        yield connection, Promotion(*row) if row else Promotion(model, alias, 0, 0, None, None, "")


def _add(connection: sa.Connection, last: Promotion, version: int | None, actor: str) -> None:
    row = (last.model, last.alias, last.number + 1, time.time(), version, last.version, actor)
    connection.execute(promotions.insert().values(row))


def history(database: Database, model: str | None = None) -> list[Promotion]:
    query = promotions.select().order_by(promotions.c.time)
    with database.reading() as connection:
        rows = connection.execute(query.filter_by(model=model) if model else query)
        return [Promotion(*row) for row in rows]
