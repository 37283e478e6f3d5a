"""A class-balanced SVM with a Gaussian kernel, centred on a limited number of rows.

A full SVM keeps most rows of a credit file as support vectors, and takes hours on a large one. This
one is the same SVM on up to `centres` rows, and beyond that its Nyström approximation.
"""

from typing import Annotated

import numpy as np
import pydantic
from sklearn.kernel_approximation import Nystroem

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.distances import Kernel
from solvent.scoring.forms.sampled import draw_orders
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.learners.sensitivity import sensitivity
from solvent.training.linear import fit_linear
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried
from solvent.values import Floats


class RbfSvmSettings(Hyperparameters):
    cost: Annotated[float, Tried(0.3, 3.0, 30.0)] = pydantic.Field(1.0, ge=1e-6, le=1e6)
    gamma: Annotated[float, Tried(0.15, 1.0)] = pydantic.Field(0.5, ge=1e-6, le=1e3)
    centres: int = pydantic.Field(300, ge=2, le=5000)
    most_rows: int = pydantic.Field(5000, ge=50)


def balanced_svm(z: Floats, sample: Sample, cost: float) -> tuple[Floats, float]:
    """The weights and intercept of a class-balanced linear SVM on these columns."""
    weight = sample.balanced_weights()
    weights, intercept = fit_linear(z, sample.y, weight, 1 / cost, loss="squared_hinge")
    # The tilt is taken off every learner's score, but balancing has not moved this one.
    return weights, intercept + sample.tilt


def fit(sample: Sample, settings: RbfSvmSettings, seed: int) -> Fitted:
    encoder = Encoder.of(encoding.scaled(sample))
    sample = sample.thinned(settings.most_rows, seed)
    z, balanced = encoder(sample.x), sample.weights_at(0.5)
    gamma, count = settings.gamma / (z.var(axis=0).sum() or 1.0), settings.centres
    chances = balanced / balanced.sum()
    centres = z[np.random.default_rng(seed).choice(len(z), min(count, len(z)), False, chances)]
    basis = Nystroem(gamma=gamma, n_components=len(centres), random_state=0).fit(centres)
    weights, intercept = balanced_svm(basis.transform(z), sample, settings.cost)
    form = Kernel.to(
        basis.components_,
        columns=encoder,
        orders=draw_orders(len(sample.fields), seed),
        gamma=gamma,
        coefficients=weights @ basis.normalization_,
        intercept=intercept,
    )
    return Fitted(
        form,
        lambda x: basis.transform(encoder(x)) @ weights + intercept,
        lambda: sensitivity(form, sample, seed),
    )


LEARNER = Learner(fit, RbfSvmSettings)
