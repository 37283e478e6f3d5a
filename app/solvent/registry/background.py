"""The registry's client in a second process, which imports MLflow while this one trains."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from solvent.errors import UnavailableError
from solvent.processes import worker_process
from solvent.registry.catalogue import Catalogue
from solvent.settings import Settings

if TYPE_CHECKING:
    from solvent.registry.client import Registry


@contextmanager
def opening_ahead() -> Iterator[Catalogue]:
    """For a command that registers when its work is done. Until then the registry is untouched."""
    catalogue = Catalogue()
    if "mlflow" in sys.modules:  # there is no time to be saved
        yield catalogue
        return
    process = worker_process()
    try:
        process.submit(_import_mlflow)
        catalogue.registry = cast("Registry", _Proxy(process, catalogue.settings))
        yield catalogue
    finally:
        process.shutdown(kill_workers=True)


class _Proxy:
    """Has the methods of a `Registry`."""

    def __init__(self, process: Any, settings: Settings) -> None:
        self._process, self._settings = process, settings

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object) -> Any:
            try:
                return self._process.submit(_call, self._settings, method, *arguments).result()
            except BrokenExecutor as error:
                raise UnavailableError(
                    "The process that talks to MLflow died, perhaps for lack of memory."
                ) from error

        return call


def _import_mlflow() -> None:
    for module in ("client", "pyfunc"):
        import_module(f"solvent.registry.{module}")
    for store in ("tracking", "model_registry"):  # MLflow leaves these until a database is opened
        import_module(f"mlflow.store.{store}.sqlalchemy_store")


@cache
def _registry(settings: Settings) -> "Registry":
    from solvent.registry.client import Registry

    return Registry(settings)


def _call(settings: Settings, method: str, *arguments: object) -> Any:
    return getattr(_registry(settings), method)(*arguments)
