"""Who pointed which alias at which version, and when."""

import time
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


def record(database: Database, model: str, alias: str, version: int | None, actor: str) -> None:
    """Note where an alias points. Every worker reports a move, and one row comes of it."""
    c = promotions.c
    same = (c.model == model) & (c.alias == alias)
    with database.transaction() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("LOCK TABLE promotions IN SHARE ROW EXCLUSIVE MODE")
        latest = promotions.select().where(same).order_by(c.number.desc()).limit(1)
        last = connection.execute(latest).first()
        number, previous = (last.number, last.version) if last else (0, None)
        if version != previous:
            row = (model, alias, number + 1, time.time(), version, previous, actor)
            connection.execute(promotions.insert().values(row))
        elif last and last.actor == IN_MLFLOW and time.time() - last.time < 10:
            # A worker saw the move before the command that made it had reported.
            connection.execute(
                promotions.update().where(same, c.number == number).values(actor=actor)
            )


def history(database: Database, model: str | None = None) -> list[Promotion]:
    query = promotions.select().order_by(promotions.c.time)
    with database.reading() as connection:
        rows = connection.execute(query.filter_by(model=model) if model else query)
        return [Promotion(*row) for row in rows]
