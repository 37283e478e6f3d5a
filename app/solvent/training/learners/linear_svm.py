"""The linear SVM, class-balanced and with its signs held: the stress SVM, served."""

import numpy as np
import pydantic

from solvent.fields.encoder import Encoder
from solvent.training.hyperplane import fit_hyperplane
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters


class LinearSvmSettings(Hyperparameters):
    cost: float = pydantic.Field(1.0, ge=1e-6, le=1e6)
    scale: bool = True


def fit(sample: Sample, settings: LinearSvmSettings, seed: int) -> Fitted:
    plane = fit_hyperplane(sample, settings.cost, settings.scale, seed)
    encoder = Encoder.of(plane.curves)
    return Fitted(
        form=plane.form,
        predict=lambda x: encoder(x) @ plane.weights + plane.intercept,
        weigh=encoder.by_field(np.abs(plane.weights), len(sample.fields)),
        hyperplane=plane,
    )


LEARNER = Learner(fit, LinearSvmSettings, monotone=True)
