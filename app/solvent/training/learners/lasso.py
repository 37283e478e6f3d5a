"""Logistic regression with an L1 penalty, which sets weak weights to 0."""

import numpy as np

from solvent.fields.encoder import Encoder
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner, Settings
from solvent.training.learners.logistic import linear_model
from solvent.training.linear import fit_sparse
from solvent.training.sample import Sample


def fit(sample: Sample, settings: Settings, seed: int) -> Fitted:
    curves = encoding.scaled(sample)
    z, signs = Encoder.of(curves)(sample.x), encoding.directions(sample, curves)
    weights, intercept = fit_sparse(z, sample.y, sample.weight, settings["penalty"], signs)
    return linear_model(sample, curves, z, weights, intercept)


LEARNER = Learner(
    fit,
    defaults={"penalty": 2.0},
    grid={"penalty": (0.5, 2.0, 8.0)},
    limits={"penalty": (0, np.inf)},
    monotone=True,
)
