"""The logistic regression that a model is measured against."""

from dataclasses import replace

import numpy as np

from solvent.training.candidate import Candidate, fit_candidate
from solvent.training.data.splits import make_folds
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from solvent.values import Floats

PLAIN = ModelSpec(learners=("logistic",))
MOST_ROWS = 20_000
"""Of each class, in one fit. More would cost time, and barely move a linear model."""


def benchmark_pd(candidate: Candidate) -> Floats:
    """The benchmark's PD for each evaluation row, from a fit that did not see the row."""
    dataset, judged = candidate.dataset, candidate.evaluation
    if dataset.recipe.model == PLAIN:
        return judged.pd
    recipe, rows = dataset.recipe.replace(model=PLAIN), dataset.train
    plain = replace(dataset, recipe=recipe)

    def tested(train: Sample, test: Sample) -> Floats:
        train = train.thinned(MOST_ROWS, recipe.seed)
        # These folds only calibrate it.
        folds = make_folds(train.y, train.groups, min(recipe.split.folds, 3), recipe.seed)
        return fit_candidate(replace(plain, train=train, test=test), folds).evaluation.pd

    if dataset.test is not None:
        return tested(rows, dataset.test)
    if len(rows) <= 2 * MOST_ROWS:
        return fit_candidate(plain).evaluation.pd[candidate.ensemble.scored]
    pd = np.empty(len(rows))
    for fit, held in make_folds(rows.y, rows.groups, recipe.split.folds, recipe.seed):
        pd[held] = tested(rows.rows(fit), rows.rows(held))
    return pd[candidate.ensemble.scored]
