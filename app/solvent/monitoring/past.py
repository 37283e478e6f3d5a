"""Stored decisions, read again as applicants for any version of their model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from math import isnan
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json

from solvent.fields.frames import from_frame
from solvent.fields.numbers import to_numbers
from solvent.fields.records import from_records
from solvent.fields.rows import Rows
from solvent.fields.schema import Schema
from solvent.store import search
from solvent.store.blocks import Block
from solvent.store.database import Database
from solvent.store.decisions import Selection, holders, record_in
from solvent.store.marks import OUTCOME, Marks
from solvent.values import Floats

Part = pl.DataFrame | list[Any]
"""A batch's features, which stay in columns since that is many times quicker; or else records."""
_Entry = tuple[pl.DataFrame | list[Any], list[str | None], list[float]]
"""Its features or its records' JSON, and each decision's borrower and outcome."""


@dataclass(frozen=True)
class PastApplicants:
    parts: list[Part]
    y: Floats

    @classmethod
    def of(cls, database: Database, selection: Selection) -> "PastApplicants":
        """Each borrower once: by the first decision that has an outcome, or else by the last."""
        sent, kept = [], dict[object, tuple[int, int, float]]()
        for k, (inputs, borrowers, outcomes) in enumerate(_entries(database, selection)):
            sent.append(inputs)
            for row, (borrower, outcome) in enumerate(zip(borrowers, outcomes, strict=True)):
                key = borrower or (k, row)
                if key not in kept or isnan(kept[key][2]):
                    kept[key] = k, row, outcome
        chosen, rows = sorted(kept.values()), defaultdict(list)
        for k, row, _ in chosen:
            rows[k].append(row)
        parts: list[Part] = []
        for k, at in rows.items():
            if isinstance(inputs := sent[k], pl.DataFrame):
                parts.append(inputs[at])
            elif parts and isinstance(last := parts[-1], list):
                last += (from_json(inputs[row]) for row in at)
            else:
                parts.append([from_json(inputs[row]) for row in at])
        return cls(parts, np.array([outcome for *_, outcome in chosen], float))

    def rows(self, schema: Schema) -> Rows:
        read = [_read(part, schema) for part in self.parts]
        inputs, values, states = (
            np.concatenate(arrays)
            for arrays in zip(*((r.inputs, r.values, r.states) for r in read), strict=True)
        )
        whole, start = Rows(inputs, values, states, defaultdict(list), defaultdict(list)), 0
        for rows in read:
            whole.faults.update({start + row: found for row, found in rows.faults.items()})
            whole.warnings.update({start + row: found for row, found in rows.warnings.items()})
            start += len(rows)
        return whole

    def column(self, name: str) -> pl.Series | None:
        """A feature as text, if any decision has it."""
        values = [value for part in self.parts for value in _feature(part, name)]
        column = pl.Series(name, [None if v is None else str(v) for v in values], pl.String)
        return None if column.is_null().all() else column


def _entries(database: Database, selection: Selection) -> Iterator[_Entry]:
    for group in search.by_size(holders(database, selection)):
        known = Marks(database, [header.subject for header in group])
        for stored in search.loaded_at_once(database, group):
            entry = stored.entry
            if not entry.block_rows:
                outcome = known.on_single(OUTCOME, entry.subject)[0]
                yield [record_in(entry)], [entry.borrower], [outcome]
                continue
            block = Block(entry)
            outcomes = known.on_block(OUTCOME, entry.subject, block.rows)[0]
            inputs = block.decided().inputs
            is_json = isinstance(inputs, pl.Series)
            sent = list(inputs) if is_json else pl.DataFrame(inputs, nan_to_null=True)
            yield sent, block.borrowers.to_list(), outcomes.tolist()


def _feature(part: Part, name: str) -> Sequence[Any]:
    if isinstance(part, list):
        return [record["features"].get(name) for record in part]
    return part[name].to_list() if name in part else [None] * part.height


def _read(part: Part, schema: Schema) -> Rows:
    if isinstance(part, list):
        return _reread(part, schema)
    if schema.needs_history or not {*schema.input_names} <= {*part.columns}:
        # As records, rows that lack something are refused one by one, and the others are kept.
        return _reread([{"features": row} for row in part.to_dicts()], schema)
    return from_frame(schema, part)


def _reread(records: Sequence[Any], schema: Schema) -> Rows:
    """Of a file, the trail holds the columns that its version did not read as text."""
    if not (rows := from_records(schema, records)).faults:
        return rows
    read = [record | {"features": dict(record["features"])} for record in records]
    for name in (f.name for f in schema.inputs if f.kind == "number"):
        written = [r["features"] for r in read if isinstance(r["features"].get(name), str)]
        numbers, bad = to_numbers(pl.Series([row[name] for row in written], dtype=pl.String))
        for row, number in compress(zip(written, numbers.tolist(), strict=True), ~bad):
            row[name] = None if np.isnan(number) else number
    return from_records(schema, read)
