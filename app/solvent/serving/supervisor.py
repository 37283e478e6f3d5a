"""Several workers on one port, each replaced when it dies or hangs.

uvicorn's own supervisor may wait a minute for a worker that is already dead, ends the service when
a replacement cannot start, and leaves its workers running when it is killed.
"""

import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from typing import Any

from uvicorn import Config, Server

from solvent.errors import UnavailableError

log = logging.getLogger("uvicorn.error")
_SPAWN = multiprocessing.get_context("spawn")
_TURN, _RETRY, _HUNG, _LAST_WAIT = 0.2, 2.0, 60.0, 35.0
"""Seconds."""


class _Worker:
    def __init__(self, config: Config, listener: socket.socket) -> None:
        self._heard = _SPAWN.RawValue("d", 0.0)
        self._seen, self._seen_at = 0.0, time.monotonic()
        self._started = _SPAWN.RawValue("b", False)
        arguments = (config, listener, os.getpid(), self._heard, self._started)
        self.process = _SPAWN.Process(target=_work, args=arguments)
        self.process.start()

    @property
    def has_started(self) -> bool:
        return bool(self._started.value)

    def is_lost(self) -> bool:
        if self._heard.value != self._seen:
            self._seen, self._seen_at = self._heard.value, time.monotonic()
        return not self.process.is_alive() or time.monotonic() > self._seen_at + _HUNG

    def end(self, seconds: float = 0.0) -> None:
        self.process.join(max(seconds, 0))
        self.process.kill()
        self.process.join()


def supervise(config: Config, count: int) -> None:
    """Until SIGINT or SIGTERM. Only a service that has never come up ends by itself."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    workers: list[_Worker] = []
    signal.signal(signal.SIGHUP, lambda *_: _terminate(workers))  # they are then replaced
    has_served, next_start = False, 0.0
    with config.bind_socket() as listener:
        try:
            while not signals:
                for worker in [worker for worker in workers if worker.is_lost()]:
                    has_served = has_served or any(other.has_started for other in workers)
                    worker.end()
                    workers.remove(worker)
                    if not has_served and worker.process.exitcode != -signal.SIGKILL:
                        raise UnavailableError("The service could not start. The log says why.")
                    log.error("Worker %s has ended, and is replaced.", worker.process.pid)
                    if not worker.has_started:
                        next_start = time.monotonic() + _RETRY
                while len(workers) < count and time.monotonic() > next_start:
                    workers.append(_Worker(config, listener))
                time.sleep(_TURN)
        finally:
            listener.close()
            _terminate(workers)
            deadline = time.monotonic() + _LAST_WAIT
            for worker in workers:
                worker.end(deadline - time.monotonic())


def _terminate(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.process.terminate()


def _work(config: Config, listener: socket.socket, master: int, heard: Any, started: Any) -> None:
    def watch() -> None:
        while os.getppid() == master:
            heard.value, started.value = heard.value + 1, server.started
            time.sleep(_TURN)
        if server.started:  # it gives up the port at once, and finishes the requests in flight
            server.should_exit = True
            time.sleep(_LAST_WAIT)
        os._exit(1)

    config.configure_logging()
    server = Server(config)
    threading.Thread(target=watch, daemon=True).start()
    server.run([listener])
