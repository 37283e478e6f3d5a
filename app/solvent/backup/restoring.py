"""Restore a backup into whichever home, database and MLflow the settings name."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from solvent.backup import archive, seal, tables
from solvent.registry import transfer
from solvent.registry.catalogue import Catalogue
from solvent.settings import Settings
from solvent.store.database import Database


def restore(settings: Settings, file: Path) -> archive.Manifest:
    """Everything is checked before anything is written.

    The rows go in last, in one transaction, so a restore that was cut short can be run again.
    """
    manifest = archive.manifest_of(file)
    with TemporaryDirectory(prefix=".restore-", dir=settings.folder()) as temporary:
        folder, catalogue = Path(temporary), Catalogue(settings)
        archive.unpack(file, folder)
        with closing(catalogue.database) as target:
            tables.require_empty(target)
            seal.require_room(settings, folder)
            listing = catalogue.listing()
            transfer.require_room(manifest.registry, listing)

            seal.restore(settings, folder)
            transfer.restore(catalogue.registry, manifest.registry, listing, folder / archive.RUNS)
            for cached in (folder / archive.CACHE).glob("*"):
                with catalogue.cache.filling(cached.name) as place:
                    cached.replace(place)
            with closing(Database(tables.at_file(settings, folder / archive.DATABASE))) as source:
                tables.load(source, target)
    catalogue.listing()  # so that workers and commands need not ask MLflow
    return manifest
