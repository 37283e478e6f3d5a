"""A column of a table, read as numbers."""

import numpy as np
import polars as pl

from solvent.values import Bools, Floats

MISSING = ("", "na", "n/a", "nan", "null", "none", "?", ".", "#n/a", "#div/0!")


def to_numbers(column: pl.Series) -> tuple[Floats, Bools]:
    """The values, with NaN for a missing one, and the cells that are not numbers at all."""
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        return column.cast(pl.Float64).to_numpy(), np.zeros(len(column), dtype=bool)
    text = column.cast(pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    bad = numbers.is_null() & ~text.str.to_lowercase().is_in(MISSING)
    return numbers.to_numpy(), bad.fill_null(False).to_numpy()
