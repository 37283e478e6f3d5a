"""A number said later about each of some decisions: its outcome, or a challenger's PD.

A mark's entry has the same subject as the entry that holds its decisions. Of two marks of one
kind on a decision, the later counts, and the earlier stays in the trail.
"""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np
import sqlalchemy as sa

from solvent.store import search, trail
from solvent.store.blocks import Block, decision_id
from solvent.store.database import Database
from solvent.store.entries import ERASURE, Entry, Stored, entries
from solvent.values import Floats, Ints

OUTCOME, SHADOW = KINDS = "outcome", "shadow"
MARK = np.dtype([("row", "<i8"), ("value", "<f8")])
"""The row is 0 for a single decision. An outcome is 1, 0, or NaN once it is withdrawn."""
_MOST = 10_000
"""Marks to a transaction."""
c = entries.c
_LAST_ERASURE = (
    sa.select(c.position)
    .filter_by(kind=ERASURE)
    .order_by(c.model.desc(), c.position.desc())
    .limit(1)
)


def rows_in(entry: Entry) -> Iterable[tuple[str, int]]:
    """The id and the row of each of an entry's decisions."""
    if not entry.block_rows:
        return [(str(entry.subject), 0)]
    block = Block(entry)
    return ((decision_id(block.batch, row), row) for row in block.rows.tolist())


def add(
    database: Database,
    kind: str,
    values: Mapping[str, float],
    caller: str = "",
    version: int | None = None,
) -> None:
    """Mark the decisions with these ids, but for any that has been purged."""
    for ids in search.in_chunks(sorted(values), _MOST):
        some = {one: values[one] for one in ids}
        for group in search.by_size(search.holding(database, ids), 16 << 20):
            written = False
            while not written:  # a purge that came in between must not be undone
                erasure = search.read(database, _LAST_ERASURE)
                holders = search.loaded(database, group, body=False)
                new = [*_entries(holders, Entry(kind, caller, version=version), some)]
                with database.taking_turns(), trail.held(database) as connection:
                    if written := connection.execute(_LAST_ERASURE).all() == erasure:
                        trail.append(database, connection, new)


def _entries(
    holders: Iterable[Stored], about: Entry, values: Mapping[str, float]
) -> Iterator[Entry]:
    for holder in (stored.entry for stored in holders):
        if marks := [(row, values[one]) for one, row in rows_in(holder) if one in values]:
            data = np.array(marks, MARK).tobytes()
            yield about._replace(model=holder.model, subject=holder.subject, data=data)


class Marks:
    """Those on the decisions of some entries."""

    def __init__(self, database: Database, subjects: Collection[str | None]) -> None:
        self._found: defaultdict[tuple[str, str], list[tuple[int, bytes]]] = defaultdict(list)
        query = sa.select(c.position, c.kind, c.subject, c.version, c.data)
        query = query.where(c.kind.concat("").in_(KINDS))
        for some in search.in_chunks(subjects):
            rows = search.read(database, query.where(c.subject.in_(some)))
            for _, kind, subject, version, data in sorted(map(tuple, rows)):
                self._found[kind, subject].append((version or 0, data))

    def on_single(self, kind: str, subject: str | None) -> tuple[float, float]:
        """The value and the version that gave it, or NaN."""
        if not (found := self._found.get((kind, str(subject)))):
            return np.nan, np.nan
        version, data = found[-1]
        return struct.unpack("<qd", data)[1], version

    def on_block(self, kind: str, subject: str | None, rows: Ints) -> tuple[Floats, Floats]:
        values, versions = np.full((2, len(rows)), np.nan)
        for version, data in self._found.get((kind, str(subject)), ()):
            marks = np.frombuffer(data, MARK)
            marks = marks[np.isin(marks["row"], rows, kind="table")]
            at = np.searchsorted(rows, marks["row"])
            values[at], versions[at] = marks["value"], version
        return values, versions


def without(entry: Entry, rows: Ints) -> bytes:
    """A mark's data, but for these rows of its block."""
    marks = np.frombuffer(entry.data, MARK)
    return marks[~np.isin(marks["row"], rows)].tobytes()
