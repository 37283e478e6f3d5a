"""Jobs, with their files. All of it is in the database, so any replica can take any job.

A worker holds a job by a lease that it renews. Each of its writes names it as the owner, so one
that was taken for dead can change nothing when it wakes.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from solvent.errors import ConflictError
from solvent.store import trail
from solvent.store.database import Database, Id, metadata, within
from solvent.store.entries import Entry

State = Literal["receiving", "queued", "running", "done", "failed", "cancelled", "deleted"]
Kind = Literal["input", "model", "result"]
ACTIVE: tuple[State, ...] = ("receiving", "queued", "running")

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False, key="uid"),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    sa.Column("options", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("lease", sa.Double, index=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("expected", sa.BigInteger, nullable=False),
    sa.Column("scored", sa.BigInteger, nullable=False),
    sa.Column("warned", sa.BigInteger, nullable=False),
    sa.Column("failed", sa.BigInteger, nullable=False),
    sa.Column("notes", sa.Text, nullable=False),
    sa.Column("error", sa.Text),
)

pieces = sa.Table(
    "job_pieces",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
"""A piece's id is `<job>/<kind>/<name>`."""


class Job(NamedTuple):
    """A row of `jobs`."""

    id: str
    created: float
    model: str
    version: int
    uid: str
    caller: str
    request_id: str
    options: str
    state: State = "receiving"
    lease: float | None = None
    """When a worker may next take the job; None once it has ended and been cleared up."""
    owner: str = ""
    attempts: int = 0
    """How often it has been taken since it last got any further."""
    size: int = 0
    sha256: str = ""
    expected: int = 0
    scored: int = 0
    warned: int = 0
    failed: int = 0
    notes: str = ""
    error: str | None = None


class Piece(NamedTuple):
    kind: Kind
    name: str
    content: bytes


def add(database: Database, job: Job) -> None:
    with database.transaction() as connection:
        connection.execute(jobs.insert().values(job))


def find(database: Database, job_id: str) -> Job | None:
    with database.reading() as connection:
        row = connection.execute(jobs.select().where(jobs.c.id == job_id)).first()
    return Job._make(row) if row else None


def change(
    database: Database,
    job: Job,
    piece: Piece | None = None,
    decided: Sequence[Entry] = (),
    **values: Any,
) -> Job | None:
    """Change a job, and add a piece and entries: nothing, and None, if it has changed hands."""
    same = (jobs.c.id == job.id) & (jobs.c.state == job.state) & (jobs.c.owner == job.owner)
    with database.taking_turns(), database.transaction() as connection:
        row = connection.execute(jobs.update().where(same).values(values).returning(jobs)).first()
        if row and piece:
            key = f"{job.id}/{piece.kind}/{piece.name}"
            connection.execute(pieces.insert().values((key, piece.content)))
        if row and decided:
            trail.append(database, connection, decided)
    return Job._make(row) if row else None


def latest(
    database: Database, caller: str | None, models: Collection[str] | None, limit: int
) -> list[Job]:
    """Those that have not ended, and then the others, each newest first."""
    query = jobs.select().order_by(jobs.c.lease.is_(None), jobs.c.id.desc()).limit(limit)
    query = query if caller is None else query.filter_by(caller=caller)
    query = query if models is None else query.where(jobs.c.model.in_(models))
    with database.reading() as connection:
        return [Job._make(row) for row in connection.execute(query)]


def renew(database: Database, job: Job, seconds: float) -> None:
    held = (jobs.c.id == job.id) & (jobs.c.owner == job.owner) & jobs.c.lease.is_not(None)
    with database.transaction() as connection:
        connection.execute(jobs.update().where(held).values(lease=time.time() + seconds))


def claim(database: Database, owner: str, seconds: float) -> Job | None:
    """Take the oldest job that needs work and has nobody at it."""
    free = jobs.c.lease < time.time()
    with database.reading() as connection:
        found = connection.scalar(sa.select(sa.func.min(jobs.c.id)).where(free))
    if found is None:
        return None
    taken = {"owner": owner, "lease": time.time() + seconds, "attempts": jobs.c.attempts + 1}
    update = jobs.update().where(free, jobs.c.id == found).values(taken).returning(jobs)
    with database.transaction() as connection:
        row = connection.execute(update).first()
    return Job._make(row) if row else None


def withdraw(database: Database, job_id: str) -> None:
    """Cancel a job, or delete its result if it is done. A worker clears up after it."""
    ended = sa.case((jobs.c.state == "done", "deleted"), else_="cancelled")
    # A running job stays with its worker, who may be in the middle of a part.
    lease = sa.case((jobs.c.state == "running", jobs.c.lease), else_=0.0)
    update = jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_([*ACTIVE, "done"]))
    with database.transaction() as connection:
        connection.execute(update.values(state=ended, lease=lease))


def piece(database: Database, job_id: str, kind: Kind, name: str) -> bytes:
    query = sa.select(pieces.c.content).where(pieces.c.id == f"{job_id}/{kind}/{name}")
    with database.reading() as connection:
        if (content := connection.scalar(query)) is None:
            raise ConflictError("The job's files have been deleted.")
    return bytes(content)


def pieces_of(database: Database, job_id: str, kind: Kind) -> Iterator[tuple[str, bytes]]:
    """In the order of their names, one in memory at a time."""
    with database.reading() as connection:
        query = sa.select(pieces.c.id).where(_of(job_id, kind)).order_by(pieces.c.id)
        found = [key.rpartition("/")[2] for key in connection.scalars(query)]
    return ((name, piece(database, job_id, kind, name)) for name in found)


def delete_pieces(database: Database, job_id: str, *kinds: Kind) -> None:
    """One by one: each is large enough to make a decision wait."""
    with database.reading() as connection:
        query = sa.select(pieces.c.id).where(sa.or_(*(_of(job_id, kind) for kind in kinds)))
        keys = connection.scalars(query).all()
    for key in keys:
        with database.taking_turns(), database.transaction() as connection:
            connection.execute(pieces.delete().where(pieces.c.id == key))


def require_ended(database: Database, before: float | None) -> list[str]:
    """Refuse a purge while a job's file is stored. Gives the jobs from before a date."""
    old = sa.true() if before is None else jobs.c.created < before
    with database.reading() as connection:
        if busy := connection.scalar(sa.select(jobs.c.id).where(old, jobs.c.lease.is_not(None))):
            raise ConflictError(
                f"The job {busy} has not ended, and its file may hold data to be purged. Let the "
                f"service finish it, or cancel it with DELETE /v1/jobs/{busy}, and purge again."
            )
        return [] if before is None else list(connection.scalars(sa.select(jobs.c.id).where(old)))


def erase(database: Database, job_id: str, whole: bool) -> None:
    """Its result goes, and the hash of its file, against which a guess could be tested."""
    this = jobs.c.id == job_id
    state = sa.case((jobs.c.state == "done", "deleted"), else_=jobs.c.state)
    with database.transaction() as connection:
        connection.execute(jobs.update().where(this).values(state=state, sha256=""))
    delete_pieces(database, job_id, "result")
    if whole:
        with database.transaction() as connection:
            connection.execute(jobs.delete().where(this))


def _of(job_id: str, kind: Kind) -> sa.ColumnElement[bool]:
    return within(pieces.c.id, f"{job_id}/{kind}/", f"{job_id}/{kind}0")
