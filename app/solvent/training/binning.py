"""A scorecard's bins: where they start, and which neighbours are merged."""

from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from solvent.training.sample import Sample
from solvent.values import Floats, Ints

_PRIOR_ROWS = 20


def merged_edges(sample: Sample, j: int, edges: Floats, least: float, level: float) -> Floats:
    """Those of a number's edges that stay. A value on an edge is in the bin above it."""
    known = sample.fields[j].ordinary(sample.x[:, j])
    at = edges.searchsorted(sample.x[known, j], "right")
    rows, defaults = _counts(sample.rows(known), at, len(edges) + 1)
    return np.asarray(edges[_starts(rows, defaults, least * sample.weight.sum(), level)[1:] - 1])


def merged_categories(sample: Sample, j: int, least: float, level: float) -> list[list[float]]:
    """Groups of the categories that the sample has. Neighbours are those of like default rate."""
    known = sample.x[:, j] >= 0
    codes, at = np.unique(sample.x[known, j], return_inverse=True)
    if not len(codes):
        return []
    rows, defaults = _counts(sample.rows(known), at, len(codes))
    order = np.argsort((defaults + _PRIOR_ROWS * sample.rate) / (rows + _PRIOR_ROWS), kind="stable")
    starts = _starts(rows[order], defaults[order], least * sample.weight.sum(), level)
    return [sorted(codes[order[a:b]].tolist()) for a, b in pairwise([*starts, len(codes)])]


def _counts(sample: Sample, at: Ints, count: int) -> tuple[Floats, Floats]:
    rows, defaults = (np.bincount(at, w, count) for w in (sample.weight, sample.weight * sample.y))
    return rows.astype(float), defaults.astype(float)


def _starts(rows: Floats, defaults: Floats, fewest: float, level: float) -> Ints:
    """The first bin of each merged one.

    First the smallest bin joins its likelier neighbour, until none has under `fewest` rows. Then
    the likest pair merges, until each differs at this level of a chi-squared test (ChiMerge).
    """
    starts, critical = np.arange(len(rows)), chdtri(1, level)
    while len(starts) > 1:
        n, bad = np.add.reduceat(rows, starts), np.add.reduceat(defaults, starts)
        pair, pair_bad = n[:-1] + n[1:], bad[:-1] + bad[1:]
        spread = n[:-1] * n[1:] * pair_bad * (pair - pair_bad)
        chi = pair * (bad[:-1] * n[1:] - bad[1:] * n[:-1]) ** 2 / np.where(spread > 0, spread, 1)
        if n.min() < fewest:
            left = max(int(n.argmin()) - 1, 0)
            likest = left + chi[left : n.argmin() + 1].argmin()
        elif chi.min() < critical:
            likest = chi.argmin()
        else:
            break
        starts = np.delete(starts, likest + 1)
    return starts
