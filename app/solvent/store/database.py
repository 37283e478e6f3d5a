"""Connections and transactions. A commit that has returned is on the disk."""

import sqlite3
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from solvent.errors import InputError, UnavailableError
from solvent.settings import Settings
from solvent.store.migration import migrate
from solvent.store.seals import Secret, for_sealing

metadata = sa.MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s"})

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Text that both databases sort by its bytes."""

CHUNK = 250
"""Rows to a statement. SQLite has one writer at a time, so each must be done in milliseconds."""

# Without these, a server that has gone silent holds a connection for a quarter of an hour.
_NETWORK = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
# Behind a pooler, a prepared statement would be left in a session that the next transaction lacks.
_POSTGRESQL = {"prepare_threshold": None, "client_encoding": "utf8"}


class Database:
    """Opening one brings its tables up to date, unless it is not to be `migrated`."""

    def __init__(self, settings: Settings, migrated: bool = True) -> None:
        self.settings = settings
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = self._engine(url)
        self._readers = self._engine(url)
        if migrated:
            with self.translated():
                migrate(self)

    def _engine(self, url: sa.URL) -> sa.Engine:
        timeout = self.settings.store_timeout
        engine = sa.create_engine(
            url,
            connect_args={"isolation_level": None} if self.is_sqlite else _POSTGRESQL,
            hide_parameters=True,
            pool_pre_ping=not self.is_sqlite,
            pool_timeout=timeout,
        )
        sa.event.listen(engine, "connect", partial(_configure, timeout), insert=True)
        weakref.finalize(self, engine.dispose)  # commands leave it open until they end
        return engine

    @cached_property
    def secret(self) -> Secret:
        return for_sealing(self.settings)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection that no writer waits for. Keep it short: a purge does wait for it."""
        with self.translated(), self._readers.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """All or nothing. Keep it short: on SQLite, every decision waits for it."""
        with self.translated(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def binary(self, query: sa.Select[Any]) -> Sequence[Sequence[Any]]:
        """A query's rows. PostgreSQL would otherwise send their bytes in hexadecimal."""
        with self.reading() as connection:
            if self.is_sqlite:
                return connection.execute(query).all()
            compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
            driver: Any = connection.connection.driver_connection
            return list(driver.execute(str(compiled), compiled.params, binary=True))

    def insert(self, table: sa.Table) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        if self.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    @contextmanager
    def taking_turns(self) -> Iterator[None]:
        """Around one of many writes. SQLite has no queue, so others get in only during a pause."""
        start = time.perf_counter()
        yield
        if self.is_sqlite:
            time.sleep(min(time.perf_counter() - start, 0.02))

    def driver_connection(self) -> Any:
        """The driver's own connection, outside the pool, where each statement commits itself."""
        pooled: Any = self.engine.raw_connection()
        connection = pooled.driver_connection
        pooled.detach()
        pooled.dbapi_connection = None  # or it would be closed as `pooled` is collected
        if not self.is_sqlite:
            connection.autocommit = True
            # A pooler makes up the process id that it announces. With none between, it is safe.
            (process,) = connection.execute("SELECT pg_backend_pid()").fetchone()
            if process == connection.info.backend_pid:
                connection.prepare_threshold = 2
                # A plan that was made while the trail was empty would go on reading all of it.
                connection.execute("SET enable_seqscan = off; SET jit = off")
                connection.execute("SET plan_cache_mode = force_generic_plan")
        return connection

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except (exc.IntegrityError, exc.ProgrammingError):
            raise
        except (exc.DBAPIError, exc.TimeoutError, self.engine.dialect.loaded_dbapi.Error) as error:
            # Later lines of a driver's message may quote a row.
            cause = str(getattr(error, "orig", error)).partition("\n")[0][:200]
            raise UnavailableError(f"The database failed: {cause}") from error

    def close(self) -> None:
        self.engine.dispose()
        self._readers.dispose()


def _configure(timeout: float, connection: Any, _: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        for pragma in (
            f"busy_timeout = {timeout * 1000:.0f}",
            "synchronous = FULL",
            "fullfsync = ON",
            "secure_delete = ON",
            f"journal_size_limit = {64 << 20}",
        ):
            connection.execute(f"PRAGMA {pragma}")
    elif (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise InputError(
            f"The database's encoding is {encoding}, which cannot hold every id. "
            "Give Solvent one that was created with ENCODING 'UTF8'."
        )
    elif connection.execute("SHOW synchronous_commit").fetchone()[0] == "off":
        connection.execute("SET synchronous_commit = on")
    connection.commit()


def within(column: sa.ColumnElement[str], first: str, last: str) -> sa.ColumnElement[bool]:
    """PostgreSQL cannot parse the BETWEEN that SQLAlchemy writes for an `Id`."""
    return (column >= first) & (column <= last)


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.folder() / "solvent.db"))
    if settings.database_url == settings.mlflow_tracking_uri:
        raise InputError("Solvent and MLflow cannot share a database: their tables clash.")
    try:
        url = sa.make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg", query=_NETWORK | dict(url.query))
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError(
        "SOLVENT_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE."
    )
