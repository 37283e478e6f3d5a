"""What the audit trail is made of."""

import hashlib
import os
import time
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from solvent.store.database import Id, metadata

DECISION, ERASURE, ERASED = "decision", "erasure", "erased"

entries = sa.Table(
    "entries",
    metadata,
    sa.Column(
        "position",
        sa.BigInteger().with_variant(sa.Integer, "sqlite"),
        primary_key=True,
        autoincrement=False,
    ),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("reached", sa.Double, nullable=False),
    sa.Column("sealer", sa.Integer, nullable=False),
    sa.Column("seal", sa.LargeBinary, nullable=False),
    sa.Column("erased_by", sa.BigInteger),
    sa.Column("salt", sa.LargeBinary, nullable=False),
    sa.Column("kind", Id, nullable=False),
    sa.Column("caller", Id, nullable=False),
    sa.Column("model", Id, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("uid", sa.Text, nullable=False),
    sa.Column("subject", Id),
    sa.Column("borrower", Id),
    sa.Column("block_rows", sa.Integer, nullable=False),
    sa.Column("retry", sa.LargeBinary),
    sa.Column("names", sa.LargeBinary, nullable=False),
    sa.Column("document", sa.LargeBinary, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index(None, "kind", "model", "position"),
    sa.Index(None, "kind", "caller", "model", "position"),
)
IS_LATE = entries.c.time < entries.c.reached
"""Written by a machine whose clock was behind that of an earlier entry. It is rare."""


def _partial(where: sa.ColumnElement[bool], *names: str, unique: bool = False) -> None:
    columns = (entries.c[name] for name in names)
    sa.Index(None, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


_partial(entries.c.subject.is_not(None), "subject")
_partial(entries.c.borrower.is_not(None), "borrower", "position")
_partial(entries.c.retry.is_not(None), "retry", unique=True)
_partial(IS_LATE, "time")

head = sa.Table(
    "head",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("reached", sa.Double, nullable=False),
    sa.Column("link", sa.LargeBinary, nullable=False),
    sa.Column("probed", sa.Double, nullable=False),
)
"""One row: where the trail ends. Whoever appends holds it until the commit."""


class Entry(NamedTuple):
    """What an entry says. A purge can take it away; its place in the trail stays."""

    kind: str
    caller: str = ""
    model: str = ""
    version: int | None = None
    uid: str = ""
    """Tells this version from one with its name and number in another registry."""
    subject: str | None = None
    """The id of the decision or batch that it is or is about. For a block, of its last row."""
    borrower: str | None = None
    block_rows: int = 0
    """How many decisions it holds, if it is a block."""
    retry: bytes | None = None
    """A hash of the caller and its `Idempotency-Key`."""
    names: bytes = b""
    """Where it is about many borrowers: `borrowers.names_of` them."""
    document: bytes = b""
    """JSON. A block's is compressed."""
    data: bytes = b""
    """The numbers that monitoring reads."""
    body: bytes = b""
    """The rest, which it need not read."""

    def digest(self, salt: bytes) -> bytes:
        """Once the salt is gone, no guess at the content can be tested against this."""
        retry, names, document, data, body = self[8:]
        sizes = retry and retry.hex(), len(salt), len(names), len(document), len(data)
        found = hashlib.sha256(orjson.dumps((self[:8], sizes)) + salt + names + document + data)
        found.update(body)
        return found.digest()


class Stored(NamedTuple):
    """A row of `entries`."""

    position: int
    """From 1, with no gaps, in the order of the commits."""
    time: float
    """Unix seconds."""
    reached: float
    """The latest time of this entry and all before it, which never falls."""
    sealer: int
    """The id of the secret."""
    seal: bytes
    erased_by: int | None
    """The position of the last erasure that changed it."""
    salt: bytes
    entry: Entry


def new_id() -> str:
    """Ids rise with time, so that each joins the end of its index."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(9).hex()}"
