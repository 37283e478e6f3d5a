from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from solvent.cli.reading import reads_files

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions


@reads_files
def outcomes(
    name: Annotated[str, Argument(help="The model.")],
    file: Annotated[Path, Argument(help="A table with `id` or `decision_id`, and `default`.")],
    *,
    read: "ReadOptions",
) -> None:
    """Record which borrowers defaulted, for `solvent monitor`."""
    from solvent.errors import InputError
    from solvent.monitoring.outcomes import from_file, record
    from solvent.registry.catalogue import Catalogue
    from solvent.settings import Settings
    from solvent.store.actors import actor

    catalogue = Catalogue(Settings.existing())
    sent, notes = from_file(catalogue.load(name), file, read)
    for note in notes:
        typer.echo(note, err=True)
    receipt = record(catalogue.database, name, sent, actor())
    typer.echo(
        f"{receipt.added:,} added, {receipt.corrected:,} corrected, {receipt.unchanged:,} "
        f"unchanged, {receipt.unknown:,} not yet known, {receipt.unmatched:,} unmatched."
    )
    for one in receipt.reasons[:10]:
        typer.echo(f"  row {one.row}: {one.reason}", err=True)
    if receipt.unmatched and receipt.unmatched + receipt.unknown == len(sent):
        raise InputError("No outcome matched a stored decision.")
