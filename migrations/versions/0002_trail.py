"""One sealed trail in place of decisions, answers, shadows, outcomes and promotions; keys' limits.

Each old decision becomes an entry of its own, with its id, its time and its very bytes.
"""

import heapq
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa
from alembic import context, op

from solvent.store import marks, retries, search, trail
from solvent.store.borrowers import names_of
from solvent.store.decisions import summary_of
from solvent.store.entries import DECISION, Entry, new_id
from solvent.store.promotions import Promotion

revision = "0002_trail"
down_revision = "0001_tables"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Timed = Iterator[tuple[float, Entry]]


def upgrade() -> None:
    _create_trail()
    # A job that goes on will make these again: its result does not have them yet.
    unfinished = "SELECT id, scored + failed FROM jobs WHERE state IN ('queued', 'running')"
    for job, done in op.get_bind().execute(sa.text(unfinished)).all():
        later = sa.text("DELETE FROM decisions WHERE id > :last AND id < :end")
        op.execute(later.bindparams(last=f"{job}-{done:09}", end=f"{job}."))
    sources = _decisions(), _shadows(), _outcomes(), _answers(), _job_results(), _promotions()
    for group in _groups(heapq.merge(*sources, key=itemgetter(0))):
        times, new = zip(*group, strict=True)
        trail.append(context.config.attributes["database"], op.get_bind(), new, times)
    for table in ("decisions", "shadows", "outcomes", "answers", "promotions"):
        op.drop_table(table)
    op.drop_column("job_pieces", "borrowers")
    _limit_keys()


def _create_trail() -> None:
    position = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "entries",
        sa.Column("position", position, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("reached", sa.Double, nullable=False),
        sa.Column("sealer", sa.Integer, nullable=False),
        sa.Column("seal", sa.LargeBinary, nullable=False),
        sa.Column("erased_by", sa.BigInteger),
        sa.Column("salt", sa.LargeBinary, nullable=False),
        sa.Column("kind", ID, nullable=False),
        sa.Column("caller", ID, nullable=False),
        sa.Column("model", ID, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("subject", ID),
        sa.Column("borrower", ID),
        sa.Column("block_rows", sa.Integer, nullable=False),
        sa.Column("retry", sa.LargeBinary),
        sa.Column("names", sa.LargeBinary, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    for columns, where in (
        (["kind", "model", "position"], None),
        (["kind", "caller", "model", "position"], None),
        (["subject"], sa.text("subject IS NOT NULL")),
        (["borrower", "position"], sa.text("borrower IS NOT NULL")),
        (["retry"], sa.text("retry IS NOT NULL")),
        (["time"], sa.text("time < reached")),
    ):
        name, unique = "_".join(["ix_entries", *columns]), columns == ["retry"]
        op.create_index(
            name, "entries", columns, unique=unique, sqlite_where=where, postgresql_where=where
        )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing a single decision would take longer than the rest of its insert.
        op.execute("ALTER TABLE entries SET (toast_tuple_target = 8160)")
        op.execute("ALTER TABLE entries ALTER data SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE entries ALTER body SET STORAGE EXTERNAL")
    op.create_table(
        "head",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("reached", sa.Double, nullable=False),
        sa.Column("link", sa.LargeBinary, nullable=False),
        sa.Column("probed", sa.Double, nullable=False),
    )
    op.create_table(
        "borrowers",
        sa.Column("bucket", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("hashes", sa.LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )


def _limit_keys() -> None:
    op.add_column("keys", sa.Column("models", sa.Text))
    op.add_column("keys", sa.Column("expires", sa.Double))
    op.add_column("keys", sa.Column("previous_hash", sa.Text))
    op.add_column("keys", sa.Column("previous_until", sa.Double))
    # A key that only read was an auditor's, and goes on seeing everyone's decisions.
    op.execute("UPDATE keys SET scopes = 'audit,read' WHERE scopes = 'read'")


def _groups(timed: Timed) -> Iterator[list[tuple[float, Entry]]]:
    group, size = [], 0
    for time, entry in timed:
        group.append((time, entry))
        if (size := size + len(entry.body)) > 4 << 20 or len(group) == 250:
            yield group
            group, size = [], 0
    if group:
        yield group


def _in_order(source: str, key: str, time: str, columns: str, page: int = 250) -> Iterator[Any]:
    """Rows by time. Only their keys are sorted, which takes far less room."""
    connection = op.get_bind()
    keys = sa.text(f"SELECT {key} FROM {source} ORDER BY {time}, {key}")
    rows = sa.text(
        f"SELECT {key} AS own, {time} AS time, {columns} FROM {source} WHERE {key} IN :k"
    )
    rows = rows.bindparams(sa.bindparam("k", expanding=True))
    with connection.execute(keys.execution_options(yield_per=10_000)) as found:
        for some in search.in_chunks(found.scalars(), page):
            by_key = {row.own: row for row in connection.execute(rows, {"k": some})}
            yield from map(by_key.__getitem__, some)


def _decisions() -> Timed:
    columns = "model, version, stamp, borrower, caller, request_id, cells, input, output"
    for d in _in_order("decisions", "id", "time", columns):
        document = {"request_id": d.request_id, "result": summary_of(orjson.loads(d.output))}
        entry = Entry(DECISION, d.caller, d.model, d.version, d.stamp, d.own, d.borrower)
        body = f"{d.input}\0{d.output}".encode()
        yield d.time, entry._replace(document=orjson.dumps(document), data=d.cells, body=body)


def _mark(value: float | None) -> bytes:
    return np.array([(0, np.nan if value is None else value)], marks.MARK).tobytes()


def _shadows() -> Timed:
    source = "shadows s JOIN decisions d ON d.id = s.decision_id"
    for s in _in_order(source, "s.decision_id", "d.time", "d.model, s.version, s.pd"):
        yield s.time, Entry(marks.SHADOW, "", s.model, s.version, subject=s.own, data=_mark(s.pd))


def _outcomes() -> Timed:
    source = "outcomes o JOIN decisions d ON d.id = o.decision_id"
    for o in _in_order(source, "o.decision_id", "o.time", "d.model, o.caller, o.defaulted"):
        data = _mark(o.defaulted)
        yield o.time, Entry(marks.OUTCOME, o.caller, o.model, subject=o.own, data=data)


def _answers() -> Timed:
    """They are kept whole, as nothing in them says what else they were made from."""
    for a in _in_order("answers", "key", "time", "request, borrowers, status, headers, body", 1):
        key = bytes.fromhex(a.own)[: retries.KEY_BYTES]
        retry = retries.Retry(key, a.request[: retries.REQUEST_DIGITS])
        headers = orjson.loads(a.headers)
        job = headers.get("location", "").rpartition("/")[2]
        entry = retries.for_answer("", job or new_id(), retry, a.status, headers, a.body)
        yield a.time, entry._replace(names=names_of(orjson.loads(a.borrowers)))


def _job_results() -> Timed:
    """A piece's list does not say who of them was refused, so all are entered as if they were."""
    source = "job_pieces p JOIN jobs j ON j.id = substr(p.id, 1, 32)"
    for p in _in_order(source, "p.id", "j.created", "j.id AS job, p.borrowers", 10):
        for entry in retries.for_refused(p.job, orjson.loads(p.borrowers)):
            yield p.time, entry


def _promotions() -> Timed:
    columns = "model, alias, number, time, version, previous, actor"
    query = sa.text(f"SELECT {columns} FROM promotions ORDER BY time, number")
    for row in op.get_bind().execute(query).all():
        yield row.time, Promotion(*row).entry
