import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def report(
    name: Annotated[str, Argument(help="The model.")],
    version: Annotated[
        int | None, Option(help="By default the champion, or else the latest.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save it here, and do not open it.")
    ] = None,
) -> None:
    """Save a model's validation report, and open it in the browser."""
    from solvent.lifecycle.promotion import champion_or_latest
    from solvent.outputs import write_file
    from solvent.registry.catalogue import Catalogue
    from solvent.reports import REPORT

    catalogue = Catalogue()
    version = champion_or_latest(catalogue.listed(name)) if version is None else version
    page = catalogue.read_file(name, version, REPORT)
    path = output or Path()
    if path.is_dir():
        path /= f"{name}-v{version}-report.html"
    write_file(path, page)
    typer.echo(f"The report on '{name}' version {version} is in {path}.")
    if output is None and sys.stdout.isatty():
        typer.launch(path.resolve().as_uri())
