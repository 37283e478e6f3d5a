"""Work that a service repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from solvent.errors import SolventError

log = logging.getLogger(__name__)


@contextmanager
def periodically(task: Callable[[], object], seconds: float, last: bool = False) -> Iterator[None]:
    """Run a task on a thread of its own until the block ends and, with `last`, once more then.

    A failure is logged once, not at every turn, and the task is tried again.
    """
    ended = threading.Event()

    def repeat() -> None:
        failure, ending = None, False
        while not ending:
            if (ending := ended.wait(seconds)) and not last:
                return
            try:
                task()
                failure = None
            except Exception as error:
                if type(error) is not failure:
                    known = isinstance(error, SolventError | OSError)
                    log.error("%s failed. %s", name, error if known else "", exc_info=not known)
                failure = type(error)

    name = task.__qualname__
    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(5 if last else 1)  # one that waits on a hung server is left behind
