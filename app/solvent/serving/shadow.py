"""The challenger scores what the champion was sent, later and in bulk, so nobody waits for it."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson
import polars as pl
from pydantic_core import from_json

from solvent.audit.decisions import feature_rows
from solvent.errors import InputError
from solvent.fields.frames import from_frame
from solvent.fields.records import from_records
from solvent.fields.rows import Rows
from solvent.fields.schema import Schema
from solvent.serving.live import LiveModels
from solvent.store import marks, search
from solvent.store.blocks import Block, batch_of, decision_ids
from solvent.store.database import CHUNK
from solvent.store.decisions import record_in
from solvent.store.entries import DECISION, Entry

_MOST_WAITING = 200_000
"""Entries."""


class Shadow:
    def __init__(self, models: LiveModels) -> None:
        self._models = models
        self._singles: deque[str] = deque()
        self._batches: deque[str] = deque()
        self.scored: Counter[tuple[str, str]] = Counter()
        """By model and result."""

    def offer(self, made: Sequence[tuple[str | None, int]], model: str) -> None:
        """The subjects of stored entries, each with its count of decisions.

        When the challenger cannot keep up, it misses decisions; the champion never waits.
        """
        if model not in self._models.challengers:
            return
        for subject, count in made:
            waiting = self._singles if count == 1 else self._batches
            if len(waiting) < _MOST_WAITING:
                waiting.append(str(subject))
            else:
                self.scored[model, "dropped"] += count

    def catch_up(self) -> None:
        self._drain()
        while self._batches:
            self._score([self._batches.popleft()])
            self._drain()

    def _drain(self) -> None:
        for _ in range(0, len(self._singles), CHUNK):
            self._score([self._singles.popleft() for _ in range(min(CHUNK, len(self._singles)))])

    def _score(self, subjects: list[str]) -> None:
        database, alike = self._models.catalogue.database, defaultdict(list)
        with _half_the_time():
            found = (h for h in search.having(database, "subject", subjects) if h.kind == DECISION)
            for entry in (stored.entry for stored in search.loaded(database, found)):
                challenger = self._models.challengers.get(entry.model)
                if challenger and challenger.version != entry.version:
                    alike[challenger, _source(entry)].append(entry)
            for (challenger, source), entries in alike.items():
                ids, inputs = _inputs(entries)
                rows = _rows(challenger.schema, inputs, from_file=source is not None)
                pds = {}
                if rows is not None:
                    pairs = enumerate(zip(ids, challenger.pd(rows.values).tolist(), strict=True))
                    pds = dict(pair for row, pair in pairs if row not in rows.faults)
                marks.add(database, marks.SHADOW, pds, version=challenger.version)
                self.scored[challenger.name, "scored"] += len(pds)
                self.scored[challenger.name, "refused"] += len(ids) - len(pds)


def _source(entry: Entry) -> str | None:
    """What the rows of one file have in common, since they are read together. None for JSON."""
    if entry.block_rows:
        return entry.subject if Block(entry).from_file else None
    return batch_of(entry.subject) if orjson.loads(entry.document).get("file") else None


def _inputs(entries: list[Entry]) -> tuple[list[str], list[Any]]:
    ids: list[str] = []
    texts: list[str | bytes] = []
    for entry in entries:
        if entry.block_rows:
            decided = Block(entry).decided()
            ids += decision_ids(decided.batch, decided.rows).to_list()
            texts += decided.records()
        else:
            ids.append(str(entry.subject))
            texts.append(record_in(entry))
    return ids, [from_json(text) for text in texts]


def _rows(schema: Schema, records: list[Any], from_file: bool) -> Rows | None:
    """A file's columns that the champion did not read are still as they were written."""
    if not from_file:
        return from_records(schema, records)
    try:
        frame = pl.DataFrame([record["features"] for record in records], infer_schema_length=None)
        if not schema.needs_history:
            return from_frame(schema, frame)
        pairs = zip(records, feature_rows(schema, frame), strict=True)
    except InputError:  # the file lacks one of its columns
        return None
    return from_records(schema, [record | {"features": read} for record, read in pairs])


@contextmanager
def _half_the_time() -> Iterator[None]:
    """A backlog must leave the interpreter to the requests."""
    start = time.perf_counter()
    yield
    time.sleep(min(time.perf_counter() - start, 0.1))
