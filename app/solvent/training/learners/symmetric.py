"""Boosted symmetric trees: every node of a level makes the same split.

A split is chosen on all the rows at once, with noise added to its gain, so these trees overfit
slowly and find interactions that greedy trees miss. No library that Solvent depends on has them.
"""

from collections.abc import Iterator

import numpy as np
import pydantic
from numpy.typing import NDArray

from solvent.kernels import inlined, kernel
from solvent.scoring.forms.trees import Tree
from solvent.training.learners.boosting import Booster, BoostingSettings
from solvent.training.learners.contract import Learner
from solvent.training.sample import Sample
from solvent.values import Floats, Ints, Singles

Binned = NDArray[np.uint8]
"""A line per column. Bin 0 holds the gaps."""
Pulls = NDArray[np.complex64]


class SymmetricSettings(BoostingSettings):
    max_depth: int = pydantic.Field(6, ge=1, le=8)
    learning_rate: float = pydantic.Field(0.06, ge=1e-4, le=1)
    reg_lambda: float = pydantic.Field(1.0, ge=0.01, le=1e9)
    colsample_bylevel: float = pydantic.Field(0.6, ge=0.01, le=1)
    noise: float = pydantic.Field(8.0, ge=0, le=1e9)
    max_bin: int = pydantic.Field(64, ge=2, le=126)


class _Symmetric(Booster[SymmetricSettings]):
    def start(self, z: Floats, sample: Sample, held: Floats | None) -> None:
        some = z[:: max(len(z) // 50_000, 1)].astype(np.float32)
        self._cuts = [_cuts(column, self.settings.max_bin) for column in some.T]
        self._rows, self._sample = self._bin(z), sample
        self._held = self._bin(z[:0] if held is None else held)
        self._margins = np.full(len(z), self.prior), np.full(self._held.shape[1], self.prior)
        depth = self.settings.max_depth
        self._splits, self._leaves = np.empty((0, depth, 2), np.int64), np.empty((0, 1 << depth))

    def _bin(self, z: Floats) -> Binned:
        binned = np.empty(z.shape[::-1], np.uint8)
        for c, cuts in enumerate(self._cuts):
            column = z[:, c].astype(np.float32)
            binned[c] = np.where(np.isnan(column), 0, cuts.searchsorted(column, "right"))
        return binned

    def grow(self, rounds: int) -> None:
        given, count = self.settings, len(self._cuts)
        splits, leaves = _grow(
            self._rows,
            np.array([len(cuts) + 1 for cuts in self._cuts]),
            np.array(self.signs),
            np.array(self._sample.y),
            np.array(self._sample.weight),
            self._margins[0],
            (rounds, given.max_depth, int(np.ceil(given.colsample_bylevel * count))),
            (given.learning_rate, given.reg_lambda, given.noise),
            (self.seed * 100_003 + len(self._leaves)) % 2**32,
        )
        _add_leaves(self._held, splits, leaves, self._margins[1])
        self._splits = np.concatenate([self._splits, splits])
        self._leaves = np.concatenate([self._leaves, leaves])

    def held_margin(self) -> Floats:
        return self._margins[1]

    def trees(self, rounds: int) -> Iterator[Tree]:
        depth = self._splits.shape[1]
        node = np.arange((2 << depth) - 1)
        level = np.minimum(np.log2(node + 1).astype(int), depth - 1)
        splits, leaves = self._splits[:rounds], self._leaves[:rounds]
        columns, cuts = splits[:, level, 0], splits[:, level, 1]
        firsts = np.cumsum([0, *map(len, self._cuts)])
        thresholds = np.concatenate(self._cuts)[firsts[columns] + cuts]
        # A subtree whose leaves are all alike, as those that no row reached are, is a leaf.
        below = [leaves.reshape(len(leaves), 1 << d, -1) for d in range(depth + 1)]
        alike = np.hstack([(part == part[..., :1]).all(axis=2) for part in below])
        values = np.hstack([part[..., 0] for part in below])
        lefts, right, gaps_left = np.where(alike, -1, 2 * node + 1), 2 * node + 2, node >= 0
        for left, column, threshold, value in zip(lefts, columns, thresholds, values, strict=True):
            yield Tree(left, right, column, threshold, gaps_left, value)

    def margin(self, z: Floats, rounds: int) -> Floats:
        margin = np.full(len(z), self.prior)
        _add_leaves(self._bin(z), self._splits[:rounds], self._leaves[:rounds], margin)
        return margin


def _cuts(column: Singles, most: int) -> Singles:
    """Cuts at about even shares of the rows, and to both sides of a value that many rows hold."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    at = np.arange(len(values))
    if len(values) > most:
        heavy = 2 * counts.sum() / most
        filled, common = np.cumsum(np.minimum(counts, heavy)), np.flatnonzero(counts > heavy)
        even = filled.searchsorted(np.arange(1, most) / most * filled[-1])
        at = np.unique(np.concatenate([even, common, common - 1]))
    at = at[(at >= 0) & (at < len(values) - 1)]
    middles = (values[at] / 2 + values[at + 1] / 2).clip(np.nextafter(values[at], np.inf))
    return np.concatenate([[-np.inf], middles]).astype(np.float32)


@inlined
def _descend(column: Binned, cut: int, leaf: Binned) -> None:
    for i in range(len(leaf)):
        leaf[i] = 2 * leaf[i] + (column[i] > cut)


@kernel
def _add_leaves(rows: Binned, splits: Ints, leaves: Floats, margin: Floats) -> None:
    for tree in range(len(splits)):
        leaf = np.zeros(len(margin), np.uint8)
        for level in range(splits.shape[1]):
            _descend(rows[splits[tree, level, 0]], splits[tree, level, 1], leaf)
        for i in range(len(margin)):
            margin[i] += leaves[tree, leaf[i]]


@kernel
def _grow(
    rows: Binned,
    bins: Ints,
    signs: Ints,
    y: Floats,
    weight: Floats,
    margin: Floats,
    shape: tuple[int, int, int],
    rates: tuple[float, float, float],
    seed: int,
) -> tuple[Ints, Floats]:
    """Add trees by Newton steps, updating `margin`: their (column, cut) per level, and leaves."""
    (rounds, depth, tried), (learning_rate, ridge, noise) = shape, rates
    np.random.seed(seed)
    splits, leaves = np.zeros((rounds, depth, 2), np.int64), np.zeros((rounds, 1 << depth))
    # The gradient and the curvature travel as one complex number, and so are added in one go.
    pull, leaf = np.empty(len(y), np.complex64), np.empty(len(y), np.uint8)
    sums = np.zeros((4, 1 << depth, bins.max()), np.complex64)
    work, order = np.empty((3, bins.max()), np.float32), np.arange(len(rows))
    gains = work[0]
    for tree in range(rounds):
        for i in range(len(y)):
            p = 1 / (1 + np.exp(np.float32(-margin[i])))
            pull[i], leaf[i] = complex(weight[i] * (y[i] - p), weight[i] * p * (1 - p)), 0
        for level in range(depth):
            best = -np.inf
            for k in range(tried):
                other = k + int(np.random.random() * (len(order) - k))
                order[k], order[other] = order[other], order[k]
            for k in range(tried):
                c = order[k]
                if k % 4 == 0:
                    _tally(rows, order[k:tried], leaf, pull, sums)
                _gains(sums[k % 4], 1 << level, bins[c], signs[c], np.float32(ridge), work)
                for cut in range(bins[c] - 1):
                    if gains[cut] + noise > best:
                        gain = gains[cut] + noise * (2 * np.random.random() - 1)
                        if gain > best:
                            best, splits[tree, level, 0], splits[tree, level, 1] = gain, c, cut
            if tried % 4:  # the last column was tallied more than once
                sums[tried % 4 :, : 1 << level] = 0
            _descend(rows[splits[tree, level, 0]], splits[tree, level, 1], leaf)
        values, masses = leaves[tree], np.full(1 << depth, ridge)
        for i in range(len(y)):
            values[leaf[i]] += pull[i].real
            masses[leaf[i]] += pull[i].imag
        for k in range(len(values)):
            values[k] *= learning_rate / masses[k]
        _hold_directions(values, masses, splits[tree], signs)
        for i in range(len(y)):
            margin[i] += values[leaf[i]]
    return splits, leaves


@inlined
def _tally(rows: Binned, columns: Ints, leaf: Binned, pull: Pulls, sums: Pulls) -> None:
    """The first four columns at once, since an addition to a common bin must wait for the last."""
    last = len(columns) - 1
    a, b = rows[columns[0]], rows[columns[min(1, last)]]
    c, d = rows[columns[min(2, last)]], rows[columns[min(3, last)]]
    for i in range(len(leaf)):
        at, amount = leaf[i], pull[i]
        sums[0, at, a[i]] += amount
        sums[1, at, b[i]] += amount
        sums[2, at, c[i]] += amount
        sums[3, at, d[i]] += amount


@inlined
def _gains(sums: Pulls, count: int, bins: int, sign: int, ridge: np.float32, work: Singles) -> None:
    """Into `work[0]`, each cut's gain over all the leaves, less any against the sign.

    This empties `sums`.
    """
    gains, pulls, masses = work[0], work[1], work[2]
    for b in range(bins):
        gains[b] = 0
    for k in range(count):
        whole = np.complex64(0)
        for b in range(bins):
            whole += sums[k, b]
            pulls[b], masses[b], sums[k, b] = whole.real, whole.imag, 0
        if whole.imag > 0:
            before = whole.real * whole.real / (whole.imag + ridge)
            for b in range(bins):
                low, high = pulls[b], whole.real - pulls[b]
                left, right = low / (masses[b] + ridge), high / (whole.imag - masses[b] + ridge)
                gain = left * low + right * high - before
                gains[b] += gain if np.float32(sign) * (right - left) >= 0 else np.float32(0)


@inlined
def _hold_directions(values: Floats, masses: Floats, splits: Ints, signs: Ints) -> None:
    """Average the pairs of leaves that are out of order; the last pass settles what is left."""
    depth = len(splits)
    for attempt in range(9):
        for level in range(depth):
            sign, bit = signs[splits[level, 0]], 1 << (depth - 1 - level)
            for low in range(len(values) if sign else 0):
                high = low | bit
                if sign * (values[high] - values[low]) < 0:
                    pooled = values[low] * masses[low] + values[high] * masses[high]
                    mean = pooled / (masses[low] + masses[high])
                    # Taking maxima on one level never undoes the order on another.
                    values[low] = values[high] = (
                        mean if attempt < 8 else max(values[low], values[high])
                    )


LEARNER = Learner(_Symmetric.fit, SymmetricSettings, tune=_Symmetric.tune, monotone=True)
