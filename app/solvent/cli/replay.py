import json

import typer

from solvent.cli.decisions import Before, Borrower, Ids, Model, Since, selected
from solvent.wording import counted

_SHOWN = 20


def replay(
    ids: Ids = None,
    model: Model = None,
    borrower: Borrower = None,
    since: Since = None,
    before: Before = None,
) -> None:
    """Score stored decisions again, each with its own version. Exits with 1 if any differs."""
    from solvent.audit import trail
    from solvent.errors import NotFoundError
    from solvent.registry.catalogue import Catalogue
    from solvent.settings import Settings

    total, failed, absent = 0, 0, {one.strip() for one in ids or ()}
    for replayed in trail.replay(
        Catalogue(Settings.existing()), selected(ids, model, borrower, since, before)
    ):
        decision, differences = replayed.decision, replayed.differences
        total, failed = total + 1, failed + bool(differences)
        absent.discard(decision.id)
        about = f"{decision.id} ({decision.model} version {decision.version})"
        if differences and failed <= _SHOWN:
            typer.echo(f"{about} DIFFERS: {'; '.join(differences[:5])}")
        elif not differences and (ids or borrower):
            said = json.loads(decision.output)
            typer.echo(f"{about} matches: pd {said['pd']:.6g}, {said['label']}")
    if absent or not total:
        raise NotFoundError(f"No decision is stored for {', '.join(sorted(absent)) or 'this'}.")
    verdict = f"{total - failed:,} match, {failed:,} do not"
    typer.echo(f"Replayed {counted(total, 'decision')}: {verdict}.")
    raise typer.Exit(1 if failed else 0)
