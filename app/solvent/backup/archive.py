"""The backup file: a zip, whose checksums catch damage, with these members."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from solvent.errors import InputError
from solvent.outputs import replacing
from solvent.registry.transfer import SavedRegistry
from solvent.values import Frozen

FORMAT = 1
MANIFEST = "manifest.json"
DATABASE = "solvent.db"
"""SQLite, whatever it was copied from, so that the usual migrations bring an old one up to date."""
RUNS = "runs"
CACHE = "cache"
"""Versions that only the home's cache still had, and that decisions may need for a replay."""


class _Format(BaseModel):
    format: int


class Manifest(Frozen):
    format: int = FORMAT
    created: float
    secrets_left_out: frozenset[int]
    """The ids of the seal's secrets that came from the environment."""
    registry: SavedRegistry


def write(file: Path, manifest: Manifest, folder: Path) -> None:
    with (
        replacing(file, private=True, synced=True) as stream,
        zipfile.ZipFile(
            stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        archive.writestr(MANIFEST, manifest.model_dump_json())
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(path, path.relative_to(folder))


def manifest_of(file: Path) -> Manifest:
    with _opened(file) as archive:
        archive.getinfo(DATABASE)
        document = archive.read(MANIFEST)
        if _Format.model_validate_json(document).format > FORMAT:
            raise InputError(f"{file} was made by a later release of Solvent. Upgrade this one.")
        return Manifest.model_validate_json(document)


def unpack(file: Path, folder: Path) -> None:
    with _opened(file) as archive:
        archive.extractall(folder)


@contextmanager
def _opened(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError) as error:
        raise InputError(
            f"{file} is damaged, or is not a file that `solvent backup` wrote. "
            "Nothing was restored."
        ) from error
    except OSError as error:
        raise InputError(f"{file} cannot be unpacked: {error.strerror or error}.") from error
