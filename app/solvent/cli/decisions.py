import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from solvent.wording import counted

if TYPE_CHECKING:
    from solvent.store.decisions import Selection

decisions = typer.Typer(
    help="Export, override or purge stored decisions, or write a notice.", no_args_is_help=True
)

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
    """Write decisions as JSON Lines, each with its input, output, overrides and outcome."""
    from solvent.audit.trail import export_to, lines
    from solvent.errors import NotFoundError
    from solvent.settings import Settings
    from solvent.store.database import Database
    from solvent.store.decisions import Selection, find

    database = Database(Settings.existing())
    if ids and (absent := {*map(str.strip, ids)} - {d.id for d in find(database, Selection(ids))}):
        raise NotFoundError(f"No decision is stored for {', '.join(sorted(absent))}.")
    found = lines(database, selected(ids, model, borrower, since, before))
    if output is None:
        sys.stdout.buffer.writelines(found)
    else:
        typer.echo(f"Wrote {counted(export_to(output, found), 'decision')} to {output}.")


@decisions.command()
def override(
    decision_id: str,
    action: Annotated[str, Argument(help="approve, refer or decline.")],
    reason: Annotated[str, Option(help="Why, for the record. It is not in the notice.")],
    applicant_reason: Annotated[str | None, Option(help="Why, for the notice.")] = None,
) -> None:
    """Put a person's action in place of a decision's, with a key of the scope override."""
    from solvent.cli.proof import typed_key
    from solvent.settings import Settings
    from solvent.store import overrides
    from solvent.store.database import Database
    from solvent.store.decisions import Selection, fetch
    from solvent.store.keys import authenticate
    from solvent.values import parse

    said = {"action": action, "reason": reason, "applicant_reason": applicant_reason}
    ruling, database = parse(overrides.Ruling, said), Database(Settings.existing())
    key = authenticate(database, typed_key("override"), "override", "admin")
    decision = fetch(database, decision_id, Selection(among=key.models))
    made = overrides.record(database, decision, ruling, key.name)
    typer.echo(f"The action is now {made.action}, by {made.by}. The service gave {made.original}.")


@decisions.command()
def notice(
    decision_id: str,
    output: Annotated[
        Path | None, Option("--output", "-o", help="An .html file; by default, standard output.")
    ] = None,
) -> None:
    """Write a page for the applicant: the action, its reasons, and what would have changed it."""
    from solvent.audit.notices import notice_of
    from solvent.errors import InputError
    from solvent.outputs import replacing
    from solvent.registry.catalogue import Catalogue
    from solvent.reports.html import render
    from solvent.settings import Settings
    from solvent.store.decisions import fetch

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError("A notice is a page. Give an --output that ends .html.")
    catalogue = Catalogue(Settings.existing())
    found = notice_of(catalogue.database, fetch(catalogue.database, decision_id), catalogue.load)
    page = render("notice.html", notice=found).encode()
    if output is None:
        sys.stdout.buffer.write(page)
        return
    with replacing(output, private=True) as file:
        file.write(page)
    typer.echo(f"Wrote {output}.")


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
        found = counted(count(database, what.decisions), "decision")
        typer.confirm(f"Remove {found} for good?", abort=True)
    typer.echo(f"Purged {counted(purging.purge(database, what, actor()), 'decision')}.")
