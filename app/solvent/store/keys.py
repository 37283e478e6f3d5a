"""API keys. Only their hashes are kept: a key is random and long, so a fast hash is enough."""

import hashlib
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from math import inf
from typing import Any, Literal, TypedDict, Unpack, get_args

import sqlalchemy as sa

from solvent.errors import ConflictError, InputError, NotFoundError, suggestion
from solvent.store import trail
from solvent.store.actors import actor
from solvent.store.database import Database, metadata

Scope = Literal["score", "read", "audit", "outcomes", "override", "approve", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
FROM_ENVIRONMENT, LOCAL = "environment", "local"
REFRESH_SECONDS = 0.5
"""How often a service reads the keys again."""
UNKNOWN_KEY = "The key is unknown, has expired, or has been revoked."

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
    """The caller, in the audit trail. It is never given to another caller."""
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


class Terms(TypedDict, total=False):
    """What can be changed about a key."""

    scopes: Iterable[str]
    models: Iterable[str] | None
    expires: float | None


def hashed(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def create(
    database: Database,
    name: str,
    scopes: Iterable[str],
    models: Iterable[str] | None = None,
    expires: float | None = None,
) -> str:
    """Make a key and return it, for the only time."""
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name) or name in (FROM_ENVIRONMENT, LOCAL):
        raise InputError(
            "A key's name is up to 64 letters, digits, dots and dashes, "
            f"and neither '{FROM_ENVIRONMENT}' nor '{LOCAL}'."
        )
    secret = _new_secret()
    key = Key(name, hashed(secret.encode()), frozenset(), time.time(), None)
    key = _under(key, {"scopes": scopes, "models": models, "expires": expires})
    with trail.held(database) as connection:
        if name in _by_name(connection):
            raise ConflictError(
                f"There is a key named '{name}'. Choose another name, or give that caller a new "
                f"key with `solvent keys rotate {name}`."
            )
        _write(database, connection, "created", key)
    return secret


def adopt(database: Database, secret: str) -> None:
    """Store the environment's key. It replaces an earlier one; once revoked, it stays revoked."""
    digest = hashed(secret.strip().encode())
    key = Key(FROM_ENVIRONMENT, digest, frozenset({"admin"}), time.time(), None)

    def is_new(connection: sa.Connection) -> bool:
        stored = _by_name(connection).get(FROM_ENVIRONMENT)
        return stored is None or stored.hash != digest

    with database.reading() as connection:  # the usual start writes nothing
        if not is_new(connection):
            return
    with trail.held(database) as connection:
        if is_new(connection):
            _write(database, connection, "created", key)


def change(database: Database, name: str, **terms: Unpack[Terms]) -> None:
    with trail.held(database) as connection:
        _write(database, connection, "changed", _under(_named(connection, name), terms))


def rotate(database: Database, name: str, overlap: float, **terms: Unpack[Terms]) -> str:
    """A new secret. The old one works for `overlap` seconds more, if it works now."""
    if name == FROM_ENVIRONMENT:
        raise InputError("To replace that key, start the service with another SOLVENT_API_KEY.")
    secret, now = _new_secret(), time.time()
    with trail.held(database) as connection:
        old = _named(connection, name)
        key = replace(
            _under(old, {"expires": old.expires, **terms}),
            hash=hashed(secret.encode()),
            revoked=None,
            previous_hash=old.hash,
            previous_until=min(now + overlap, old.hashes().get(old.hash, now)),
        )
        _write(database, connection, "rotated", key)
    return secret


def revoke(database: Database, name: str) -> None:
    with trail.held(database) as connection:
        if (key := _named(connection, name)).revoked is None:
            _write(database, connection, "revoked", replace(key, revoked=time.time()))


def every(database: Database) -> list[Key]:
    with database.reading() as connection:
        return list(_by_name(connection).values())


def authenticate(database: Database, secret: str, *scopes: Scope) -> Key:
    """For a command: the key with this secret, if it is in force and has one of these scopes."""
    digest, now = hashed(secret.strip().encode(errors="replace")), time.time()
    key = next((k for k in every(database) if now < k.hashes().get(digest, 0)), None)
    if key is None:
        raise InputError(UNKNOWN_KEY)
    if key.scopes.isdisjoint(scopes):
        raise InputError(f"The key '{key.name}' does not have the scope {scopes[0]}.")
    return key


def _new_secret() -> str:
    return f"solvent_{secrets.token_hex(24)}"


def _under(key: Key, terms: Terms) -> Key:
    scopes, models = frozenset(terms.get("scopes", key.scopes)), terms.get("models", key.models)
    for scope in sorted(scopes.difference(SCOPES)):
        raise InputError(f"There is no scope '{scope}'. {suggestion(scope, SCOPES)}")
    held = None if models is None else frozenset(models)
    if held is not None and not (held and all(held)):
        raise InputError("--model needs a model's name.")
    if held and "admin" in scopes:
        raise InputError("An admin key reaches every model. Give other scopes, or no --model.")
    if (expires := terms.get("expires")) is not None and expires <= time.time():
        raise InputError("The key would have expired already. Give a later --expires, or `never`.")
    return replace(key, scopes=scopes, models=held, expires=terms.get("expires", key.expires))


def _by_name(connection: sa.Connection) -> dict[str, Key]:
    found = {}
    for row in connection.execute(keys.select().order_by(keys.c.created)):
        models = None if row.models is None else frozenset(row.models.split(","))
        sets: dict[str, Any] = {"scopes": frozenset(row.scopes.split(",")), "models": models}
        found[row.name] = Key(**row._asdict() | sets)
    return found


def _named(connection: sa.Connection, name: str) -> Key:
    if name not in (found := _by_name(connection)):
        raise NotFoundError(f"There is no key '{name}'. {suggestion(name, found)}")
    return found[name]


def _write(database: Database, connection: sa.Connection, change: str, key: Key) -> None:
    """The key and the entry that records its change, together."""
    scopes, models = sorted(key.scopes), None if key.models is None else sorted(key.models)
    document = {
        "change": change,
        "name": key.name,
        "scopes": scopes,
        "models": models,
        "expires": key.expires,
        "previous_until": key.previous_until,
    }
    trail.append(database, connection, [trail.note("key", actor(), document)])
    row = asdict(key) | {"scopes": ",".join(scopes), "models": models and ",".join(models)}
    connection.execute(keys.delete().filter_by(name=key.name))
    connection.execute(keys.insert().values(row))
