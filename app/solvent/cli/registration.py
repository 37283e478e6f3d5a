"""How a command that has registered a version ends."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from solvent.lifecycle.registration import Registered
    from solvent.registry.catalogue import Catalogue

FAILED = 3
"""The exit status for a version with a red verdict."""


def announce(catalogue: "Catalogue", registered: "Registered", promote: bool) -> None:
    """Call it last: a promotion may be refused, which leaves the version registered."""
    name, version = registered.trained.candidate.dataset.recipe.name, registered.version
    announce_version(catalogue, name, version, promote, registered.failed, registered.champion)


def announce_version(
    catalogue: "Catalogue",
    name: str,
    version: int,
    promote: bool,
    failed: bool,
    champion: bool = False,
) -> None:
    from solvent.lifecycle import promotion

    said = f"Registered '{name}' version {version}"
    if failed:
        typer.echo(f"{said}. It failed its validation, so it is not served.")
        typer.echo(f"To serve it anyway, say why: {promotion.forcing(name, version)}")
        raise typer.Exit(FAILED)
    if not (champion or promote):
        typer.echo(f"{said}. Serve it with: solvent promote {name} {version}")
        return
    if champion:
        typer.echo(f"{said} as champion.")
    else:
        typer.echo(f"{said}.")
        promotion.promote(catalogue, name, version)
        typer.echo("It is now the champion.")
    say_if_unapproved(catalogue, name, version)


def say_if_unapproved(catalogue: "Catalogue", name: str, version: int) -> None:
    from solvent.lifecycle.promotion import awaits_approval

    if awaits_approval(catalogue, name, version):
        typer.echo(f"It is not served until `solvent approve {name} {version}`.")
