"""Applies `migrations/`, once, however many processes start together."""

import fcntl
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import sqlalchemy as sa

from solvent.errors import ConflictError, InputError
from solvent.resources import resource


class _Database(Protocol):
    engine: sa.Engine
    is_sqlite: bool

    def reading(self) -> AbstractContextManager[sa.Connection]: ...

    def transaction(self) -> AbstractContextManager[sa.Connection]: ...


_LOCK = int.from_bytes(b"solvent")


def migrate(database: _Database, revision: str = "head") -> None:
    if not database.is_sqlite:
        _migrate(database, revision)
        return
    # SQLite does not wait for its own lock while the journal's mode changes.
    with Path(f"{database.engine.url.database}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with database.reading() as connection:
            # For a new database. A smaller page often has room for only one decision.
            connection.exec_driver_sql("PRAGMA page_size = 8192")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        _migrate(database, revision)


def _migrate(database: _Database, revision: str) -> None:
    """Revisions are numbered, and named after their files, so the usual start needs no Alembic."""
    folder = resource("migrations")
    known = [path.stem for path in (folder / "versions").glob("[0-9]*.py")]
    with database.reading() as connection:
        applied = []
        if sa.inspect(connection).has_table("alembic_version"):
            applied = list(connection.scalars(sa.text("SELECT version_num FROM alembic_version")))
    if applied == [max(known)]:
        return
    if unknown := set(applied) - set(known):
        raise ConflictError(
            f"The database is at revision {unknown.pop()}, which this release does not know. "
            "It belongs to a later release of Solvent, or to another program such as MLflow."
        )

    try:
        _upgrade(database, folder, revision)
    except sa.exc.ProgrammingError as error:
        cause = str(error.orig).partition("\n")[0]
        raise InputError(
            f"Solvent's tables cannot be made or upgraded: {cause}. Start once as a user who "
            "owns them and may create tables."
        ) from None


def _upgrade(database: _Database, folder: Path, revision: str) -> None:
    """In one transaction, so one that is killed leaves the database as it was."""
    from alembic import command
    from alembic.config import Config

    with database.transaction() as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
        config = Config(attributes={"connection": connection, "database": database})
        config.set_main_option("script_location", str(folder).replace("%", "%%"))
        command.upgrade(config, revision)
