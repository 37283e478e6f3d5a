"""Linear models with sign constraints, which scikit-learn does not offer."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from solvent.stats.odds import sigmoid
from solvent.values import Floats

Loss = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]


def _logistic(y: Floats, f: Floats) -> tuple[Floats, Floats, Floats]:
    p = sigmoid(f)
    return np.logaddexp(0, f) - y * f, p - y, p * (1 - p)


def _squared_hinge(y: Floats, f: Floats) -> tuple[Floats, Floats, Floats]:
    side = 2 * y - 1
    short = np.maximum(1 - side * f, 0)
    return short**2, -2 * side * short, np.where(short > 0, 2.0, 0.0)


_LOSSES: dict[str, Loss] = {"logistic": _logistic, "squared_hinge": _squared_hinge}


def fit_linear(
    z: Floats,
    y: Floats,
    weight: Floats,
    penalty: float | Floats,
    signs: Sequence[int] | None = None,
    loss: Literal["logistic", "squared_hinge"] = "logistic",
) -> tuple[Floats, float]:
    """Minimise `Σ weight × loss + ½ w′ penalty w` by Newton's method; the weights and intercept.

    `penalty` is a number, one per column, or a matrix. A weight is 0 or has its `signs` entry.
    """
    width = z.shape[1]
    ridge = np.zeros((width + 1, width + 1))
    ridge[:width, :width] = penalty if np.ndim(penalty) == 2 else np.eye(width) * penalty
    held = np.append(np.zeros(width) if signs is None else signs, 0)
    low, high = np.where(held > 0, 0, -np.inf), np.where(held < 0, 0, np.inf)

    def evaluate(w: Floats) -> tuple[float, Floats, Floats]:
        losses, slopes, bends = _LOSSES[loss](y, z @ w[:-1] + w[-1])
        return float(weight @ losses + w @ ridge @ w / 2), weight * slopes, weight * bends

    w = np.zeros(width + 1)
    if loss == "logistic":
        w[-1] = np.log((weight @ y) / (weight @ (1 - y)))
    total, slopes, bends = evaluate(w)
    for _ in range(100):
        gradient = np.append(slopes @ z, slopes.sum()) + ridge @ w
        hessian = curvature(z, bends) + ridge
        hessian[np.diag_indices(width + 1)] *= 1 + 1e-10
        root = cholesky(hessian + 1e-10 * np.eye(width + 1))
        target = -solve_triangular(root, gradient, trans="T")
        step = solve_triangular(root, target)
        if ((w + step < low) | (w + step > high)).any():
            step = lsq_linear(root, target, (low - w, high - w), method="bvls").x
        expected = -float(gradient @ step)
        for _ in range(30):
            trial = evaluate(np.clip(w + step, low, high))
            if trial[0] <= total + 1e-12 * abs(total):
                w, (total, slopes, bends) = np.clip(w + step, low, high), trial
                break
            step /= 2
        if expected <= 1e-7 * max(total, 1.0):
            break
    return w[:-1], float(w[-1])


def curvature(z: Floats, bends: Floats) -> Floats:
    """`Z′ diag(bends) Z` with a last column of ones, a block of rows at a time."""
    width = z.shape[1]
    total = np.zeros((width + 1, width + 1))
    for start in range(0, len(z), 4096):
        roots = np.sqrt(bends[start : start + 4096, None])
        block = np.hstack([z[start : start + 4096] * roots, roots])
        total += block.T @ block
    return total
