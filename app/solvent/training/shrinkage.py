"""Logistic regression whose L2 penalties are estimated from the rows, one for each part.

The weights of a part are taken as drawn from one normal distribution. Its variance is the one of
highest marginal likelihood, by MacKay's update: their sum of squares over their degrees of freedom.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from solvent.stats.odds import sigmoid
from solvent.training.linear import curvature, newton_step
from solvent.training.sample import Sample
from solvent.values import Floats, Ints

_ROUNDS, _UPDATES = 4, 2
"""Newton steps during which the variances are estimated, and their updates in each."""
_DAMPING = 1e-4
"""Columns are in single precision, for speed. This keeps their rounding out of the solves."""
_SETTLED = 0.5
"""A gain in log-likelihood after which a further Newton step changes nothing that matters."""


class Prior(NamedTuple):
    """What is assumed of one kind of part."""

    variance: float
    """Of a weight, before any evidence."""
    doubt: float = 1.0
    """What a degree of freedom is charged. Over 1, a part needs more than chance to stay."""


class ShrunkLogistic:
    """A part is the columns of one field that are of one kind. Each fit starts from the last."""

    def __init__(
        self, z: Floats, sample: Sample, fields: Ints, kinds: Ints, priors: Sequence[Prior]
    ) -> None:
        self._sample, self._y, self._weight = sample, sample.y, sample.weight
        self._first, self._doubt = np.array(priors).T
        self._centre = sample.weight @ z / sample.weight.sum()
        self._z = np.subtract(z, self._centre, out=np.empty(z.shape, np.float32))
        parts, self._part = np.unique(fields * len(priors) + kinds, return_inverse=True)
        self._kind = parts % len(priors)
        self._variances = self._first[self._kind]
        self._w = np.append(np.zeros(len(kinds)), np.log(sample.rate / (1 - sample.rate)))

    def estimate_penalties(self, signs: Sequence[int]) -> None:
        self._step(*self._quadratic(), signs)
        self._weight = self._weight / self._sample.design_effect(sigmoid(self._log_odds(self._w)))
        for _ in range(_ROUNDS):
            hessian, gradient = self._quadratic()
            for _ in range(_UPDATES):
                self._update_variances(hessian, gradient)
            self._step(hessian, gradient, signs)

    def solve(self, signs: Sequence[int]) -> tuple[Floats, float]:
        """The weights, each 0 or of its sign, and the intercept."""
        for _ in range(20):
            if self._step(*self._quadratic(), signs) < _SETTLED:
                break
        return self._w[:-1], float(self._w[-1] - self._centre @ self._w[:-1])

    @property
    def _penalties(self) -> Floats:
        return np.append(1 / self._variances[self._part], 0.0)

    def _log_odds(self, w: Floats) -> Floats:
        return np.asarray(self._z @ w[:-1].astype(np.float32) + w[-1], float)

    def _loss(self, w: Floats) -> float:
        f = self._log_odds(w)
        return float(self._weight @ (np.logaddexp(0, f) - self._y * f) + self._penalties @ w**2 / 2)

    def _quadratic(self) -> tuple[Floats, Floats]:
        """The Hessian and the gradient of the loss, without the penalties."""
        pd = sigmoid(self._log_odds(self._w))
        residuals, bends = self._weight * (pd - self._y), self._weight * pd * (1 - pd)
        hessian = curvature(self._z, bends.astype(np.float32))
        hessian[np.diag_indices_from(hessian)] *= 1 + _DAMPING
        return hessian, np.append(residuals.astype(np.float32) @ self._z, residuals.sum())

    def _step(self, hessian: Floats, gradient: Floats, signs: Sequence[int]) -> float:
        """One Newton step, and what it gained. Weights of the wrong sign must take it all."""
        w, penalties, held = self._w, self._penalties, np.append(signs, 0.0)
        step = newton_step(hessian + np.diag(penalties), gradient + penalties * w, w, held)
        before = np.inf if (held * w < 0).any() else self._loss(w)
        for _ in range(20):
            moved = np.where(held * (w + step) < 0, 0.0, w + step)
            if (after := self._loss(moved)) <= before:
                self._w = moved
                return before - after
            step /= 2
        return 0.0

    def _update_variances(self, hessian: Floats, gradient: Floats) -> None:
        penalties = self._penalties
        root, _ = dtrtri(cholesky(hessian + np.diag(penalties), check_finite=False))
        w = root @ (root.T @ (hessian @ self._w - gradient))
        freedom = (1 - (root**2).sum(axis=1) * penalties).clip(0)
        squares, freedom = (np.bincount(self._part, of[:-1]) for of in (w**2, freedom))
        # A part has few weights to tell its variance by, so its kind counts as one more of them.
        kind_squares, kind_freedom = (
            np.bincount(self._kind, of, len(self._first)) for of in (squares, freedom)
        )
        usual = (kind_squares + 1e-4 * self._first) / (kind_freedom + 1e-3)
        self._variances = (squares + usual[self._kind]) / (freedom + 1) / self._doubt[self._kind]
