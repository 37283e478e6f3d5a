"""Appending to the audit trail.

Writers take turns at its head, and hold it until they commit. So whoever can see an entry can see
all those before it, and a reader who goes by position misses nothing.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from solvent.store import borrowers
from solvent.store.database import Database
from solvent.store.entries import Entry, entries
from solvent.store.seals import FIRST_LINK, Secret

SALT = 16
_SKEW = 1.0
"""Seconds by which a clock may lag the last entry's and be read as equal to it."""
_HEAD = "SELECT position, reached, link, (SELECT max(position) FROM entries) FROM head"
_INSERT = f"INSERT INTO entries VALUES ({', '.join('?' * len(entries.columns))})"


class Head(NamedTuple):
    position: int
    reached: float
    link: bytes


def note(kind: str, caller: str, document: Mapping[str, Any], **about: Any) -> Entry:
    """An entry of any kind. `about` takes what it is to be found by.

    That is `model` and `version`, or a decision's id as `subject`, with its `borrower`.
    """
    return Entry(kind, caller, document=orjson.dumps(document), **about)


def add(database: Database, *new: Entry) -> int:
    """Append in a transaction of its own, and give the last position."""
    with database.transaction() as connection:
        return append(database, connection, new)


def append(
    database: Database,
    connection: sa.Connection,
    new: Sequence[Entry],
    times: Sequence[float] | None = None,
) -> int:
    """Append within a transaction, and give the last position. `times` are for past events."""
    driver = connection.connection.driver_connection
    return write(database, driver, lock(database, driver), new, times).position


@contextmanager
def held(database: Database) -> Iterator[sa.Connection]:
    """A transaction in which nobody else appends, for a write that depends on what is there."""
    with database.transaction() as connection:
        lock(database, connection.connection.driver_connection)
        yield connection


def lock(database: Database, driver: Any, begin: bool = False) -> Head:
    """Take the head, on a driver's own connection."""
    if database.is_sqlite:
        if begin:
            driver.execute("BEGIN IMMEDIATE")
        found = driver.execute(_HEAD).fetchone()
    else:
        # A writer that hangs must not stop the others for longer than they would wait.
        wait = f"{database.settings.store_timeout * 1000:.0f}"
        steps = ["BEGIN ISOLATION LEVEL READ COMMITTED"] if begin else []
        steps += [
            f"SET LOCAL lock_timeout = {wait}",
            f"SET LOCAL idle_in_transaction_session_timeout = {max(int(wait), 10_000)}",
            f"{_HEAD} FOR UPDATE",
        ]
        cursor = driver.execute("; ".join(steps), prepare=False)
        while cursor.nextset():
            pass
        found = cursor.fetchone()
    if found is None:
        mark = "?" if database.is_sqlite else "%s"
        first = f"INSERT INTO head VALUES (1, 0, 0, {mark}, 0) ON CONFLICT DO NOTHING"
        driver.execute(first, [FIRST_LINK])
        return lock(database, driver)
    position, reached, link, top = found
    # An entry that was put in by hand is for `verify` to report; it must not stop the scoring.
    return Head(max(position, top or 0), reached, link)


def write(
    database: Database,
    driver: Any,
    start: Head,
    new: Sequence[Entry],
    times: Sequence[float] | None = None,
) -> Head:
    """Append after `lock`."""
    if not new:
        return start
    rows, end = _sealed(database.secret, start, new, times)
    if database.is_sqlite:
        driver.executemany(_INSERT, rows)
        driver.execute("UPDATE head SET position = ?, reached = ?, link = ?", end)
    else:
        _insert_and_move(driver, rows, end, None, [])
    for position, entry in enumerate(new, start.position + 1):
        if entry.names:
            index(database, driver, position, entry.names)
    return end


def write_at_once(database: Database, driver: Any, last: Head, new: Sequence[Entry]) -> Head | None:
    """On PostgreSQL, in one trip to the server, entries that have no `names`.

    It writes nothing, and gives None, if the head has moved or one of the retry keys is taken.
    """
    rows, end = _sealed(database.secret, last, new, None)
    retries = [entry.retry for entry in new if entry.retry]
    return end if _insert_and_move(driver, rows, end, last.link, retries) else None


def index(database: Database, driver: Any, position: int, names: bytes) -> None:
    rows = borrowers.rows_of(position, names)
    marks = "(?, ?, ?)" if database.is_sqlite else "(%s, %s, %s)"
    statement = f"INSERT INTO borrowers VALUES {', '.join([marks] * len(rows))}"
    driver.execute(statement, [*chain.from_iterable(rows)])


def _sealed(
    secret: Secret, start: Head, new: Sequence[Entry], times: Sequence[float] | None
) -> tuple[list[tuple[Any, ...]], Head]:
    position, reached, link = start
    if times is None:
        now = time.time()
        times = [reached if 0 < reached - now < _SKEW else now] * len(new)
    salts, rows = os.urandom(SALT * len(new)), []
    for k, entry in enumerate(new):
        position, reached = position + 1, max(reached, times[k])
        salt = salts[SALT * k : SALT * (k + 1)]
        seal = secret.seal(link, position, times[k], reached, entry.digest(salt))
        link = secret.link(seal)
        rows.append((position, times[k], reached, secret.id, seal, None, salt, *entry))
    return rows, Head(position, reached, link)


def _insert_and_move(
    driver: Any, rows: list[tuple[Any, ...]], end: Head, link: bytes | None, retries: list[bytes]
) -> bool:
    from psycopg import RawCursor

    values = [*end, link, *retries, *chain.from_iterable(rows)]
    statement = _statement(len(rows), len(retries))
    return RawCursor(driver).execute(statement, values).rowcount > 0


@lru_cache(256)
def _statement(rows: int, retries: int) -> bytes:
    """Its parameters are the new head, the link that it must have now, the keys, and the rows."""
    from sqlalchemy.dialects import postgresql

    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    types = [column.type.compile(dialect).split()[0] for column in entries.columns]
    types = ["FLOAT8" if name == "DOUBLE" else name for name in types]
    numbers = iter(range(5, 5 + retries + rows * len(types)))
    keys = ", ".join(f"${next(numbers)}" for _ in range(retries))
    free = f"AND NOT EXISTS (SELECT FROM entries WHERE retry IN ({keys}))" if keys else ""
    values = ", ".join(
        f"({', '.join(f'${next(numbers)}::{name}' for name in types)})" for _ in range(rows)
    )
    # The setting is made here since a pooler may give each transaction another session.
    return f"""
        WITH moved AS (
            UPDATE head SET position = $1, reached = $2, link = $3
            WHERE link = coalesce($4, link) {free}
            RETURNING CASE WHEN current_setting('synchronous_commit') = 'off'
                THEN set_config('synchronous_commit', 'on', true) END)
        INSERT INTO entries SELECT new.* FROM moved, (VALUES {values}) AS new
    """.encode()
