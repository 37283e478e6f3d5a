"""A neural network, with one length of training chosen across all the folds."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pydantic
from scipy.special import expit

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.network import Layer
from solvent.stats.odds import log_loss
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner, Trial
from solvent.training.learners.perceptron import Perceptron, compiled, forward
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters

_ROUND, _PATIENCE = 100, 5


class NetworkSettings(Hyperparameters):
    layers: list[Annotated[int, pydantic.Field(ge=1, le=2000)]] = pydantic.Field(
        [100], min_length=1
    )
    dropout: float = pydantic.Field(0.0, ge=0, le=0.95)
    penalty: float = pydantic.Field(3.0, ge=0, le=1e6)
    learning_rate: float = pydantic.Field(0.002, ge=1e-6, le=1)
    steps: int = pydantic.Field(5000, ge=1, le=100_000)
    early_stopping: bool = True


class _Training:
    def __init__(self, sample: Sample, settings: NetworkSettings, seed: int) -> None:
        self.sample, self.rate, self.seed = sample, settings.learning_rate, seed
        self.encoder = Encoder.of(encoding.scaled(sample))
        self.z = self.encoder(sample.x)
        sizes = [self.z.shape[1], *settings.layers, 1]
        decay = settings.penalty / len(sample)
        self.net = Perceptron(sizes, seed, settings.dropout, decay)
        self.net.matrices[-1][-1] = np.log(sample.rate / (1 - sample.rate))

    def run(self, steps: int) -> list[Layer]:
        y, weight = self.sample.y[:, None], self.sample.weight
        self.net.train(self.z, y, weight, lambda f, y: expit(f) - y, self.rate, steps)
        return self.net.layers

    def loss(self, layers: list[Layer], held: Sample) -> float:
        score = forward(layers, self.encoder(held.x))[:, 0] - self.sample.tilt
        return log_loss(held.y, score, held.weight) * float(held.weight.sum())

    def fitted(self, layers: list[Layer]) -> Fitted:
        return compiled(self.encoder, layers, len(self.sample.fields), self.seed)


def fit(sample: Sample, settings: NetworkSettings, seed: int) -> Fitted:
    training = _Training(sample, settings, seed)
    return training.fitted(training.run(settings.steps))


def tune(
    trials: Sequence[Trial], settings: NetworkSettings, seed: int
) -> tuple[NetworkSettings, list[Fitted]]:
    """Folds take turns: their steps are too short for threads to help."""
    folds = [_Training(rows, settings, seed) for rows, _ in trials]
    done, best, least, kept = 0, 0, np.inf, []
    while done < min(settings.steps, best + max(_PATIENCE * _ROUND, best // 3)):
        steps = min(_ROUND, settings.steps - done)
        done, states = done + steps, [fold.run(steps) for fold in folds]
        loss = sum(f.loss(s, held) for f, s, (_, held) in zip(folds, states, trials, strict=True))
        if loss < least or not settings.early_stopping:
            best, least, kept = done, loss, states
    return settings.replace(steps=best), [f.fitted(s) for f, s in zip(folds, kept, strict=True)]


LEARNER = Learner(fit, NetworkSettings, tune=tune)
