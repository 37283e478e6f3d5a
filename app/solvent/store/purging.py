"""Removes every copy of a borrower's data, or everything older than a date."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from solvent.errors import ConflictError, InputError
from solvent.store import erasures, jobs, marks, search, trail
from solvent.store.blocks import Block, batch_of, decision_id
from solvent.store.borrowers import borrower_key
from solvent.store.database import CHUNK, Database, within
from solvent.store.decisions import Selection
from solvent.store.entries import DECISION, ERASURE, Entry, Stored, entries
from solvent.store.erasures import NOTHING
from solvent.store.retries import ANSWER, REFUSED
from solvent.store.search import HEADERS, EntryHeader

PURGE = "purge"
_JOURNAL_BYTES = 16 << 20
"""How far a purge lets SQLite's journal grow before it empties it."""
c = entries.c


@dataclass(frozen=True)
class Purge:
    """One of the two is given."""

    borrower: str | None = None
    before: float | None = None
    """Unix seconds."""

    def __post_init__(self) -> None:
        if (self.borrower is None) == (self.before is None):
            raise InputError("Give either a borrower or a date to purge before.")

    @property
    def decisions(self) -> Selection:
        return Selection(borrower=self.borrower, before=self.before)


def purge(database: Database, what: Purge, caller: str) -> int:
    """Count the decisions removed. One that is cut short can be run again."""
    old_jobs = jobs.require_ended(database, what.before)
    asked = {"of": "a borrower"} if what.before is None else {"before": what.before}
    position = trail.add(database, trail.note(PURGE, caller, asked))
    erasure = trail.note(ERASURE, caller, {"purge": position})
    if what.borrower is None:
        for job_id in old_jobs:
            jobs.erase(database, job_id, whole=True)
        count = _erase(database, erasure, _older(database, what.before or 0, position))
    else:
        key = borrower_key(what.borrower)
        # Batches come first: a second run could not find them once their decisions are gone.
        for batch in _batches(database, key):
            jobs.erase(database, batch, whole=False)
            _erase(database, erasure, search.having(database, "subject", [batch]))
        count = _erase(database, erasure, search.of_borrower(database, key), key)
    _empty_journal(database, 0)
    return count


def withdraw(database: Database, batch: str, caller: str) -> None:
    """Take back the decisions of a batch or a job that nobody has received."""
    # A job keeps its first answer, or a late retry would start a cancelled job again.
    own = HEADERS.where(within(c.subject, batch, f"{batch}."), c.kind != ANSWER)
    own = own.order_by(c.subject).limit(CHUNK)
    erasure = trail.note(ERASURE, caller, {"withdrawn": batch})
    while found := search.headers(database, own):
        _erase(database, erasure, found, tidy=False)


def _older(database: Database, before: float, until: int) -> Iterator[EntryHeader]:
    after, until = 0, min(until, search.last_before(database, before))
    query = HEADERS.where(c.position <= until).order_by(c.position).limit(2000)
    while page := search.headers(database, query.where(c.position > after)):
        yield from (header for header in page if header.subject and header.time < before)
        after = page[-1].position


def _batches(database: Database, key: str) -> set[str]:
    """Those in which the borrower was sent. A job's result and a request's hash go whole."""
    found = set()
    for stored in search.loaded(database, search.of_borrower(database, key), body=False):
        entry = stored.entry
        decided = entry.kind == DECISION and "-" in str(entry.subject)
        if entry.kind == REFUSED or (decided and _gone(entry, key).any()):
            found.add(batch_of(entry.subject))
    return found


def _gone(entry: Entry, key: str | None) -> np.ndarray:
    """Which of an entry's rows go: the borrower's, or with none given, all."""
    if key is None or not entry.block_rows:
        return np.ones(entry.block_rows or 1, bool)
    return Block(entry).is_of(key)


def _erase(
    database: Database,
    erasure: Entry,
    found: Iterable[EntryHeader],
    key: str | None = None,
    tidy: bool = True,
) -> int:
    """A few entries at a time, each together with all that was later said about its decisions."""
    count = 0
    for group in search.by_size(found):
        chosen = entries.select().where(c.position.in_([header.position for header in group]))
        with database.taking_turns(), trail.held(database) as connection:
            pairs: dict[int, tuple[Stored, Entry]] = {}
            whole = []
            for old in search.stored(connection.execute(chosen)):
                entry, gone = old.entry, _gone(old.entry, key)
                if entry == NOTHING or not gone.any():
                    continue
                pairs[old.position] = old, NOTHING if gone.all() else Block(entry).without(gone)
                count += int(gone.sum()) if entry.kind == DECISION else 0
                if entry.block_rows:
                    pairs |= {pair[0].position: pair for pair in _about(connection, entry, gone)}
                elif entry.kind == DECISION:
                    whole.append(entry.subject)
            later = search.stored(connection.execute(entries.select().where(c.subject.in_(whole))))
            pairs |= {old.position: (old, NOTHING) for old in later}
            if pairs:
                erasures.replace(database, connection, erasure, [*pairs.values()])
        if tidy:
            _empty_journal(database, _JOURNAL_BYTES)
    return count


def _about(
    connection: sa.Connection, holder: Entry, gone: np.ndarray
) -> Iterator[tuple[Stored, Entry]]:
    """What is to be left of the entries about a block's decisions, where that is not all."""
    block = Block(holder)
    rows = block.rows[gone]
    ids = [decision_id(block.batch, row) for row in rows.tolist()]
    span = within(c.subject, ids[0], str(holder.subject)) & (c.kind.concat("") != DECISION)
    for old in search.stored(connection.execute(entries.select().where(span))):
        if old.entry.kind not in marks.KINDS:
            if old.entry.subject in ids:
                yield old, NOTHING
        elif (data := marks.without(old.entry, rows)) != old.entry.data:
            yield old, old.entry._replace(data=data) if data else NOTHING


def _empty_journal(database: Database, above: int) -> None:
    """SQLite's journal holds old pages. Writers wait while it is emptied, so each try is brief."""
    journal = Path(f"{database.engine.url.database}-wal")
    if not database.is_sqlite or not journal.exists() or journal.stat().st_size <= above:
        return
    deadline = time.monotonic() + database.settings.store_timeout
    with database.translated(), closing(database.driver_connection()) as connection:
        connection.execute("PRAGMA busy_timeout = 50")
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise ConflictError(
                    "The purge is not complete: another program, such as a backup, is in the "
                    "middle of reading the database. Run the purge again when it has ended."
                )
            time.sleep(0.1)
