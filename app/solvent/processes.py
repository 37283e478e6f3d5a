"""A second process for work that would hold up the first."""

import gc
import os
import signal
import sys
import threading
import time
from typing import Any


def worker_process(idle_seconds: float | None = None) -> Any:
    """An executor of one process. `shutdown(kill_workers=True)` ends it at once."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, timeout=idle_seconds, initializer=_start, initargs=(os.getpid(),))


def _start(parent: int) -> None:
    """Give way to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.nice(5)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    gc.set_threshold(100_000)  # imports and batches make many objects, and few cycles
    sys.setswitchinterval(0.0005)  # the thread that stores decisions needs many short turns
    threading.Thread(target=watch, daemon=True).start()
