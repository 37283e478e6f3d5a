from typing import Annotated

import typer
from typer import Argument, Option

from solvent.cli.registration import say_if_unapproved


def promote(
    name: Annotated[str, Argument(help="The model.")],
    version: Annotated[int, Argument(help="As `solvent models` lists it.")],
    force: Annotated[
        bool, Option("--force", help="Even if it needs new fields, or has failed.")
    ] = False,
    reason: Annotated[
        str | None, Option(help="Why. It is recorded, and a failed version needs one.")
    ] = None,
    challenger: Annotated[
        bool, Option("--challenger", help="Only score it in the champion's shadow.")
    ] = False,
    withdraw: Annotated[bool, Option("--withdraw", help="Stop it being the challenger.")] = False,
) -> None:
    """Make a version the champion, or roll back to one. Running services follow."""
    from solvent.lifecycle import promotion
    from solvent.registry.catalogue import Catalogue
    from solvent.registry.listing import CHALLENGER, CHAMPION

    if withdraw:
        promotion.withdraw_challenger(Catalogue(), name, version)
        typer.echo(f"Version {version} of '{name}' is no longer the challenger.")
    else:
        alias = CHALLENGER if challenger else CHAMPION
        promotion.promote(catalogue := Catalogue(), name, version, force, alias, reason)
        typer.echo(f"Version {version} of '{name}' is the {alias}.")
        if alias == CHAMPION:
            say_if_unapproved(catalogue, name, version)
