"""Labelled rows, as learners, selectors and splits pass them around."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from solvent.fields.schema import Field
from solvent.values import Bools, Floats, Ints


@dataclass(frozen=True)
class Sample:
    fields: tuple[Field, ...]
    x: Floats
    y: Floats
    weight: Floats
    groups: Ints
    """Rows with the same number never part: an entity's rows, and identical ones."""
    tilt: float = 0.0
    """The log-odds by which balancing has raised the default rate."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def rate(self) -> float:
        return float(np.average(self.y, weights=self.weight))

    def rows(self, at: Ints | Bools) -> "Sample":
        return replace(
            self, x=self.x[at], y=self.y[at], weight=self.weight[at], groups=self.groups[at]
        )

    def followed_by(self, other: "Sample") -> "Sample":
        return replace(
            self,
            x=np.vstack([self.x, other.x]),
            y=np.r_[self.y, other.y],
            weight=np.r_[self.weight, other.weight],
            groups=np.r_[self.groups, other.groups],
        )

    def columns(self, at: Sequence[int]) -> "Sample":
        if list(at) == list(range(len(self.fields))):
            return self
        return replace(self, fields=tuple(self.fields[j] for j in at), x=self.x.take(at, axis=1))

    def ordinary(self, j: int) -> Floats:
        """A field's values, without gaps and special codes."""
        column = self.x[:, j]
        return column[self.fields[j].ordinary(column)]

    def weights_at(self, rate: float | None, sampled: float | None = None) -> Floats:
        """Weights, with a mean of 1, that move a `sampled` default rate, or its own, to `rate`."""
        weight, sampled = self.weight, sampled or self.rate
        if rate is not None:
            weight = weight * np.where(self.y == 1, rate / sampled, (1 - rate) / (1 - sampled))
        return np.asarray(weight / weight.mean())

    def balanced_weights(self) -> Floats:
        """Even between the classes. They sum to twice the rarer one, which is the real evidence."""
        return np.asarray(self.weights_at(0.5) * 2 * min(self.y.mean(), 1 - self.y.mean()))

    def design_effect(self, pd: Floats) -> float:
        """How many rows make one piece of evidence: in a history, one default labels several.

        Counted as independent, they would let a model follow single loans.
        """
        defaults = self.groups[self.y == 1]
        if len(defaults) == (distinct := len(np.unique(defaults))):
            return 1.0
        residuals = self.weight * (pd - self.y)
        totals = np.bincount(np.unique(self.groups, return_inverse=True)[1], residuals)
        most = len(defaults) / distinct
        return float(np.clip(totals @ totals / (residuals @ residuals), 1, most))

    def thinned(self, most: int, seed: int) -> "Sample":
        """At most this many rows of each class, weighted to stand for all of them."""
        chance = np.minimum(most / np.bincount(self.y.astype(int)), 1.0)[self.y.astype(int)]
        if chance.min() == 1:
            return self
        kept = np.random.default_rng(seed).random(len(self)) < chance
        return replace(self, weight=self.weight / chance).rows(kept)
