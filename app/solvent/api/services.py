"""What a worker holds while it runs, and the work that it repeats in the background."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from solvent.api import logs
from solvent.api.access import Keyring
from solvent.api.metrics import Metrics
from solvent.api.unpacking import MemoryBudget
from solvent.registry.sync import WorkerCatalogue
from solvent.serving.job_runner import JobRunner
from solvent.serving.live import LiveModels
from solvent.serving.microbatch import MicroBatcher
from solvent.serving.periodic import periodically
from solvent.serving.shadow import Shadow
from solvent.serving.workers import Workers
from solvent.settings import Settings
from solvent.store.database import Database
from solvent.store.keys import REFRESH_SECONDS
from solvent.store.recorder import Recorder


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    database: Database
    """Its calls block, so make them off the event loop."""
    keyring: Keyring
    models: LiveModels
    batcher: MicroBatcher
    recorder: Recorder
    shadow: Shadow
    workers: Workers
    jobs: JobRunner
    memory: MemoryBudget
    metrics: Metrics
    access_log: logs.AccessLog


@contextmanager
def running(settings: Settings, host: str | None) -> Iterator[Services]:
    """`host` is the address that is listened on, where it is known."""
    with ExitStack() as stack:
        enter = stack.enter_context
        enter(logs.structured())
        catalogue = enter(closing(WorkerCatalogue(settings)))
        database = enter(closing(catalogue.database))
        keyring = Keyring(database)
        if host is not None:
            keyring.check_address(host)
        recorder = enter(closing(Recorder(database)))
        models = LiveModels(catalogue)
        models.refresh()
        shadow, access_log = Shadow(models), logs.AccessLog(settings.access_log)
        metrics = Metrics(
            settings, models, shadow, lambda: keyring.is_current and recorder.is_writing
        )

        enter(periodically(access_log.flush, 0.2, last=True))
        enter(periodically(metrics.flush, 0.5, last=True))
        enter(periodically(shadow.catch_up, 0.5, last=True))
        enter(periodically(recorder.probe, 1))
        enter(periodically(keyring.refresh, REFRESH_SECONDS))
        enter(periodically(models.refresh, settings.poll_seconds))
        # BLAS counts the host's cores, not a container's share of them. Workers use the cores.
        enter(threadpool_limits(1, "blas"))
        workers = enter(closing(Workers(settings)))
        jobs = enter(closing(JobRunner(database, workers)))
        gc.freeze()  # or each full collection would walk every library, while requests wait
        gc.set_threshold(700)  # short pauses again: the command line raised it for the imports
        stack.callback(gc.unfreeze)
        yield Services(
            settings=settings,
            database=database,
            keyring=keyring,
            models=models,
            batcher=MicroBatcher(),
            recorder=recorder,
            shadow=shadow,
            workers=workers,
            jobs=jobs,
            memory=MemoryBudget(settings.max_unpacked_mb),
            metrics=metrics,
            access_log=access_log,
        )
