from pathlib import Path
from typing import Annotated

import typer
from typer import Option

audit = typer.Typer(help="Prove that the audit trail is as it was written.", no_args_is_help=True)

_SHOWN = 100


@audit.command()
def verify(
    head: Annotated[
        list[str] | None, Option(help="A digest that `solvent audit head` printed earlier.")
    ] = None,
    secret_file: Annotated[
        list[Path] | None, Option(help="Another secret that has sealed entries.")
    ] = None,
) -> None:
    """Name each entry that was changed, removed or inserted. Exits with 1 if there is any."""
    from solvent.settings import Settings
    from solvent.store.database import Database
    from solvent.store.seals import Secret, at_hand
    from solvent.store.verification import Verification

    settings = Settings.existing()
    secrets = [*at_hand(settings), *map(Secret.read, secret_file or ())]
    check, count = Verification(Database(settings), secrets, head or ()), 0
    for count, breach in enumerate(check.breaches(), 1):
        if count <= _SHOWN:
            typer.echo(breach.text)
    if count > _SHOWN:
        typer.echo(f"And {count - _SHOWN:,} more.")
    verdict = "does NOT verify" if count else "is intact"
    typer.echo(f"The trail {verdict}: {check.entries:,} entries, {check.decisions:,} decisions.")
    raise typer.Exit(1 if count else 0)


@audit.command()
def head() -> None:
    """Print a digest of the trail so far, to keep where the database's owners cannot change it."""
    from solvent.settings import Settings
    from solvent.store.database import Database
    from solvent.store.verification import head_digest

    typer.echo(head_digest(Database(Settings.existing())))
