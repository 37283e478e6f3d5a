from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from solvent.cli.reading import reads_files
from solvent.cli.terminal import row_progress

if TYPE_CHECKING:
    from solvent.tables.options import ReadOptions


@reads_files
def score(
    name: Annotated[str, Argument(help="The model.")],
    file: Annotated[
        str, Argument(help="The borrowers or banks: a file, a folder, or a database's URL.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="A .csv, .parquet, .xlsx or .jsonl.")],
    query: Annotated[
        str | None, Option(help="With a database: the SQL that gives the rows.")
    ] = None,
    explain: Annotated[bool, Option(help="Add SHAP values and reasons.")] = True,
    carry: Annotated[list[str] | None, Option(help="A column to copy to the output.")] = None,
    version: Annotated[int | None, Option(help="By default, the champion.")] = None,
    cluster: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    *,
    read: "ReadOptions",
) -> None:
    """Score a file, or the rows of a query."""
    from solvent.batch.cluster import on_cluster
    from solvent.batch.files import on_threads, score_file
    from solvent.batch.parts import ScoreOptions
    from solvent.errors import InputError
    from solvent.registry.catalogue import Catalogue
    from solvent.tables.queries import table_source

    source = table_source(file, query)
    options = ScoreOptions(explain=explain, carry=carry or (), read=read)
    run = partial(on_cluster, cluster) if cluster else on_threads
    scorer = Catalogue().load(name, version)
    with row_progress() as advance:
        counts, notes = score_file(scorer, source, output, options, run, advance)
    for line in (*notes, *counts.examples):
        typer.echo(line, err=True)
    typer.echo(
        f"Scored {counts.scored:,} rows, {counts.warned:,} with warnings; "
        f"{counts.failed:,} failed. Results are in {output}."
    )
    if not counts.scored:
        raise InputError(
            "No row could be scored."
            if counts.failed
            else f"The {'query' if query else 'file'} has no rows."
        )
