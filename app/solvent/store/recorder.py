"""Group commit: the decisions that arrive together share one write to the disk.

There is no timer. A group is whatever came in one turn of the event loop, or while the last
group was being written.
"""

import asyncio
import logging
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from solvent.errors import UnavailableError
from solvent.store import search, trail
from solvent.store.database import Database
from solvent.store.entries import Entry, entries, head
from solvent.store.retries import ANSWER

log = logging.getLogger(__name__)
_MOST = 128
"""Calls to a group."""
_WORTH_HALVING = 20
"""On PostgreSQL, a burst of this many goes in two groups: one is answered while one is written."""
_IDLE_SECONDS = 2.0
"""With no write for this long, `probe` makes one."""


class _Call(NamedTuple):
    entry: Entry
    stored: asyncio.Future[bool]


class Recorder:
    """For the event loop's own thread. It has connections of its own, which no reader can take."""

    def __init__(self, database: Database) -> None:
        self._database, self._loop = database, asyncio.get_running_loop()
        self._waiting: list[_Call] = []
        self._busy = False
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._writing: asyncio.Future[list[bool]] | None = None
        self._connections: dict[bool, Any] = {}
        self._head: trail.Head | None = None
        self._alone = False
        """Whether nobody else appended between this recorder's last two writes."""
        self._written = time.monotonic()
        self.is_writing = True
        """False from a write that failed until one that succeeds."""
        self.found_answers = any(search.of_kind(database, ANSWER))
        """Whether the trail held any whole answers at the start."""
        _warn_of_another_secret(database)

    def record(self, entry: Entry) -> asyncio.Future[bool]:
        """Store an entry that has no `names`, unless (False) its retry key is taken."""
        call = _Call(entry, self._loop.create_future())
        self._waiting.append(call)
        if not self._busy:
            self._busy = True
            self._loop.call_soon(self._flush, True)
        return call.stored

    def probe(self) -> None:
        """From any thread. A worker that gets no calls must still learn if it could store them."""
        if self.is_writing and time.monotonic() - self._written < _IDLE_SECONDS:
            return
        try:
            with trail.held(self._database) as connection:
                connection.execute(head.update().values(probed=time.time()))
        except UnavailableError:
            self.is_writing = False
            raise
        self.is_writing, self._written = True, time.monotonic()

    def close(self) -> None:
        self._thread.submit(self._disconnect, True)
        self._thread.shutdown(wait=False)
        self._disconnect(False)

    def _flush(self, from_idle: bool = False) -> None:
        while size := len(self._waiting):
            if from_idle and size >= _WORTH_HALVING and not self._database.is_sqlite:
                size //= 2
            size = min(size, _MOST)
            group, self._waiting = self._waiting[:size], self._waiting[size:]
            try:
                # Handing a local write to a thread costs more than the write. One that would
                # have to wait for a lock, or that fails, is tried again on the thread.
                results = self._write(group, wait=False) if self._database.is_sqlite else None
            except Exception:
                results = None
            if results is None:
                self._task = self._loop.create_task(self._flush_on_thread(group))
                return
            self._settle(group, results)
        self._busy = False

    async def _flush_on_thread(self, group: list[_Call]) -> None:
        try:
            async with asyncio.timeout(self._database.settings.store_timeout):
                if self._writing and not self._writing.done():  # left behind by a timeout
                    await asyncio.wait([self._writing])
                self._writing = self._loop.run_in_executor(self._thread, self._persist, group)
                results = await asyncio.shield(self._writing)
        except Exception as error:
            self.is_writing = False
            cause = "The database does not answer" if isinstance(error, TimeoutError) else error
            if isinstance(error, TimeoutError):
                group, self._waiting = group + self._waiting, []
            for call in group:
                if not call.stored.done():
                    call.stored.set_exception(
                        UnavailableError(f"{cause}. Nothing was decided; try again.")
                    )
            self._flush()
        else:
            self._flush()  # first, so that the next write is under way while these are answered
            self._settle(group, results)

    def _settle(self, group: list[_Call], results: list[bool]) -> None:
        self.is_writing, self._written = True, time.monotonic()
        for call, stored in zip(group, results, strict=True):
            if not call.stored.done():
                call.stored.set_result(stored)

    def _persist(self, group: list[_Call]) -> list[bool]:
        with self._database.translated():
            if self._database.is_sqlite or True not in self._connections:
                return self._write(group, wait=True)
            with suppress(Exception):  # the server may have restarted since the last write
                return self._write(group, wait=True)
            return self._write(group, wait=True, again=True)

    def _write(self, group: list[_Call], wait: bool, again: bool = False) -> list[bool]:
        if (connection := self._connections.get(wait)) is None:
            connection = self._connections[wait] = self._database.driver_connection()
            if not wait:
                connection.execute("PRAGMA busy_timeout = 0")
        try:
            return self._append(connection, [call.entry for call in group], again)
        except Exception as error:
            self._alone = False
            locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not locked or connection.in_transaction:
                self._disconnect(wait)
            raise

    def _append(self, connection: Any, group: list[Entry], again: bool) -> list[bool]:
        """`again` follows a try whose commit may have gone through with its answer lost."""
        database, keys = self._database, [entry.retry for entry in group if entry.retry]
        alone = self._alone and len(set(keys)) == len(keys)
        if (
            alone
            and self._head
            and (end := trail.write_at_once(database, connection, self._head, group))
        ):
            self._head = end
            return [True] * len(group)
        start = trail.lock(database, connection, begin=True)
        taken = self._present(connection, "retry", keys)
        done = self._present(connection, "subject", [e.subject for e in group] if again else [])
        first, new = [], []
        for entry in group:
            first.append(entry.subject in done or entry.retry not in taken)
            if first[-1] and entry.subject not in done:
                new.append(entry)
            if entry.retry:
                taken.add(entry.retry)
        end = trail.write(database, connection, start, new)
        connection.execute("COMMIT")
        self._alone, self._head = not database.is_sqlite and start == self._head, end
        return first

    def _present(self, connection: Any, column: str, values: list[Any]) -> set[Any]:
        if not values:
            return set()
        marks = ", ".join(["?" if self._database.is_sqlite else "%s"] * len(values))
        query = f"SELECT {column} FROM entries WHERE {column} IN ({marks})"
        return {value for (value,) in connection.execute(query, values)}

    def _disconnect(self, wait: bool) -> None:
        if connection := self._connections.pop(wait, None):
            connection.close()


def _warn_of_another_secret(database: Database) -> None:
    last = entries.select().with_only_columns(entries.c.sealer).order_by(entries.c.position.desc())
    own = database.secret.id
    if any(sealer != own for (sealer,) in search.read(database, last.limit(1))):
        log.warning(
            "The audit trail was last sealed under another secret, and verifying it will take "
            "both. Give every replica the same SOLVENT_SEAL_SECRET."
        )
