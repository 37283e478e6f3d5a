"""The rows that an early-warning model learns from, and their h-block folds."""

from dataclasses import dataclass

import numpy as np

from solvent.errors import InputError
from solvent.notes import Note
from solvent.systemic.grid import last_known, listed
from solvent.systemic.predictors import earlier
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

    def require_enough(self, fewest: int = FEWEST) -> None:
        y = self.y[self.usable]
        if min(y.sum(), len(y) - y.sum()) < fewest:
            thin = int((~np.isnan(self.y) & ~self.complete).sum())
            lacking = f" Another {thin:,} lack a third or more of the predictors." if thin else ""
            raise InputError(
                f"{y.sum():.0f} periods come before an episode, and {len(y) - y.sum():.0f} do not. "
                f"A model needs at least {fewest} of each.{lacking}"
            )


def label(study: Study, dating: Dating | None) -> Labelled:
    grid = study.grid
    if not study.predictors:
        raise InputError("The data has no column to predict from.")
    x = np.stack([grid[name] for name in study.predictors], axis=2)
    if dating is None:
        y = grid[str(study.recipe.distress.label)]
    else:
        y = forward_labels(dating.status.ravel(), grid.panel, study.horizon).reshape(grid.shape)
    for cells in _unlabelled(study, dating).values():
        y = np.where(cells, np.nan, y)
    return Labelled(x, y)


def _unlabelled(study: Study, dating: Dating | None) -> dict[str, Bools]:
    """The cells that may have no label, by the reason."""
    grid, rule, places = study.grid, study.recipe.warning, np.arange(study.grid.shape[1])
    skipped = np.zeros(grid.shape, bool)
    for first, last in rule.skip:
        start, stop = grid.span(first, "skip").start, grid.span(last, "skip").stop
        if stop <= start:
            raise InputError(f"A run of periods to skip ends in {last}, before it starts.")
        skipped |= (places >= start) & (places < stop)
    if dating is None:
        return {"skipped": skipped}
    status, after = dating.status, np.zeros(grid.shape, bool)
    for periods in range(1, rule.aftermath + 1):
        after |= earlier(status, periods) == 1
    latest = last_known(~np.isnan(status))[:, None]
    return {
        "skipped": skipped,
        "not dated": np.isnan(status),
        "in distress": status == 1,
        "in the aftermath": after,
        "with an unfinished horizon": unfinished(places, study.horizon, latest),
    }


def account(study: Study, dating: Dating | None, rows: Labelled) -> list[Note]:
    """What became of the rows that have any predictor, and of the economies."""
    left, dropped = np.asarray(~np.isnan(rows.x).all(axis=2)), []
    total = left.sum()
    reasons = _unlabelled(study, dating) | {
        "with no label": np.isnan(rows.y),
        "that lack a third or more of the predictors": ~rows.complete,
    }
    for why, cells in reasons.items():
        if count := (left & cells).sum():
            dropped.append(f"{count:,} {why}")
        left &= ~cells
    used, names = rows.usable.any(axis=1), np.array(study.grid.economies)
    text = f"The model learns from {left.sum():,} of {total:,} rows, in {used.sum()} of "
    text += f"{len(names)} economies." + (f" Left out: {'; '.join(dropped)}." if dropped else "")
    notes = [Note("dropped_rows", text)]
    for code, kept, what in (
        ("dropped_economies", used, "No row is usable for"),
        ("no_forecast", rows.complete.any(axis=1), "Too few predictors to forecast"),
    ):
        if not kept.all():
            notes.append(Note(code, f"{what} {listed(names[~kept].tolist())}."))
    return notes


def time_blocks(places: Ints, count: int) -> list[tuple[int, int]]:
    """The first and last of each run of periods, when those that occur are cut into `count`."""
    distinct = np.unique(places)
    return [(int(b[0]), int(b[-1])) for b in np.array_split(distinct, count) if len(b)]


def h_block_folds(places: Ints, y: Floats, count: int, horizon: int) -> list[Fold]:
    """For the test block `[a, b]`, fit on the periods before `a − h` and after `b + 2h`.

    A block is not tested if nearly all episodes lie in it or its margins.
    """
    folds = []
    for first, last in time_blocks(places, count):
        fit = np.flatnonzero((places < first - horizon) | (places > last + 2 * horizon))
        if min(y[fit].sum(), len(fit) - y[fit].sum()) >= _FEWEST_IN_FOLD:
            folds.append((fit, np.flatnonzero((places >= first) & (places <= last))))
    tested = sum(y[held].sum() for _, held in folds)
    if min(tested, sum(len(held) for _, held in folds) - tested) < _FEWEST_IN_FOLD:
        raise InputError(
            "The episodes are too close in time for h-block validation: once their block and its "
            "margins are left out, too few remain to fit on. Give more history, more folds or a "
            "shorter horizon."
        )
    return folds
