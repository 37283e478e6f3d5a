"""Which of Solvent's models the registry holds, with their versions and aliases."""

import hashlib

from solvent.values import Frozen

CHAMPION, CHALLENGER = "champion", "challenger"


class Version(Frozen):
    uid: str
    """See `uid_of`."""
    created: float
    tags: dict[str, str]


class Listed(Frozen):
    aliases: dict[str, int]
    versions: dict[int, Version]


Listing = dict[str, Listed]


def uid_of(name: str, version: int | str, created: int | str, run_id: str | None) -> str:
    """A version's identity. In a registry that was wiped or swapped, its number means another."""
    return hashlib.sha256(f"{name}\n{version}\n{created}\n{run_id or ''}".encode()).hexdigest()[:16]
