from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def export(
    name: Annotated[str, Argument(help="The model.")],
    format: Annotated[str, Option(help="sql, onnx, pmml or points.")],
    output: Annotated[Path, Option("--output", "-o", help="For points, a .csv or an .xlsx.")],
    version: Annotated[int | None, Option(help="By default, the champion.")] = None,
    dialect: Annotated[
        str | None, Option(help="postgres (the default), sqlite, duckdb, or another of sqlglot's.")
    ] = None,
    table: Annotated[
        str | None, Option(help="The table that the SQL reads; by default, the model's name.")
    ] = None,
    id: Annotated[
        str | None, Option(help="The table's id column; by default, the training file's.")
    ] = None,
    carry: Annotated[list[str] | None, Option(help="A column to copy to the results.")] = None,
) -> None:
    """Write a model as SQL, ONNX, PMML or a points table."""
    from solvent.exchange import exports
    from solvent.registry.catalogue import Catalogue

    scorer = Catalogue().load(name, version)
    notes = exports.export(
        scorer, format, output, dialect=dialect, table=table, id=id, carry=carry or ()
    )
    typer.echo(f"Wrote {name} version {scorer.version} to {output}.")
    for note in notes:
        typer.echo(note)
