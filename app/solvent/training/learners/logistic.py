"""Logistic regression with an L2 penalty. With none, its coefficients have standard errors."""

from dataclasses import replace

import numpy as np
import pydantic

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.scoring.forms.additive import Additive
from solvent.training import encoding
from solvent.training.coefficients import coefficient_table, identifiable
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.linear import fit_linear
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters
from solvent.values import Floats


class LogisticSettings(Hyperparameters):
    penalty: float = pydantic.Field(1.0, ge=0)


def linear_model(
    sample: Sample, curves: list[Curve], z: Floats, weights: Floats, intercept: float
) -> Fitted:
    """Importance is the absolute standardised coefficient."""
    encoder, width = Encoder.of(curves), len(sample.fields)
    return Fitted(
        form=Additive.of(curves, weights, intercept, width),
        predict=lambda x: encoder(x) @ weights + intercept,
        weigh=encoder.by_field(np.abs(weights) * z.std(axis=0), width),
    )


def fit(sample: Sample, settings: LogisticSettings, seed: int) -> Fitted:
    curves, penalty = encoding.scaled(sample), settings.penalty
    curves = curves if penalty else identifiable(sample, curves)
    z, signs = Encoder.of(curves)(sample.x), encoding.directions(sample, curves)
    weights, intercept = fit_linear(z, sample.y, sample.weight, penalty, signs)
    fitted = linear_model(sample, curves, z, weights, intercept)
    if penalty:
        return fitted
    return replace(fitted, coefficients=coefficient_table(sample, curves, z, weights, intercept))


LEARNER = Learner(fit, LogisticSettings, monotone=True)
