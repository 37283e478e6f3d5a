"""A fitted model, with its threshold and the rows that it is judged on."""

from dataclasses import dataclass

import polars as pl

from solvent.fields.schema import UNSEEN
from solvent.scoring.forms.base import Form
from solvent.scoring.unseen import with_averages
from solvent.stats.odds import bounded, sigmoid
from solvent.stats.performance import Performance
from solvent.stats.threshold import g_mean_threshold, least_cost_threshold
from solvent.training.crossfit import Ensemble, Progress, fit_ensemble, quiet
from solvent.training.data.dataset import Dataset
from solvent.training.data.splits import Fold, make_folds
from solvent.training.recipe import Threshold
from solvent.training.reference import Population
from solvent.training.sample import Sample
from solvent.training.whole_points import whole_bins
from solvent.values import Floats


@dataclass(frozen=True)
class Evaluation:
    """The rows that a model is judged on: the test set, or else training rows, out of fold."""

    sample: Sample
    """With all of the dataset's fields."""
    weight: Floats
    """At the population's default rate."""
    pd: Floats
    context: pl.DataFrame


@dataclass(frozen=True)
class Candidate:
    """A fitted pool with its threshold, before the work of making it servable."""

    dataset: Dataset
    ensemble: Ensemble
    threshold: float
    evaluation: Evaluation

    @property
    def performance(self) -> Performance:
        judged = self.evaluation
        return Performance.of(judged.sample.y, judged.pd, self.threshold, judged.weight)


def fit_candidate(
    dataset: Dataset, folds: list[Fold] | None = None, progress: Progress = quiet
) -> Candidate:
    recipe, rows = dataset.recipe, dataset.train
    rate = recipe.data.population_default_rate
    folds = folds or make_folds(rows.y, rows.groups, recipe.split.folds, recipe.seed)
    ensemble = fit_ensemble(
        rows,
        folds,
        recipe.model_to_fit,
        recipe.seed,
        rate,
        progress,
        recipe.scale,
        dataset.next_periods,
    )
    return judge(dataset, ensemble)


def judge(dataset: Dataset, ensemble: Ensemble) -> Candidate:
    """Choose a threshold, and score the test rows. It does not matter who fitted the model."""
    recipe, rows = dataset.recipe, dataset.train
    rate = recipe.data.population_default_rate
    held, pd = rows.rows(ensemble.scored), ensemble.out_of_fold
    threshold = choose_threshold(recipe.threshold, held.y, pd, held.weights_at(rate))
    context = dataset.context.slice(len(rows))
    if dataset.test is not None:
        held = dataset.test
        tested = held.columns(ensemble.selected)
        new = any(f.categories and UNSEEN in tested.x[:, j] for j, f in enumerate(tested.fields))
        form = _as_served(dataset, ensemble) if new else ensemble.form
        pd = sigmoid(bounded(form.value(tested.x)))
    elif dataset.context.width:
        context = dataset.context[ensemble.scored]
    # Later periods were sampled as the earlier ones were: a change in their default rate is real.
    weight = held.weights_at(rate, rows.rate if recipe.data.time else None)
    return Candidate(dataset, ensemble, threshold, Evaluation(held, weight, pd, context))


def population_of(dataset: Dataset, ensemble: Ensemble) -> Population:
    recipe, rows = dataset.recipe, dataset.train.columns(ensemble.selected)
    weight = rows.weights_at(recipe.data.population_default_rate)
    return Population.drawn(ensemble.form, rows.x, weight, recipe.seed)


def in_its_scale(form: Form, dataset: Dataset, ensemble: Ensemble) -> Form:
    """A new category's average of whole points is not whole. The others stay as they are."""
    scale = dataset.recipe.scale
    return whole_bins(form, scale) if scale.whole_points and ensemble.added else form


def _as_served(dataset: Dataset, ensemble: Ensemble) -> Form:
    """The form with its rule for a new category, which is otherwise left to the assembly."""
    reference = population_of(dataset, ensemble).reference(ensemble.form)
    form = with_averages(ensemble.form, ensemble.fields, reference)
    return in_its_scale(form, dataset, ensemble)


def choose_threshold(rule: Threshold, y: Floats, pd: Floats, weight: Floats) -> float:
    if rule.value is not None:
        return rule.value
    if rule.cost_ratio is not None:
        return least_cost_threshold(y, pd, rule.cost_ratio, weight)
    return g_mean_threshold(y, pd, weight)
