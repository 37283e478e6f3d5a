"""What has come from the registry, kept on disk: it is quicker, and there when MLflow is not."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from solvent.registry.listing import Listing
from solvent.settings import Settings

_LISTING = TypeAdapter(Listing)


class Cache:
    """A folder per version, named by its uid, with `bundle/` and the run's `files/`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._registry = _digest(settings.tracking_uri)

    def folder(self, uid: str) -> Path:
        return self._settings.home / "cache" / uid

    @contextmanager
    def locked(self, uid: str) -> Iterator[None]:
        """So that several workers download a version once."""
        with (self._settings.folder("cache") / f"{uid}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def filling(self, uid: str) -> Iterator[Path]:
        """An empty folder, which becomes the version's if the block ends well."""
        with TemporaryDirectory(dir=self._settings.folder("cache")) as temporary:
            (fresh := Path(temporary, "version")).mkdir()
            yield fresh
            self.discard(uid)
            fresh.rename(self.folder(uid))

    def discard(self, uid: str) -> None:
        shutil.rmtree(self.folder(uid), ignore_errors=True)

    def listing(self) -> Listing | None:
        """What this registry, and no other, held when it last answered."""
        try:
            return _LISTING.validate_json(self._note("listing").read_bytes())
        except (OSError, ValueError):
            return None

    def keep_listing(self, listing: Listing) -> None:
        self._write("listing", _LISTING.dump_json(listing))

    def last_served(self, name: str) -> str | None:
        """The uid of the last champion that passed its checks."""
        with suppress(OSError, ValueError):
            return self._note(_digest(name)).read_text()
        return None

    def keep_served(self, name: str, uid: str) -> None:
        self._write(_digest(name), uid.encode())

    def _note(self, key: str) -> Path:
        return self._settings.home / "cache" / f"{self._registry}.{key}"

    def _write(self, key: str, content: bytes) -> None:
        """A full disk must not stop a service that can do without the note."""
        with suppress(OSError), TemporaryDirectory(dir=self._settings.folder("cache")) as folder:
            with (fresh := Path(folder, key)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            fresh.replace(self._note(key))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
