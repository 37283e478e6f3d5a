"""A job's upload and its result, as the database holds them."""

import hashlib
import io
import time
from collections.abc import Iterator
from typing import Any

import polars as pl

from solvent import limits
from solvent.audit.decisions import Origin
from solvent.batch.parts import ScoreOptions
from solvent.errors import ConflictError, InputError
from solvent.scoring.packed import Packed
from solvent.scoring.scorer import Scorer
from solvent.store import jobs
from solvent.store.database import Database
from solvent.store.entries import new_id
from solvent.store.jobs import Job, Piece
from solvent.tables.sources import Source
from solvent.tables.writing import Format, assemble, encode

CHUNK = limits.MB
_SILENCE = 600
"""Seconds after which an upload that has stopped is cleared away."""


class JobUpload:
    """A job on its way in. Its model is stored with it, so it keeps that version come what may."""

    def __init__(
        self, database: Database, scorer: Scorer, options: ScoreOptions, origin: Origin
    ) -> None:
        self._database, self._digest, self._rest = database, hashlib.sha256(), b""
        packed, now = Packed.of(scorer), time.time()
        model = packed.name, packed.version, packed.uid
        self.job = Job(
            new_id(), now, *model, *origin, options.model_dump_json(), lease=now + _SILENCE
        )
        jobs.add(database, self.job)
        for name, content in packed.files:
            self._change(Piece("model", name, content), lease=time.time() + _SILENCE)

    def write(self, content: bytes) -> None:
        self._digest.update(content)
        self._rest += content
        while len(self._rest) >= CHUNK:
            self._store()

    def finish(self) -> bytes:
        """Store the rest, and give the file's hash."""
        if self._rest:
            self._store()
        if not self.job.size:
            raise InputError("The file is empty.")
        return self._digest.digest()

    def queue(self) -> None:
        self._change(state="queued", lease=0.0, sha256=self._digest.hexdigest())

    def _store(self) -> None:
        chunk, self._rest, size = self._rest[:CHUNK], self._rest[CHUNK:], self.job.size
        piece = Piece("input", str(size // CHUNK), chunk)
        self._change(piece, size=size + len(chunk), lease=time.time() + _SILENCE)

    def _change(self, piece: Piece | None = None, **values: Any) -> None:
        changed = jobs.change(self._database, self.job, piece, **values)
        if changed is None:
            raise ConflictError("The upload stalled and was cleared away. Send it again.")
        self.job = changed


class _Stored(io.RawIOBase):
    """An upload, read where it lies: no copy is left on a disk when a worker is killed."""

    def __init__(self, database: Database, job: Job) -> None:
        self._database, self._job, self._at = database, job, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(offset + (0, self._at, self._job.size)[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._job.size:
            return 0
        number, start = divmod(self._at, CHUNK)
        chunk = jobs.piece(self._database, self._job.id, "input", str(number))
        found = chunk[start : start + len(buffer)]
        buffer[: len(found)] = found
        self._at += len(found)
        return len(found)


def source_of(database: Database, job: Job) -> Source:
    return Source(lambda: io.BufferedReader(_Stored(database, job), CHUNK), limits.STREAMED_BYTES)


def scorer_of(database: Database, job: Job) -> Scorer:
    files = tuple(jobs.pieces_of(database, job.id, "model"))
    return Packed(files, job.model, job.version, job.uid).scorer()


def result_piece(first_row: int, table: pl.DataFrame) -> Piece:
    buffer = io.BytesIO()
    table.write_ipc(buffer, compression="zstd")
    return Piece("result", f"{first_row:012}", buffer.getvalue())


def result(database: Database, job_id: str, kind: Format) -> Iterator[bytes]:
    stored = enumerate(jobs.pieces_of(database, job_id, "result"))
    return assemble((encode(pl.read_ipc(p), kind, first=not k) for k, (_, p) in stored), kind)


def whole_result(database: Database, job_id: str, kind: Format) -> bytes:
    return b"".join(result(database, job_id, kind))
