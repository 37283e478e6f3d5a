import json
import socket
import time
from threading import Thread
from typing import Annotated

import typer
from typer import Option

from solvent.cli.serve import serve


def demo(port: Annotated[int, Option(min=1, max=65535)] = 8000) -> None:
    """Train the simulated sample models, and serve them."""
    from solvent.api.openapi import example_record
    from solvent.cli import app
    from solvent.lifecycle.demo import command_for, untrained_recipes, write_samples
    from solvent.registry.catalogue import Catalogue

    catalogue = Catalogue()
    for recipe in untrained_recipes(catalogue):
        app(command_for(recipe), standalone_mode=False)
        typer.echo()
    samples = catalogue.settings.folder("samples")
    write_samples(samples)
    address = f"http://127.0.0.1:{port}"
    record = json.dumps(example_record(catalogue.load("mortgage").schema))
    invitation = (
        f"Simulated files to upload, and the models' recipes, are in {samples}\n"
        f"Swagger UI: {address}/docs\n"
        f"curl {address}/v1/models/mortgage/score -H 'Content-Type: application/json' -d '{record}'"
    )
    Thread(target=_print_when_listening, args=(invitation, port), daemon=True).start()
    serve(port=port)


def _print_when_listening(text: str, port: int) -> None:
    """So that the curl line works as soon as it is seen."""
    while True:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                break
        time.sleep(0.05)
    typer.echo(text)
