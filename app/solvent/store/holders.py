"""Checks a key outside the service, for a command that records who ran it."""

import time

from solvent.errors import InputError
from solvent.store import keys
from solvent.store.database import Database
from solvent.store.keys import Key, Scope


def holder(database: Database, secret: str, *scopes: Scope) -> Key:
    """The key with this secret, if it is in force and has one of these scopes."""
    digest, now = keys.hashed(secret.strip().encode(errors="replace")), time.time()
    key = next((k for k in keys.every(database) if now < k.hashes().get(digest, 0)), None)
    if key is None:
        raise InputError("The key is unknown, has expired, or has been revoked.")
    if key.scopes.isdisjoint(scopes):
        raise InputError(f"The key '{key.name}' does not have the scope {scopes[0]}.")
    return key
