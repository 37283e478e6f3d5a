"""A short move that changes the served model's label.

The served model can have any shape, so this is a search: along each input, over the best
combinations of those steps, and from several starts. What it finds is then drawn back in.
"""

from typing import NamedTuple

import numpy as np

from solvent.stats.odds import bounded, sigmoid
from solvent.stress.entities import Entities
from solvent.stress.limits import Bounds
from solvent.values import Bools, Floats, Ints

_STARTS, _CLIMBS, _RETREATS = 4, 8, 40
_FEW = 24
"""A round's cost grows with the square of the inputs, so more than these get a coarser search."""
_KEPT = np.array([0, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999, 1])
"""The shares of a step to try keeping."""
_PRICES = np.r_[0, np.geomspace(1e-6, 100, 70)][:, None]
"""Of squared length, in log-odds."""


class _Tried(NamedTuple):
    points: Floats
    """As they would be advised."""
    progress: Floats
    lengths: Floats
    flips: Bools


class _Search:
    def __init__(self, entity: Entities, bounds: Bounds) -> None:
        self.entity, self.bounds = entity, bounds
        self.free = np.flatnonzero(bounds.low < bounds.high)
        self.default = bool(entity.scorer.pd(entity.x)[0] > entity.scorer.bundle.threshold)
        self.grid = np.array([self._values(k) for k in self.free.tolist()])

    def judge(self, points: Floats) -> _Tried:
        entity, (low, high, now) = self.entity, self.bounds
        points = points.clip(low, high)
        for k in self.free.tolist():
            if entity.numbers[k].whole:
                values = points[:, k]
                rounded = np.where(values > now[k], np.ceil(values), np.floor(values))
                points[:, k] = np.where(values == now[k], values, rounded).clip(low[k], high[k])
            if entity.numbers[k].special_codes:
                points[:, k] = entity.settled(k, points[:, k])
        bundle, steps = entity.scorer.bundle, points - now
        log_odds = bundle.form.value(entity.moved({k: points[:, k] for k in self.free.tolist()}))
        flips = (sigmoid(bounded(log_odds)) > bundle.threshold) != self.default
        lengths = np.einsum("ik,ik,k->i", steps, steps, entity.costs[0])
        return _Tried(points, -log_odds if self.default else log_odds, lengths, flips)

    def scattered(self, count: int) -> Floats:
        points = np.tile(self.bounds.now, (count, 1))
        drawn = np.random.default_rng(0).integers(self.grid.shape[1], size=(len(self.free), count))
        points[:, self.free] = np.take_along_axis(self.grid, drawn, axis=1).T
        return points

    def climb(self, base: Floats) -> _Tried:
        """Go uphill from here, until some points flip the label or none is higher."""
        best = -np.inf
        for _ in range(_CLIMBS):
            tried = self._around(base, self.free, self.grid)
            if tried.flips.any() or tried.progress.max() <= best:
                break
            base, best = tried.points[tried.progress.argmax()], tried.progress.max()
        return tried

    def retreat(self, point: Floats, length: float) -> Floats:
        """Give back as much of the move as leaves the label flipped."""
        now = self.bounds.now
        for _ in range(_RETREATS):
            moved = np.flatnonzero(point != now)
            shorter = now + _KEPT[:, None] * (point - now)
            tried = _joined([self.judge(shorter), self._around(point, moved, shorter[:, moved].T)])
            found, least = _shortest(tried)
            if not least < length * (1 - 1e-9):
                break
            point, length, slow = found, least, least > 0.97 * length
            if slow and len(moved) > _FEW:
                break
        return point

    def _around(self, base: Floats, inputs: Ints, values: Floats) -> _Tried:
        """`base` with one input at a time set to each of its row of values, and then all at once.

        At each price of length, every input takes the value that pays best on its own.
        """
        each = np.arange(len(inputs))
        points = np.tile(base, (*values.shape, 1))
        points[each, :, inputs] = values
        singles = self.judge(points.reshape(-1, len(base)))
        worth = (singles.progress - _PRICES * singles.lengths).reshape(-1, *values.shape)
        joint = np.tile(base, (len(_PRICES), 1))
        joint[:, inputs] = values[each, worth.argmax(axis=2)]
        return _joined([singles, self.judge(joint)])

    def _values(self, k: int) -> Floats:
        """Dense near the present value and near the typical one, and out to both bounds."""
        field, (low, high, now) = self.entity.numbers[k], (side[k] for side in self.bounds)
        unit = self.entity.costs[0, k] ** -0.5
        if len(self.free) > _FEW:
            steps = unit * np.array([0.05, 0.25, 1])
            return np.asarray(np.r_[now, now - steps, now + steps, low, high].clip(low, high))
        steps = unit * np.geomspace(0.02, 50, 16)
        usual = field.typical + unit * np.linspace(-3, 3, 24)
        least, most = np.clip(field.seen, low, high)
        seen = np.linspace(least, most, 24)
        return np.asarray(
            np.r_[now, now - steps, now + steps, usual, seen, low, high].clip(low, high)
        )


def _joined(parts: list[_Tried]) -> _Tried:
    return _Tried(*map(np.concatenate, zip(*parts, strict=True)))


def _shortest(tried: _Tried) -> tuple[Floats, float]:
    """Of the points that flip the label. Without one, the length is infinite."""
    lengths = np.where(tried.flips, tried.lengths, np.inf)
    return tried.points[lengths.argmin()], float(lengths.min())


def label_flip(entity: Entities, bounds: Bounds, hint: Floats | None) -> Floats | None:
    """`hint` is a move to the SVM's boundary, which is the answer where the SVM is served."""
    if not (bounds.low < bounds.high).any():
        return None
    search = _Search(entity, bounds)
    found = [scattered := search.judge(search.scattered(256))]
    if hint is not None:
        found.append(
            search.judge(bounds.now + np.geomspace(1, 8, 16)[:, None] * (hint - bounds.now))
        )
    highest = np.argsort(-scattered.progress, kind="stable")[:_STARTS]
    for start in (bounds.now, *scattered.points[highest]):
        point, length = _shortest(_joined([*found, search.climb(start)]))
        if np.isfinite(length):
            return search.retreat(point, length)
    return None
