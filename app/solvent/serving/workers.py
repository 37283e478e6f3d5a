"""Processes for the service's long work, which in a thread would hold up every single call."""

import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from solvent.errors import UnavailableError
from solvent.processes import worker_process
from solvent.settings import Settings
from solvent.store.database import Database

R = TypeVar("R")
_MOST, _IDLE_SECONDS = 3, 600

_database = lru_cache(1)(Database)


class Workers:
    """One pool for batches, jobs and monitoring.

    A process starts when all the others are busy, and ends when it is idle. One that dies is
    replaced. The one that was used last is used first, since it has the model loaded.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._places = threading.BoundedSemaphore(_MOST)
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], Any] = {}

    def submit(
        self, work: Callable[..., R], *arguments: object, waiting: Callable[[], None] = lambda: None
    ) -> Future[R]:
        """Call `work(database, *arguments)`. Until a process is free, `waiting` is called."""
        while not self._places.acquire(timeout=1):
            waiting()
        try:
            while True:
                process = self._take()
                with suppress(BrokenExecutor):  # it has died since its last work
                    future: Future[R] = process.submit(_call, self._settings, work, *arguments)
                    break
        except BaseException:
            self._places.release()
            raise
        self._busy[future] = process
        future.add_done_callback(self._give_back)
        return future

    def call(self, work: Callable[..., R], *arguments: object, seconds: float | None = None) -> R:
        future = self.submit(work, *arguments)
        try:
            return future.result(seconds)
        except BrokenExecutor as error:
            raise UnavailableError("A worker process died, perhaps for lack of memory.") from error
        finally:
            self.stop(future)

    def stop(self, future: Future[Any]) -> None:
        """End this work, if it is still running."""
        if not future.done() and (process := self._busy.pop(future, None)):
            process.shutdown(kill_workers=True)

    def close(self) -> None:
        for future in list(self._busy):
            self.stop(future)
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)

    def _take(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()
        return worker_process(_IDLE_SECONDS)

    def _give_back(self, future: Future[Any]) -> None:
        if process := self._busy.pop(future, None):
            self._idle.append(process)
        self._places.release()


def _call(settings: Settings, work: Callable[..., R], *arguments: object) -> R:
    return work(_database(settings), *arguments)
