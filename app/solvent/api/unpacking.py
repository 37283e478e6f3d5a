"""Compressed requests, and a bound on the memory that they take once they are unpacked."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from solvent import limits
from solvent.errors import InputError, SolventError, UnavailableError

GZIP = b"\x1f\x8b"
_DAMAGED = (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile)


class UnsupportedMediaError(SolventError):
    status = 415


def gunzipped(body: bytes, most: int) -> bytes:
    """The start of the content, if there is more than `most` bytes."""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
            return stream.read(most)
    except _DAMAGED as error:
        raise InputError(f"The body is not a whole gzip file: {error}.") from error


def inflated(body: bytes, limit: int) -> bytes:
    content = gunzipped(body, limit + 1)
    limits.require(len(content), limit, "Unpacked, the body is over {} bytes")
    return content


def unpacked_size(body: bytes, enough: int) -> int:
    """Counted without keeping the content, and no further than just past `enough`."""
    size = 0
    with suppress(*_DAMAGED):  # the reader will say what is wrong with it
        if body.startswith(GZIP):
            with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
                while size <= enough and (block := stream.read(limits.MB)):
                    size += len(block)
        elif body.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                size = sum(member.file_size for member in archive.infolist())
        elif body.startswith(b"PAR1"):
            from pyarrow import parquet

            stated = parquet.read_metadata(io.BytesIO(body))
            size = sum(stated.row_group(k).total_byte_size for k in range(stated.num_row_groups))
    return max(size, len(body))


class MemoryBudget:
    """The unpacked bytes of the files that a worker holds. For the event loop's own thread."""

    def __init__(self, megabytes: int) -> None:
        self.size, self._taken = megabytes * limits.MB, 0

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Small requests are bounded by their number, and never wait on large ones."""
        limits.require(
            size, self.size, "Unpacked, the file is over {} bytes", "Split it, or send it as a job."
        )
        counted = size if size > limits.RECORD_BYTES else 0
        if self._taken + counted > self.size:
            raise UnavailableError("Other large files are being worked on. Try again shortly.")
        self._taken += counted
        try:
            yield
        finally:
            self._taken -= counted
