"""Seals, under a secret that the database never sees.

An entry's seal covers its content, its place and the link from the entry before it. A link is made
from a seal with the secret, and only the last is stored. So whoever cuts the trail short cannot
make the link that its new end would need.
"""

import os
import secrets
import struct
from contextlib import suppress
from hashlib import blake2b, sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

from solvent.errors import InputError
from solvent.settings import Settings

FILE = "seal.key"
FIRST_LINK = b""
_PLACE = struct.Struct("<qdd")
_SHORTEST = 24


class Secret:
    def __init__(self, text: str) -> None:
        key = sha256(text.strip().encode()).digest()
        self._seal = blake2b(key=key, digest_size=32, person=b"seal")
        self._link = blake2b(key=key, digest_size=32, person=b"link")
        self.id = int.from_bytes(blake2b(key=key, digest_size=3, person=b"id").digest())

    @classmethod
    def read(cls, path: Path) -> "Secret":
        try:
            text = path.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise InputError(f"The seal secret {path} cannot be read: {cause}.") from None
        if len(text.strip()) < _SHORTEST:
            raise InputError(f"{path} is no seal secret: it has under {_SHORTEST} characters.")
        return cls(text)

    def seal(self, link: bytes, position: int, time: float, reached: float, digest: bytes) -> bytes:
        mac = self._seal.copy()
        mac.update(_PLACE.pack(position, time, reached) + digest + link)
        return mac.digest()

    def link(self, seal: bytes) -> bytes:
        mac = self._link.copy()
        mac.update(seal)
        return mac.digest()


def at_hand(settings: Settings) -> list[Secret]:
    """The variable's secret and the home's, as far as they exist. The first one seals."""
    given, file = settings.seal_secret, settings.home / FILE
    found = [Secret(given.get_secret_value())] if given else []
    return [*found, Secret.read(file)] if file.exists() else found


def for_sealing(settings: Settings) -> Secret:
    """Where there is none, one is made. Of processes that start together, the first decides."""
    if found := at_hand(settings):
        return found[0]
    try:
        _create(settings.folder() / FILE)
    except OSError as error:
        raise InputError(
            f"The seal secret cannot be written in {settings.home}: {error.strerror}. "
            "Make that folder writable, or set SOLVENT_SEAL_SECRET."
        ) from None
    return at_hand(settings)[0]


def _create(path: Path) -> None:
    with NamedTemporaryFile(dir=path.parent, prefix=".seal") as draft:
        draft.write(f"{secrets.token_hex(32)}\n".encode())
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
