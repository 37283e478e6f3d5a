"""Which version is the champion, and which the challenger."""

from contextlib import suppress
from typing import TYPE_CHECKING

from solvent.errors import BundleError, ConflictError, NotFoundError
from solvent.registry.catalogue import Catalogue
from solvent.registry.listing import CHALLENGER, CHAMPION, Listed, Version

if TYPE_CHECKING:
    from solvent.scoring.scorer import Scorer


def promote(
    catalogue: Catalogue,
    name: str,
    version: int,
    force: bool = False,
    alias: str = CHAMPION,
    reason: str | None = None,
) -> None:
    """Point an alias at a version, unless it has failed or would refuse what callers send today.

    A challenger decides nothing, so a failed version may be one.
    """
    needed = _needs(catalogue.load(name, version))
    listed, reason = catalogue.listed(name), (reason or "").strip() or None
    if alias == CHAMPION and has_failed(listed.versions[version]) and not (force and reason):
        raise ConflictError(
            f"Version {version} of '{name}' failed its validation, so it is not served. To serve "
            f"it anyway, say why: `{forcing(name, version)}`."
        )
    current = listed.aliases.get(CHAMPION)
    if current and not force:
        with suppress(BundleError):  # a damaged champion must not block its own rollback
            if new := needed - _needs(catalogue.load(name, current)):
                flags = "--challenger --force" if alias == CHALLENGER else "--force"
                raise ConflictError(
                    f"Version {version} of '{name}' needs fields that the champion does not: "
                    f"{', '.join(sorted(new))}. Once callers send them, run "
                    f"`solvent promote {name} {version} {flags}`."
                )
    _move(catalogue, name, alias, version, reason)


def awaits_approval(catalogue: Catalogue, name: str, version: int) -> bool:
    from solvent.store import approvals  # as in `_move`

    return catalogue.settings.require_approval and not approvals.is_approved(
        catalogue.database, name, catalogue.uid(name, version)
    )


def has_failed(version: Version) -> bool:
    return version.tags.get("verdict") == "red"


def forcing(name: str, version: int) -> str:
    """The command that serves a failed version."""
    return f"solvent promote {name} {version} --force --reason TEXT"


def is_first_to_serve(listed: Listed, version: int) -> bool:
    """Whether all before it failed, and none was served. So a withdrawn model stays withdrawn."""
    earlier = [listed.versions.get(number) for number in range(1, version)]
    unserved = all(v and has_failed(v) and f"made_{CHAMPION}_by" not in v.tags for v in earlier)
    return unserved and CHAMPION not in listed.aliases and not has_failed(listed.versions[version])


def champion_or_latest(listed: Listed) -> int:
    """The version to read about: the report on a first one that failed says why it did."""
    return listed.aliases.get(CHAMPION) or max(listed.versions, default=1)


def withdraw_challenger(catalogue: Catalogue, name: str, version: int) -> None:
    if catalogue.listed(name).aliases.get(CHALLENGER) != version:
        raise NotFoundError(f"Version {version} of '{name}' is not the challenger.")
    _move(catalogue, name, CHALLENGER, None)


def _move(
    catalogue: Catalogue, name: str, alias: str, version: int | None, reason: str | None = None
) -> None:
    from solvent.store import actors, promotions  # slow to import, and most trainings do without

    database, actor = catalogue.database, actors.actor()  # with the store down, nothing is moved
    catalogue.registry.set_alias(name, version, alias, actor)
    promotions.record(database, name, alias, version, actor, reason)
    catalogue.listing()  # so that this home's workers and commands need not ask MLflow


def _needs(scorer: "Scorer") -> set[str]:
    inputs = {*scorer.schema.input_names}
    return inputs | {"history"} if scorer.schema.needs_history else inputs
