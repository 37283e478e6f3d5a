"""Make a backup, while the service runs."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from solvent.backup import archive, seal, tables
from solvent.errors import InputError
from solvent.outputs import require_apart
from solvent.registry import transfer
from solvent.registry.catalogue import Catalogue
from solvent.settings import Settings
from solvent.store import seals


@dataclass(frozen=True)
class Backup:
    manifest: archive.Manifest
    holds_secret: bool
    without_files: tuple[str, ...]
    """Versions whose model neither their run nor the cache holds."""


def back_up(settings: Settings, file: Path) -> Backup:
    _require_usable(settings, file)
    catalogue, created = Catalogue(settings), time.time()
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".backup-", dir=file.parent) as temporary:
        folder = Path(temporary).resolve()
        # The database first, so that every version that a decision names is in the backup too.
        tables.snapshot(settings, folder / archive.DATABASE)
        Path(f"{folder / archive.DATABASE}.lock").unlink(missing_ok=True)
        saved = transfer.save(catalogue.registry, catalogue.listing(), folder / archive.RUNS)
        versions = {
            version.uid: (f"version {number} of '{name}'", version)
            for name, model in saved.models.items()
            for number, version in model.versions.items()
        }
        held = {
            uid
            for uid, (_, v) in versions.items()
            if v.run and v.path and (folder / archive.RUNS / v.run / v.path).is_dir()
        }
        for uid in catalogue.cache.uids() - held:
            shutil.copytree(catalogue.cache.folder(uid), folder / archive.CACHE / uid)
            held.add(uid)
        manifest = archive.Manifest(
            created=created, secrets_left_out=seal.save(settings, folder), registry=saved
        )
        archive.write(file, manifest, folder)
        lacking = tuple(words for uid, (words, _) in versions.items() if uid not in held)
        return Backup(manifest, (folder / seals.FILE).exists(), lacking)


def _require_usable(settings: Settings, file: Path) -> None:
    """Only an earlier backup is replaced: a slip must not overwrite what was to be saved."""
    require_apart(file, [settings.home / "artifacts", settings.home / "cache"], "FILE")
    if file.exists() and (file.is_dir() or file.stat().st_size):
        try:
            archive.manifest_of(file)
        except InputError:
            raise InputError(f"{file} exists, and is not a backup. Give another FILE.") from None
