"""Taking content out of the trail without breaking its seals.

An entry keeps its place and its seal. An erasure, itself an entry, vouches for the change: it lists
the digest that each entry had and the one that it has now. The old salt goes with the content.
"""

import os
import struct
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from solvent.store import borrowers, trail
from solvent.store.database import Database
from solvent.store.entries import ERASED, Entry, Stored, entries

NOTHING = Entry(ERASED)
_REPLACEMENT = struct.Struct("<qq32s32s")


class Replacement(NamedTuple):
    position: int
    earlier: int
    """The position of the erasure that changed it before, or 0."""
    was: bytes
    now: bytes


def changes_in(erasure: Entry) -> dict[int, Replacement]:
    return {found[0]: Replacement._make(found) for found in _REPLACEMENT.iter_unpack(erasure.data)}


def replace(
    database: Database,
    connection: sa.Connection,
    erasure: Entry,
    pairs: Sequence[tuple[Stored, Entry]],
) -> None:
    """Put each new content in place of the old. The trail must be `held`."""
    salts = [b"" if new is NOTHING else os.urandom(trail.SALT) for _, new in pairs]
    data = b"".join(
        _REPLACEMENT.pack(
            old.position, old.erased_by or 0, old.entry.digest(old.salt), new.digest(salt)
        )
        for (old, new), salt in zip(pairs, salts, strict=True)
    )
    position = trail.append(database, connection, [erasure._replace(data=data)])
    connection.execute(
        entries.update().where(entries.c.position == sa.bindparam("at")),
        [
            {"at": old.position, "erased_by": position, "salt": salt, **new._asdict()}
            for (old, new), salt in zip(pairs, salts, strict=True)
        ],
    )
    for old, new in pairs:
        if old.entry.names:
            named = borrowers.between(old.position, old.position)
            connection.execute(borrowers.borrowers.delete().where(named))
        if new.names:
            trail.index(database, connection.connection.driver_connection, old.position, new.names)
