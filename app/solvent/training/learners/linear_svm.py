"""The linear SVM, class-balanced and with its signs held: the stress SVM, served."""

import numpy as np

from solvent.fields.encoder import Encoder
from solvent.training.hyperplane import fit_hyperplane
from solvent.training.learners.contract import Fitted, Learner, Settings
from solvent.training.sample import Sample


def fit(sample: Sample, settings: Settings, seed: int) -> Fitted:
    plane = fit_hyperplane(sample, settings["cost"], settings["scale"], seed)
    encoder = Encoder.of(plane.curves)
    return Fitted(
        form=plane.form,
        predict=lambda x: encoder(x) @ plane.weights + plane.intercept,
        weigh=encoder.by_field(np.abs(plane.weights), len(sample.fields)),
        hyperplane=plane,
    )


LEARNER = Learner(
    fit, defaults={"cost": 1.0, "scale": True}, limits={"cost": (1e-6, 1e6)}, monotone=True
)
