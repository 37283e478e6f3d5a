"""Scores as rows of the audit trail."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson
import polars as pl
from pydantic_core import to_json

from solvent.fields.frames import ids_of, panel_of, read_cells, require_columns
from solvent.fields.periods import period_label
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
    assert schema.frequency
    panel, time_column = panel_of(schema, frame), str(schema.time_column)
    (written,) = require_columns(frame, [time_column])
    known = {}
    for row, period in enumerate(panel.periods.tolist()):
        if row not in scores.rows.faults:
            features[row].pop(written)
            features[row][time_column] = period_label(period, schema.frequency)
            known[row] = {n: features[row][n] for n in (time_column, *schema.input_names)}
    earlier = [panel.earlier(back).tolist() for back in range(schema.look_back, 0, -1)]
    for rows in zip(*earlier, strict=True):
        yield [known[row] for row in rows if row in known]
