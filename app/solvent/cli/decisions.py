import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from solvent.store.decisions import Selection

decisions = typer.Typer(help="Export or purge the audit trail.", no_args_is_help=True)

Ids = Annotated[list[str] | None, Argument(help="Decision ids; by default, all that match.")]
Model = Annotated[str | None, Option(help="Only this model's.")]
Borrower = Annotated[str | None, Option(help="Only this borrower's.")]
Since = Annotated[str | None, Option(help="From this date or time on; by default in UTC.")]
Before = Annotated[str | None, Option(help="Before this date or time; by default in UTC.")]


def selected(
    ids: Ids, model: Model, borrower: Borrower, since: Since, before: Before
) -> "Selection":
    from solvent.store.decisions import Selection
    from solvent.store.times import moment

    return Selection(
        ids or (), model, borrower, moment(since, "--since"), moment(before, "--before")
    )


@decisions.command()
def export(
    ids: Ids = None,
    model: Model = None,
    borrower: Borrower = None,
    since: Since = None,
    before: Before = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .jsonl file; by default, standard output.")
    ] = None,
) -> None:
    """Write decisions as JSON Lines, each with its input and output."""
    from solvent.audit.trail import export_to, lines
    from solvent.settings import Settings
    from solvent.store.database import Database

    found = lines(Database(Settings.existing()), selected(ids, model, borrower, since, before))
    if output is None:
        sys.stdout.buffer.writelines(found)
    else:
        typer.echo(f"Wrote {export_to(output, found):,} decisions to {output}.")


@decisions.command()
def purge(
    borrower: Borrower = None,
    before: Before = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Remove for good all that is kept about a borrower, or from before a date."""
    from solvent.settings import Settings
    from solvent.store import purging
    from solvent.store.actors import actor
    from solvent.store.database import Database
    from solvent.store.decisions import count
    from solvent.store.times import moment

    what = purging.Purge(borrower, moment(before, "--before"))
    database = Database(Settings.existing())
    if not yes:
        typer.confirm(f"Remove {count(database, what.decisions):,} decisions for good?", abort=True)
    typer.echo(f"Purged {purging.purge(database, what, actor()):,} decisions.")
