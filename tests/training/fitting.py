"""A learner on its own, without folds or calibration."""

from dataclasses import replace

import numpy as np
import polars as pl

from solvent.fields.schema import Field, Schema
from solvent.training.assembly import assemble
from solvent.training.candidate import judge
from solvent.training.crossfit import fit_ensemble
from solvent.training.data.inference import describe
from solvent.training.data.splits import make_folds
from solvent.training.learners import LEARNERS
from solvent.training.recipe import Recipe
from solvent.training.sample import Sample
from solvent.values import parse
from tests.support import dataset_of


def fit(name, sample, **settings):
    return LEARNERS[name].fit(sample, LEARNERS[name].settings(**settings), 0)


def numbers(x, y, weight=None):
    """A sample whose fields are all numbers."""
    fields = tuple(describe(Field(name=f"x{j}"), column) for j, column in enumerate(x.T))
    weight = np.ones(len(y)) if weight is None else weight
    return Sample(fields, x, y.astype(float), weight, np.arange(len(y)))


def trained_on(sample, **sections):
    """A bundle from a sample's fields as they are, judged out of fold."""
    frame = pl.DataFrame({"x": np.arange(len(sample)) % 7, "default": sample.y})
    plain = dataset_of(frame, split={"holdout": 0})
    recipe = parse(Recipe, plain.recipe.model_dump() | sections)
    schema = Schema(inputs=sample.fields, fields=sample.fields)
    dataset = replace(plain, recipe=recipe, schema=schema, train=sample)
    folds = make_folds(sample.y, sample.groups, 3, 0)
    return assemble(
        judge(dataset, fit_ensemble(sample, folds, recipe.model_to_fit, 0, scale=recipe.scale))
    )
