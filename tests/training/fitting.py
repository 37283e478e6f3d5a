"""A learner on its own, without folds or calibration."""

import numpy as np

from solvent.fields.schema import Field
from solvent.training.data.inference import describe
from solvent.training.learners import LEARNERS
from solvent.training.sample import Sample


def fit(name, sample, **settings):
    return LEARNERS[name].fit(sample, LEARNERS[name].settings(**settings), 0)


def numbers(x, y, weight=None):
    """A sample whose fields are all numbers."""
    fields = tuple(describe(Field(name=f"x{j}"), column) for j, column in enumerate(x.T))
    weight = np.ones(len(y)) if weight is None else weight
    return Sample(fields, x, y.astype(float), weight, np.arange(len(y)))
