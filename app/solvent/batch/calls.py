"""The answer to a batch in a request: scored, put in the audit trail, and written out."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import orjson
import polars as pl

from solvent import limits
from solvent.audit.decisions import Origin
from solvent.batch.audited import AUDITED_ROWS, audited, audited_part
from solvent.batch.parts import ScoreOptions, parts_of
from solvent.batch.scored import ScoredPart
from solvent.errors import Fault, InputError
from solvent.fields.bodies import parse_json
from solvent.fields.records import from_records, record_id
from solvent.notes import texts
from solvent.scoring.packed import Packed
from solvent.scoring.scorer import Scorer
from solvent.store.database import Database
from solvent.store.decisions import DecisionRow, decisions
from solvent.tables.reading import Table
from solvent.tables.writing import Format, assemble, encode

_TOO_MANY = "The batch has more than {} rows", "Send it as a file; to score it, as a job."
Parts = Iterator[tuple[ScoredPart, list[DecisionRow]]]


@dataclass(frozen=True)
class Call:
    id: str
    origin: Origin
    body: bytes
    is_json: bool
    options: ScoreOptions
    answer_in: Format | None
    """None for JSON documents."""


@dataclass(frozen=True)
class BatchResult:
    body: bytes
    notes: list[str]
    unstored: list[DecisionRow]
    others: list[str | None]
    """The borrowers who have no decision among `unstored`."""


def answer(scorer: Scorer, call: Call, database: Database | None = None) -> BatchResult:
    """Given a database, decisions are stored as they are made, and not returned."""
    table = Table(call.body, call.options.read, scorer.schema, inputs_only=True)
    pieces: list[bytes] = []
    unstored, others = [], []
    parts = _records(scorer, call) if call.is_json else _file(scorer, call, table)
    for scored, made in parts if database is None else _stored(parts, database):
        if database is None:
            unstored += made
            others += [scored.borrowers[row] for row in scored.scores.rows.faults]
        else:
            others += {*scored.borrowers, *(decision.borrower for decision in made)}
        if call.answer_in is None:
            pieces.append(orjson.dumps(scored.documents)[1:-1])
        else:
            pieces.append(encode(scored.table(), call.answer_in, first=not pieces))
    if call.answer_in is None:
        body = b'{"results":[%s]}' % b",".join(pieces)
    else:
        body = b"".join(assemble(pieces, call.answer_in))
    return BatchResult(body, texts(table.notes), unstored, others)


def answer_in_worker(database: Database, packed: Packed, call: Call) -> BatchResult:
    return answer(packed.scorer(), call, database)


def _stored(parts: Parts, database: Database) -> Parts:
    """Each part is written while the next is scored. By the end, all are on the disk."""
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(lambda: None)
        for scored, made in parts:
            writing.result()
            writing = writer.submit(database.insert_many, decisions, made)
            yield scored, made
        writing.result()


def parse_records(body: bytes) -> tuple[list[Any], dict[str, Any]]:
    """A JSON body's records, and its other keys."""
    document = parse_json(body)
    records = document.pop("records", None) if isinstance(document, dict) else None
    if not isinstance(records, list):
        raise InputError.of([Fault("records", "is required: a list of records")])
    limits.require(len(records), limits.BATCH_ROWS, *_TOO_MANY)
    return records, document


def _file(scorer: Scorer, call: Call, table: Table) -> Parts:
    # All of it is read first: a file that is refused leaves no decisions.
    parts = []
    for part in parts_of(table.frames(), scorer.schema, most=AUDITED_ROWS):
        limits.require(part.first_row + part.frame.height - 1, limits.BATCH_ROWS, *_TOO_MANY)
        parts.append(part)
    return (audited_part(scorer, call.options, part, call.origin, call.id) for part in parts)


def _records(scorer: Scorer, call: Call) -> Parts:
    if call.options.carry:
        raise InputError.of([Fault("carry", "is for files; JSON records come back with their id")])
    records, _ = parse_records(call.body)
    for start in range(0, max(len(records), 1), AUDITED_ROWS):
        some = records[start : start + AUDITED_ROWS]
        scores = scorer.score(from_records(scorer.schema, some), call.options.explain)
        ids = pl.Series("id", [record_id(record) for record in some], dtype=pl.String)
        scored = ScoredPart(scorer, scores, start + 1, ids)
        yield audited(scored, some, call.origin, call.id)
