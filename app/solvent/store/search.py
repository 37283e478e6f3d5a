"""Finding entries. Each read is short, so a reader who pauses holds nothing in the database."""

import heapq
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from solvent.store import borrowers
from solvent.store.database import CHUNK, Database
from solvent.store.entries import DECISION, IS_LATE, Entry, Stored, entries

T = TypeVar("T")
END = 2**62
"""A position after all others."""
_BYTES = 1 << 20
"""Of entries in memory at once, unless one is larger."""
c = entries.c


class EntryHeader(NamedTuple):
    """What is cheap to read of an entry."""

    position: int
    time: float
    kind: str
    caller: str
    model: str
    subject: str | None
    block_rows: int
    size: int


SIZE = sa.func.length(c.document) + sa.func.length(c.data) + sa.func.length(c.body)
HEADERS = sa.select(*c[EntryHeader._fields[:-1]], SIZE)
_OWN_KIND = c.kind.concat("")
"""For a query that must not go by the index of kinds."""


def in_chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def read(database: Database, query: sa.Executable) -> Sequence[Any]:
    with database.reading() as connection:
        return connection.execute(query).all()


def headers(database: Database, query: sa.Executable) -> list[EntryHeader]:
    return [*map(EntryHeader._make, read(database, query))]


def stored(rows: Iterable[Sequence[Any]]) -> list[Stored]:
    return [Stored._make((*row[:7], Entry._make(row[7:]))) for row in map(tuple, rows)]


def by_size(
    found: Iterable[EntryHeader], most: int = _BYTES, count: int = CHUNK
) -> Iterator[list[EntryHeader]]:
    """Groups that are small enough to hold at once."""
    group, size = [], 0
    for header in found:
        group.append(header)
        if (size := size + header.size) >= most or len(group) == count:
            yield group
            group, size = [], 0
    if group:
        yield group


def loaded(database: Database, found: Iterable[EntryHeader], body: bool = True) -> Iterator[Stored]:
    """The entries, in the same order, but for those that were erased meanwhile."""
    for group in by_size(found):
        yield from loaded_at_once(database, group, body)


def loaded_at_once(
    database: Database, group: Sequence[EntryHeader], body: bool = True
) -> list[Stored]:
    whole = {one.position: one for one in at(database, [h.position for h in group], body)}
    return [one for h in group if (one := whole.get(h.position)) and one.entry.kind == h.kind]


def at(database: Database, positions: Sequence[int], body: bool = True) -> list[Stored]:
    columns = [*list(c)[:-1], c.body if body else sa.literal(b"", sa.LargeBinary)]
    return stored(database.binary(sa.select(*columns).where(c.position.in_(positions))))


def headers_at(database: Database, positions: Iterable[int]) -> Iterator[EntryHeader]:
    for some in in_chunks(positions):
        yield from headers(database, HEADERS.where(c.position.in_(some)).order_by(c.position))


def of_kind(
    database: Database,
    kind: str,
    models: Collection[str] | None = None,
    caller: str | None = None,
    after: int = 0,
    until: int = END,
    backwards: bool = False,
) -> Iterator[EntryHeader]:
    """In order, up to where the trail ends now: beyond that, one model could outrun another."""
    until = min(until, last_position(database))
    fixed = {"kind": kind} | ({} if caller is None else {"caller": caller})
    runs = [
        _run(database, fixed | {"model": model}, after, until, backwards)
        for model in (_models(database, fixed) if models is None else models)
    ]
    return heapq.merge(*runs, reverse=backwards)


def of_borrower(database: Database, key: str, after: int = 0) -> Iterator[EntryHeader]:
    """In order. An entry with `names` may turn out to be about others only."""
    until = last_position(database)
    named = [
        position for position in borrowers.naming(database, [key]) if after < position <= until
    ]
    own = _run(database, {"borrower": key}, after, until, backwards=False)
    return heapq.merge(own, headers_at(database, named))


def having(database: Database, column: str, values: Iterable[Any]) -> Iterator[EntryHeader]:
    """The entries whose `subject`, `borrower` or `retry` is one of these."""
    for some in in_chunks(values):
        yield from headers(database, HEADERS.where(c[column].in_(some)))


def holding(database: Database, ids: Iterable[str]) -> list[EntryHeader]:
    """The entries that would hold these decisions, in order."""
    wanted = {one for one in ids if "\0" not in one}  # PostgreSQL's text cannot hold it
    found = {h for h in having(database, "subject", wanted) if h.kind == DECISION}
    rest, k = sorted(one for one in wanted - {h.subject for h in found} if "-" in one), 0
    while k < len(rest):
        following = HEADERS.where(c.subject >= rest[k], _OWN_KIND == DECISION)
        if not (next_one := headers(database, following.order_by(c.subject).limit(1))):
            break
        found.update(next_one)
        k = bisect_right(rest, str(next_one[0].subject))
    return sorted(found)


def last_position(database: Database) -> int:
    return read(database, sa.select(sa.func.max(c.position)))[0][0] or 0


def first_reaching(database: Database, moment: float) -> int:
    """The position before which every entry is older than this."""
    query = sa.select(c.reached).where(c.position >= sa.bindparam("at"))
    query = query.order_by(c.position).limit(1)
    low, high = 1, last_position(database) + 1
    with database.reading() as connection:
        while low < high:
            middle = (low + high) // 2
            if connection.execute(query, {"at": middle}).scalar_one() < moment:
                low = middle + 1
            else:
                high = middle
    return low


def last_before(database: Database, moment: float) -> int:
    """The position after which no entry is older than this."""
    late = sa.select(sa.func.max(c.position + 0)).where(IS_LATE, c.time < moment)
    return max(first_reaching(database, moment) - 1, read(database, late)[0][0] or 0)


def latest_time(database: Database, model: str, before: float) -> float | None:
    """Of the model's last decision before a moment."""
    until = first_reaching(database, before) - 1
    own = (_OWN_KIND == DECISION) & (c.model.concat("") == model)
    times = [
        read(database, sa.select(sa.func.max(c.time)).where(IS_LATE, own, c.time < before))[0][0]
    ]
    for header in of_kind(database, DECISION, [model], until=until, backwards=True):
        times.append(header.time)
        if not read(database, sa.select(IS_LATE).where(c.position == header.position))[0][0]:
            break
    return max((time for time in times if time is not None), default=None)


def _models(database: Database, fixed: dict[str, str]) -> list[str]:
    """Each is one step in an index."""
    first = sa.select(c.model).filter_by(**fixed).order_by(c.model).limit(1)
    found: list[str] = []
    with database.reading() as connection:
        model = connection.scalar(first)
        while model is not None:
            found.append(model)
            model = connection.scalar(first.where(c.model > model))
    return found


def _run(
    database: Database, fixed: dict[str, str], after: int, until: int, backwards: bool
) -> Iterator[EntryHeader]:
    """Along the index that begins with these columns, in pages that grow."""
    if any("\0" in value for value in fixed.values()):
        return
    *equal, (name, value) = fixed.items()
    query, order = HEADERS.filter_by(**dict(equal)), [c[name], c.position]
    if database.is_sqlite:
        query = query.where(c[name] == value)
    else:  # given an equality, it would walk the whole trail in the hope of early matches
        query = query.where(c[name] >= value, c[name] <= value)
    query, size = query.order_by(*(key.desc() if backwards else key for key in order)), 32
    while True:
        onwards = c.position <= until if backwards else c.position > after
        page = headers(database, query.where(onwards).limit(size))
        inside = [header for header in page if after < header.position <= until]
        yield from inside
        if len(inside) < size:
            return
        after, until = (after, page[-1].position - 1) if backwards else (page[-1].position, until)
        size = min(4 * size, 2048)
