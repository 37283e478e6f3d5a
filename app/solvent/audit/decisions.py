"""Scores as rows of the audit trail."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl
from pydantic_core import to_json

from solvent.fields.frames import entity_numbers, ids_of, read_cells, require_columns
from solvent.fields.periods import period_label, period_numbers
from solvent.fields.records import record_id
from solvent.fields.rows import NEW_CATEGORY
from solvent.fields.schema import UNSEEN, Schema
from solvent.scoring.scorer import Scorer, Scores
from solvent.store.decisions import DecisionRow, borrower_key


class Origin(NamedTuple):
    caller: str
    """The name of the key."""
    request_id: str


def decision_of(
    scorer: Scorer,
    scores: Scores,
    row: int,
    record: Any,
    result: dict[str, Any],
    origin: Origin,
    sent: str | None = None,
) -> DecisionRow:
    """`result` holds its `decision_id`. `sent` is the record's own text, where there is one."""
    cells = scores.rows.values[row]
    if row in scores.rows.warnings:
        cells = np.where(scores.rows.states[row] == NEW_CATEGORY, UNSEEN, cells)
    borrower = borrower_of(scorer.schema, record)
    return DecisionRow(
        result["decision_id"],
        time.time(),
        scorer.name,
        scorer.version,
        scorer.uid,
        None if borrower is None else borrower_key(borrower),
        *origin,
        result["pd"],
        result["grade"],
        result["label"],
        cells.tobytes(),
        sent or to_json(record, bytes_mode="base64", fallback=str).decode(),
        orjson.dumps(result).decode(),
    )


def decisions_of(
    scorer: Scorer,
    scores: Scores,
    records: Sequence[Any],
    results: list[dict[str, Any]],
    origin: Origin,
    batch: str,
    first_row: int = 1,
) -> list[DecisionRow]:
    """A decision per scored row, whose result gains its `decision_id`.

    The same batch and row give the same id, so a part of a job can be stored twice.
    """
    made = []
    for row, record in enumerate(records):
        if row not in scores.rows.faults:
            results[row] = {"decision_id": f"{batch}-{first_row + row:09}", **results[row]}
            made.append(decision_of(scorer, scores, row, record, results[row], origin))
    return made


def borrower_of(schema: Schema, record: Any) -> str | None:
    """A record's id or, failing that, the training file's id column among its features."""
    if (borrower := record_id(record)) is not None:
        return borrower
    features = record.get("features") if isinstance(record, dict) else None
    return record_id({"id": features.get(schema.id_column)}) if isinstance(features, dict) else None


def records_of(schema: Schema, frame: pl.DataFrame, scores: Scores) -> list[dict[str, Any]]:
    """A table's rows as the records for which `/score` gives the same results."""
    x, _ = read_cells(schema.inputs, frame)
    columns = require_columns(frame, schema.input_names)
    inputs = []
    for j, (field, column) in enumerate(zip(schema.inputs, columns, strict=True)):
        values = pl.Series(field.name, x[:, j], nan_to_null=True)
        if field.kind == "category":
            text = frame[column].cast(pl.String)
            values = pl.select(pl.when(values.is_not_null()).then(text)).to_series()
        inputs.append(values.alias(field.name))
    found = ids_of(schema, frame)
    ids = [None] * frame.height if found is None else found.to_list()
    features = frame.drop(columns).with_columns(inputs).to_dicts()
    records = [{"id": i, "features": row} for i, row in zip(ids, features, strict=True)]
    if schema.needs_history:
        for record, history in zip(
            records, _histories(schema, frame, features, scores), strict=True
        ):
            record["history"] = history
    return records


def _histories(
    schema: Schema, frame: pl.DataFrame, features: list[dict[str, Any]], scores: Scores
) -> Iterator[list[dict[str, Any]]]:
    """Each row's earlier periods, as far back as the model looks. A refused row is a gap."""
    time_column = str(schema.time_column)
    ids, times = require_columns(frame, (str(schema.id_column), time_column))
    periods, frequency = period_numbers(frame[times], schema.frequency)
    places = list(zip(entity_numbers(frame[ids]).tolist(), periods.tolist(), strict=True))
    known = {}
    for row, (entity, period) in enumerate(places):
        if row not in scores.rows.faults:
            features[row].pop(times)
            features[row][time_column] = period_label(period, frequency)
            known[entity, period] = {
                n: features[row][n] for n in (time_column, *schema.input_names)
            }
    back = max(field.derived.periods for field in schema.fields if field.derived)
    for entity, period in places:
        yield [known[entity, p] for p in range(period - back, period) if (entity, p) in known]
