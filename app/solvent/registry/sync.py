"""The one process of a service that talks to MLflow, whose client is large and slow to import.

A worker that needs the cache brought into step leaves a request in a folder, and starts this
process if none is running. The process answers beside the request, and ends when it is idle.
"""

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from uuid import uuid4

from solvent import errors
from solvent.errors import BundleError, SolventError, UnavailableError
from solvent.outputs import write_file
from solvent.registry import local
from solvent.registry.catalogue import Catalogue
from solvent.registry.listing import Listing
from solvent.settings import Settings

_LIST, _FETCH = "list", "fetch"
_TURN, _IDLE = 0.02, 60.0
_PATIENCE, _PATIENCE_WITH_A_CACHE = 300.0, 15.0
"""Seconds. A worker that can serve what it last saw does not wait long for a hung server."""


class WorkerCatalogue(Catalogue):
    """A catalogue that never imports MLflow."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._requests = self.cache.path("requests")
        self._child: subprocess.Popen[bytes] | None = None
        self._starting, self._closed = threading.Lock(), False

    def uid(self, name: str, version: int) -> str:
        """A worker lists the registry every few seconds, so what it knows is recent."""
        return self._known_uid(name, version) or super().uid(name, version)

    def close(self) -> None:
        with self._starting:
            self._closed = True
            if self._child:
                self._child.kill()
                self._child.wait()

    def _list(self) -> Listing:
        is_server = local.registry_file(self.settings) is None
        self._ask([_LIST], _PATIENCE_WITH_A_CACHE if is_server and self.known else _PATIENCE)
        if (snapshot := self.cache.snapshot()) is None:
            raise UnavailableError("MLflow's answer could not be written to the cache.")
        return snapshot.listing

    def _fetch(self, name: str, version: int, uid: str) -> None:
        self._ask([_FETCH, name, str(version), uid], _PATIENCE)

    def _ask(self, words: list[str], seconds: float) -> None:
        request, deadline = self._requests / f"{uuid4().hex}.{words[0]}", time.monotonic() + seconds
        answer = request.with_suffix(".answer")
        try:
            self.settings.folder("cache")
            write_file(request, "\n".join(words[1:]).encode())
            while not answer.exists():
                if time.monotonic() > deadline:
                    raise UnavailableError("MLflow does not answer in time.")
                self._keep_running()
                time.sleep(_TURN)
            kind, _, message = answer.read_text().partition("\n")
        except (OSError, errors.InputError) as error:
            raise UnavailableError(f"The cache cannot be used: {error}") from error
        finally:
            request.unlink(missing_ok=True)
            answer.unlink(missing_ok=True)
        if kind:
            raise getattr(errors, kind, UnavailableError)(message)

    def _keep_running(self) -> None:
        """The process inherits a lock, which it holds until it ends."""
        with self._starting, self.cache.path("sync.lock").open("a") as lock:
            if self._closed:
                raise UnavailableError("The service is stopping.")
            if self._child and (status := self._child.poll()) is not None:
                self._child = None
                if status > 0:
                    raise UnavailableError("The process that talks to MLflow failed.")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            own = {
                "SOLVENT_HOME": str(self.settings.home),
                "MLFLOW_TRACKING_URI": self.settings.mlflow_tracking_uri or "",
                "MLFLOW_REGISTRY_URI": self.settings.mlflow_registry_uri or "",
            }
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(os.getpid())],
                env=os.environ | own,
                pass_fds=[lock.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # MLflow's own log may quote a password
            )


class _Sync:
    def __init__(self, parent: int) -> None:
        self._catalogue, self._parent = Catalogue(), parent
        self._requests = self._catalogue.cache.path("requests")
        self._last_work = dict.fromkeys((_LIST, _FETCH), time.monotonic())

    def run(self) -> None:
        """Listings have a thread of their own, so that a long download is no hang."""
        for kind, work in ((_LIST, self._list), (_FETCH, self._fetch)):
            threading.Thread(target=self._serve, args=(kind, work), daemon=True).start()
        while os.getppid() == self._parent:
            if time.monotonic() > max(self._last_work.values()) + _IDLE:
                break
            time.sleep(0.2)
        os._exit(0)

    def _serve(self, kind: str, work: Callable[[list[Path]], None]) -> None:
        while True:
            if not (waiting := [*self._requests.glob(f"*.{kind}")]):
                time.sleep(_TURN)
                continue
            self._last_work[kind] = inf
            with suppress(OSError, errors.InputError):  # the worker gave up, or the disk is full
                work(waiting)
            self._last_work[kind] = time.monotonic()

    def _list(self, requests: list[Path]) -> None:
        """One listing answers all who asked before it began."""
        self._answer(requests, self._catalogue.listing)

    def _fetch(self, requests: list[Path]) -> None:
        name, version, uid = requests[0].read_text().split("\n")

        def load() -> None:
            # Loading compiles the kernels, which in a worker would hold up its requests.
            with suppress(BundleError):  # the worker checks it again, and reports
                self._catalogue.load(name, int(version), uid)

        self._answer(requests[:1], load)

    def _answer(self, requests: list[Path], work: Callable[[], object]) -> None:
        try:
            work()
            answer = ""
        except SolventError as error:
            answer = f"{type(error).__name__}\n{error}"
        except Exception as error:  # its message might hold anything
            answer = f"UnavailableError\nMLflow failed ({type(error).__name__})."
        for request in filter(Path.exists, requests):
            try:
                write_file(request.with_suffix(".answer"), answer.encode())
            finally:
                request.unlink(missing_ok=True)


if __name__ == "__main__":
    _Sync(int(sys.argv[1])).run()
