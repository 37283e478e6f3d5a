"""Which entries name a borrower, among those that name many.

A row for each borrower would make every block rewrite thousands of scattered pages. So an entry's
borrowers are hashed to four bytes and dealt into buckets, and a search reads one bucket.
"""

import hashlib
import zlib
from collections.abc import Collection, Iterable

import numpy as np
import sqlalchemy as sa

from solvent.store.database import Database, metadata

BUCKETS, _SHIFT = 64, 26
_HASH = np.dtype("<u4")
LONGEST = 500

borrowers = sa.Table(
    "borrowers",
    metadata,
    sa.Column("bucket", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("hashes", sa.LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)


def borrower_key(borrower: str) -> str:
    """An id as it is stored: itself, trimmed, unless PostgreSQL could not index it."""
    borrower = borrower.strip()
    if len(borrower) <= LONGEST and "\0" not in borrower:
        return borrower
    return hashlib.sha256(borrower.encode()).hexdigest()


def names_of(keys: Iterable[str | None]) -> bytes:
    hashes = np.array([zlib.crc32(key.encode()) for key in keys if key is not None], _HASH)
    hashes.sort()
    return hashes.tobytes()


def rows_of(position: int, names: bytes) -> list[tuple[int, int, bytes]]:
    """An entry's rows of the index."""
    buckets = np.frombuffer(names, _HASH) >> _SHIFT
    ends = (_HASH.itemsize * np.searchsorted(buckets, np.arange(BUCKETS + 1))).tolist()
    return [
        (bucket, position, names[ends[bucket] : ends[bucket + 1]])
        for bucket in range(BUCKETS)
        if ends[bucket] < ends[bucket + 1]
    ]


def between(first: int, last: int) -> sa.ColumnElement[bool]:
    return borrowers.c.bucket.in_(range(BUCKETS)) & borrowers.c.position.between(first, last)


def naming(database: Database, keys: Collection[str]) -> list[int]:
    """The positions of the entries that name any of them, and now and then of another."""
    wanted, found, c = np.frombuffer(names_of(keys), _HASH), set[int](), borrowers.c
    for bucket in np.unique(wanted >> _SHIFT).tolist():
        query = sa.select(c.position, c.hashes).where(c.bucket == bucket)
        if len(wanted) == 1:
            one = sa.literal(wanted.tobytes(), sa.LargeBinary)
            at = sa.func.instr if database.is_sqlite else sa.func.pg_catalog.position
            query = query.where(at(c.hashes, one) > 0)
        with database.reading() as connection:
            rows = connection.execute(query).all()
        hashes = np.frombuffer(b"".join(row.hashes for row in rows), _HASH)
        sizes = [len(row.hashes) // _HASH.itemsize for row in rows]
        positions = np.repeat([row.position for row in rows], sizes) if rows else hashes
        found.update(positions[np.isin(hashes, wanted[wanted >> _SHIFT == bucket])].tolist())
    return sorted(found)
