"""The area under the ROC curve, and DeLong's errors and tests for it. Ties count a half."""

from collections.abc import Callable
from math import erfc, sqrt
from typing import NamedTuple, TypeVar

import numpy as np

from solvent.errors import InputError
from solvent.values import Floats

T = TypeVar("T")


class NotEvaluableError(InputError):
    """A statistic is undefined on the data at hand; the message gives the reason."""


def or_reason(statistic: Callable[[], T]) -> T | str:
    """The statistic, or why it is not evaluable."""
    try:
        return statistic()
    except NotEvaluableError as reason:
        return str(reason)


class Auc(NamedTuple):
    value: float
    variance: float

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%."""
        half = 1.959964 * sqrt(self.variance)
        return max(self.value - half, 0.0), min(self.value + half, 1.0)


class Difference(NamedTuple):
    value: float
    z: float
    p: float


def auc(y: Floats, score: Floats, weight: Floats | None = None) -> Auc:
    return _summarise(y, _placements(y, score, weight), weight)


def delong(y: Floats, a: Floats, b: Floats, weight: Floats | None = None) -> Difference:
    """The paired, two-sided test of AUC(a) − AUC(b)."""
    gap = _summarise(y, _placements(y, a, weight) - _placements(y, b, weight), weight)
    if gap.variance <= 0:
        raise NotEvaluableError("the two scores rank the rows alike")
    z = gap.value / sqrt(gap.variance)
    return Difference(gap.value, z, erfc(abs(z) / sqrt(2)))


def p_below_initial(current: Auc, initial: float) -> float:
    """The p-value of the hypothesis that the AUC has not fallen below its initial value."""
    if current.variance <= 0:
        raise NotEvaluableError("the AUC has no sampling error on these rows")
    return erfc((initial - current.value) / sqrt(2 * current.variance)) / 2


def tally(y: Floats, score: Floats, weight: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """The distinct scores, rising, with the weight of defaults and of the others at each."""
    levels, at = np.unique(score, return_inverse=True)
    return levels, *_weights_at(y, at, weight)


def _weights_at(y: Floats, at: np.ndarray, weight: Floats | None) -> tuple[Floats, Floats]:
    w = np.ones(len(y)) if weight is None else weight
    bad, good = np.bincount(at, w * y).astype(float), np.bincount(at, w * (1 - y)).astype(float)
    if not (bad.any() and good.any()):
        raise NotEvaluableError("it needs both defaults and non-defaults")
    return bad, good


def _placements(y: Floats, score: Floats, weight: Floats | None) -> Floats:
    """For each row, the share of the other class that it is ranked rightly against."""
    at = np.unique(score, return_inverse=True)[1]
    bad, good = _weights_at(y, at, weight)
    good_below = (np.cumsum(good) - good / 2) / good.sum()
    bad_above = 1 - (np.cumsum(bad) - bad / 2) / bad.sum()
    return np.asarray(np.where(y == 1, good_below[at], bad_above[at]))


def _summarise(y: Floats, placements: Floats, weight: Floats | None) -> Auc:
    mean = variance = 0.0
    for side in (y == 0, y == 1):
        count = int(side.sum())
        share = np.full(count, 1 / count) if weight is None else weight[side] / weight[side].sum()
        mean = float(np.sum(share * placements[side]))
        variance += (
            float(np.sum((share * (placements[side] - mean)) ** 2)) * count / max(count - 1, 1)
        )
    return Auc(mean, variance)
