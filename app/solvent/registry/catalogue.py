"""Registered models, as scorers."""

import tomllib
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from solvent.errors import BundleError, NotFoundError, UnavailableError, suggestion
from solvent.registry import local
from solvent.registry.cache import RECIPE, Cache, Snapshot
from solvent.registry.listing import CHAMPION, Listed, Listing
from solvent.settings import Settings

if TYPE_CHECKING:
    from solvent.registry.client import Registry
    from solvent.scoring.scorer import Scorer
    from solvent.store.database import Database


class Catalogue:
    """It reads the cache, and brings the cache into step with MLflow where that is needed."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.cache = Cache(self.settings)
        snapshot = self.cache.snapshot()
        self.known: Listing = snapshot.listing if snapshot else {}
        """What the registry held when it last answered."""

    @cached_property
    def registry(self) -> "Registry":
        from solvent.registry.client import Registry  # MLflow is slow to import

        return Registry(self.settings)

    @cached_property
    def database(self) -> "Database":
        from solvent.store.database import Database

        return Database(self.settings)

    def listing(self) -> Listing:
        """What the registry holds now. It is never an old answer."""
        file, snapshot = local.registry_file(self.settings), self.cache.snapshot()
        if file is not None and not file.exists():
            self.known = {}
        elif (
            snapshot and snapshot.signature and snapshot.signature == local.signature(self.settings)
        ):
            self.known = snapshot.listing
        else:
            self.known = self._list()
        return self.known

    def listed(self, name: str) -> Listed:
        if name not in (listing := self.listing()):
            raise NotFoundError(f"There is no model '{name}'. {suggestion(name, listing)}")
        return listing[name]

    def uid(self, name: str, version: int) -> str:
        """With the registry down, a version that it listed before can still be found."""
        try:
            versions = self.listed(name).versions
        except UnavailableError:
            if known := self._known_uid(name, version):
                return known
            raise
        if version not in versions:
            raise NotFoundError(f"'{name}' has no version {version}.")
        return versions[version].uid

    def load(self, name: str, version: int | None = None, uid: str | None = None) -> "Scorer":
        """A version, by default the champion: checked, and ready to score."""
        if version is None:
            listed = self.listed(name)
            if (version := listed.aliases.get(CHAMPION)) is None:
                raise NotFoundError(f"'{name}' has no champion. Choose one with `solvent promote`.")
            uid = listed.versions[version].uid
        uid = uid or self.uid(name, version)
        with suppress(BundleError):
            return self.cache.scorer(name, version, uid)
        if not self.cache.is_foreign(uid):
            self._fetch(name, version, uid)
        return self.cache.scorer(name, version, uid)

    def read_file(self, name: str, version: int, file: str) -> bytes:
        """A file of the run that made a version, such as its report."""
        folder = self.cache.folder(uid := self.uid(name, version))
        if not folder.is_dir():
            self.load(name, version, uid)
        try:
            return (folder / "files" / file).read_bytes()
        except FileNotFoundError:
            raise NotFoundError(f"Version {version} of '{name}' has no {file}.") from None

    def recipe(self, name: str, version: int) -> dict[str, Any]:
        """As it was registered with the version."""
        return tomllib.loads(self.read_file(name, version, RECIPE).decode())

    def _known_uid(self, name: str, version: int) -> str | None:
        found = self.known[name].versions.get(version) if name in self.known else None
        return found.uid if found else None

    def _list(self) -> Listing:
        registry = self.registry  # before the signature, since opening it may write
        with self.cache.locked("snapshot"):  # or an older listing could replace a newer one
            signature = local.signature(self.settings)
            listing = registry.listing(self.known)
            self.cache.keep_snapshot(Snapshot(listing=listing, signature=signature))
        return listing

    def _fetch(self, name: str, version: int, uid: str) -> None:
        with self.cache.locked(uid):
            with suppress(BundleError):  # another process may have been quicker
                self.cache.scorer(name, version, uid)
                return
            with self.cache.filling(uid) as folder:
                self.registry.download(name, version, uid, folder)
