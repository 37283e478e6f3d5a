"""Registered models, as scorers."""

import getpass
import os
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from solvent.errors import BundleError, ConflictError, NotFoundError, UnavailableError, suggestion
from solvent.registry.cache import Cache
from solvent.registry.listing import CHALLENGER, CHAMPION, Listed, Listing, ask
from solvent.scoring.scorer import Scorer
from solvent.settings import Settings

if TYPE_CHECKING:
    from solvent.registry.client import Registry
    from solvent.store.database import Database


class Catalogue:
    def __init__(self, settings: Settings | None = None, serving: bool = False) -> None:
        """A service keeps its own listing fresh, and leaves downloads to a child process."""
        self.settings, self._serving = settings or Settings(), serving
        self.cache = Cache(self.settings)
        self.known: Listing | None = self.cache.listing()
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
        """What the registry holds now."""
        if (listing := ask(self.settings)) is None:
            listing = self.registry.listing()
        if listing != self.known and (listing or self.known):
            self.cache.keep_listing(listing)
        self.known = listing
        return listing

    def uid(self, name: str, version: int) -> str:
        """With the registry down, a version that it listed before can still be found."""
        listed = (self.known or {}).get(name)
        known = listed.uids.get(version) if listed else None
        if known and self._serving:
            return known
        try:
            uids = self._listed(name).uids
        except UnavailableError:
            if known:
                return known
            raise
        if version not in uids:
            raise NotFoundError(f"'{name}' has no version {version}.")
        return uids[version]

    def load(self, name: str, version: int | None = None, uid: str | None = None) -> Scorer:
        """A version, by default the champion: checked, and ready to score."""
        if version is None:
            listed = self._listed(name)
            if (version := listed.aliases.get(CHAMPION)) is None:
                raise NotFoundError(f"'{name}' has no champion. Choose one with `solvent promote`.")
            uid = listed.uids[version]
        uid = uid or self.uid(name, version)
        folder = self.cache.folder(uid)
        with suppress(BundleError):
            return _checked(folder, name, version, uid)
        with self.cache.locked(uid):
            with suppress(BundleError):  # another worker may have been quicker
                return _checked(folder, name, version, uid)
            if not (folder / "foreign").exists():
                self._fetch(name, version, uid)
            return _checked(folder, name, version, uid)

    def read_file(self, name: str, version: int, file: str) -> bytes:
        """A file of the run that made a version, such as its report."""
        folder = self.cache.folder(uid := self.uid(name, version))
        if not folder.is_dir():
            self.load(name, version, uid)
        try:
            return (folder / "files" / file).read_bytes()
        except FileNotFoundError:
            raise NotFoundError(f"Version {version} of '{name}' has no {file}.") from None

    def promote(self, name: str, version: int, force: bool = False, alias: str = CHAMPION) -> None:
        """Point an alias at a version, unless it would refuse what callers send today."""
        needed = _needs(self.load(name, version))
        current = self._listed(name).aliases.get(CHAMPION)
        if current and not force:
            with suppress(BundleError):  # a damaged champion must not block its own rollback
                if new := needed - _needs(self.load(name, current)):
                    flag = " --challenger" * (alias == CHALLENGER)
                    raise ConflictError(
                        f"Version {version} of '{name}' needs fields that the champion does not: "
                        f"{', '.join(sorted(new))}. Once callers send them, run "
                        f"`solvent promote {name} {version}{flag} --force`."
                    )
        self._move(name, alias, version)

    def withdraw_challenger(self, name: str, version: int) -> None:
        if self._listed(name).aliases.get(CHALLENGER) != version:
            raise NotFoundError(f"Version {version} of '{name}' is not the challenger.")
        self._move(name, CHALLENGER, None)

    def download(self, name: str, version: int, uid: str) -> None:
        with self.cache.filling(uid) as folder:
            self.registry.download(name, version, uid, folder)

    def _move(self, name: str, alias: str, version: int | None) -> None:
        from solvent.store import promotions

        database, actor = self.database, _actor()  # with the store down, nothing is moved
        self.registry.set_alias(name, version, alias, actor)
        promotions.record(database, name, alias, version, actor)
        self.listing()

    def _listed(self, name: str) -> Listed:
        if name not in (listing := self.listing()):
            raise NotFoundError(f"There is no model '{name}'. {suggestion(name, listing)}")
        return listing[name]

    def _fetch(self, name: str, version: int, uid: str) -> None:
        if not self._serving:
            self.download(name, version, uid)
            return
        # A worker stays small and responsive: the child imports MLflow, and compiles the kernels.
        command = [sys.executable, "-P", "-m", __name__, name, str(version), uid]
        env = os.environ | {
            "SOLVENT_HOME": str(self.settings.home),
            "MLFLOW_TRACKING_URI": self.settings.mlflow_tracking_uri or "",
        }
        try:
            child = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        except subprocess.TimeoutExpired as error:
            raise UnavailableError("MLflow took too long to send the version.") from error
        if child.returncode:
            raise UnavailableError(
                child.stderr.strip().rpartition("\n")[2] or "The download failed."
            )


def _checked(folder: Path, name: str, version: int, uid: str) -> Scorer:
    if (folder / "foreign").exists():
        raise BundleError(f"Version {version} of '{name}' is not a Solvent model.")
    return Scorer.load(folder / "bundle", name, version, uid)


def _needs(scorer: Scorer) -> set[str]:
    return {*scorer.schema.input_names, *["history"] * scorer.schema.needs_history}


def _actor() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()}"


if __name__ == "__main__":
    _catalogue, _wanted = Catalogue(), (sys.argv[1], int(sys.argv[2]), sys.argv[3])
    try:
        _catalogue.download(*_wanted)
    except (UnavailableError, NotFoundError, OSError) as _error:
        sys.exit(str(_error))
    with suppress(BundleError):  # the parent checks it again, and reports
        _checked(_catalogue.cache.folder(_wanted[2]), *_wanted)
