"""An autoencoder that squeezes the fields into a short code, and a tree or an SVM on that code."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.schema import Field
from solvent.training import encoding
from solvent.training.learners import perceptron, tree
from solvent.training.learners.contract import Fitted, Learner, Settings
from solvent.training.learners.logistic import linear_model
from solvent.training.learners.rbf_svm import balanced_svm
from solvent.training.sample import Sample

_DEFAULTS = {"code": 2, "hidden": 16, "steps": 1000}
_LIMITS = {"code": (1, 100), "hidden": (1, 2000), "steps": (1, 100_000)}
_RATE = 0.005


def _fit(
    classify: Callable[[Sample, Settings, int], Fitted],
    sample: Sample,
    settings: Settings,
    seed: int,
) -> Fitted:
    encoder, hidden = Encoder.of(encoding.scaled(sample)), settings["hidden"]
    z = encoder(sample.x)
    # The code is linear, since a ReLU on so few units often dies and leaves a constant.
    sizes = [z.shape[1], hidden, settings["code"], hidden, z.shape[1]]
    net = perceptron.Perceptron(sizes, seed, linear=1)
    net.train(z, z, sample.weight, np.subtract, _RATE, settings["steps"])
    layers = net.layers[:2]
    fields = tuple(Field(name=f"code_{k}") for k in range(settings["code"]))
    codes = replace(sample, fields=fields, x=perceptron.forward(layers, z))
    rest = {key: value for key, value in settings.items() if key not in _DEFAULTS}
    return perceptron.compiled(
        encoder, layers, len(sample.fields), seed, classify(codes, rest, seed)
    )


def _svm(codes: Sample, settings: Settings, seed: int) -> Fitted:
    curves = [Curve.line(j, *encoding.centre_and_scale(c)) for j, c in enumerate(codes.x.T)]
    z = Encoder.of(curves)(codes.x)
    return linear_model(codes, curves, z, *balanced_svm(z, codes, settings["cost"]))


WITH_TREE = Learner(
    partial(_fit, tree.fit),
    defaults={**_DEFAULTS, **tree.LEARNER.defaults},
    grid={"max_depth": (3, 7)},
    limits={**_LIMITS, **tree.LEARNER.limits},
)
WITH_SVM = Learner(
    partial(_fit, _svm),
    defaults={**_DEFAULTS, "cost": 1.0},
    limits={**_LIMITS, "cost": (1e-6, 1e6)},
)
