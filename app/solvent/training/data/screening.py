"""Columns that cannot help to predict: ids, dates, free text and constants."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from solvent.fields.periods import period_faults
from solvent.fields.schema import Field
from solvent.training.data import names
from solvent.training.data.inference import are_whole
from solvent.values import Floats

IDS = ID, _ROW_NUMBER, TEXT = "it is an id", "it is a row number", "it is an id or free text"
DATES = "it holds dates, which will be new to the model in use"
_FEW = 20
"""A column with no more values than this is never an id."""
_SHORT_YEAR = re.compile(r"^(\d\d?[-/]\w+[-/])(\d\d)$")


def why_useless(field: Field, column: Floats, entities: int) -> str | None:
    """Why a column cannot help to predict, if it cannot."""
    if why := why_flat(column):
        return why
    known = column[~np.isnan(column)]
    values = np.unique(known)
    if not are_whole(values):
        return None
    if _are_dates(field, values):
        return DATES
    if len(values) <= _FEW:
        return None
    if names.is_id(field.name) and len(values) > min(100, len(known) / 10):
        return ID
    if field.kind == "category":
        return TEXT if len(values) > min(len(known), entities) / 2 else None
    if len(values) < len(column):
        return None
    if np.ptp(values) < 1.5 * len(values):
        return _ROW_NUMBER
    # Amounts spread over lengths, or else are short, and are seldom in order.
    shortest, longest = (len(f"{value:.0f}") for value in values[[0, -1]])
    hinted = (np.diff(known) > 0).all() or names.hints_at_serial(field.name)
    serial = shortest == longest >= (6 if hinted else 9) and values[0] > 0
    return ID if serial or names.is_key(field.name) else None


def why_flat(column: Floats) -> str | None:
    if np.isnan(column).all():
        return "it is empty"
    return "it is constant" if (column == column[0]).all() else None


def is_padded_id(column: pl.Series) -> bool:
    """Whether a column is like 004217: digits of one width, zeros in front, and seldom repeated."""
    if column.dtype != pl.String or not column.str.contains(r"^0\d{3,}$").any():
        return False
    text = column.drop_nulls()
    return text.str.len_chars().n_unique() == 1 and text.n_unique() > max(_FEW, 0.9 * len(text))


def is_reference(column: pl.Series) -> bool:
    """Whether a column is like NF/004217: never empty or repeated, with digits and no spaces."""
    if column.has_nulls() or column.n_unique() < len(column):
        return False
    return bool(column.cast(pl.String).str.contains(r"^[^\s@]*\d[^\s@]*$").all())


def holds_dates(field: Field, column: Floats) -> bool:
    known = column[~np.isnan(column)]
    return are_whole(known) and len(values := np.unique(known)) > 1 and _are_dates(field, values)


def _are_dates(field: Field, values: Floats) -> bool:
    """Whether nine in ten values are days, months or quarters. A year alone may be a magnitude."""
    some = values[:: len(values) // 200 + 1]
    if field.kind == "category":
        texts = {_SHORT_YEAR.sub(r"\g<1>20\2", field.categories[int(k)]) for k in some}
    else:
        texts = {f"{value:.0f}" for value in some}
        if len(texts) < 3 or not all(text.startswith(("19", "20")) for text in texts):
            return False
    faults = period_faults(texts, "", "month").keys() & period_faults(texts, "", "quarter")
    return len(faults) <= len(texts) / 10


def counts_up(field: Field, column: Floats) -> bool:
    """Whether a column is a full run of whole numbers, as years or numbered periods are."""
    if field.kind != "number" or not are_whole(column) or not np.isfinite(column).all():
        return False
    return bool(2 < len(np.unique(column)) == np.ptp(column) + 1)


def panel_key(columns: Iterable[pl.Series], periods: Sequence[pl.Series]) -> str | None:
    """The first column whose values recur, but not within a period: it names a panel's entities."""

    def pairs(*by: pl.Series) -> float:
        counts = pl.DataFrame(by).drop_nulls().group_by(pl.all()).len("\0")["\0"].to_numpy()
        return float(counts.astype(float) @ (counts - 1) / 2)

    periods = [period for period in periods if not period.has_nulls()]
    chances = [2 * pairs(period) / len(period) ** 2 for period in periods]
    for column in columns if periods else ():
        recurring = pairs(column) if column.n_unique() > _FEW else 0
        for period, chance in zip(periods, chances, strict=True):
            expected = recurring * chance if period.name != column.name else 0
            if expected >= 20 and pairs(column, period) <= expected / 100:
                return column.name
    return None
