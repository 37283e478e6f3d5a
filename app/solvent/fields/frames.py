"""Rows from a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError, suggestion
from solvent.fields.history import Panel
from solvent.fields.names import name_key
from solvent.fields.numbers import plain_numbers, to_numbers, to_texts
from solvent.fields.periods import period_numbers
from solvent.fields.rows import Faults, Rows, check
from solvent.fields.schema import Field, Schema, fold
from solvent.notes import Note
from solvent.values import Bools, Floats, Ints

_NOT_A_FRACTION = (
    "% makes it a fraction, but the model knows values such as {}; "
    "write it as a plain number on that scale"
)
_NO_ID = "is empty, so the row's history cannot be found; fill it in on every row"
_LOST = Note.about("history", "lost_history", "an earlier period has an error, and counts as a gap")


def find_column(frame: pl.DataFrame, name: str) -> str | None:
    """The column of this name, whatever its letter case and whatever parts its words."""
    return _found(frame, [name])[name]


def _found(frame: pl.DataFrame, names: Iterable[str]) -> dict[str, str | None]:
    """The closest spelling wins, and no column is taken for two names that differ in earnest."""
    columns = frame.columns
    exact = {*columns}
    found = {name: name if name in exact else None for name in names}
    for key in (fold, name_key):
        if not (absent := [name for name, column in found.items() if column is None]):
            break
        taken, spellings = {*found.values()} if key is name_key else (), defaultdict(list)
        for column in columns:
            if column not in taken:
                spellings[key(column)].append(column)
        for name in absent:
            if len(matches := spellings.get(key(name), [])) > 1:
                message = f"could be any of the columns {matches}; rename them"
                raise InputError.of([Fault(name, message)])
            found[name] = matches[0] if matches else None
    return found


def require_columns(frame: pl.DataFrame, names: Iterable[str]) -> list[str]:
    """The table's own spelling of each name."""
    found = _found(frame, names)
    if absent := [name for name, column in found.items() if column is None]:
        others = [column for column in frame.columns if column not in found.values()]
        faults = [Fault(name, "the file has no such column") for name in absent]
        hint = f" {suggestion(absent[0], others)}" if others else ""
        if "column_1" in frame:
            hint = f" It has no header, so its columns are column_1 to {frame.columns[-1]}."
        raise InputError(f"The file has no column {', '.join(map(repr, absent))}.{hint}", faults)
    return [column for column in found.values() if column is not None]


def id_column(schema: Schema, frame: pl.DataFrame) -> str | None:
    named = schema.id_column and find_column(frame, schema.id_column)
    return named or find_column(frame, "id")


def ids_of(schema: Schema, frame: pl.DataFrame) -> pl.Series | None:
    """The table's ids as text, if it has any."""
    if (name := id_column(schema, frame)) is None:
        return None
    text = frame[name].cast(pl.String)
    return text.str.strip_suffix(".0") if frame[name].dtype.is_float() else text


def entity_numbers(ids: pl.Series) -> Ints:
    """A number per entity, in order of first appearance. A row with no id stands alone."""
    table = ids.cast(pl.String).str.strip_chars().replace("", None).to_frame("id").with_row_index()
    first = pl.when(pl.col("id").is_null()).then("index").otherwise(pl.min("index").over("id"))
    return table.select(first).to_series().to_numpy().astype(np.int64)


def read_cells(fields: Sequence[Field], frame: pl.DataFrame) -> tuple[Floats, Faults]:
    """The matrix of these fields, and the cells that could not be read."""
    by_field = np.empty((len(fields), frame.height))
    faults: Faults = defaultdict(list)
    columns = require_columns(frame, (field.name for field in fields))
    for j, (field, name) in enumerate(zip(fields, columns, strict=True)):
        column = frame.get_column(name)
        if field.kind == "category":
            text = to_texts(column)
            codes = {value: field.code(value) for value in text.unique()}
            by_field[j] = text.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
        elif (plain := plain_numbers(column)) is not None:
            by_field[j] = plain
        else:
            by_field[j], bad = to_numbers(column)
            for row in np.flatnonzero(bad).tolist():
                faults[row].append(Fault(field.name, "must be a number or empty"))
            for row in _percentage_points(field, column, by_field[j]):
                faults[row].append(Fault(field.name, _NOT_A_FRACTION.format(field.example)))
    return np.ascontiguousarray(by_field.T), faults


def _percentage_points(field: Field, column: pl.Series, values: Floats) -> list[int]:
    signed = column.cast(pl.String).str.contains("[%％]").fill_null(False).to_numpy()
    return np.flatnonzero(signed & may_be_points(field, values)).tolist()


def may_be_points(field: Field, fractions: Floats) -> Bools:
    """Where `0.8%`, read as 0.008, may be meant for a model that was trained on 0.8.

    Each value is judged by itself and the model. A field of fractions leaves no doubt.
    """
    (low, high), typical = field.seen, abs(field.typical)
    scale_unknown = np.isinf(high) and not typical  # as in training
    if field.percent or max(-low, high) <= 2 or scale_unknown:
        return np.zeros(len(fractions), bool)
    points_fit = (low <= 100 * fractions) & (100 * fractions <= high)
    points_nearer = np.abs(fractions) < (typical / 10 or np.inf)
    doubtful = points_fit | points_nearer if typical >= 2 else points_fit & points_nearer
    return np.asarray(doubtful & (fractions != 0))


def panel_of(schema: Schema, frame: pl.DataFrame) -> Panel:
    """The entities and periods of a table, for a model with history."""
    ids, times = require_columns(frame, schema.panel_columns)
    return Panel(entity_numbers(frame[ids]), period_numbers(frame[times], schema.frequency)[0])


def from_frame(schema: Schema, frame: pl.DataFrame) -> Rows:
    """For a model with history, the table must hold all of an entity's periods."""
    x, faults = read_cells(schema.inputs, frame)
    if not schema.needs_history:
        return check(schema, x, faults)
    ids, _ = require_columns(frame, schema.panel_columns)
    for row in frame[ids].is_null().arg_true():
        faults[row].append(Fault(ids, _NO_ID))
    panel = panel_of(schema, frame)
    rows = check(schema, x, faults, panel)
    _warn_of_lost_history(schema, rows, panel)
    return rows


def _warn_of_lost_history(schema: Schema, rows: Rows, panel: Panel) -> None:
    """A refused row is a gap for the rows after it, which changes their PDs."""
    refused = np.zeros(len(rows))
    refused[[row for row, faults in rows.faults.items() if faults[0].field != "features"]] = 1
    if refused.any():
        earlier = range(1, schema.look_back + 1)
        lost = np.any([panel.shift(refused, back) == 1 for back in earlier], axis=0)
        for row in np.flatnonzero(lost).tolist():
            rows.warnings[row].append(_LOST)
