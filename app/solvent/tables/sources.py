"""A file's bytes, wherever they are and however they are packed."""

import gzip
import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from solvent import limits
from solvent.errors import InputError

BLOCK = 4 * limits.MB
ZIP = b"PK\x03\x04"


@dataclass(frozen=True)
class Source:
    open: Callable[[], Any]
    """A context manager that gives a binary stream, from the start."""
    limit: int

    def start(self, size: int = 512) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(size))

    def blocks(self) -> Iterator[bytes]:
        """The content, cut at line ends, which are left out."""
        with self.open() as stream:
            while block := stream.read(BLOCK):
                require_size(stream.tell(), self.limit)
                yield block + stream.readline(BLOCK).removesuffix(b"\n")

    def whole(self) -> bytes:
        with self.open() as stream:
            # Measured first, so that a file past the limit takes no memory.
            while stream.read(BLOCK):
                require_size(stream.tell(), limits.UNPACKED_BYTES)
            stream.seek(0)
            return bytes(stream.read())


def require_size(size: int, limit: int) -> None:
    limits.require(size, limit, "Unpacked, the file is over {} bytes", "Split it.")


def unpacked(file: Path | bytes | Source) -> Source:
    """The file itself, or the one that it holds if it is gzipped or zipped."""
    if isinstance(file, Source):
        source = file
    elif isinstance(file, bytes):
        source = Source(partial(io.BytesIO, file), limits.UNPACKED_BYTES)
    elif file.is_file():
        source = Source(partial(file.open, "rb"), limits.STREAMED_BYTES)
    else:  # a pipe can be read only once
        return unpacked(file.read_bytes())
    start = source.start()
    if start.startswith(b"\x1f\x8b"):
        return Source(partial(_gunzipped, source), source.limit)
    if start.startswith(ZIP) and (member := _only_member(source)):
        return Source(partial(_unzipped, source, member), source.limit)
    return source


@contextmanager
def _gunzipped(source: Source) -> Iterator[gzip.GzipFile]:
    with source.open() as stream, gzip.GzipFile(fileobj=stream, mode="rb") as inner:
        yield inner


@contextmanager
def _unzipped(source: Source, member: str) -> Iterator[IO[bytes]]:
    with source.open() as stream, zipfile.ZipFile(stream) as archive, archive.open(member) as inner:
        yield inner


def _only_member(source: Source) -> str | None:
    """None for a workbook, which is a zip file too."""
    with source.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
    if any(member.filename in ("[Content_Types].xml", "mimetype") for member in members):
        return None
    files = [m for m in members if not m.is_dir() and not _is_hidden(m.filename)]
    if len(files) != 1:
        listed = ", ".join(member.filename for member in files[:5])
        raise InputError(f"The zip file must hold one file, and holds {len(files)}: {listed}")
    if files[0].flag_bits & 1:
        raise InputError("The zip file has a password. Unpack it first.")
    require_size(files[0].file_size, source.limit)
    return files[0].filename


def _is_hidden(member: str) -> bool:
    """What macOS and Excel leave beside the data."""
    parts = PurePosixPath(member).parts[-2:]
    return any(part.startswith((".", "__MACOSX", "~$")) for part in parts)
