"""API keys. Only their hashes are kept: a key is random and long, so a fast hash is enough."""

import hashlib
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Literal, get_args

import sqlalchemy as sa

from solvent.errors import ConflictError, InputError, NotFoundError, suggestion
from solvent.store.database import Database, metadata

Scope = Literal["score", "read", "audit", "outcomes", "approve", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
FROM_ENVIRONMENT, LOCAL = "environment", "local"
REFRESH_SECONDS = 0.5
"""How often a service reads the keys again."""

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("scopes", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("revoked", sa.Double),
    sa.Column("models", sa.Text),
    sa.Column("expires", sa.Double),
    sa.Column("previous_hash", sa.Text),
    sa.Column("previous_until", sa.Double),
)


@dataclass(frozen=True)
class Key:
    name: str
    """The caller, in the audit trail. It is never given to another key."""
    hash: str
    scopes: frozenset[str]
    created: float
    revoked: float | None
    models: frozenset[str] | None = None
    """The only models that it reaches; None for all."""
    expires: float | None = None
    previous_hash: str | None = None
    """Of the secret that the last rotation replaced, which works until `previous_until`."""
    previous_until: float | None = None

    def hashes(self) -> dict[str, float]:
        """Of the secrets that stand for this key, each with the time at which it stops working."""
        if self.revoked is not None:
            return {}
        ends = {self.hash: self.expires or inf}
        if self.previous_hash and self.previous_until:
            ends[self.previous_hash] = min(self.previous_until, ends[self.hash])
        return ends


def hashed(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def create(database: Database, name: str, scopes: Iterable[str]) -> str:
    """Make a key and return it, for the only time."""
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name) or name in (FROM_ENVIRONMENT, LOCAL):
        raise InputError(
            "A key's name is up to 64 letters, digits, dots and dashes, "
            f"and neither '{FROM_ENVIRONMENT}' nor '{LOCAL}'."
        )
    wanted = sorted(set(scopes))
    for scope in wanted:
        if scope not in SCOPES:
            raise InputError(f"There is no scope '{scope}'. {suggestion(scope, SCOPES)}")
    secret = f"solvent_{secrets.token_hex(24)}"
    row = (name, hashed(secret.encode()), ",".join(wanted), time.time(), None)
    try:
        with database.transaction() as connection:
            connection.execute(keys.insert().values(row))
    except sa.exc.IntegrityError:
        raise ConflictError(f"There is a key named '{name}'. Choose another name.") from None
    return secret


def adopt(database: Database, secret: str) -> None:
    """Store the environment's key. It replaces an earlier one; once revoked, it stays revoked."""
    row = {"hash": hashed(secret.strip().encode()), "created": time.time(), "revoked": None}
    insert = database.insert(keys).values(name=FROM_ENVIRONMENT, scopes="admin", **row)
    with database.transaction() as connection:
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=["name"], set_=row, where=keys.c.hash != row["hash"]
            )
        )


def revoke(database: Database, name: str) -> None:
    if name not in (names := [key.name for key in every(database)]):
        raise NotFoundError(f"There is no key '{name}'. {suggestion(name, names)}")
    update = keys.update().where(keys.c.name == name, keys.c.revoked.is_(None))
    with database.transaction() as connection:
        connection.execute(update.values(revoked=time.time()))


def every(database: Database) -> list[Key]:
    with database.reading() as connection:
        rows = connection.execute(keys.select().order_by(keys.c.created)).all()
    return [Key(r.name, r.hash, frozenset(r.scopes.split(",")), r.created, r.revoked) for r in rows]
