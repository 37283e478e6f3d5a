"""A small multi-layer perceptron, trained by Adam, with dropout."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.network import Layer, Network
from solvent.scoring.forms.sampled import draw_orders
from solvent.training.learners.contract import Fitted
from solvent.values import Floats, Singles

Slope = Callable[[Singles, Singles], Singles]
"""The derivative of a row's loss, from the outputs and their targets."""


class Perceptron:
    """Every layer but the last, and but `linear`, is followed by a ReLU and by dropout."""

    def __init__(
        self,
        sizes: Sequence[int],
        seed: int,
        dropout: float = 0.0,
        decay: float = 0.0,
        linear: int | None = None,
    ) -> None:
        self.random, self.dropout, self.decay = np.random.default_rng(seed), dropout, decay
        self.rectified = [k not in (linear, len(sizes) - 2) for k in range(len(sizes) - 1)]
        # A layer's last row is its bias. All are views of one vector, which Adam updates at once.
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        vectors = np.zeros((5, ends[-1]), np.float32)
        self.flat, self.gradient, self.average, self.mean, self.square = vectors
        self.matrices, self.gradients, self.averages = (
            [part.reshape(s) for part, s in zip(np.split(whole, ends[:-1]), shapes, strict=True)]
            for whole in vectors[:3]
        )
        for matrix in self.matrices:
            matrix[:-1] = self.random.normal(0, len(matrix) ** -0.5, matrix[:-1].shape)
        self.steps = 0

    @property
    def layers(self) -> list[Layer]:
        """Averaged over the later steps. The last step's alone would carry its batch's noise."""
        return [Layer(weights=matrix[:-1], bias=matrix[-1]) for matrix in self.averages]

    def train(
        self, z: Floats, target: Floats, weight: Floats, slope: Slope, rate: float, steps: int
    ) -> None:
        size = int(np.clip(len(z) // 50, 32, 512))
        for rows in self.random.integers(len(z), size=(steps, size)):
            inputs, targets, weights = (a[rows].astype(np.float32) for a in (z, target, weight))
            self.backpropagate(inputs, targets, weights, slope)
            self.steps += 1
            self.mean += 0.1 * (self.gradient - self.mean)
            self.square += 0.001 * (self.gradient**2 - self.square)
            unbiased = rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
            self.flat -= unbiased * self.mean / (np.sqrt(self.square) + 1e-8)
            self.average += min(8 / self.steps, 1.0) * (self.flat - self.average)
            # Numbers that decay to subnormal ones would slow every later step tenfold.
            for vector in (self.flat, self.mean, self.square):
                vector[np.abs(vector) < 1e-15] = 0

    def backpropagate(self, z: Singles, target: Singles, weight: Singles, slope: Slope) -> None:
        """Set `gradient` to that of the mean loss, plus `decay` × half the squared weights."""
        inputs, gates = [], []
        for matrix, rectified in zip(self.matrices, self.rectified, strict=True):
            inputs.append(z)
            z = z @ matrix[:-1] + matrix[-1]
            gate = (z > 0).astype(np.float32) if rectified else np.ones(1, np.float32)
            if rectified and self.dropout:
                # The units that stay are scaled up now, so that scoring needs no correction.
                gate *= self.random.random(z.shape, np.float32) >= self.dropout
                gate /= 1 - self.dropout
            gates.append(gate)
            z *= gate
        error = slope(z, target) * (weight / len(weight))[:, None]
        for matrix, gradient in zip(self.matrices[::-1], self.gradients[::-1], strict=True):
            error = error * gates.pop()
            gradient[:-1] = inputs.pop().T @ error + self.decay * matrix[:-1]
            gradient[-1] = error.sum(axis=0)
            error = error @ matrix[:-1].T


def forward(layers: Sequence[Layer], z: Floats) -> Floats:
    for layer in layers[:-1]:
        z = np.maximum(z @ layer.weights + layer.bias, 0)
    return z @ layers[-1].weights + layers[-1].bias


def compiled(
    encoder: Encoder, layers: Sequence[Layer], width: int, seed: int, then: Fitted | None = None
) -> Fitted:
    """The network on `width` fields, and the model that reads its outputs if there is one.

    Importance is Garson's: each unit passes its own back in proportion to its absolute weights.
    """
    first, *rest = layers
    form: Form = Network(
        columns=encoder,
        weights=first.weights,
        bias=first.bias,
        orders=draw_orders(width, seed),
        layers=tuple(rest),
        then=then.form if then else None,
    )
    importance = np.ones(layers[-1].weights.shape[1])
    for layer in layers[::-1]:
        sizes = np.abs(layer.weights)
        importance = sizes / sizes.sum(axis=0).clip(1e-300) @ importance

    def predict(x: Floats) -> Floats:
        outputs = forward(layers, encoder(x))
        return then.predict(outputs) if then else outputs[:, 0]

    return Fitted(form, predict, encoder.by_field(importance, width))
