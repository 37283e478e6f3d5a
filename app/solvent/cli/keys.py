import time
from typing import Annotated

import typer
from typer import Argument, Option

from solvent.cli.terminal import print_table

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@keys.command()
def create(
    name: Annotated[str, Argument(help="The caller, as the audit trail will name it.")],
    scope: Annotated[
        list[str] | None,
        Option(help="score, read or admin; may be repeated.", show_default="score"),
    ] = None,
) -> None:
    """Make a key and print it, for the only time."""
    from solvent.settings import Settings
    from solvent.store import keys as stored
    from solvent.store.database import Database

    scopes = [part.strip() for given in scope or ["score"] for part in given.split(",")]
    secret = stored.create(Database(Settings()), name, scopes)
    time.sleep(2 * stored.REFRESH_SECONDS)  # so that it works as soon as it is printed
    typer.echo(f"Keep this key for '{name}' ({', '.join(scopes)}): it is not stored.", err=True)
    typer.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """List the keys, revoked ones too."""
    from solvent.settings import Settings
    from solvent.store import keys as stored
    from solvent.store.database import Database
    from solvent.store.times import written

    rows = [
        (key.name, ", ".join(sorted(key.scopes)), written(key.created), written(key.revoked))
        for key in stored.every(Database(Settings()))
    ]
    if rows:
        print_table(("Name", "Scopes", "Made (UTC)", "Revoked (UTC)"), rows)
    else:
        typer.echo("There are no keys, so only this machine is served.")


@keys.command()
def revoke(name: str) -> None:
    """Stop a key from working, in every running service."""
    from solvent.settings import Settings
    from solvent.store import keys as stored
    from solvent.store.database import Database

    stored.revoke(Database(Settings()), name)
    time.sleep(2 * stored.REFRESH_SECONDS)
    typer.echo(f"The key '{name}' is revoked.")
