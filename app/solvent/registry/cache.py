"""What has come from the registry, kept on disk: it is quicker, and there when MLflow is not."""

import fcntl
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from solvent.errors import BundleError, InputError
from solvent.outputs import write_file
from solvent.registry.listing import Listing
from solvent.settings import Settings
from solvent.values import Frozen

if TYPE_CHECKING:
    from solvent.scoring.scorer import Scorer

RECIPE = "recipe.toml"


class Snapshot(Frozen):
    listing: Listing
    signature: str | None
    """Of a registry that is a local file, as it was when it was listed."""


class Cache:
    """A folder per version, named by its uid, with `bundle/` and the run's `files/`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._registry = _digest(settings.registry_uri)

    def folder(self, uid: str) -> Path:
        return self._settings.home / "cache" / uid

    def scorer(self, name: str, version: int, uid: str) -> "Scorer":
        """Checked, and ready to score."""
        from solvent.scoring.scorer import Scorer  # a listing needs no Numba

        folder = self.folder(uid)
        if self.is_foreign(uid):
            raise BundleError(f"Version {version} of '{name}' is not a Solvent model.")
        recipe = folder / "files" / RECIPE
        text = recipe.read_text("utf-8") if recipe.is_file() else None
        return Scorer.load(folder / "bundle", name, version, uid, text)

    def uids(self) -> set[str]:
        return {bundle.parent.name for bundle in self._settings.home.glob("cache/*/bundle")}

    def is_foreign(self, uid: str) -> bool:
        return (self.folder(uid) / "foreign").exists()

    @contextmanager
    def locked(self, key: str) -> Iterator[None]:
        """One process at a time."""
        with (self._settings.folder("cache") / f"{key}.lock").open("a") as lock:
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

    def snapshot(self) -> Snapshot | None:
        """What this registry, and no other, held when it last answered."""
        try:
            return Snapshot.model_validate_json(self.path("snapshot").read_bytes())
        except (OSError, ValueError):
            return None

    def keep_snapshot(self, snapshot: Snapshot) -> None:
        if snapshot != self.snapshot():
            self._write("snapshot", snapshot.model_dump_json().encode())

    def last_served(self, name: str) -> str | None:
        """The uid of the last champion that passed its checks."""
        with suppress(OSError, ValueError):
            return self.path(_digest(name)).read_text()
        return None

    def keep_served(self, name: str, uid: str) -> None:
        self._write(_digest(name), uid.encode())

    def path(self, key: str) -> Path:
        """Of something that is kept about this registry."""
        return self._settings.home / "cache" / f"{self._registry}.{key}"

    def _write(self, key: str, content: bytes) -> None:
        """A full disk must not stop a service that can do without the file."""
        with suppress(OSError, InputError):
            self._settings.folder("cache")
            write_file(self.path(key), content, synced=True)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
