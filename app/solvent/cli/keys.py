import time
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from solvent.cli.terminal import print_table

if TYPE_CHECKING:
    from solvent.store.database import Database

keys = typer.Typer(help="Make, list, change, rotate and revoke API keys.", no_args_is_help=True)

Name = Annotated[str, Argument(help="The caller, as the audit trail names it.")]
Scopes = Annotated[
    list[str] | None,
    Option(
        "--scope", help="score, read, audit, outcomes, override, approve or admin; may be repeated."
    ),
]
Models = Annotated[
    list[str] | None, Option("--model", help="Hold the key to this model; may be repeated.")
]
Expires = Annotated[
    str | None, Option(help="When it stops working: a date or a time, in UTC, or `never`.")
]


@keys.command()
def create(name: Name, scope: Scopes = None, model: Models = None, expires: Expires = None) -> None:
    """Make a key and print it, for the only time. By default it has the scope score."""
    from solvent.settings import Settings
    from solvent.store import keys as stored
    from solvent.store.database import Database

    terms = _terms(scope or ["score"], model, expires)
    _hand_over(stored.create(Database(Settings()), name, **terms), name)


@keys.command("list")
def list_keys() -> None:
    """List the keys, revoked ones too."""
    from solvent.store import keys as stored
    from solvent.store.times import written

    rows = [
        (
            key.name,
            ", ".join(sorted(key.scopes)),
            ", ".join(sorted(key.models or ["(all)"])),
            *map(written, (key.created, key.expires, key.revoked)),
        )
        for key in stored.every(_database())
    ]
    if rows:
        print_table(("Name", "Scopes", "Models", "Made (UTC)", "Expires", "Revoked"), rows)
    else:
        typer.echo("There are no keys, so only this machine is served.")


@keys.command()
def change(
    name: Name,
    scope: Scopes = None,
    model: Models = None,
    all_models: Annotated[bool, Option("--all-models", help="Let it reach every model.")] = False,
    expires: Expires = None,
) -> None:
    """Replace a key's scopes, models or expiry. Its holder goes on with the same key."""
    from solvent.store import keys as stored

    terms = _terms(scope, model, expires)
    if all_models and model:
        raise typer.BadParameter("give --model or --all-models, not both.")
    if all_models:
        terms["models"] = None
    if not terms:
        raise typer.BadParameter("give --scope, --model, --all-models or --expires.")
    stored.change(_database(), name, **terms)
    _wait_for_services()
    typer.echo(f"The key '{name}' is changed.")


@keys.command()
def rotate(
    name: Name,
    overlap: Annotated[
        float, Option(min=0, max=24 * 366, help="Hours for which the old key goes on working.")
    ] = 24,
    expires: Expires = None,
) -> None:
    """Print a new key for the same caller, who keeps their decisions, jobs and retries."""
    from solvent.store import keys as stored

    terms = _terms(None, None, expires)
    _hand_over(stored.rotate(_database(), name, overlap * 3600, **terms), name)


@keys.command()
def revoke(name: Name) -> None:
    """Stop a key from working, in every running service."""
    from solvent.store import keys as stored

    stored.revoke(_database(), name)
    _wait_for_services()
    typer.echo(f"The key '{name}' is revoked.")


def _database() -> "Database":
    from solvent.settings import Settings
    from solvent.store.database import Database

    return Database(Settings.existing())


def _terms(
    scopes: list[str] | None, models: list[str] | None, expires: str | None
) -> dict[str, Any]:
    """Those that were given."""
    from solvent.store.times import moment

    terms: dict[str, Any] = {
        name: [part.strip() for value in values for part in value.split(",")]
        for name, values in (("scopes", scopes), ("models", models))
        if values
    }
    if expires is not None:
        terms["expires"] = None if expires == "never" else moment(expires, "--expires")
    if models:
        _warn_of_unknown(terms["models"])
    return terms


def _warn_of_unknown(models: list[str]) -> None:
    """It is no error: a key may be made before its model is."""
    from solvent.errors import suggestion
    from solvent.registry.catalogue import Catalogue

    known = Catalogue().known
    for name in models:
        if known and name and name not in known:
            typer.echo(f"Warning: no model '{name}' is known. {suggestion(name, known)}", err=True)


def _hand_over(secret: str, name: str) -> None:
    _wait_for_services()
    typer.echo(f"Keep this key for '{name}': it is not stored.", err=True)
    typer.echo(secret)


def _wait_for_services() -> None:
    """So that a change is in force as soon as it is reported."""
    from solvent.store import keys as stored

    time.sleep(2 * stored.REFRESH_SECONDS)
