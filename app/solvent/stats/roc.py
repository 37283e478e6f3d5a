"""The ROC curve, with a confidence band."""

from typing import NamedTuple

import numpy as np

from solvent.stats.auc import tally
from solvent.stats.proportions import effective_size
from solvent.values import Floats

_STEPS, _DRAWS = 400, 400


class Roc(NamedTuple):
    false_alarms: Floats
    sensitivity: Floats
    low: Floats
    high: Floats
    """The band is at 95%, point by point."""


def roc(y: Floats, score: Floats, weight: Floats) -> Roc:
    """The band is a bootstrap of each class's counts per step, so its cost ignores the rows."""
    _, bad, good = tally(y, score, weight)
    shares = np.array([bad[::-1] / bad.sum(), good[::-1] / good.sum()])
    travelled = np.cumsum(shares.mean(axis=0)) - shares.mean(axis=0)
    starts = np.unique((travelled * _STEPS).astype(int), return_index=True)[1]
    shares = np.add.reduceat(shares, starts, axis=1)
    grid = np.linspace(0, 1, 101) ** 1.5  # the curve bends most near the origin

    def curve(caught: Floats, alarms: Floats) -> Floats:
        return np.interp(grid, np.r_[0, alarms.cumsum()], np.r_[0, caught.cumsum()])

    random = np.random.default_rng(0)
    sizes = [max(round(effective_size(weight[y == side])), 1) for side in (1, 0)]
    draws = [
        random.multinomial(size, share / share.sum(), _DRAWS) / size
        for size, share in zip(sizes, shares, strict=True)
    ]
    low, high = np.quantile(list(map(curve, *draws)), [0.025, 0.975], axis=0)
    return Roc(grid, curve(*shares), low, high)
