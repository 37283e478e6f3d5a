"""The rows that an early-warning model learns from, and their h-block folds."""

from dataclasses import dataclass

import numpy as np

from solvent.errors import InputError
from solvent.systemic.grid import last_known
from solvent.systemic.regimes import Dating
from solvent.systemic.study import Study
from solvent.training.data.labels import forward_labels, unfinished
from solvent.training.data.splits import FEWEST, Fold
from solvent.values import Bools, Floats, Ints

_FEWEST_IN_FOLD = 4


@dataclass(frozen=True)
class Labelled:
    """Arrays in the grid's shape."""

    x: Floats
    """With a last axis for the predictors."""
    y: Floats
    """1 where distress starts within the horizon, and NaN where a period has no label."""

    @property
    def complete(self) -> Bools:
        """Where less than a third of the predictors are missing."""
        return np.asarray(3 * np.isnan(self.x).sum(axis=2) < self.x.shape[2])

    @property
    def usable(self) -> Bools:
        return self.complete & ~np.isnan(self.y)

    def require_enough(self) -> None:
        y = self.y[self.usable]
        if min(y.sum(), len(y) - y.sum()) < FEWEST:
            thin = int((~np.isnan(self.y) & ~self.complete).sum())
            lacking = f" Another {thin:,} lack a third or more of the predictors." if thin else ""
            raise InputError(
                f"{y.sum():.0f} periods come before an episode, and {len(y) - y.sum():.0f} do not. "
                f"A model needs at least {FEWEST} of each.{lacking}"
            )


def label(study: Study, dating: Dating | None) -> Labelled:
    grid = study.grid
    if not study.predictors:
        raise InputError("The data has no column to predict from.")
    x = np.stack([grid[name] for name in study.predictors], axis=2)
    if dating is None:
        return Labelled(x, grid[str(study.recipe.distress.label)])
    status = dating.status
    y = forward_labels(status.ravel(), grid.panel, study.horizon).reshape(grid.shape)
    last = last_known(~np.isnan(status))[:, None]
    y[unfinished(np.arange(grid.shape[1]), study.horizon, last)] = np.nan
    return Labelled(x, y)


def time_blocks(places: Ints, count: int) -> list[tuple[int, int]]:
    """The first and last of each run of periods, when those that occur are cut into `count`."""
    distinct = np.unique(places)
    return [(int(b[0]), int(b[-1])) for b in np.array_split(distinct, count) if len(b)]


def h_block_folds(places: Ints, y: Floats, count: int, horizon: int) -> list[Fold]:
    """For the test block `[a, b]`, fit on the periods before `a − h` and after `b + 2h`."""
    folds = []
    for first, last in time_blocks(places, count):
        fit = np.flatnonzero((places < first - horizon) | (places > last + 2 * horizon))
        if min(y[fit].sum(), len(fit) - y[fit].sum()) < _FEWEST_IN_FOLD:
            raise InputError(
                "The episodes are too close in time for h-block validation: once one block and "
                f"its margins are left out, {y[fit].sum():.0f} of the {len(fit)} remaining periods "
                "come before an episode. Give more history, more folds or a shorter horizon."
            )
        folds.append((fit, np.flatnonzero((places >= first) & (places <= last))))
    return folds
