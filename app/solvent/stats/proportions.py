"""A share of rows, with its sampling error."""

from typing import NamedTuple

import numpy as np

from solvent.values import Floats, Ints


def effective_size(weight: Floats) -> float:
    """The number of equally weighted rows that would say as much (Kish)."""
    return float(weight.sum() ** 2 / np.sum(weight**2))


def design_effect(residuals: Floats, entities: Ints) -> float:
    """By how much the variance of their sum grows because an entity's rows err together."""
    if not (apart := float(np.sum(residuals**2))):
        return 1.0
    return max(float(np.sum(np.bincount(entities, residuals) ** 2)) / apart, 1.0)


class Proportion(NamedTuple):
    rate: float
    size: float

    @classmethod
    def of(cls, flags: Floats, weight: Floats) -> "Proportion":
        return cls(float(np.average(flags, weights=weight)), effective_size(weight))

    @property
    def interval(self) -> tuple[float, float]:
        """Jeffreys', at 95%."""
        from scipy.special import betaincinv  # scoring starts faster without

        count = self.rate * self.size
        low, high = betaincinv(count + 0.5, self.size - count + 0.5, [0.025, 0.975]).tolist()
        return min(low, self.rate), max(high, self.rate)
