"""Files that Solvent writes. Each appears whole or not at all, and never in place of an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from solvent.errors import InputError


@contextmanager
def replacing(path: Path, private: bool = False, synced: bool = False) -> Iterator[IO[bytes]]:
    """A file that takes this path only once it is complete.

    Only its owner can read a `private` one. A `synced` one is whole after a power cut too.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name[:100]}.{uuid4().hex[:8]}.part")
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} cannot be written: it is not a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.touch(0o600 if private else 0o666, exist_ok=False)
            with draft.open("wb") as file:
                if path.exists() and not private:
                    draft.chmod(path.stat().st_mode)
                yield file
                if synced:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def write_file(path: Path, content: bytes, synced: bool = False) -> None:
    with replacing(path, synced=synced) as file:
        file.write(content)


def require_apart(
    output: Path | None, inputs: Iterable[Path | None], flag: str = "--output"
) -> None:
    """Refuse an output that is one of these files, by any name, or lies in such a folder."""
    if output is None:
        return
    for source in filter(None, inputs):
        if source.resolve() in output.resolve().parents:
            raise InputError(f"The output would lie among the input's files. Give another {flag}.")
        linked = output.exists() and source.exists() and output.samefile(source)
        if linked or output.resolve() == source.resolve():
            raise InputError(f"The output would overwrite the input. Give another {flag}.")
