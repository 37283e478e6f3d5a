"""A short move that changes the served model's label.

The served model can have any shape, so this is a search: along each input, over the best
combinations of those steps, and from several starts. What it finds is then drawn back in.
"""

import numpy as np

from solvent.scoring.stress.entities import Entities
from solvent.scoring.stress.limits import Room
from solvent.stats.odds import bounded, sigmoid
from solvent.values import Bools, Floats

_STARTS, _CLIMBS, _RETREATS = 4, 8, 40
_KEPT = np.array([0, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.999])
"""The shares of a step to try keeping."""


class _Search:
    def __init__(self, entity: Entities, room: Room) -> None:
        self.entity, self.room = entity, room
        self.free = np.flatnonzero(room.low < room.high)
        self.default = bool(entity.scorer.pd(entity.x)[0] > entity.scorer.bundle.threshold)
        self.grid = np.array([self._values(k) for k in self.free.tolist()])

    def judge(self, points: Floats) -> tuple[Floats, Floats, Bools]:
        """The points as they would be advised, their progress, and which of them flip the label."""
        entity, (low, high, now) = self.entity, self.room
        for k in self.free.tolist():
            values = points[:, k]
            if entity.numbers[k].whole:
                rounded = np.where(values > now[k], np.ceil(values), np.floor(values))
                values = np.where(values == now[k], values, rounded)
            points[:, k] = entity.settled(k, values.clip(low[k], high[k]))
        bundle = entity.scorer.bundle
        log_odds = bundle.form.value(entity.moved({k: points[:, k] for k in self.free.tolist()}))
        flips = (sigmoid(bounded(log_odds)) > bundle.threshold) != self.default
        return points, -log_odds if self.default else log_odds, flips

    def length(self, points: Floats) -> Floats:
        return np.asarray((points - self.room.now) ** 2 @ self.entity.costs[0])

    def scattered(self, count: int) -> Floats:
        points = np.tile(self.room.now, (count, 1))
        drawn = np.random.default_rng(0).integers(self.grid.shape[1], size=(len(self.free), count))
        points[:, self.free] = np.take_along_axis(self.grid, drawn, axis=1).T
        return points

    def climb(self, base: Floats) -> Floats:
        """The flipping points that are met on the way uphill from here."""
        best = -np.inf
        for _ in range(_CLIMBS):
            singles, progress, flips = self.judge(self._varied(base, self.grid))
            # At each price of length, every input takes the step that pays best on its own.
            prices = np.r_[0, np.geomspace(1e-6, 10, 60)][:, None]
            worth = (progress - prices * self.length(singles)).reshape(-1, *self.grid.shape)
            joint = np.tile(base, (len(prices), 1))
            joint[:, self.free] = self.grid[np.arange(len(self.free)), worth.argmax(axis=2)]
            pairs = zip((singles, progress, flips), self.judge(joint), strict=True)
            points, progress, flips = (np.concatenate(pair) for pair in pairs)
            if flips.any() or progress.max() <= best:
                break
            base, best = points[progress.argmax()], progress.max()
        return np.asarray(points[flips])

    def retreat(self, point: Floats) -> Floats:
        """Give back as much of the move as leaves the label flipped."""
        now = self.room.now
        for _ in range(_RETREATS):
            shorter = now + _KEPT[:, None] * (point - now)
            points, _, flips = self.judge(
                np.vstack([shorter, self._varied(point, shorter[:, self.free].T)])
            )
            lengths = np.where(flips, self.length(points), np.inf)
            if not lengths.min() < self.length(point) * (1 - 1e-9):
                break
            point = points[lengths.argmin()]
        return point

    def _varied(self, base: Floats, values: Floats) -> Floats:
        """`base` with one input at a time set to each of its row of values."""
        points = np.tile(base, (*values.shape, 1))
        points[np.arange(len(self.free)), :, self.free] = values
        return points.reshape(-1, len(base))

    def _values(self, k: int) -> Floats:
        """Dense near the present value and near the typical one, and out to both bounds."""
        field, (low, high, now) = self.entity.numbers[k], (side[k] for side in self.room)
        unit = self.entity.costs[0, k] ** -0.5
        steps = unit * np.geomspace(0.02, 50, 16)
        usual = field.typical + unit * np.linspace(-3, 3, 24)
        least, most = np.clip(field.seen, low, high)
        seen = np.linspace(least, most, 24)
        return np.asarray(
            np.r_[now, now - steps, now + steps, usual, seen, low, high].clip(low, high)
        )


def label_flip(entity: Entities, room: Room, hint: Floats | None) -> Floats | None:
    """`hint` is a move to the SVM's boundary, which is the answer where the SVM is served."""
    if not (room.low < room.high).any():
        return None
    search = _Search(entity, room)
    tried, progress, flips = search.judge(search.scattered(256))
    found = [tried[flips]]
    if hint is not None:
        reach = np.geomspace(1, 8, 16)[:, None]
        along, _, flips = search.judge(room.now + reach * (hint - room.now))
        found.append(along[flips])
    for start in (room.now, *tried[np.argsort(-progress, kind="stable")[:_STARTS]]):
        found.append(search.climb(start))
        if len(points := np.concatenate(found)):
            return search.retreat(points[search.length(points).argmin()])
    return None
