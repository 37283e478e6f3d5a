"""Rows from JSON records: `{"id": …, "features": {…}, "history": [{…}]}`."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf, nan
from typing import Any

import numpy as np

from solvent.errors import Fault, InputError
from solvent.fields.history import Panel
from solvent.fields.periods import read_periods
from solvent.fields.rows import LARGEST, Faults, Rows, check
from solvent.fields.schema import Schema
from solvent.notes import Note

_KEYS = frozenset({"id", "features", "history"})
_ABSENT = object()


def record_id(record: Any) -> str | None:
    """The caller's id for the borrower, as text."""
    value = record.get("id") if isinstance(record, dict) else None
    return str(value) if type(value) in (str, int) else None


def from_records(schema: Schema, records: Sequence[Any]) -> Rows:
    faults: Faults = defaultdict(list)
    unused: dict[int, list[str]] = {}
    cells = []
    for row, record in enumerate(records):
        found: list[Fault] = []
        features = _features(record, found)
        cells.append(_read(schema, features, found))
        if found:
            faults[row] = found
        elif features and (len(features) > len(schema.inputs) or not _KEYS.issuperset(record)):
            unused[row] = _unused(schema, record)

    if schema.needs_history:
        rows = _with_history(schema, records, cells, faults)
    else:
        rows = check(schema, np.array(cells, float).reshape(len(cells), len(schema.inputs)), faults)
    for row, keys in unused.items():
        rows.warnings[row].extend(
            Note.about(key, "unused", "not used by this model") for key in keys
        )
    return rows


def _features(record: Any, faults: list[Fault]) -> dict[str, Any] | None:
    features = record.get("features") if isinstance(record, dict) else None
    if not isinstance(features, dict):
        faults.append(Fault("features", "is required: an object of field names and values"))
        return None
    if record.get("id") is not None and record_id(record) is None:
        faults.append(Fault("id", "must be text or a whole number"))
    return features


def _unused(schema: Schema, record: dict[str, Any]) -> list[str]:
    used = {*schema.input_names, schema.id_column, schema.time_column}
    return [k for k in record if k not in _KEYS] + [k for k in record["features"] if k not in used]


def _read(schema: Schema, features: dict[str, Any] | None, faults: list[Fault]) -> list[float]:
    if features is None:
        return [nan] * len(schema.inputs)
    cells = []
    for name, code in schema.input_coders:
        value = features.get(name, _ABSENT)
        kind = type(value)
        if code is None and (kind is float or kind is int):
            # JSON has null for a missing value, so NaN is a fault, as is a number that overflows.
            cell = value if -LARGEST <= value <= LARGEST else inf
        elif value is None:
            cell = nan
        elif code is not None and kind in (str, int, float, bool):
            cell = code(str(value))
        else:
            cell = nan
            wanted = "must be text or null" if code else "must be a number or null"
            absent = "is required; send null if it is unknown"
            faults.append(Fault(name, absent if value is _ABSENT else wanted))
        cells.append(cell)
    return cells


def _with_history(
    schema: Schema, records: Sequence[Any], cells: list[list[float]], faults: Faults
) -> Rows:
    """Stack each record's earlier periods below the records, as a file would hold them."""
    count = len(records)
    owners, periods = list(range(count)), [0] * count
    for row, record in enumerate(records):
        if row in faults:
            continue
        try:
            history, (periods[row], *earlier) = _history(schema, record)
        except InputError as error:
            faults[row].extend(error.faults)
            continue
        for entry, period in zip(history, earlier, strict=True):
            found: list[Fault] = []
            cells.append(_read(schema, entry, found))
            if found:
                faults[len(owners)] = found
            owners.append(row)
            periods.append(period)

    x = np.array(cells, float).reshape(len(cells), len(schema.inputs))
    panel = Panel(np.array(owners, dtype=np.int64), np.array(periods, dtype=np.int64))
    rows = check(schema, x, faults, panel)
    for at in [at for at in faults if at >= count]:
        where = f"history[{owners[count:at].count(owners[at])}]"
        # An earlier period with nothing in it is only a gap.
        if real := [fault for fault in faults.pop(at) if fault.field != "features"]:
            faults[owners[at]].extend(Fault(f"{where}.{f.field}", f.message) for f in real)
    return rows.leading(count)


def _history(schema: Schema, record: dict[str, Any]) -> tuple[list[dict[str, Any]], list[int]]:
    """A record's earlier rows, and the periods of the record and of each of them."""
    history, time = record.get("history"), str(schema.time_column)
    if not isinstance(history, list) or not all(isinstance(entry, dict) for entry in history):
        message = "is required: a list of earlier periods' rows; send [] if there are none"
        raise InputError.of([Fault("history", message)])
    written = [entry.get(time) for entry in (record["features"], *history)]
    texts = ["" if period is None else str(period) for period in written]
    periods, _ = read_periods(texts, time, schema.frequency)
    if any(period >= periods[0] for period in periods[1:]):
        raise InputError.of(
            [Fault("history", f"must hold only periods before the record's {time}")]
        )
    return history, periods
