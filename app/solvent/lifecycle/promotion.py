"""Which version is the champion, and which the challenger."""

import getpass
import os
import socket
from contextlib import suppress

from solvent.errors import BundleError, ConflictError, NotFoundError
from solvent.registry.catalogue import Catalogue
from solvent.registry.listing import CHALLENGER, CHAMPION
from solvent.scoring.scorer import Scorer
from solvent.store import promotions


def promote(
    catalogue: Catalogue, name: str, version: int, force: bool = False, alias: str = CHAMPION
) -> None:
    """Point an alias at a version, unless it would refuse what callers send today."""
    needed = _needs(catalogue.load(name, version))
    current = catalogue.listed(name).aliases.get(CHAMPION)
    if current and not force:
        with suppress(BundleError):  # a damaged champion must not block its own rollback
            if new := needed - _needs(catalogue.load(name, current)):
                flags = "--challenger --force" if alias == CHALLENGER else "--force"
                raise ConflictError(
                    f"Version {version} of '{name}' needs fields that the champion does not: "
                    f"{', '.join(sorted(new))}. Once callers send them, run "
                    f"`solvent promote {name} {version} {flags}`."
                )
    _move(catalogue, name, alias, version)


def withdraw_challenger(catalogue: Catalogue, name: str, version: int) -> None:
    if catalogue.listed(name).aliases.get(CHALLENGER) != version:
        raise NotFoundError(f"Version {version} of '{name}' is not the challenger.")
    _move(catalogue, name, CHALLENGER, None)


def _move(catalogue: Catalogue, name: str, alias: str, version: int | None) -> None:
    database, actor = catalogue.database, _actor()  # with the store down, nothing is moved
    catalogue.registry.set_alias(name, version, alias, actor)
    promotions.record(database, name, alias, version, actor)
    catalogue.listing()  # so that this home's workers and commands need not ask MLflow


def _needs(scorer: Scorer) -> set[str]:
    inputs = {*scorer.schema.input_names}
    return inputs | {"history"} if scorer.schema.needs_history else inputs


def _actor() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()}"
