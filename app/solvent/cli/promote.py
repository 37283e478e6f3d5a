from typing import Annotated

import typer
from typer import Option


def promote(
    name: str,
    version: int,
    force: Annotated[bool, Option("--force", help="Even if it needs new fields.")] = False,
) -> None:
    """Make a version the champion, or roll back to one."""
    from solvent.operations.catalogue import Catalogue

    Catalogue().promote(name, version, force)
    typer.echo(f"Version {version} of '{name}' is the champion.")
