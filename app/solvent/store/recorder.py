"""Group commit: the decisions that arrive together share one write to the disk.

There is no timer. A group is whatever came in one turn of the event loop, or while the last
group was being written.
"""

import asyncio
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from solvent.errors import UnavailableError
from solvent.store.answers import Answer, answers
from solvent.store.database import Database
from solvent.store.decisions import DecisionRow, decisions

_MOST = 64
"""Calls to a group. Each size of group is a prepared statement, which takes memory."""


class _Entry(NamedTuple):
    decisions: Sequence[DecisionRow]
    answer: Answer | None
    stored: asyncio.Future[bool]


class Recorder:
    """For the event loop's own thread."""

    def __init__(self, database: Database) -> None:
        self._database, self._loop = database, asyncio.get_running_loop()
        self._waiting: list[_Entry] = []
        self._busy = False
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._writing: asyncio.Future[list[bool]] | None = None
        self._connections: dict[bool, Any] = {}

    def record(self, made: Sequence[DecisionRow], answer: Answer | None) -> asyncio.Future[bool]:
        """Store a few decisions with their answer, or neither (False) if its key is taken."""
        entry = _Entry(made, answer, self._loop.create_future())
        self._waiting.append(entry)
        if not self._busy:
            self._busy = True
            self._loop.call_soon(self._flush)
        return entry.stored

    def close(self) -> None:
        self._thread.submit(self._disconnect, True)
        self._thread.shutdown(wait=False)
        self._disconnect(False)

    def _flush(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:_MOST], self._waiting[_MOST:]
            try:
                # Handing a local write to a thread costs more than the write. One that would
                # have to wait for a lock, or that fails, is tried again on the thread.
                results = self._write(group, wait=False) if self._database.is_sqlite else None
            except Exception:
                results = None
            if results is None:
                self._task = self._loop.create_task(self._flush_on_thread(group))
                return
            _settle(group, results)
        self._busy = False

    async def _flush_on_thread(self, group: list[_Entry]) -> None:
        try:
            async with asyncio.timeout(self._database.settings.store_timeout):
                if self._writing and not self._writing.done():  # left behind by a timeout
                    await asyncio.wait([self._writing])
                self._writing = self._loop.run_in_executor(self._thread, self._persist, group)
                _settle(group, await asyncio.shield(self._writing))
        except Exception as error:
            cause = "The database does not answer" if isinstance(error, TimeoutError) else error
            if isinstance(error, TimeoutError):
                group, self._waiting = group + self._waiting, []
            for entry in group:
                if not entry.stored.done():
                    entry.stored.set_exception(
                        UnavailableError(f"{cause}. Nothing was decided; try again.")
                    )
        self._flush()

    def _persist(self, group: list[_Entry]) -> list[bool]:
        with self._database.translated():
            if not self._database.is_sqlite and True in self._connections:
                with suppress(Exception):  # the server may have restarted since the last write
                    return self._write(group, wait=True)
            return self._write(group, wait=True)

    def _write(self, group: list[_Entry], wait: bool) -> list[bool]:
        insert = self._database.insert_rows
        if (connection := self._connections.get(wait)) is None:
            connection = self._connections[wait] = self._database.driver_connection()
            if not wait:
                connection.execute("PRAGMA busy_timeout = 0")
        keyed = any(entry.answer for entry in group)
        try:
            if keyed:
                connection.execute("BEGIN IMMEDIATE" if self._database.is_sqlite else "BEGIN")
                # In one order, or two workers with the same keys could wait for each other.
                claims = sorted(
                    (e.answer.key, k, e.answer) for k, e in enumerate(group) if e.answer
                )
                lost = {k for _, k, answer in claims if not insert(connection, answers, [answer])}
                first = [k not in lost for k in range(len(group))]
            else:
                first = [True] * len(group)
            rows = [
                row for e, kept in zip(group, first, strict=True) if kept for row in e.decisions
            ]
            if rows:
                insert(connection, decisions, rows)
            if keyed:
                connection.execute("COMMIT")
        except Exception as error:
            locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not locked or connection.in_transaction:
                self._disconnect(wait)
            raise
        return first

    def _disconnect(self, wait: bool) -> None:
        if connection := self._connections.pop(wait, None):
            connection.close()


def _settle(group: list[_Entry], results: list[bool]) -> None:
    for entry, stored in zip(group, results, strict=True):
        if not entry.stored.done():
            entry.stored.set_result(stored)
