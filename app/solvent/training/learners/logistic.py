"""Logistic regression with an L2 penalty."""

import numpy as np

from solvent.fields.curves import Encoder
from solvent.scoring.forms.additive import Additive
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner, Settings
from solvent.training.linear import fit_linear
from solvent.training.sample import Sample


def fit(sample: Sample, settings: Settings, seed: int) -> Fitted:
    curves = encoding.scaled(sample)
    encoder, width = Encoder.of(curves), len(sample.fields)
    z, signs = encoder(sample.x), encoding.directions(sample, curves)
    weights, intercept = fit_linear(z, sample.y, sample.weight, settings["penalty"], signs)
    return Fitted(
        form=Additive.of(curves, weights, intercept, width),
        predict=lambda x: encoder(x) @ weights + intercept,
        importance=encoder.by_field(np.abs(weights) * z.std(axis=0), width),
    )


LEARNER = Learner(fit, defaults={"penalty": 1.0}, monotone=True)
