from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.recipe_flags import Promote
from solvent.cli.registration import announce_version

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions


@reads_files
def revise(
    name: Annotated[str, Argument(help="The model.")],
    changes: Annotated[
        Path | None, Argument(help="TOML with a policy, a threshold, a scale or reasons' wording.")
    ] = None,
    recalibrate: Annotated[
        bool, Option("--recalibrate", help="Move the PDs to the outcomes in --data or the trail.")
    ] = False,
    data: Annotated[
        Path | None, Option(help="Rows to recalibrate on, or else to choose cut-offs on.")
    ] = None,
    since: Annotated[str | None, Option(help="Only stored decisions from this date on.")] = None,
    version: Annotated[int | None, Option(help="The parent; by default, the champion.")] = None,
    promote: Promote = False,
    *,
    read: "ReadOptions",
) -> None:
    """Make a version with the same fitted model and another policy, scale or calibration."""
    from solvent.lifecycle import revision
    from solvent.registry.catalogue import Catalogue
    from solvent.values import read_toml

    catalogue, given = Catalogue(), read_toml(changes) if changes else {}
    parent, source = catalogue.load(name, version), revision.ApplicantSource(data, read, since)
    made = revision.revise(catalogue, parent, given, source, recalibrate)
    typer.echo(f"Changed from version {parent.version}:")
    for change in made.changes:
        typer.echo(f"  {change}")
    for note in made.notes:
        typer.echo(note)
    if not promote:
        typer.echo(f"See what that would do with: solvent preview {name} {made.version} [FILE]")
    announce_version(catalogue, name, made.version, promote, failed=made.failed)
