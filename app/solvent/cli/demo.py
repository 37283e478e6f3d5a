import json
import logging
import os
import socket
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from threading import Thread
from typing import Annotated

import typer
from typer import Option

from solvent.cli.serve import serve


def demo(port: Annotated[int, Option(min=1, max=65535)] = 8000) -> None:
    """Train the simulated sample models, and serve them."""
    from solvent.api.openapi import example_record
    from solvent.errors import ConflictError
    from solvent.lifecycle.demo import command_for, untrained_recipes, write_samples
    from solvent.registry.catalogue import Catalogue

    if _is_listening(port):
        raise ConflictError(
            f"Port {port} is in use. Stop what listens there, or give another with --port "
            f"(`make demo PORT={port + 1}`)."
        )
    catalogue = Catalogue()
    for recipe in untrained_recipes(catalogue):
        typer.echo(f"Training the sample model '{recipe.stem}', on simulated data…")
        _run_quietly(command_for(recipe))
    samples = catalogue.settings.folder("samples")
    write_samples(samples)
    address = f"http://127.0.0.1:{port}"
    record = json.dumps(example_record(catalogue.load("mortgage").schema))
    invitation = (
        f"Simulated files to upload, and the models' recipes, are in {samples}\n"
        f"curl {address}/v1/models/mortgage/score -H 'Content-Type: application/json' -d '{record}'"
        f"\nSwagger UI: {address}/docs\n"
        f"Open {address}/"
    )
    Thread(target=_print_when_listening, args=(invitation, port), daemon=True).start()
    # The address stays the last line: only what goes wrong is logged after it.
    logging.disable(logging.INFO)
    os.environ.setdefault("SOLVENT_ACCESS_LOG", "false")
    serve(port=port)


def _run_quietly(arguments: list[str]) -> None:
    """A terminal still shows the progress bar. The rest is printed only if the command fails."""
    from solvent.cli import app

    said = StringIO()
    with redirect_stdout(said), redirect_stderr(sys.stderr if sys.stderr.isatty() else said):
        status = app(arguments, standalone_mode=False)
    if status:
        typer.echo(said.getvalue())


def _print_when_listening(text: str, port: int) -> None:
    """So that the curl line works as soon as it is seen."""
    while not _is_listening(port):
        time.sleep(0.05)
    typer.echo(text)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
