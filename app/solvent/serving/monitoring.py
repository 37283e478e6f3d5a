"""Monitoring in a process of its own, so that it takes neither a worker's memory nor its GIL."""

from contextlib import closing
from threading import BoundedSemaphore, Lock

from solvent.errors import UnavailableError
from solvent.monitoring.results import Monitoring
from solvent.monitoring.stored import Window, monitor_store
from solvent.registry.sync import WorkerCatalogue
from solvent.scoring.scorer import Scorer
from solvent.serving.live import LiveModels
from solvent.serving.workers import Workers
from solvent.store.database import Database
from solvent.store.decisions import Selection, count

MOST_IN_WORKER = 5_000
"""Decisions. Reading this many takes less than starting a process."""
_SECONDS = 900
_WAITING, _RUNNING = BoundedSemaphore(4), Lock()


def monitor_live(
    models: LiveModels, workers: Workers, scorer: Scorer, window: Window
) -> Monitoring:
    """It blocks, and a worker runs one at a time."""
    database = models.catalogue.database
    if not _WAITING.acquire(blocking=False):
        raise UnavailableError("Too many monitoring requests are waiting. Try again shortly.")
    try:
        with _RUNNING:
            if count(database, Selection(model=scorer.name), MOST_IN_WORKER) < MOST_IN_WORKER:
                return monitor_store(database, scorer, models.for_review, window)
            model = scorer.name, scorer.version, scorer.uid
            return workers.call(_monitor, model, window, seconds=_SECONDS)
    except TimeoutError:
        raise UnavailableError("Monitoring took too long. Ask for fewer periods.") from None
    finally:
        _WAITING.release()


def _monitor(database: Database, model: tuple[str, int, str], window: Window) -> Monitoring:
    with closing(WorkerCatalogue(database.settings)) as catalogue:
        return monitor_store(database, catalogue.load(*model), catalogue.load, window)
