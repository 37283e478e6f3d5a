"""Decisions in the audit trail: what was asked, what was answered, by which model, and for whom."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from math import inf
from typing import Any, NamedTuple

import numpy as np
import orjson

from solvent.errors import Fault, InputError, NotFoundError
from solvent.store import search
from solvent.store.blocks import Block, Decided, decision_id
from solvent.store.borrowers import borrower_key
from solvent.store.database import Database
from solvent.store.entries import DECISION, Entry, Stored
from solvent.store.search import EntryHeader
from solvent.values import Ints

BLOCK_ROWS = 2_000
"""A search unpacks much of a block to give one row of it."""
FEWEST_IN_A_BLOCK = 50
"""A block takes as long to open as this many single entries."""
_SEARCHED_BYTES = 8 << 20
"""Of a borrower's blocks that are unpacked together."""
_CURSOR = re.compile(r"([0-9]{1,18})\.([0-9]{1,18})")


class Cursor(NamedTuple):
    """A decision's place in the trail. It stays valid when that decision is purged."""

    position: int = 0
    row: int = 0
    """In a block, the row's number in its batch."""

    def __str__(self) -> str:
        return f"{self.position}.{self.row}"


class DecisionRow(NamedTuple):
    id: str
    """In a batch or a job, `<its id>-<the row's number>`."""
    time: float
    """Unix seconds."""
    model: str
    version: int
    uid: str
    borrower: str | None
    caller: str
    request_id: str
    cells: bytes
    """A double per field of the version: NaN for a gap, `UNSEEN` for a new category."""
    input: str
    """The record, as JSON that `/score` takes."""
    output: str
    cursor: Cursor


@dataclass(frozen=True)
class Selection:
    """Decisions that meet every condition given."""

    ids: Sequence[str] = ()
    model: str | None = None
    borrower: str | None = None
    since: float | None = None
    before: float | None = None
    after: Cursor = Cursor()  # noqa: RUF009 (a tuple)
    caller: str | None = None
    among: Collection[str] | None = None
    """The only models that may be seen."""


def single(
    about: Entry,
    borrower: str | None,
    cells: bytes,
    record: bytes,
    result: dict[str, Any],
    document: dict[str, Any],
    retry: bytes | None = None,
) -> Entry:
    """One decision as an entry. `about` gives the caller and the model."""
    document["result"] = summary_of(result)
    body = b"%b\0%b" % (record, orjson.dumps(result))  # JSON never holds that byte
    made = result["decision_id"], borrower, 0, retry, b"", orjson.dumps(document), cells, body
    return Entry._make(about[:5] + made)


def summary_of(result: dict[str, Any]) -> dict[str, Any]:
    """A result's top-level values, kept apart so that monitoring need not parse the whole."""
    return {
        key: value
        for key, value in result.items()
        if type(value) not in (dict, list) and key not in ("decision_id", "id")
    }


def record_in(entry: Entry) -> bytes:
    return entry.body.partition(b"\0")[0]


def answer_in(entry: Entry) -> bytes:
    """Of a single decision, byte for byte."""
    return entry.body.rpartition(b"\0")[2]


def entries_of(about: Entry, decided: Decided) -> list[Entry]:
    if len(decided) >= FEWEST_IN_A_BLOCK:
        blocks = np.array_split(np.arange(len(decided)), -(-len(decided) // BLOCK_ROWS))
        return [decided.take(at).block(about) for at in blocks]
    document = {"request_id": decided.request_id, "file": decided.from_file}
    rows = decided.borrowers, decided.cells, decided.records(), decided.results()
    return [
        single(about, borrower, cells.tobytes(), record.encode(), result, document)
        for borrower, cells, record, result in zip(*rows, strict=True)
    ]


def cursor_after(database: Database, text: str, seen: Selection) -> Cursor:
    """A cursor as it was given out, or that of a decision among those that may be `seen`."""
    if written := _CURSOR.fullmatch(text.strip()):
        return Cursor(int(written[1]), int(written[2]))
    for decision in find(database, Selection([text], caller=seen.caller, among=seen.among)):
        return decision.cursor
    wanted = "must be a page's `next` or `cursor`, or the id of a stored decision"
    raise InputError.of([Fault("after", wanted)])


def find(
    database: Database, selection: Selection, limit: int | None = None
) -> Iterator[DecisionRow]:
    """Decisions in the order of the trail, in constant memory."""
    return islice(_decisions(database, holders(database, selection), selection, limit), limit)


def fetch(database: Database, wanted: str, seen: Selection | None = None) -> DecisionRow:
    """By its id, among those that may be `seen`."""
    for decision in find(database, replace(seen or Selection(), ids=[wanted])):
        return decision
    raise no_such_decision()


def no_such_decision() -> NotFoundError:
    return NotFoundError("There is no such decision. It may be another caller's, or purged.")


def count(database: Database, selection: Selection, enough: float = inf) -> int:
    """It stops once it has counted `enough`."""
    total, found = 0, holders(database, selection)
    if selection.ids or selection.borrower is not None or selection.after.position:
        ids, opened = _wanted(selection), map(_opened, search.loaded(database, found, False))
        sizes = (len(_chosen(stored, block, selection, ids)) for stored, block in opened)
    else:
        sizes = (header.block_rows or 1 for header in found)
    for size in sizes:
        if (total := total + size) >= enough:
            break
    return total


def holders(
    database: Database, selection: Selection, backwards: bool = False
) -> Iterator[EntryHeader]:
    """The entries that may hold these decisions. Only a span of time can be read `backwards`."""
    since, before, caller = selection.since, selection.before, selection.caller
    models, after = selection.among, selection.after.position - 1
    if selection.model is not None:
        models = [selection.model] if models is None or selection.model in models else []
    found: Iterator[EntryHeader]
    if selection.ids:
        found = iter(search.holding(database, _wanted(selection)))
    elif selection.borrower is not None:
        found = search.of_borrower(database, borrower_key(selection.borrower), after)
    else:
        if since is not None:
            after = max(after, search.first_reaching(database, since) - 1)
        until = search.END if before is None else search.last_before(database, before)
        found = search.of_kind(database, DECISION, models, caller, after, until, backwards)
    first, last = -inf if since is None else since, inf if before is None else before
    return (
        header
        for header in found
        if header.kind == DECISION
        and header.position > after
        and first <= header.time < last
        and (models is None or header.model in models)
        and caller in (None, header.caller)
    )


def _wanted(selection: Selection) -> set[str]:
    return {one.strip() for one in selection.ids}


def _opened(stored: Stored) -> tuple[Stored, Block | None]:
    return stored, Block(stored.entry) if stored.entry.block_rows else None


def _opened_for(
    database: Database, found: Iterator[EntryHeader], borrower: str
) -> Iterator[tuple[Stored, Block | None]]:
    """A borrower has a row or two in each of many blocks."""
    for group in search.by_size(found, _SEARCHED_BYTES):
        loaded = search.loaded_at_once(database, group)
        blocks = iter(Block.narrowed_to(borrower, [s.entry for s in loaded if s.entry.block_rows]))
        yield from ((s, next(blocks) if s.entry.block_rows else None) for s in loaded)


def _chosen(
    stored: Stored, block: Block | None, selection: Selection, ids: set[str]
) -> Ints | range:
    """Which of an entry's decisions are selected."""
    entry, after = stored.entry, selection.after
    key = None if selection.borrower is None else borrower_key(selection.borrower)
    if block is None:
        named = key in (None, entry.borrower) and (not ids or entry.subject in ids)
        return range(named and stored.position > after.position)
    kept = block.rows > (after.row if stored.position == after.position else 0)
    if key is not None:
        kept &= block.is_of(key)
    if ids:
        kept &= np.array([decision_id(block.batch, row) in ids for row in block.rows.tolist()])
    return np.flatnonzero(kept)


def _decisions(
    database: Database, found: Iterator[EntryHeader], selection: Selection, most: int | None
) -> Iterator[DecisionRow]:
    ids = _wanted(selection)
    opened: Iterator[tuple[Stored, Block | None]]
    if selection.borrower is None:
        opened = map(_opened, search.loaded(database, found))
    else:
        opened = _opened_for(database, found, borrower_key(selection.borrower))
    for stored, block in opened:
        entry, at = stored.entry, _chosen(stored, block, selection, ids)
        if not len(at):
            continue
        if block is None:
            yield _decision(stored)
            continue
        some = block.decided().take(np.asarray(at[:most]))
        rows = some.rows.tolist(), some.borrowers, some.cells, some.records(), some.results()
        for row, borrower, cells, record, result in zip(*rows, strict=True):
            yield DecisionRow(
                result["decision_id"],
                stored.time,
                entry.model,
                entry.version or 0,
                entry.uid,
                borrower,
                entry.caller,
                some.request_id,
                cells.tobytes(),
                record,
                orjson.dumps(result).decode(),
                Cursor(stored.position, row),
            )


def _decision(stored: Stored) -> DecisionRow:
    entry = stored.entry
    return DecisionRow(
        str(entry.subject),
        stored.time,
        entry.model,
        entry.version or 0,
        entry.uid,
        entry.borrower,
        entry.caller,
        orjson.loads(entry.document)["request_id"],
        entry.data,
        record_in(entry).decode(),
        answer_in(entry).decode(),
        Cursor(stored.position),
    )
