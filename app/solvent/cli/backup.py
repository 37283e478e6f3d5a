from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from solvent.wording import counted

if TYPE_CHECKING:
    from solvent.backup.archive import Manifest


def backup(file: Annotated[Path, Argument(help="The file to write.")]) -> None:
    """Save the audit trail, keys, jobs and models to one file, while the service runs."""
    from solvent.backup.saving import back_up
    from solvent.settings import Settings

    made = back_up(Settings.existing(), file)
    typer.echo(f"Saved the database and {_models(made.manifest)} to {file}.")
    if made.holds_secret:
        typer.echo("It holds borrowers' data and the seal's secret: guard it as you do the home.")
    elif made.manifest.secrets_left_out:
        typer.echo("It holds borrowers' data. To verify its trail, keep SOLVENT_SEAL_SECRET.")
    for version in made.without_files:
        typer.echo(f"Warning: the files of {version} are not in its run, and not saved.", err=True)


def restore(file: Annotated[Path, Argument(help="A file that `solvent backup` wrote.")]) -> None:
    """Restore a backup into an empty home, or into PostgreSQL and an MLflow server."""
    from solvent.backup import seal
    from solvent.backup.restoring import restore as restored
    from solvent.settings import Settings
    from solvent.store.times import written

    manifest = restored(settings := Settings(), file)
    typer.echo(f"Restored the database and {_models(manifest)}, as of {written(manifest.created)}.")
    if manifest.secrets_left_out - seal.known(settings):
        typer.echo(
            "Warning: the trail was sealed with a secret that is in no backup. "
            "Set SOLVENT_SEAL_SECRET as it was before you start the service or verify.",
            err=True,
        )


def _models(manifest: "Manifest") -> str:
    models = manifest.registry.models.values()
    versions = sum(len(model.versions) for model in models)
    return f"{counted(versions, 'version')} of {counted(len(models), 'model')}"
