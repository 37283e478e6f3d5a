from pathlib import Path
from typing import Annotated

import typer
from typer import Argument


def samples(folder: Annotated[Path, Argument(help="Where to put them.")] = Path("samples")) -> None:
    """Write commented recipes to start from, and simulated files to score."""
    from solvent.lifecycle.demo import write_samples

    for path, written in write_samples(folder).items():
        typer.echo(f"Wrote {path}" if written else f"Kept {path}, which was already there")
