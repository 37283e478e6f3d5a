"""The secrets that the trail is sealed with.

One that lies in the home goes into the backup, or losing the home would leave the trail
unverifiable. One from the environment never does: it is kept apart so that no file holds both.
"""

import shutil
from pathlib import Path

from solvent.errors import ConflictError
from solvent.outputs import replacing
from solvent.settings import Settings
from solvent.store.seals import FILE, Secret, at_hand


def save(settings: Settings, folder: Path) -> frozenset[int]:
    """Give the ids of the secrets that are left out."""
    given = settings.seal_secret
    left_out = frozenset({Secret(given.get_secret_value()).id} if given else ())
    if (file := settings.home / FILE).exists() and Secret.read(file).id not in left_out:
        shutil.copy(file, folder / FILE)
    return left_out


def require_room(settings: Settings, folder: Path) -> None:
    if _is_needed(settings, folder) and (settings.home / FILE).exists():
        raise ConflictError(
            f"{settings.home / FILE} holds another secret than the backup's. Restore into a new "
            "home, or move that file away. Nothing was changed."
        )


def restore(settings: Settings, folder: Path) -> None:
    if _is_needed(settings, folder):
        with replacing(settings.home / FILE, private=True, synced=True) as file:
            file.write((folder / FILE).read_bytes())


def known(settings: Settings) -> set[int]:
    return {secret.id for secret in at_hand(settings)}


def _is_needed(settings: Settings, folder: Path) -> bool:
    return (folder / FILE).exists() and Secret.read(folder / FILE).id not in known(settings)
