"""Cut-offs. A row is labelled a default when its score is above the cut-off."""

from typing import NamedTuple

import numpy as np

from solvent.stats.auc import tally
from solvent.values import Floats


class Cuts(NamedTuple):
    """Every distinct way to cut a score: midway between neighbours, rising."""

    threshold: Floats
    sensitivity: Floats
    specificity: Floats

    @property
    def g_mean(self) -> Floats:
        return np.sqrt(self.sensitivity * self.specificity)


def cuts(y: Floats, score: Floats, weight: Floats | None = None) -> Cuts:
    """The last cut, at the highest score, labels no row a default."""
    levels, bad, good = tally(y, score, weight)
    middles = (levels[:-1] + levels[1:]) / 2
    # Between two adjacent floats the middle can round up, onto the wrong side.
    middles = np.where(middles < levels[1:], middles, levels[:-1])
    missed, passed = np.cumsum(bad), np.cumsum(good)
    return Cuts(np.append(middles, levels[-1]), 1 - missed / missed[-1], passed / passed[-1])


def g_mean_threshold(y: Floats, score: Floats, weight: Floats | None = None) -> float:
    options = cuts(y, score, weight)
    return float(options.threshold[options.g_mean.argmax()])


def least_cost_threshold(
    y: Floats, pd: Floats, cost_ratio: float, weight: Floats | None = None
) -> float:
    """`cost_ratio` is the cost of a missed default over that of a good borrower refused."""
    options, rate = cuts(y, pd, weight), np.average(y, weights=weight)
    cost = cost_ratio * rate * (1 - options.sensitivity) + (1 - rate) * (1 - options.specificity)
    refusing_all = 1 - rate
    return float(options.threshold[cost.argmin()]) if cost.min() <= refusing_all else 0.0
