"""A loan history as the hazards see it: each row at risk, and what its next period brought."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from solvent.stats.incidence import CENSORED, DEFAULTED, REPAID
from solvent.values import Bools, Floats, Ints

CONTINUES = 3
"""Beside the ends of `stats.incidence`."""


@dataclass(frozen=True)
class AtRisk:
    """Rows of loans that are open and performing. One that entered late simply starts later."""

    x: Floats
    loans: Ints
    periods: Ints
    next: Ints
    """What the next period brought: `CONTINUES`, or one of the ends."""

    def rows(self, at: Bools | Ints) -> "AtRisk":
        return replace(
            self, x=self.x[at], loans=self.loans[at], periods=self.periods[at], next=self.next[at]
        )

    @cached_property
    def ends(self) -> tuple[Ints, Ints]:
        """For each row, for how many more periods its loan was followed, and how that ended."""
        order = np.lexsort((self.periods, self.loans))
        loans, periods, following = self.loans[order], self.periods[order], self.next[order]
        runs_on = np.r_[(loans[1:] == loans[:-1]) & (np.diff(periods) == 1), False]
        lasts = np.flatnonzero(~(runs_on & (following == CONTINUES)))
        last = lasts[lasts.searchsorted(np.arange(len(order)))]
        durations, ends = np.empty((2, len(order)), np.int64)
        durations[order] = periods[last] - periods + (following[last] != CENSORED)
        ends[order] = np.where(
            np.isin(following[last], (DEFAULTED, REPAID)), following[last], CENSORED
        )
        return durations, ends
