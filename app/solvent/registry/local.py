"""A registry that is an SQLite file. Its time of change says whether MLflow need be asked."""

import time
from pathlib import Path

from solvent.settings import Settings


def registry_file(settings: Settings) -> Path | None:
    scheme, _, path = settings.registry_uri.partition(":///")
    return Path(path) if scheme == "sqlite" and "?" not in path else None


def signature(settings: Settings) -> str | None:
    """It differs after every write. None for a server, and where that cannot be promised."""
    if (file := registry_file(settings)) is None:
        return None
    try:
        found = [p.stat() for p in (file, Path(f"{file}-wal")) if p == file or p.exists()]
    except OSError:
        return None
    # A second write within one tick of the file system's clock would leave the time as it is.
    changed = max(stat.st_mtime_ns for stat in found)
    tick = 0.02 if changed % 10**9 else 2.0
    if (wait := changed / 1e9 + tick - time.time()) > tick:
        return None
    time.sleep(max(wait, 0))
    return " ".join(f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}" for stat in found)
