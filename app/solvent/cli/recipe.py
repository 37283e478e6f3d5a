from typing import Annotated

import typer
from typer import Argument, Option


def recipe(
    name: Annotated[str, Argument(help="The model.")],
    version: Annotated[
        int | None, Option(help="By default the champion, or else the latest.")
    ] = None,
) -> None:
    """Print the recipe that a model was trained from, to edit and train again."""
    from solvent.lifecycle.promotion import champion_or_latest
    from solvent.registry.catalogue import Catalogue

    catalogue = Catalogue()
    version = champion_or_latest(catalogue.listed(name)) if version is None else version
    typer.echo(catalogue.read_file(name, version, "recipe.toml"), nl=False)
