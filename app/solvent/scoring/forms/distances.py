"""Functions of a row's distances to stored rows: the RBF SVM and nearest neighbours."""

from typing import Any, ClassVar, Self

import numpy as np

from solvent.kernels import inlined, kernel
from solvent.scoring.forms.sampled import Sampled, inner
from solvent.values import Floats

TIE = 1e-9
"""Squared distances this close are equal."""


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


class Neighbours(Distances):
    """The log-odds among the `count` nearest rows, all that tie with them, and one average row."""

    kind: str = "neighbours"
    count: int
    votes: Floats
    """Each stored row's weight as a non-default and as a default."""
    prior: Floats
    """The votes of the average row, which keep the odds finite."""

    def head(self, states: Floats) -> Floats:
        return _vote(states, self.count, self.votes, self.prior)


@kernel
def _vote(distances: Floats, count: int, votes: Floats, prior: Floats) -> Floats:
    out = np.empty(len(distances))
    near, spare = np.empty(len(votes), np.uint32), np.empty(len(votes))
    reach = np.inf
    for r in range(len(distances)):
        row = distances[r]
        reach = _reach(row, count, reach)
        found = 0
        for i in range(len(row)):
            near[found] = i
            found += row[i] <= reach + TIE
        for k in range(found):
            spare[k] = row[near[k]]
        reach = _smallest(spare, found, count)
        good, bad = prior[0], prior[1]
        for i in near[:found]:
            inside = row[i] <= reach + TIE
            good += inside * votes[i, 0]
            bad += inside * votes[i, 1]
        out[r] = np.log(bad / good)
    return out


@inlined
def _reach(row: Floats, count: int, guess: float) -> float:
    """A distance with `count` rows or a few more inside it. Counting vectorises; sorting does not.

    The guess changes only the time that it takes.
    """
    low, high = 0.0, np.inf
    guess = guess if TIE < guess < np.inf else 1.0
    for _ in range(12):
        inside = 0
        for i in range(len(row)):
            inside += row[i] <= guess
        if inside < count:
            low = guess
        else:
            high = guess
            if inside <= 2 * count + 16:
                break
        guess = min((low + high) / 2, 1.5 * guess + 1)
    return high


@inlined
def _smallest(values: Floats, size: int, rank: int) -> float:
    """The value of this rank, from 1, by a quickselect with no branch to mispredict."""
    while True:
        pivot, below, equal = values[size >> 1], 0, 0
        for i in range(size):
            below += values[i] < pivot
            equal += values[i] == pivot
        if below < rank <= below + equal or not equal:
            return float(pivot)
        lower, kept = rank <= below, 0
        for i in range(size):
            value = values[kept] = values[i]
            kept += (value < pivot) if lower else (value > pivot)
        size, rank = kept, rank if lower else rank - below - equal
