"""A model that ranks too well: what could explain it, and which fields carry it."""

from dataclasses import dataclass, replace

import numpy as np

from solvent.stats.auc import Auc, auc
from solvent.training.assembly import Trained
from solvent.training.candidate import Candidate, fit_candidate
from solvent.training.data.splits import fold_numbers, make_folds
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from solvent.values import Floats, Ints

TOO_GOOD, STRONG = 0.99, 0.90
_MOST_ROWS, _MOST_FIELDS, _FOLDS, _BINS = 5_000, 12, 3, 20
_FEW = 50
_REFIT = ModelSpec(learners=("logistic", "xgboost"), settings={"xgboost": {"learning_rate": 0.2}})


@dataclass(frozen=True)
class TooGood:
    auc: float
    strongest: tuple[str, float]
    """The field that ranks best on its own, with its AUC."""
    carriers: list[str]
    """The columns without which the model ranks much worse, the most needed first."""
    on_new_rows: float | None
    """For an imported model, the AUC of a fresh fit on its fields, out of fold. A leak would reach
    that fit too, but rows that the model has merely learned by heart would not."""


def too_good(trained: Trained, out_of_fold: Auc | None, ranking: list[int]) -> TooGood | None:
    """`ranking` lists the model's fields, the most important first."""
    candidate, result = trained.candidate, trained.bundle.card.performance
    best = result.auc
    if out_of_fold is not None:
        # A handful of defaults can be ranked perfectly by chance; the training rows then know more.
        few = min(result.defaults, result.rows - result.defaults) < _FEW
        lucky = few and out_of_fold.interval[1] < TOO_GOOD
        best = out_of_fold.value if lucky else max(best, out_of_fold.value)
    if best <= TOO_GOOD:
        return None
    thinned = candidate.dataset.train.thinned(_MOST_ROWS, 0)
    rows = thinned.columns(candidate.ensemble.selected)
    folds = fold_numbers(rows.y, rows.groups, _FOLDS, 0)
    alone = {field.name: _alone(rows, j, folds) for j, field in enumerate(rows.fields)}
    return TooGood(
        best,
        max(alone.items(), key=lambda item: item[1]),
        _carriers(trained, rows, ranking[:_MOST_FIELDS]),
        _refitted(candidate, thinned) if trained.bundle.card.imported else None,
    )


def _alone(rows: Sample, j: int, folds: Ints) -> float:
    """A field's AUC: by its order, or by each bin's default rate in the other folds."""
    field, column, y = rows.fields[j], rows.x[:, j], rows.y
    ordinary, ordered = field.ordinary(column), 0.5
    if field.kind == "number" and ordinary.any():
        ordered = auc(y, np.where(ordinary, column, np.median(column[ordinary]))).value
        edges = np.quantile(column[ordinary], np.linspace(0, 1, _BINS + 1), method="lower")
        column = np.where(ordinary, edges[edges.searchsorted(column, "right") - 1], column)
    at, rates = np.unique(column, return_inverse=True)[1], np.empty(len(y))
    for fold in np.unique(folds):
        fit, size = folds != fold, at.max() + 1
        bad, count = np.bincount(at[fit], y[fit], size), np.bincount(at[fit], None, size)
        rates[~fit] = ((bad + y.mean()) / (count + 1))[at[~fit]]
    return max(ordered, 1 - ordered, auc(y, rates).value)


def _carriers(trained: Trained, rows: Sample, positions: list[int]) -> list[str]:
    """Those whose shuffling costs at least a quarter as much AUC as any one's does."""
    order = np.random.default_rng(0).permutation(len(rows))

    def area(x: Floats) -> float:
        return auc(rows.y, trained.bundle.form.value(x)).value

    whole, falls = area(rows.x), {}
    for j in positions:
        x = rows.x.copy()
        x[:, j] = x[order, j]
        falls[j] = max(whole - area(x), 0.0)
    needed = [j for j in positions if falls[j] >= max(falls.values()) / 4]
    needed.sort(key=lambda j: -falls[j])
    return list(dict.fromkeys(rows.fields[j].source for j in needed))


def _refitted(candidate: Candidate, rows: Sample) -> float:
    recipe = candidate.dataset.recipe.replace(model=_REFIT)
    dataset = replace(candidate.dataset, recipe=recipe, train=rows, test=None)
    return fit_candidate(dataset, make_folds(rows.y, rows.groups, _FOLDS, 0)).performance.auc
