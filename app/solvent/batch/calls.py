"""The answer to a batch in a request: scored, put in the audit trail, and written out."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import orjson
import polars as pl

from solvent import limits
from solvent.audit.decisions import Origin, about
from solvent.batch.audited import AuditedPart, audited_part, audited_records
from solvent.batch.parts import ScoreOptions, parts_of
from solvent.batch.scored import ScoredPart
from solvent.errors import Fault, InputError
from solvent.fields.bodies import parse_json
from solvent.fields.records import from_records, record_id
from solvent.notes import texts
from solvent.scoring.packed import Packed
from solvent.scoring.scorer import Scorer
from solvent.store import batches, retries
from solvent.store.database import Database
from solvent.store.entries import Entry
from solvent.store.retries import Retry
from solvent.tables.reading import Table
from solvent.tables.text import naming_the_encoding
from solvent.tables.writing import Format, assemble, encode

_TOO_MANY = "The batch has more than {} rows", "Send it as a file; to score it, as a job."
PART_ROWS = 8_000
"""Enough to make a part's overhead small. Other writers wait while one is stored."""
Parts = Iterator[AuditedPart]


@dataclass(frozen=True)
class Call:
    id: str
    origin: Origin
    body: bytes
    is_json: bool
    options: ScoreOptions
    answer_in: Format | None
    """None for JSON documents."""
    retry: Retry | None = None
    is_retry: bool = False
    """Its id is then the first try's, and only what that did not store is stored."""


@dataclass
class BatchResult:
    body: bytes = b""
    notes: list[str] = field(default_factory=list)
    labels: Counter[bool] = field(default_factory=Counter)
    """Of the decisions that this call stored, by whether the label is `default`."""
    stored: list[tuple[str | None, int]] = field(default_factory=list)
    """The subjects of their entries, each with its count of decisions."""


def answer(database: Database, scorer: Scorer, call: Call) -> BatchResult:
    """Each part is written while the next is scored. By the end, all are on the disk."""
    table = Table(call.body, call.options.read, scorer.schema, inputs_only=True)
    result, pieces = BatchResult(), list[bytes]()
    claim: list[Entry] = []
    if call.retry and not call.is_retry:
        claim.append(retries.for_batch(about(scorer, call.origin), call.id, call.retry))

    def store(part: AuditedPart, first: list[Entry]) -> None:
        new = [*first, *part.entries, *(part.refused if call.retry else ())]
        if new and batches.add(database, call.id, part.rows, new):
            result.labels += part.labels
            result.stored += [(entry.subject, entry.block_rows or 1) for entry in part.entries]

    with ThreadPoolExecutor(1) as writer, naming_the_encoding(table.notes):
        writing: Future[None] = writer.submit(lambda: None)
        for part in _records(scorer, call) if call.is_json else _file(scorer, call, table):
            pieces.append(_encoded(part.scored, call.answer_in, first=not pieces))
            writing.result()
            writing, claim = writer.submit(store, part, claim), []
        writing.result()
    if call.answer_in is None:
        result.body = b'{"results":[%s]}' % b",".join(pieces)
    else:
        result.body = b"".join(assemble(pieces, call.answer_in))
    result.notes = texts(table.notes)
    return result


def answer_in_worker(database: Database, packed: Packed, call: Call) -> BatchResult:
    return answer(database, packed.scorer(), call)


def _encoded(scored: ScoredPart, kind: Format | None, first: bool) -> bytes:
    if kind is None:
        return orjson.dumps(scored.documents)[1:-1]
    return encode(scored.table(), kind, first)


def parse_records(body: bytes) -> tuple[list[Any], dict[str, Any]]:
    """A JSON body's records, and its other keys."""
    document = parse_json(body)
    records = document.pop("records", None) if isinstance(document, dict) else None
    if not isinstance(records, list):
        raise InputError.of([Fault("records", 'is required: the body is {"records": [...]}')])
    limits.require(len(records), limits.BATCH_ROWS, *_TOO_MANY)
    return records, document


def _file(scorer: Scorer, call: Call, table: Table) -> Parts:
    # All of it is read first: a file that is refused leaves no decisions.
    parts = []
    for part in parts_of(table.frames(), scorer.schema, most=PART_ROWS):
        limits.require(part.first_row + part.frame.height - 1, limits.BATCH_ROWS, *_TOO_MANY)
        parts.append(part)
    return (audited_part(scorer, call.options, part, call.origin, call.id) for part in parts)


def _records(scorer: Scorer, call: Call) -> Parts:
    if call.options.carry:
        raise InputError.of([Fault("carry", "is for files; JSON records come back with their id")])
    records, _ = parse_records(call.body)
    for start in range(0, max(len(records), 1), PART_ROWS):
        some = records[start : start + PART_ROWS]
        scores = scorer.score(from_records(scorer.schema, some), call.options.explain)
        ids = pl.Series("id", [record_id(record) for record in some], dtype=pl.String)
        scored = ScoredPart(scorer, scores, start + 1, ids)
        yield audited_records(scored, some, call.origin, call.id)
