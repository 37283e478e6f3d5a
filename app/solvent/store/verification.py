"""Checks every entry against its seal, and the seals against each other."""

import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from solvent.errors import InputError, NotFoundError
from solvent.store import borrowers, search
from solvent.store.database import Database
from solvent.store.entries import DECISION, ERASURE, Stored, entries, head
from solvent.store.erasures import Replacement, changes_in
from solvent.store.seals import FIRST_LINK, Secret

_DIGEST = re.compile(r"([0-9]{1,18}):([0-9a-f]{64})")
_BYTES, _PAGE = 4 << 20, 2000
c = entries.c


class Breach(NamedTuple):
    position: int
    """Of the first entry concerned."""
    text: str


def head_digest(database: Database) -> str:
    """It stands for the whole trail so far, and stays true when borrowers are purged."""
    last = sa.select(c.position, c.seal).order_by(c.position.desc()).limit(1)
    for position, seal in search.read(database, last):
        return f"{position}:{seal.hex()}"
    raise NotFoundError("The audit trail is empty.")


class Verification:
    """Go through `breaches` for what is wrong. The counts are complete after that."""

    def __init__(
        self, database: Database, secrets: Iterable[Secret], filed: Iterable[str] = ()
    ) -> None:
        self._database, self._secrets = database, {secret.id: secret for secret in secrets}
        self._filed = [_parsed(digest) for digest in filed]
        self._changes = lru_cache(64)(self._read_changes)
        self._position, self._link = 0, FIRST_LINK
        self._linked = True
        """False after a gap or an unknown secret, where the next seal cannot be checked."""
        self._latest_erasure, self._broken = 0, -1
        self._unknown: Counter[int] = Counter()
        self._first_unknown: dict[int, int] = {}
        self.entries = self.decisions = 0

    def breaches(self) -> Iterator[Breach]:
        after = -search.END
        while True:
            # In this order, an entry beyond the head cannot be one that was appended meanwhile.
            top = search.last_position(self._database)
            found = search.read(self._database, sa.select(head.c.position, head.c.link))
            end, link = found[0] if found else (0, FIRST_LINK)
            for page in self._pages(after, max(top, end)):
                yield from self._unindexed(page)
                for stored in page:
                    if breaches := self._check(stored):
                        yield from breaches
            # A purge that ran meanwhile is believed only once its own entries have been checked.
            if self._latest_erasure <= max(top, end) or after == max(top, end):
                break
            after = max(top, end)
        if self._position < end:
            yield _missing(self._position + 1, end, "")
        elif self._position > end or (self._linked and self._link != link):
            text = "The trail does not end where it was sealed: entries were cut off or added."
            yield Breach(self._position, text)
        yield from self._unproved()

    def _pages(self, after: int, end: int) -> Iterator[list[Stored]]:
        # SQLite lets text be put where bytes belong, and that must be reported like any change.
        columns = [
            sa.cast(column, sa.LargeBinary) if isinstance(column.type, sa.LargeBinary) else column
            for column in c
        ]
        sizes = sa.select(c.position, search.SIZE).where(c.position <= end).order_by(c.position)
        while page := search.read(self._database, sizes.where(c.position > after).limit(_PAGE)):
            total = 0
            for position, size in page:
                if (total := total + size) >= _BYTES or position == page[-1][0]:
                    query = sa.select(*columns).where(c.position > after, c.position <= position)
                    yield search.stored(self._database.binary(query.order_by(c.position)))
                    after, total = position, 0

    def _check(self, stored: Stored) -> list[Breach]:
        position, entry, found = stored.position, stored.entry, []
        if position < 1:
            return [Breach(position, f"{_named(stored)} was inserted.")]
        if position > self._position + 1:
            also = f" So {_named(stored, 'entry')} cannot be checked."
            found.append(_missing(self._position + 1, position - 1, also))
            self._linked = False
        if (secret := self._secrets.get(stored.sealer)) is None:
            self._unknown[stored.sealer] += 1
            self._first_unknown.setdefault(stored.sealer, position)
        elif self._linked and not self._is_sealed(secret, stored):
            text = "was changed or inserted, or entries just before it were cut off."
            if self._broken == position - 1:
                text = "was changed too, or else the seal before it was."
            found.append(Breach(position, f"{_named(stored)} {text}"))
            self._broken = position
        elif entry.kind == ERASURE:
            found += self._undone(position)
        self._position, self._linked = position, secret is not None
        self._link = secret.link(stored.seal) if secret else FIRST_LINK
        self.entries += 1
        if entry.kind == DECISION and type(entry.block_rows) is int:
            self.decisions += entry.block_rows or 1
        return found

    def _is_sealed(self, secret: Secret, stored: Stored) -> bool:
        try:
            digest, erasure = stored.entry.digest(stored.salt), stored.erased_by
            self._latest_erasure = max(self._latest_erasure, erasure or 0)
            while erasure:  # back to the content that was sealed
                change = self._changes(erasure)[stored.position]
                if change.now != digest or change.earlier >= erasure:
                    return False
                digest, erasure = change.was, change.earlier
            return secret.seal(self._link, *stored[:3], digest) == stored.seal
        except (KeyError, TypeError, struct.error):  # what was put there is not of its type
            return False

    def _read_changes(self, position: int) -> dict[int, Replacement]:
        for stored in search.at(self._database, [position]):
            if stored.entry.kind == ERASURE and not stored.erased_by:
                try:
                    return changes_in(stored.entry)
                except (TypeError, struct.error):
                    break
        return {}

    def _undone(self, erasure: int) -> Iterator[Breach]:
        """Entries that were put back as they were before a purge, whose seals still fit."""
        for some in search.in_chunks(self._changes(erasure), _PAGE):
            back = c.position.in_(some) & (sa.func.coalesce(c.erased_by, 0) < erasure)
            for (position,) in search.read(self._database, sa.select(c.position).where(back)):
                yield Breach(position, f"Entry {position:,} was purged, and has been put back.")

    def _unindexed(self, page: list[Stored], again: bool = False) -> Iterator[Breach]:
        """Whoever is missing from the index would escape both a search and a purge."""
        if not (named := [one for one in page if one.entry.names and not len(one.entry.names) % 4]):
            return
        span = borrowers.between(named[0].position, named[-1].position)
        query = borrowers.borrowers.select().where(span)
        present = set(map(tuple, search.read(self._database, query)))
        for one in named:
            if present.issuperset(borrowers.rows_of(one.position, one.entry.names)):
                continue
            if again:
                yield Breach(one.position, f"{_named(one)} was changed in the index of borrowers.")
            else:  # a purge may have come between the two reads
                yield from self._unindexed(search.at(self._database, [one.position]), again=True)

    def _unproved(self) -> Iterator[Breach]:
        for sealer, count in self._unknown.items():
            first = self._first_unknown[sealer]
            yield Breach(
                first,
                f"From entry {first:,} on, {count:,} cannot be checked, nor the one after each: "
                "their secret is not here. Give it with --secret-file; if there is none, they "
                "are forged.",
            )
        for position, seal in self._filed:
            if search.read(self._database, sa.select(c.seal).filter_by(position=position)) != [
                (seal,)
            ]:
                text = (
                    f"The trail no longer leads to the head that was filed at entry {position:,}."
                )
                yield Breach(position, text)


def _parsed(digest: str) -> tuple[int, bytes]:
    if not (found := _DIGEST.fullmatch(digest.strip().lower())):
        raise InputError("--head takes a line that `solvent audit head` printed.")
    return int(found[1]), bytes.fromhex(found[2])


def _named(stored: Stored, word: str = "Entry") -> str:
    entry = stored.entry
    kind = "decisions up to" if entry.block_rows else entry.kind
    about = " ".join(str(part) for part in (kind, entry.subject) if part)
    return f"{word} {stored.position:,} ({about[:100]!r})"


def _missing(first: int, last: int, more: str) -> Breach:
    which = f"Entry {first:,} was" if first == last else f"Entries {first:,} to {last:,} were"
    return Breach(first, f"{which} removed.{more}")
