"""One borrower's result, laid out for a page. Plain HTML draws it, with no Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import ceil, floor, log10
from typing import Any, NamedTuple

import numpy as np

from solvent.audit.recourse import Recourse
from solvent.scoring.bundle import Bundle
from solvent.stats.odds import sigmoid
from solvent.wording import counted

_MOST_STEPS = 10


class Bar(NamedTuple):
    """A bar of the waterfall. `left` and `width` are shares of its axis."""

    name: str
    shap: float
    pd: float
    """Once this step and those above it are taken."""
    left: float
    width: float


class PdCurve(NamedTuple):
    """The cumulative PD, at the end of each period."""

    pds: Sequence[float]
    periods_per_year: float

    @property
    def years(self) -> float:
        return len(self.pds) / self.periods_per_year

    @property
    def ticks(self) -> tuple[list[float], list[float]]:
        """Of the years, which stop at the curve's end, and of the PD, which go past it."""
        years = [tick for tick in _ticks(self.years) if tick <= self.years]
        return years, _ticks(max(self.pds[-1], 1e-4))


@dataclass(frozen=True)
class Answer:
    record: dict[str, Any]
    result: dict[str, Any]
    bundle: Bundle | None
    """None for a stored decision whose version is gone."""
    changes: Sequence[Recourse] | None = None
    """They are not looked for in a stored decision."""
    curve: PdCurve | None = None

    @property
    def cut_off(self) -> float:
        """The highest PD that is approved, or with no policy that is labelled non-default."""
        policy = self.bundle.policy if self.bundle else None
        return policy.approve if policy else float(self.result["threshold"])

    @property
    def base_pd(self) -> float:
        return float(sigmoid(np.array([self.result["shap"]["base"]]))[0])

    @property
    def waterfall(self) -> list[Bar]:
        """The largest SHAP values first, and the rest as one."""
        shap = self.result["shap"]
        parts = sorted(shap["values"].items(), key=lambda part: -abs(part[1]))
        if len(parts) > _MOST_STEPS + 1:
            rest = [value for _, value in parts[_MOST_STEPS:]]
            parts = [*parts[:_MOST_STEPS], (counted(len(rest), "other field"), sum(rest))]
        levels = list(accumulate((value for _, value in parts), initial=shap["base"]))
        low, span = min(levels), max(levels) - min(levels) or 1
        pds = sigmoid(np.array(levels[1:])).tolist()
        return [
            Bar(name, value, pd, (min(ends) - low) / span, abs(value) / span)
            for (name, value), pd, ends in zip(parts, pds, pairwise(levels), strict=True)
        ]

    def place(self, pd: float) -> float:
        """Where a PD lies along the scale, from 0 to 1. Every grade is as wide as the others."""
        edges = (0, *(self.bundle.scale.grades if self.bundle else ()), 1)
        return float(np.interp(pd, edges, np.linspace(0, 1, len(edges))))


def _ticks(most: float) -> list[float]:
    """Round steps from 0 to `most` or just past it."""
    unit = 10.0 ** floor(log10(most / 5))
    step = next(unit * k for k in (1, 2, 5, 10) if most / (unit * k) <= 5.001)
    return [step * k for k in range(ceil(most / step) + 1)]
