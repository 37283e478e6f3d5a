"""Linear models with sign constraints, which scikit-learn does not offer."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.optimize import Bounds, lsq_linear, minimize

from solvent.kernels import kernel
from solvent.stats.odds import sigmoid
from solvent.values import Floats

_EXCHANGES = 25
_SPARSE = 0.1
"""The share of cells that are not 0, below which skipping the others beats BLAS."""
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
    offset: float | Floats = 0.0,
) -> tuple[Floats, float]:
    """Minimise `Σ weight × loss + ½ w′ penalty w` by Newton's method; the weights and intercept.

    `penalty` is a number, one per column, or a matrix. A weight is 0 or has its `signs` entry.
    The `offset` is added to each row's score.
    """
    width = z.shape[1]
    ridge = np.zeros((width + 1, width + 1))
    ridge[:width, :width] = penalty if np.ndim(penalty) == 2 else np.eye(width) * penalty
    held = np.append(np.zeros(width) if signs is None else signs, 0)
    low, high = np.where(held > 0, 0, -np.inf), np.where(held < 0, 0, np.inf)

    def evaluate(w: Floats) -> tuple[float, Floats, Floats]:
        losses, slopes, bends = _LOSSES[loss](y, z @ w[:-1] + w[-1] + offset)
        return float(weight @ losses + w @ ridge @ w / 2), weight * slopes, weight * bends

    w = np.zeros(width + 1)
    if loss == "logistic":
        w[-1] = np.log((weight @ y) / (weight @ (1 - y))) - np.mean(offset)
    total, slopes, bends = evaluate(w)
    for _ in range(100):
        gradient = np.append(slopes @ z, slopes.sum()) + ridge @ w
        hessian = curvature(z, bends) + ridge
        step = newton_step(hessian, gradient, w, held)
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


def newton_step(hessian: Floats, gradient: Floats, w: Floats, signs: Floats) -> Floats:
    """The step from `w` to the least of the quadratic, among weights that keep their signs."""
    hessian = hessian + np.diag(1e-10 * (1 + hessian.diagonal()))
    # Exchanging whole sets of weights between free and 0 takes a few solves, but may go in circles.
    at_zero = (w == 0) & (signs * gradient > 0)
    for _ in range(_EXCHANGES):
        step, free = np.where(at_zero, -w, 0.0), np.flatnonzero(~at_zero)
        factor = cho_factor(hessian[np.ix_(free, free)], check_finite=False)
        step[free] = -cho_solve(factor, (gradient + hessian @ step)[free], check_finite=False)
        pressed = signs * (gradient + hessian @ step) > 0
        previous, at_zero = at_zero, np.where(at_zero, pressed, signs * (w + step) < 0)
        if (previous == at_zero).all():
            return step
    root = cholesky(hessian)
    limits = np.where(signs > 0, -w, -np.inf), np.where(signs < 0, -w, np.inf)
    target = -solve_triangular(root, gradient, trans="T")
    return np.asarray(lsq_linear(root, target, limits, method="bvls").x)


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
    some, width = z[:: max(len(z) // 100, 1)], z.shape[1]
    if np.count_nonzero(some) < _SPARSE * some.size:  # as the dummies of many categories are
        lower = _sparse_curvature(np.ascontiguousarray(z), bends.astype(float))
        return lower + np.tril(lower, -1).T
    total = np.zeros((width + 1, width + 1))
    for start in range(0, len(z), 4096):
        roots = np.sqrt(bends[start : start + 4096, None])
        block = np.hstack([z[start : start + 4096] * roots, roots])
        total += block.T @ block
    return total


@kernel
def _sparse_curvature(z: Floats, bends: Floats) -> Floats:
    """Its lower triangle."""
    width = z.shape[1]
    total, held = np.zeros((width + 1, width + 1)), np.empty(width, np.int64)
    for row in range(len(z)):
        count = 0
        for j in range(width):
            held[count] = j
            count += z[row, j] != 0
        for a in range(count):
            pull = bends[row] * z[row, held[a]]
            for b in range(a + 1):
                total[held[a], held[b]] += pull * z[row, held[b]]
            total[width, held[a]] += pull
        total[width, width] += bends[row]
    return total
