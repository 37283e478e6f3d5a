"""Drop the field whose removal most improves the linear SVM's cross-validated loss."""

from dataclasses import dataclass

import numpy as np
import pydantic

from solvent.training.data.splits import Fold, make_folds
from solvent.training.hyperplane import Design
from solvent.training.linear import curvature, fit_linear
from solvent.training.sample import Sample
from solvent.training.selectors.contract import Selector, batch_size
from solvent.training.settings import Hyperparameters
from solvent.values import Floats

_FOLDS = 3


@dataclass(frozen=True)
class _Subset:
    kept: list[int]
    loss: float
    without: Floats
    """For each field kept, an estimate of the loss without it."""


class BackwardEliminationSettings(Hyperparameters):
    tolerance: float = pydantic.Field(0.0, ge=0)
    rows: int = pydantic.Field(2000, ge=50)


def choose(sample: Sample, settings: BackwardEliminationSettings, seed: int) -> list[int]:
    """Estimates only order the removals. Each is made, or refused, on a real refit."""
    design, folds = Design.of(sample), make_folds(sample.y, sample.groups, _FOLDS, seed)

    def validate(kept: list[int]) -> _Subset:
        losses = sum(_held_losses(design, sample.y, fold, kept) for fold in folds)
        return _Subset(kept, float(np.asarray(losses)[0]), np.asarray(losses)[1:])

    current = validate(sorted({curve.field for curve in design.curves}))
    while len(current.kept) > 1:
        # A field with no weight changes the loss by rounding alone, and must go too.
        limit = current.loss * (1 + settings.tolerance + 1e-6)
        order = [current.kept[k] for k in np.argsort(current.without, kind="stable")]
        batch = order[: min(batch_size(len(order)), int((current.without <= limit).sum()))]
        removals = ([batch] if len(batch) > 1 else []) + [[j] for j in order]
        trials = (validate([j for j in current.kept if j not in gone]) for gone in removals)
        if (better := next((trial for trial in trials if trial.loss <= limit), None)) is None:
            break
        current = better
    return current.kept


def _held_losses(design: Design, y: Floats, fold: Fold, kept: list[int]) -> Floats:
    """A fold's loss with these fields, then without each after one Newton step from that fit."""
    (fit, held), fields = fold, np.array([curve.field for curve in design.curves])
    used = np.flatnonzero(np.isin(fields, kept))
    z, weight, side = design.z[np.ix_(fit, used)], design.weight[fit], 2 * y - 1
    w, intercept = fit_linear(z, y[fit], weight, 1.0, design.signs[used].tolist(), "squared_hinge")
    bends = 2 * weight * (side[fit] * (z @ w + intercept) < 1)

    free = np.flatnonzero(w)
    inverse = np.linalg.inv(curvature(z[:, free], bends) + np.eye(len(free) + 1))
    models = np.tile(np.append(w[free], intercept), (len(kept) + 1, 1))
    for model, j in zip(models[1:], kept, strict=True):
        if len(own := np.flatnonzero(fields[used[free]] == j)):
            model -= inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], model[own])
    scores = design.z[np.ix_(held, used[free])] @ models[:, :-1].T + models[:, -1]
    return np.asarray(design.weight[held] @ np.maximum(1 - side[held, None] * scores, 0) ** 2)


SELECTOR = Selector(choose, BackwardEliminationSettings)
