"""Connections and transactions. A commit that has returned is on the disk."""

import sqlite3
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from solvent.errors import InputError, UnavailableError
from solvent.settings import Settings
from solvent.store.migration import migrate

metadata = sa.MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s"})

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Text that both databases sort by its bytes."""

CHUNK = 250
"""Rows to a statement. SQLite has one writer at a time, so each must be done in milliseconds."""

# Without these, a server that has gone silent holds a connection for a quarter of an hour.
_NETWORK = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "10"}


class Database:
    """Opening one brings its tables up to date."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url,
            connect_args={"isolation_level": None} if self.is_sqlite else {},
            hide_parameters=True,
            pool_pre_ping=not self.is_sqlite,
            pool_timeout=settings.store_timeout,
        )
        sa.event.listen(self.engine, "connect", partial(_configure, settings.store_timeout))
        weakref.finalize(self, self.engine.dispose)  # commands leave it open until they end
        with self.translated():
            migrate(self)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection that holds up no writer."""
        with self.translated(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """All or nothing. Keep it short: on SQLite, every decision waits for it."""
        with self.translated(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def insert(self, table: sa.Table) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        if self.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def insert_many(self, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
        """Add tuples of every column, a few at a time. One whose key is there is skipped."""
        remaining = iter(rows)
        with self.translated(), closing(self.driver_connection()) as connection:
            while chunk := list(islice(remaining, CHUNK)):
                with self.taking_turns():
                    self.insert_rows(connection, table, chunk)

    def delete_many(self, table: sa.Table, condition: sa.ColumnElement[bool]) -> int:
        """Delete rows a few at a time, and count them. The table's key must be one column."""
        (key,) = table.primary_key
        count = 0
        with self.reading() as reader:
            found = reader.execution_options(yield_per=CHUNK).scalars(
                sa.select(key).where(condition)
            )
            for keys in found.partitions():
                with self.taking_turns(), self.transaction() as connection:
                    count += connection.execute(table.delete().where(key.in_(keys))).rowcount
        return count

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
        return connection

    def insert_rows(self, connection: Any, table: sa.Table, rows: Sequence[Sequence[Any]]) -> int:
        """One statement on a `driver_connection`: compiling it would cost more than running it."""
        statement = _insert_statement(table, len(rows), "?" if self.is_sqlite else "%s")
        count: int = connection.execute(statement, [*chain.from_iterable(rows)]).rowcount
        return count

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
    elif connection.execute("SHOW synchronous_commit").fetchone()[0] == "off":
        connection.execute("SET synchronous_commit = on")
    connection.commit()


def within(column: sa.ColumnElement[str], first: str, last: str) -> sa.ColumnElement[bool]:
    """PostgreSQL cannot parse the BETWEEN that SQLAlchemy writes for an `Id`."""
    return (column >= first) & (column <= last)


@lru_cache(64)
def _insert_statement(table: sa.Table, rows: int, mark: str) -> str:
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    values = ", ".join([f"({', '.join([mark] * len(table.columns))})"] * rows)
    return f"INSERT INTO {table.name} ({names}) VALUES {values} ON CONFLICT DO NOTHING"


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
