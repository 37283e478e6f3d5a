"""The key with which a person proves who they are to a command."""

import os
import sys

import typer

_VARIABLE = "SOLVENT_KEY"


def typed_key(scope: str) -> str:
    """Never an option, which the shell's history and the list of processes would show."""
    from solvent.errors import InputError

    if secret := os.environ.get(_VARIABLE):
        return secret
    if not sys.stdin.isatty():
        raise InputError(
            f"This takes a key with the scope {scope}. Put it in {_VARIABLE}, or run this in a "
            f"terminal. `solvent keys create NAME --scope {scope}` makes one."
        )
    return str(typer.prompt("Key", hide_input=True, err=True))
