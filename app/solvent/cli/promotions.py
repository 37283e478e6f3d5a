from typing import Annotated

import typer
from typer import Argument

from solvent.cli.terminal import print_table


def promotions(
    name: Annotated[str | None, Argument(help="By default, all models.")] = None,
) -> None:
    """List who promoted what, when and why."""
    from solvent.settings import Settings
    from solvent.store.database import Database
    from solvent.store.promotions import history
    from solvent.store.times import written

    rows = [
        (
            *(written(p.time), p.model, p.alias, p.previous or "–", p.version or "–"),
            *(p.actor, p.reason or ""),
        )
        for p in history(Database(Settings.existing()), name)
    ]
    if rows:
        print_table(("Time (UTC)", "Model", "Alias", "From", "To", "By", "Reason"), rows)
    else:
        typer.echo("No promotion is recorded.")
