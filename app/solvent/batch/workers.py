"""Processes for the service's long work, which in a thread would hold up every single call."""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import lru_cache
from typing import Any, TypeVar

from solvent.errors import UnavailableError
from solvent.settings import Settings
from solvent.store.database import Database

R = TypeVar("R")
_IDLE_SECONDS = 600

_database = lru_cache(1)(Database)


class Workers:
    """They start when first needed, and end when idle. One that dies is replaced."""

    def __init__(self, settings: Settings, count: int) -> None:
        self.settings, self._count = settings, count
        self._pool: Any = None
        self._lock = threading.Lock()

    def submit(self, work: Callable[..., R], *arguments: object) -> Future[R]:
        """Call `work(database, *arguments)`."""
        from joblib.externals.loky import ProcessPoolExecutor

        with self._lock:
            for _ in range(2):
                self._pool = self._pool or ProcessPoolExecutor(
                    self._count, timeout=_IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),)
                )
                try:
                    future: Future[R] = self._pool.submit(_call, self.settings, work, *arguments)
                except BrokenExecutor:
                    self._pool = None
                else:
                    return future
        raise UnavailableError("No worker process could be started.")

    def call(self, work: Callable[..., R], *arguments: object, seconds: float | None = None) -> R:
        try:
            return self.submit(work, *arguments).result(seconds)
        except BrokenExecutor as error:
            raise UnavailableError("A worker process died, perhaps for lack of memory.") from error

    def close(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.shutdown(kill_workers=True)
            self._pool = None


def _call(settings: Settings, work: Callable[..., R], *arguments: object) -> R:
    return work(_database(settings), *arguments)


def _start(parent: int) -> None:
    """Give way to the service, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.nice(5)
    gc.set_threshold(100_000)  # a batch makes many objects, and few cycles
    sys.setswitchinterval(0.0005)  # the thread that stores decisions needs many short turns
    threading.Thread(target=watch, daemon=True).start()
