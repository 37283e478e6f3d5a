"""Adverse impact: how one group's approval rate compares with another's."""

from math import sqrt
from typing import NamedTuple

from solvent.stats.auc import NotEvaluableError
from solvent.stats.proportions import Proportion

FOUR_FIFTHS = 0.8


class ImpactRatio(NamedTuple):
    value: float
    low: float
    high: float
    """The interval is at 95%."""


def adverse_impact(group: Proportion, reference: Proportion) -> ImpactRatio:
    """The ratio of two approval rates.

    The interval is recovered from the two rates' own (MOVER; Donner and Zou), which, unlike the
    usual one on the log scale, still holds when none or all of a group are approved.
    """
    if not reference.rate:
        raise NotEvaluableError("nobody in the reference group is approved")
    (low, high), (under, over) = group.interval, reference.interval
    a, b = group.rate, reference.rate

    def root(limit: float, other: float) -> float:
        return sqrt(max((a * b) ** 2 - limit * (2 * a - limit) * other * (2 * b - other), 0))

    # The lower limit is rationalised, since `over * (2b − over)` can be 0.
    lowest = low * (2 * a - low) / (a * b + root(low, over)) if a else 0.0
    return ImpactRatio(a / b, lowest, (a * b + root(high, under)) / (under * (2 * b - under)))
