from typing import Annotated

import typer
from typer import Argument

from solvent.cli.terminal import print_table


def promotions(
    name: Annotated[str | None, Argument(help="By default, all models.")] = None,
) -> None:
    """List who promoted what, and when."""
    from solvent.settings import Settings
    from solvent.store.database import Database
    from solvent.store.promotions import history
    from solvent.store.times import written

    rows = [
        (written(p.time), p.model, p.alias, p.previous or "–", p.version or "–", p.actor)
        for p in history(Database(Settings()), name)
    ]
    if rows:
        print_table(("Time (UTC)", "Model", "Alias", "From", "To", "By"), rows)
    else:
        typer.echo("No promotion is recorded.")
