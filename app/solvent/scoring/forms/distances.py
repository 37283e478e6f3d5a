"""Functions of a row's distances to stored rows: the RBF SVM and nearest neighbours."""

from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from solvent.kernels import inlined, kernel
from solvent.scoring.forms import neighbours
from solvent.scoring.forms.sampled import Sampled, Walker, Walks, credit, inner
from solvent.scoring.forms.vectors import STRIDE, multiply_and_weigh
from solvent.simd import aligned
from solvent.values import Bools, Floats, Ints

_FACTORS = 1 << 20
"""The factors that are held at once: the more rows, the more share each reference row's."""
_KEPT = 1 << 21
"""The reference rows' factors that are kept between calls."""


class Distances(Sampled):
    """The state is the squared distance to each stored row."""

    square: ClassVar[float] = 1.0

    @classmethod
    def to(cls, points: Floats, **others: Any) -> Self:
        return cls(weights=-2 * points.T, bias=(points**2).sum(axis=1), **others)


class Kernel(Distances):
    """`intercept + Σ coefficient × exp(−gamma × distance²)`."""

    kind: str = "kernel"
    gamma: float
    coefficients: Floats
    intercept: float

    def head(self, states: Floats) -> Floats:
        states *= -self.gamma
        return inner(np.exp(states, out=states), self.coefficients, self.intercept)

    def walker(self, walks: Walks) -> Walker:
        """The kernel is a product of a factor per field, so a step needs no exponential."""
        padding = 0, -len(self.bias) % STRIDE
        centres = np.pad(-self.weights / 2, ((0, 0), padding))
        coefficients, spans = np.pad(self.coefficients, padding), walks.spans
        chunk = max(_FACTORS // (len(spans) * len(coefficients)), 1)
        orders = [walks.orders[walks.sources == k] for k in range(len(walks.reference))]

        def factors(z: Floats) -> Floats:
            exponents = _exponents(z, spans, centres, self.gamma)
            return np.exp(exponents, out=exponents)

        @lru_cache(_KEPT // (len(spans) * len(coefficients)))
        def theirs(source: int) -> Floats:
            return factors(walks.reference[source][None]).reshape(-1, len(coefficients))

        def walk(z: Floats, output: Floats, values: Floats) -> None:
            for rows in (slice(k, k + chunk) for k in range(0, len(z), chunk)):
                ours, ends = factors(z[rows]), output[rows] - self.intercept
                for source, start in enumerate(walks.starts - self.intercept):
                    sides = ours, theirs(source), _differs(z[rows], walks.reference[source], spans)
                    _multiply_along(*sides, orders[source], coefficients, start, ends, values[rows])

        return walk


class Neighbours(Distances):
    """The log-odds among the `count` nearest rows, all that tie with them, and one average row."""

    kind: str = "neighbours"
    count: int
    votes: Floats
    """Each stored row's weight as a non-default and as a default."""
    prior: Floats
    """The votes of the average row, which keep the odds finite."""

    def head(self, states: Floats) -> Floats:
        return neighbours.log_odds(states, self.count, self.votes, self.prior)

    def walker(self, walks: Walks) -> Walker:
        origins, weights = (
            neighbours.in_singles(a, self.count) for a in (walks.origins, self.weights)
        )
        model = self.weights.T.copy(), origins, weights, self.count, self.votes, self.prior
        return lambda z, output, values: neighbours.walk(z, output, values, walks, *model)


@kernel
def _exponents(z: Floats, spans: Ints, centres: Floats, gamma: float) -> Floats:
    """By row, field and centre: what the field adds to `−gamma × distance²`."""
    width, size = len(spans) - 1, centres.shape[1]
    out: Floats = aligned(len(z) * width * size, np.float64).reshape(len(z), width, size)
    for r in range(len(z)):
        for j in range(width):
            for h in range(size):
                out[r, j, h] = 0.0
            for c in range(spans[j], spans[j + 1]):
                value, column = z[r, c], np.uint64(c)
                for h in range(size):
                    out[r, j, h] -= gamma * (value - centres[column, h]) ** 2
    return out


@kernel
def _differs(z: Floats, other: Floats, spans: Ints) -> Bools:
    out = np.zeros((len(z), len(spans) - 1), np.bool_)
    for r in range(len(z)):
        for j in range(len(spans) - 1):
            for c in range(spans[j], spans[j + 1]):
                out[r, j] |= z[r, c] != other[c]
    return out


@kernel
def _multiply_along(
    factors: Floats,
    theirs: Floats,
    differs: Bools,
    orders: Ints,
    coefficients: Floats,
    start: float,
    ends: Floats,
    values: Floats,
) -> None:
    """The walks from one reference row, whose factors are `theirs`. Outputs have no intercept."""
    width, size = theirs.shape
    # By walk and step: the coefficients, times the factors of the fields that are still to come.
    remaining = aligned(len(orders) * width * size, np.float64).reshape(len(orders), width, size)
    for k, order in enumerate(orders):
        remaining[k, -1] = coefficients
        for step in range(width - 1, 0, -1):
            _multiply(remaining[k, step - 1], remaining[k, step], theirs[order[step]])
    taken, outputs, moves = aligned(size, np.float64), np.empty(width), np.empty(width, np.int64)
    for r in range(len(factors)):
        for k in range(len(orders)):
            for h in range(size):
                taken[h] = 1.0
            done = 0
            for step in range(width):
                field = orders[k, step]
                own, rest = (r * width + field) * size, (k * width + step) * size
                outputs[done] = multiply_and_weigh(taken, factors, own, remaining, rest)
                moves[step] = field if differs[r, field] else -1
                done += differs[r, field]
            credit(outputs, moves, start, ends[r], values[r])


@inlined
def _multiply(target: Floats, one: Floats, other: Floats) -> None:
    for h in range(len(target)):
        target[h] = one[h] * other[h]
