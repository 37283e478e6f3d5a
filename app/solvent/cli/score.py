from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions


@reads_files
def score(
    name: Annotated[str, Argument(help="The model.")],
    file: Annotated[Path, Argument(help="The borrowers or banks.")],
    output: Annotated[Path, Option("--output", "-o", help="Where the results go.")],
    explain: Annotated[bool, Option(help="Add SHAP values and reasons.")] = True,
    carry: Annotated[list[str] | None, Option(help="A column to copy to the output.")] = None,
    version: Annotated[int | None, Option(help="By default, the champion.")] = None,
    *,
    read: "ReadOptions",
) -> None:
    """Score a file."""
    from solvent.operations.batch import score_file
    from solvent.operations.catalogue import Catalogue

    summary = score_file(Catalogue().load(name, version), file, output, explain, carry or ())
    typer.echo(
        f"Scored {summary.scored:,} rows, {summary.warned:,} with warnings; "
        f"{summary.failed:,} failed. Results are in {output}."
    )
