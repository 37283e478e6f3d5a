"""An autoencoder that squeezes the fields into a short code, and a tree or an SVM on that code."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import pydantic

from solvent.fields.curves import Curve
from solvent.fields.encoder import Encoder
from solvent.fields.schema import Field
from solvent.scoring.forms.tree_walk import MAX_DEPTH
from solvent.training import encoding
from solvent.training.learners import perceptron, tree
from solvent.training.learners.contract import Fitted, Learner
from solvent.training.learners.logistic import linear_model
from solvent.training.learners.rbf_svm import balanced_svm
from solvent.training.learners.sensitivity import sensitivity
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters, Tried

_RATE = 0.005


class AutoencoderSettings(Hyperparameters):
    code: int = pydantic.Field(2, ge=1, le=100)
    hidden: int = pydantic.Field(16, ge=1, le=2000)
    steps: int = pydantic.Field(1000, ge=1, le=100_000)


class CodeTreeSettings(AutoencoderSettings, tree.TreeSettings):
    max_depth: Annotated[int, Tried(3, 7)] = pydantic.Field(8, ge=1, le=MAX_DEPTH)
    min_samples_leaf: int = pydantic.Field(17, ge=1)


class CodeSvmSettings(AutoencoderSettings):
    cost: float = pydantic.Field(1.0, ge=1e-6, le=1e6)


def _fit(
    classify: Callable[[Sample, Any, int], Fitted],
    sample: Sample,
    settings: AutoencoderSettings,
    seed: int,
) -> Fitted:
    encoder, hidden = Encoder.of(encoding.scaled(sample)), settings.hidden
    z = encoder(sample.x)
    # The code is linear, since a ReLU on so few units often dies and leaves a constant.
    sizes = [z.shape[1], hidden, settings.code, hidden, z.shape[1]]
    net = perceptron.Perceptron(sizes, seed, linear=1)
    net.train(z, z, sample.weight, np.subtract, _RATE, settings.steps)
    layers = net.layers[:2]
    fields = tuple(Field(name=f"code_{k}") for k in range(settings.code))
    codes = replace(sample, fields=fields, x=perceptron.forward(layers, z))
    then = classify(codes, settings, seed)
    fitted = perceptron.compiled(encoder, layers, len(sample.fields), seed, then)
    # The encoder's weights are learned without the outcome, so they cannot say what predicts it.
    return replace(fitted, weigh=lambda: sensitivity(fitted.form, sample, seed))


def _svm(codes: Sample, settings: CodeSvmSettings, seed: int) -> Fitted:
    curves = [Curve.line(j, *encoding.centre_and_scale(c)) for j, c in enumerate(codes.x.T)]
    z = Encoder.of(curves)(codes.x)
    return linear_model(codes, curves, z, *balanced_svm(z, codes, settings.cost))


WITH_TREE = Learner(partial(_fit, tree.fit), CodeTreeSettings)
WITH_SVM = Learner(partial(_fit, _svm), CodeSvmSettings)
