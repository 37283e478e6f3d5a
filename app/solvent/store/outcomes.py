"""What became of decisions, and the reads that monitoring makes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl

from solvent.store import borrowers, marks, search
from solvent.store.blocks import Block, decision_id
from solvent.store.database import Database
from solvent.store.decisions import DecisionRow, Selection, holders
from solvent.store.entries import DECISION, Stored
from solvent.store.marks import OUTCOME, SHADOW, Marks
from solvent.store.search import EntryHeader
from solvent.values import Floats

_BYTES = 8 << 20
"""Of entries that are read at once, counting the bodies that are not."""


class Made(NamedTuple):
    """A decision, as far as an outcome needs it."""

    id: str
    borrower: str | None
    time: float
    defaulted: int | None


class Observed(NamedTuple):
    """Decisions of one version, newest first. What is not known is NaN."""

    version: int
    uid: str
    borrowers: Sequence[str | None] | pl.Series
    times: Floats
    cells: Floats
    results: Mapping[str, Sequence[Any]]
    """The keys that were asked for. A result that lacks one has None."""
    defaulted: Floats
    challenger: Floats
    """Its version."""
    challenger_pd: Floats


def made(
    database: Database, model: str, ids: Collection[str], keys: Collection[str], caller: str | None
) -> Iterator[Made]:
    """A model's decisions with one of these ids or borrowers: one caller's, or everyone's."""
    found = {*search.holding(database, ids), *search.having(database, "borrower", keys)}
    found.update(search.headers_at(database, borrowers.naming(database, keys)))
    own = (
        h for h in found if (h.kind, h.model) == (DECISION, model) and caller in (None, h.caller)
    )
    for group, known in _with_marks(database, iter(sorted(own))):
        for stored in group:
            entry = stored.entry
            if entry.block_rows:
                block = Block(entry)
                made_ids = [decision_id(block.batch, row) for row in block.rows.tolist()]
                named = block.borrowers.to_list()
                values = known.on_block(OUTCOME, entry.subject, block.rows)[0].tolist()
            else:
                made_ids, named = [str(entry.subject)], [entry.borrower]
                values = [known.on_single(OUTCOME, entry.subject)[0]]
            for one, borrower, value in zip(made_ids, named, values, strict=True):
                if one in ids or borrower in keys:
                    yield Made(one, borrower, stored.time, None if isnan(value) else int(value))


def of_decisions(database: Database, decisions: Sequence[DecisionRow]) -> Iterator[bool | None]:
    """Whether each defaulted, if that is known."""
    positions = sorted({decision.cursor.position for decision in decisions})
    subjects = {h.position: h.subject for h in search.headers_at(database, positions)}
    known = Marks(database, [*subjects.values()])
    for position, run in groupby(decisions, lambda decision: decision.cursor.position):
        rows = np.array([decision.cursor.row for decision in run])
        if rows[0]:
            values = known.on_block(OUTCOME, subjects.get(position), rows)[0].tolist()
        else:
            values = [known.on_single(OUTCOME, subjects.get(position))[0]]
        yield from (None if isnan(value) else bool(value) for value in values)


def save(database: Database, changes: Mapping[str, int | None], caller: str) -> None:
    """Set these decisions' outcomes, or withdraw them. One that is cut short can be run again."""
    values = {one: nan if value is None else value for one, value in changes.items()}
    marks.add(database, OUTCOME, values, caller)


def newest_first(
    database: Database, selection: Selection, keys: Sequence[str] = ("pd",)
) -> Iterator[Observed]:
    """A span of time's decisions, in parts. `keys` are of the results' top level."""
    for group, known in _with_marks(database, holders(database, selection, backwards=True)):
        for (is_block, *_), run in groupby(group, _alike):
            if is_block:
                yield from (_of_block(stored, known, keys) for stored in run)
            else:
                yield _of_singles([*run], known, keys)


def _alike(stored: Stored) -> tuple[bool, int | None, str]:
    return stored.entry.block_rows > 0, stored.entry.version, stored.entry.uid


def _with_marks(
    database: Database, found: Iterator[EntryHeader]
) -> Iterator[tuple[list[Stored], Marks]]:
    for group in search.by_size(found, _BYTES, 2000):
        known = Marks(database, [header.subject for header in group])
        yield [*search.loaded(database, group, body=False)], known


def _of_block(stored: Stored, known: Marks, keys: Sequence[str]) -> Observed:
    entry, block = stored.entry, Block(stored.entry)
    its_pd, challenger = known.on_block(SHADOW, entry.subject, block.rows)
    return Observed(
        entry.version or 0,
        entry.uid,
        block.borrowers.reverse(),
        np.full(entry.block_rows, stored.time),
        block.cells[::-1],
        {key: block.values(key)[::-1] for key in keys},
        known.on_block(OUTCOME, entry.subject, block.rows)[0][::-1],
        challenger[::-1],
        its_pd[::-1],
    )


def _of_singles(run: list[Stored], known: Marks, keys: Sequence[str]) -> Observed:
    entries = [stored.entry for stored in run]
    results = [orjson.loads(entry.document)["result"] for entry in entries]
    its_pd, challenger = np.array([known.on_single(SHADOW, e.subject) for e in entries]).T
    return Observed(
        entries[0].version or 0,
        entries[0].uid,
        [entry.borrower for entry in entries],
        np.array([stored.time for stored in run]),
        np.frombuffer(b"".join([entry.data for entry in entries])).reshape(len(run), -1),
        {key: [result.get(key) for result in results] for key in keys},
        np.array([known.on_single(OUTCOME, entry.subject)[0] for entry in entries]),
        challenger,
        its_pd,
    )
