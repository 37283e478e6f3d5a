"""Logistic regression with an L1 penalty, which sets weak weights to 0."""

from typing import Annotated

import pydantic

from solvent.fields.encoder import Encoder
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.learners.logistic import linear_model
from solvent.training.linear import fit_sparse
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried


class LassoSettings(Hyperparameters):
    penalty: Annotated[float, Tried(0.5, 2.0, 8.0)] = pydantic.Field(2.0, ge=0)


def fit(sample: Sample, settings: LassoSettings, seed: int) -> Fitted:
    curves = encoding.scaled(sample)
    z, signs = Encoder.of(curves)(sample.x), encoding.directions(sample, curves)
    weights, intercept = fit_sparse(z, sample.y, sample.weight, settings.penalty, signs)
    return linear_model(sample, curves, z, weights, intercept)


LEARNER = Learner(fit, LassoSettings, monotone=True)
