"""Pearson's test of independence between each binned field and default."""

import numpy as np
import pydantic
from scipy.special import chdtrc

from solvent.stats.drift import Bins
from solvent.training.sample import Sample
from solvent.training.selectors.contract import Selector, above
from solvent.training.settings import Hyperparameters
from solvent.values import Floats

_LEAST_EXPECTED = 5


def p_value(counts: Floats) -> float:
    """For a table with a row per class and a column per bin.

    Thin bins join their neighbours, since the test does not hold on small expected counts.
    """
    needed = _LEAST_EXPECTED * counts.sum() / counts.sum(axis=1).min()
    starts, size = [0], 0.0
    for k, rows in enumerate(counts.sum(axis=0)):
        size += rows
        if size >= needed:
            starts, size = [*starts, k + 1], 0.0
    if len(starts) < 3:
        return 1.0
    observed = np.add.reduceat(counts, starts[:-1], axis=1)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    return float(chdtrc(observed.shape[1] - 1, ((observed - expected) ** 2 / expected).sum()))


class ChiSquaredSettings(Hyperparameters):
    significance: float = pydantic.Field(0.05, ge=0)


def choose(sample: Sample, settings: ChiSquaredSettings, seed: int) -> list[int]:
    """Rows count once whatever their weight: the test is about how much evidence there is."""
    p = []
    for field, column in zip(sample.fields, sample.x.T, strict=True):
        bins = Bins.of(column, field)
        p.append(p_value(np.array([bins.count(column, side) for side in (1 - sample.y, sample.y)])))
    return above(-np.array(p), -settings.significance)


SELECTOR = Selector(choose, ChiSquaredSettings)
