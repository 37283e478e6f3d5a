from typing import Annotated

import typer
from typer import Argument, Option

from solvent.cli.proof import typed_key
from solvent.cli.terminal import print_table


def approve(
    name: Annotated[str, Argument(help="The model.")],
    version: Annotated[int, Argument(help="The version that was reviewed.")],
    comment: Annotated[str, Option(help="What was reviewed. It goes into the audit trail.")],
) -> None:
    """Sign a version off, with a key of the scope approve: typed, or in SOLVENT_KEY."""
    from solvent.lifecycle import approval
    from solvent.registry.catalogue import Catalogue
    from solvent.registry.listing import CHAMPION
    from solvent.settings import Settings
    from solvent.store.approvals import SignOff
    from solvent.values import parse

    said, catalogue = parse(SignOff, {"comment": comment}), Catalogue(Settings.existing())
    made = approval.approve(catalogue, name, version, typed_key("approve"), said)
    typer.echo(f"Version {version} of '{name}' is approved by {made.approver}.")
    listed = catalogue.known.get(name)
    if listed and listed.aliases.get(CHAMPION) != version:
        typer.echo(f"To serve it, run `solvent promote {name} {version}`.")


def approvals(
    name: Annotated[str | None, Argument(help="By default, all models.")] = None,
) -> None:
    """List who approved which version, when, and with what comment."""
    from solvent.settings import Settings
    from solvent.store.approvals import history
    from solvent.store.database import Database
    from solvent.store.times import written

    rows = [
        (written(one.time.timestamp()), one.model, one.version, one.approver, one.comment)
        for one in history(Database(Settings.existing()), name)
    ]
    if rows:
        print_table(("Time (UTC)", "Model", "Version", "By", "Comment"), rows)
    else:
        typer.echo("No approval is recorded.")
