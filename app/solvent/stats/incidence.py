"""Observed cumulative default, where loans can also be repaid or lost from sight."""

import numpy as np

from solvent.values import Floats, Ints

CENSORED, DEFAULTED, REPAID = range(3)


def aalen_johansen(durations: Ints, ends: Ints, periods: int) -> Floats:
    """The share that has defaulted by each of the periods 1 to `periods`.

    `durations` are the periods for which each loan was followed, and `ends` say how that ended.
    NaN from where every loan still open has been lost from sight.
    """
    size = max(int(durations.max(initial=0)), periods) + 1
    left, defaulted, repaid = (
        np.bincount(durations[which], minlength=size)[1:]
        for which in (ends >= 0, ends == DEFAULTED, ends == REPAID)
    )
    at_risk = np.cumsum(left[::-1])[::-1]
    alive = np.cumprod(np.r_[1.0, 1 - (defaulted + repaid) / at_risk.clip(1)])[:-1]
    curve = np.cumsum(alive * defaulted / at_risk.clip(1))
    return np.where((at_risk > 0) | (alive == 0), curve, np.nan)[:periods]
