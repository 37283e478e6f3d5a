"""Monitoring in a process of its own, so that it takes neither a worker's memory nor its GIL."""

import os
import subprocess
import sys
from threading import BoundedSemaphore, Lock

from solvent.errors import SolventError, UnavailableError
from solvent.operations.catalogue import Catalogue
from solvent.operations.live import LiveModels
from solvent.operations.monitoring.results import Monitoring
from solvent.operations.monitoring.stored import Window, monitor_store
from solvent.scoring.scorer import Scorer
from solvent.settings import Settings
from solvent.store.outcomes import more_than
from solvent.values import Frozen

MOST_IN_WORKER = 5_000
"""Decisions. Reading this many takes less than starting a process."""
_SECONDS, _EXPLAINED = 900, 3
_WAITING, _RUNNING = BoundedSemaphore(4), Lock()


class _Task(Frozen):
    """It goes by standard input, since a command line would show the database's password."""

    settings: dict[str, str | None]
    name: str
    version: int
    window: Window


def monitor_live(models: LiveModels, scorer: Scorer, window: Window) -> Monitoring:
    """It blocks, and a worker runs one at a time."""
    if not _WAITING.acquire(blocking=False):
        raise UnavailableError("Too many monitoring requests are waiting. Try again shortly.")
    try:
        with _RUNNING:
            if more_than(models.catalogue.database, scorer.name, MOST_IN_WORKER):
                return _in_child(models.catalogue.settings, scorer, window)
            return monitor_store(models.catalogue.database, scorer, models.version, window)
    finally:
        _WAITING.release()


def _in_child(settings: Settings, scorer: Scorer, window: Window) -> Monitoring:
    places = settings.model_dump(
        mode="json", include={"home", "database_url", "mlflow_tracking_uri"}
    )
    task = _Task(settings=places, name=scorer.name, version=scorer.version, window=window)
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=task.model_dump_json().encode(),
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError("Monitoring took too long. Ask for fewer periods.") from None
    if child.returncode == _EXPLAINED:
        raise UnavailableError(child.stdout.decode())
    if child.returncode:
        raise SolventError(
            f"Monitoring ended with status {child.returncode}. `solvent monitor` will show why."
        )
    return Monitoring.model_validate_json(child.stdout)


def _main() -> None:
    os.nice(10)
    task = _Task.model_validate_json(sys.stdin.buffer.read())
    try:
        catalogue = Catalogue(Settings(**task.settings))
        scorer = catalogue.load(task.name, task.version)
        found = monitor_store(catalogue.database, scorer, catalogue.load, task.window)
    except SolventError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(_EXPLAINED)
    sys.stdout.buffer.write(found.model_dump_json().encode())


if __name__ == "__main__":
    _main()
