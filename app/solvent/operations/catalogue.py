"""Registered models, as scorers."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from solvent.errors import ConflictError
from solvent.scoring.scorer import Scorer
from solvent.settings import Settings

if TYPE_CHECKING:
    from solvent.registry.client import Registry
    from solvent.store.database import Database


class Catalogue:
    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()

    @cached_property
    def registry(self) -> "Registry":
        from solvent.registry.client import Registry  # MLflow is slow to import

        return Registry(self.settings)

    @cached_property
    def database(self) -> "Database":
        from solvent.store.database import Database

        return Database(self.settings)

    def read_file(self, name: str, version: int, file: str) -> bytes:
        """A file of the run that made a version, such as its report."""
        return self.registry.read_file(name, version, file)

    def load(self, name: str, version: int | None = None) -> Scorer:
        """A version, by default the champion: checked, and ready to score."""
        version = self.registry.champion(name) if version is None else version
        with TemporaryDirectory() as folder:
            return Scorer.load(
                self.registry.download_bundle(name, version, Path(folder)), name, version
            )

    def promote(self, name: str, version: int, force: bool = False) -> None:
        """Make a version the champion, unless it would refuse what callers send today."""
        needed = _needs(self.load(name, version))
        current = self.registry.aliases()[name].get("champion")
        if current and not force and (new := needed - _needs(self.load(name, current))):
            raise ConflictError(
                f"Version {version} of '{name}' needs fields that the champion does not: "
                f"{', '.join(sorted(new))}. Once callers send them, run "
                f"`solvent promote {name} {version} --force`."
            )
        self.registry.set_alias(name, version)


def _needs(scorer: Scorer) -> set[str]:
    return {*scorer.schema.input_names, *["history"] * scorer.schema.needs_history}
