"""Linear models with sign constraints, which scikit-learn does not offer."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import Bounds, lsq_linear, minimize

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


def fit_sparse(
    z: Floats,
    y: Floats,
    weight: Floats,
    penalty: float,
    signs: Sequence[int] | None = None,
    loss: Literal["logistic", "squared_hinge"] = "logistic",
) -> tuple[Floats, float]:
    """Minimise `Σ weight × loss + penalty × Σ|w|`; the weights and the intercept.

    Each weight is a positive part less a negative one, so the penalty is linear and a sign is a
    bound. Columns are standardised for the search alone. liblinear has one random state for all
    threads, so with it, folds that run side by side would not be repeatable.
    """
    width, total = z.shape[1], weight.sum()
    centre, scale = z.mean(axis=0), np.maximum(z.std(axis=0), 1e-3)
    z, share, costs = (z - centre) / scale, weight / total, np.tile(penalty / total / scale, 2)

    def evaluate(parts: Floats) -> tuple[float, Floats]:
        losses, slopes, _ = _LOSSES[loss](y, z @ (parts[:width] - parts[width:-1]) + parts[-1])
        pull = (share * slopes) @ z
        gradient = np.append(np.append(pull, -pull) + costs, share @ slopes)
        return float(share @ losses + costs @ parts[:-1]), gradient

    held = np.zeros(width) if signs is None else np.array(signs)
    barred = np.concatenate([held < 0, held > 0, [False]])
    bounds = Bounds(np.append(np.zeros(2 * width), -np.inf), np.where(barred, 0, np.inf))
    start = np.append(np.zeros(2 * width), np.log((share @ y) / (share @ (1 - y))))
    options = {"ftol": 1e-12, "gtol": 1e-7, "maxiter": 1000, "maxcor": 20}
    parts = minimize(evaluate, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    weights = (parts[:width] - parts[width:-1]) / scale
    return weights, float(parts[-1] - centre @ weights)


def curvature(z: Floats, bends: Floats) -> Floats:
    """`Z′ diag(bends) Z` with a last column of ones, a block of rows at a time."""
    width = z.shape[1]
    total = np.zeros((width + 1, width + 1))
    for start in range(0, len(z), 4096):
        roots = np.sqrt(bends[start : start + 4096, None])
        block = np.hstack([z[start : start + 4096] * roots, roots])
        total += block.T @ block
    return total
