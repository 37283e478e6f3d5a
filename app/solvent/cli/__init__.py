"""The `solvent` command. Commands import as they run, so that `--help` answers at once."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

app = typer.Typer(
    help="Train, register and serve credit-risk models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# A command is a function, or a Typer group, with the name of its file.
for file in iter_modules(__path__):
    command = getattr(import_module(f"{__name__}.{file.name}"), file.name, None)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=file.name)
    elif command:
        app.command()(command)


def main() -> None:
    try:
        app()
    except Exception as error:
        from solvent.errors import SolventError

        if not isinstance(error, SolventError | OSError):
            raise
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
