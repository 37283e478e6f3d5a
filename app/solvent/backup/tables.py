"""Every table of one database, as of one moment, into another."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from solvent.errors import ConflictError, NotFoundError
from solvent.settings import Settings
from solvent.store.database import Database
from solvent.store.migration import migrate

_ROWS = 64
"""Read at a time. One may hold a megabyte."""
_REVISION = "alembic_version"
_NO_DATA = (_REVISION, "head")
"""A service writes these as it starts, before it has anything to record."""


def at_file(settings: Settings, file: Path) -> Settings:
    return settings.model_copy(update={"database_url": f"sqlite:///{file}"})


def snapshot(settings: Settings, file: Path) -> None:
    """It holds up no writer, and migrates nothing: a backup may be the step before an upgrade."""
    with closing(Database(settings, migrated=False)) as source, source.reading() as reader:
        if not source.is_sqlite:
            reader.execution_options(isolation_level="REPEATABLE READ")
        if not sa.inspect(reader).has_table(_REVISION):
            raise NotFoundError(
                "The database has no tables of Solvent's. "
                "Check SOLVENT_HOME and SOLVENT_DATABASE_URL."
            )
        if source.is_sqlite:
            # SQLite's own `.backup` starts again after every write, and so never ends under load.
            reader.exec_driver_sql("VACUUM INTO ?", (str(file),))
            return
        revision = reader.scalar(sa.text(f"SELECT version_num FROM {_REVISION}"))
        with closing(Database(at_file(settings, file), migrated=False)) as target:
            migrate(target, revision)
            with target.transaction() as writer:
                _copy(reader, writer, _tables(writer))


def require_empty(database: Database) -> None:
    with database.reading() as connection:
        _require_empty(connection, _tables(connection))


def load(source: Database, target: Database) -> None:
    """All or nothing. Both are at the same revision."""
    with source.reading() as reader, target.transaction() as writer:
        tables = _tables(reader)
        if not target.is_sqlite:
            names = ", ".join(f'"{table.name}"' for table in tables)
            writer.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
        _require_empty(writer, tables)
        _copy(reader, writer, tables)
        if not target.is_sqlite:  # or the first searches would be planned for empty tables
            writer.exec_driver_sql(f"ANALYZE {names}")


def _tables(connection: sa.Connection) -> list[sa.Table]:
    found = sa.MetaData()
    found.reflect(connection)
    return [table for table in found.sorted_tables if table.name != _REVISION]


def _require_empty(connection: sa.Connection, tables: Iterable[sa.Table]) -> None:
    for table in tables:
        if table.name not in _NO_DATA and connection.scalar(
            sa.select(1).select_from(table).limit(1)
        ):
            raise ConflictError(
                f"The database is not empty: it has rows in '{table.name}'. Restore into a new "
                "home or database, before any service starts on it. Nothing was changed."
            )


def _copy(reader: sa.Connection, writer: sa.Connection, tables: Iterable[sa.Table]) -> None:
    """Rows go to the driver as they come, so memory stays flat."""
    driver: Any = writer.connection.driver_connection
    for table in tables:
        writer.execute(table.delete())
        rows = map(tuple, reader.execute(table.select().execution_options(yield_per=_ROWS)))
        columns = ", ".join(f'"{column.name}"' for column in table.columns)
        into = f'"{table.name}" ({columns})'
        if writer.dialect.name == "sqlite":
            marks = ", ".join("?" * len(table.columns))
            driver.executemany(f"INSERT INTO {into} VALUES ({marks})", rows)
        else:
            with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
