"""A thread of the service, which takes one job at a time to a worker process."""

import logging
import threading
from concurrent.futures import wait
from contextlib import suppress

from solvent.batch.jobs import work
from solvent.errors import UnavailableError
from solvent.serving.workers import Workers
from solvent.store import jobs
from solvent.store.database import Database
from solvent.store.entries import new_id
from solvent.store.jobs import Job

log = logging.getLogger(__name__)
LEASE = 15.0
"""Seconds from a worker's death until another takes its job."""


class JobRunner:
    def __init__(self, database: Database, workers: Workers) -> None:
        self._database, self._workers = database, workers
        self._woken, self._stopped = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="jobs", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._stopped = True
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped:
            self._woken.clear()
            try:
                if job := jobs.claim(self._database, new_id(), LEASE):
                    self._see_through(job)
                    continue
            except Exception:  # its lease runs out, and the job is tried again
                log.exception("A job was interrupted")
            self._woken.wait(self._database.settings.poll_seconds)

    def _see_through(self, job: Job) -> None:
        def renew() -> None:
            jobs.renew(self._database, job, LEASE)

        future, waited = self._workers.submit(work, job, waiting=renew), 0
        while not wait([future], timeout=LEASE / 100).done:
            waited += 1
            with suppress(UnavailableError):
                if self._stopped:
                    self._workers.stop(future)
                    jobs.renew(self._database, job, 0)
                elif waited % 20 == 0:
                    renew()
            if self._stopped:
                return
        future.result()
