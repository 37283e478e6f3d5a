"""The local registry's tables, when MLflow has been upgraded."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import mlflow
from mlflow.exceptions import MlflowException

from solvent.errors import UnavailableError
from solvent.outputs import write_file
from solvent.registry.cache import Cache
from solvent.settings import Settings


def keep_up_with_mlflow(settings: Settings) -> None:
    """A newer MLflow changes its tables for good, and may do so unasked as it opens them.

    So a copy is made before another release's first look, and is kept if the tables changed.
    """
    file, last_opened = settings.folder() / "mlflow.db", settings.home / "mlflow.version"
    if last_opened.is_file() and last_opened.read_text() == mlflow.__version__:
        return
    with Cache(settings).locked("upgrade"):
        if file.exists():
            copy = file.with_name(f"mlflow-before-{time.strftime('%Y%m%d-%H%M%S')}.db")
            with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)
            _upgrade(settings.tracking_uri)
            if _tables(file) == _tables(copy):
                copy.unlink()
        write_file(last_opened, mlflow.__version__.encode())


def _upgrade(uri: str) -> None:
    try:
        mlflow.MlflowClient(uri).search_experiments(max_results=1)
    except MlflowException:
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", uri]
        if subprocess.run(command, capture_output=True).returncode:
            raise UnavailableError(
                f"`mlflow db upgrade {uri}` failed. Run it to see why."
            ) from None


def _tables(file: Path) -> set[str | None]:
    with closing(sqlite3.connect(file)) as connection:
        return {statement for (statement,) in connection.execute("SELECT sql FROM sqlite_master")}
