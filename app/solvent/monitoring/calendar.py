"""Numbered periods as spans of time, in UTC."""

from datetime import UTC, date, datetime

import numpy as np
from numpy.typing import ArrayLike

from solvent.fields.periods import Frequency, periods_per_year
from solvent.values import Ints

_DAY, _EPOCH = 86_400, date(1970, 1, 1).toordinal()


def period_at(time: float, frequency: Frequency) -> int:
    day = date.fromordinal(_EPOCH + int(time // _DAY))
    if frequency == "day":
        return day.toordinal()
    return (12 * day.year + day.month - 1) * periods_per_year(frequency) // 12


def months_at(times: ArrayLike) -> Ints:
    """Counted from 1970."""
    return np.asarray(times, float).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def start_of(period: int, frequency: Frequency) -> float:
    """In Unix seconds."""
    if frequency == "day":
        return float(_DAY * (period - _EPOCH))
    year, month = divmod(period * 12 // periods_per_year(frequency), 12)
    return datetime(min(max(year, 1), 9999), month + 1, 1, tzinfo=UTC).timestamp()
