"""Scores as the audit trail keeps them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from solvent.fields.frames import ids_of, panel_of, read_cells, require_columns
from solvent.fields.periods import period_label
from solvent.fields.records import record_id
from solvent.fields.rows import NEW_CATEGORY, Rows
from solvent.fields.schema import UNSEEN, Schema
from solvent.scoring.scorer import Scorer
from solvent.store.blocks import Features
from solvent.store.borrowers import borrower_key
from solvent.store.decisions import single
from solvent.store.entries import DECISION, Entry
from solvent.store.retries import Retry
from solvent.values import Floats


class Origin(NamedTuple):
    caller: str
    """The name of the key."""
    request_id: str


def about(scorer: Scorer, origin: Origin) -> Entry:
    """What all of one request's decisions have in common."""
    return Entry(DECISION, origin.caller, scorer.name, scorer.version, scorer.uid)


def decision_of(
    scorer: Scorer,
    rows: Rows,
    row: int,
    record: Any,
    sent: bytes,
    result: dict[str, Any],
    origin: Origin,
    retry: Retry | None,
) -> Entry:
    """`sent` is the record's own text, and `result` holds its `decision_id`."""
    cells = cells_of(rows, row) if row in rows.warnings else rows.values[row]
    borrower, document = borrower_of(scorer.schema, record), {"request_id": origin.request_id}
    if retry:
        document["request"] = retry.request
    key = borrower and borrower_key(borrower)
    made = key, cells.tobytes(), sent, result, document
    return single(about(scorer, origin), *made, retry.key if retry else None)


def cells_of(rows: Rows, at: int | slice = slice(None)) -> Floats:
    return np.where(rows.states[at] == NEW_CATEGORY, UNSEEN, rows.values[at])


def borrower_of(schema: Schema, record: Any) -> str | None:
    """A record's id or, failing that, the training file's id column among its features."""
    if (borrower := record_id(record)) is not None:
        return borrower
    features = record.get("features") if isinstance(record, dict) else None
    return record_id({"id": features.get(schema.id_column)}) if isinstance(features, dict) else None


def features_of(schema: Schema, frame: pl.DataFrame) -> Features:
    """A table's rows as the features for which `/score` gives the same results."""
    x, _ = read_cells(schema.inputs, frame)
    columns = require_columns(frame, schema.input_names)
    read = {*columns, *schema.input_names}
    features: dict[str, pl.Series | Floats] = {n: frame[n] for n in frame.columns if n not in read}
    for field, column, values in zip(schema.inputs, columns, x.T, strict=True):
        if field.kind == "category":
            gaps = np.flatnonzero(np.isnan(values))
            features[field.name] = frame[column].cast(pl.String).clone().scatter(gaps, None)
        else:
            features[field.name] = values
    return features


def feature_rows(schema: Schema, frame: pl.DataFrame) -> list[dict[str, Any]]:
    return pl.DataFrame(features_of(schema, frame), nan_to_null=True).to_dicts()


def records_of(schema: Schema, frame: pl.DataFrame, rows: Rows) -> list[dict[str, Any]]:
    """The same as whole records, with their ids and histories."""
    found = ids_of(schema, frame)
    ids = [None] * frame.height if found is None else found.to_list()
    features = feature_rows(schema, frame)
    records = [{"id": i, "features": row} for i, row in zip(ids, features, strict=True)]
    if schema.needs_history:
        for record, history in zip(records, _histories(schema, frame, features, rows), strict=True):
            record["history"] = history
    return records


def _histories(
    schema: Schema, frame: pl.DataFrame, features: list[dict[str, Any]], read: Rows
) -> Iterator[list[dict[str, Any]]]:
    """Each row's earlier periods, as far back as the model looks. A refused row is a gap."""
    assert schema.frequency
    panel, time_column = panel_of(schema, frame), str(schema.time_column)
    (written,) = require_columns(frame, [time_column])
    known = {}
    for row, period in enumerate(panel.periods.tolist()):
        if row not in read.faults:
            features[row].pop(written)
            features[row][time_column] = period_label(period, schema.frequency)
            known[row] = {n: features[row][n] for n in (time_column, *schema.input_names)}
    earlier = [panel.earlier(back).tolist() for back in range(schema.look_back, 0, -1)]
    for rows in zip(*earlier, strict=True):
        yield [known[row] for row in rows if row in known]
