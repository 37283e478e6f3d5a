"""Fields that describe the economy: they are the same for every row of a period."""

import numpy as np

from solvent.values import Floats, Ints

_FEWEST_VALUES, _FEWEST_AGREEMENTS = 3, 20


def is_macro(column: Floats, periods: Ints) -> bool:
    """`periods` are numbers from 0, in any order, that the rows of a period share."""
    known = ~np.isnan(column)
    column, periods = column[known], periods[known]
    shared = np.full(periods.max(initial=0) + 1, np.nan)
    shared[periods] = column
    if (shared[periods] != column).any():
        return False
    # Rows agree by chance where a period has few of them, or one value is nearly universal.
    rows = np.bincount(periods, minlength=len(shared))
    values, at = np.unique(shared[rows > 0], return_inverse=True)
    agreements = np.bincount(at, rows[rows > 0] - 1)
    telling = agreements.sum() - agreements.max(initial=0)
    return bool(len(values) >= _FEWEST_VALUES and telling >= _FEWEST_AGREEMENTS)
