"""A database query as a table. No message or stored text holds the password."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import UUID

import polars as pl

from solvent.errors import InputError
from solvent.tables.cells import cell_text, column_names, stripped

if TYPE_CHECKING:
    from sqlalchemy import URL

_CELLS_AT_ONCE = 200_000
_URL = re.compile(r"[A-Za-z][\w+]+://")
_SECRET = re.compile(r"(?i)pass|pwd|secret|token|credential|private_key|odbc_connect")
"""Of the keys after a URL's `?`."""


def is_database_url(text: object) -> bool:
    return isinstance(text, str) and bool(_URL.match(text))


def without_password(url: str) -> str:
    """The URL as it may be stored or shown."""
    parsed = _parsed(url)
    secrets = [key for key in parsed.query if _SECRET.search(key)]
    return parsed.difference_update_query(secrets)._replace(password=None).render_as_string()


@dataclass(frozen=True)
class Query:
    url: str = field(repr=False)
    sql: str

    @property
    def file(self) -> Path | None:
        """The database, if it is a file."""
        url = _parsed(self.url)
        return Path(url.database or "") if url.get_backend_name() == "sqlite" else None

    def frames(self) -> Iterator[pl.DataFrame]:
        """At least one frame. Every cell is text, since a column's type can vary by row."""
        import sqlalchemy as sa

        url, where = _parsed(self.url), without_password(self.url)
        if self.file and not self.file.is_file():  # connecting would make an empty one
            raise InputError(f"There is no database at {self.file}.")
        try:
            driver = {"postgresql": "postgresql+psycopg"}.get(url.drivername, url.drivername)
            engine = sa.create_engine(url.set(drivername=driver), poolclass=sa.NullPool)
        except (ImportError, sa.exc.ArgumentError, TypeError, ValueError) as error:
            raise InputError(
                f"{where} cannot be opened: {_cause(error, url)}. Check the URL, and install "
                "SQLAlchemy's driver for that database."
            ) from None
        try:
            with engine.connect() as connection:  # never committed
                yield from _fetched(connection, self.sql)
        except sa.exc.SQLAlchemyError as error:
            cause = _cause(getattr(error, "orig", None) or error, url)
            raise InputError(f"The query on {where} failed: {cause}.") from None


def table_source(given: str, sql: str | None) -> Path | Query:
    """What a command's argument and its `--query` name."""
    if is_database_url(given) != (sql is not None):
        raise InputError(
            "A database's URL and --query go together, as in "
            'sqlite:///loans.db --query "SELECT * FROM loans".'
        )
    return Path(given) if sql is None else Query(given, sql)


def _fetched(connection: Any, sql: str) -> Iterator[pl.DataFrame]:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA query_only = ON")
    # With no parameters, `%` and `:` in the query are the database's own.
    connection.execution_options(stream_results=True, no_parameters=True, postgresql_readonly=True)
    result = connection.exec_driver_sql(sql)
    if not result.returns_rows:
        raise InputError("The query gives no table. Write a SELECT.")
    names = column_names([*result.keys()])
    yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    for rows in result.partitions(max(_CELLS_AT_ONCE // max(len(names), 1), 1)):
        columns = map(_column, zip(*rows, strict=True))
        yield stripped(pl.DataFrame(dict(zip(names, columns, strict=True))))


def _column(cells: Sequence[Any]) -> pl.Series:
    kinds = {*map(type, cells)} - {type(None)}
    if kinds == {float}:
        numbers = pl.Series(cells, dtype=pl.Float64).fill_nan(None)
        return numbers.cast(pl.String).str.strip_suffix(".0")
    return pl.Series(cells if kinds == {str} else [*map(_text, cells)], dtype=pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
    if isinstance(value, float | Decimal):
        return None if value != value else str(value).removesuffix(".0")
    return str(value) if isinstance(value, date | UUID) else cell_text(value)


def _parsed(text: str) -> "URL":
    import sqlalchemy as sa

    try:
        url = sa.make_url(text)
        # An unescaped @ leaves the end of the password in a part that would be shown.
        sound = not url.password or "@" not in text.split(":", 2)[2].partition("@")[2]
    except (sa.exc.ArgumentError, ValueError):
        sound = False
    if not sound:
        raise InputError(
            "The database URL must be like postgresql://USER:PASSWORD@HOST/DATABASE or "
            "sqlite:///FILE. In a password, write @ as %40."
        )
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def _cause(error: BaseException, url: "URL") -> str:
    """A driver may repeat what it was given."""
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    given = [
        v for key, values in url.normalized_query.items() if _SECRET.search(key) for v in values
    ]
    for secret in filter(None, (url.password, *given)):
        cause = cause.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return cause
