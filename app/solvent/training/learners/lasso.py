"""Logistic regression with an L1 penalty, which sets weak weights to 0."""

import numpy as np
from scipy.optimize import Bounds, minimize

from solvent.fields.curves import Encoder
from solvent.stats.odds import sigmoid
from solvent.training import encoding
from solvent.training.learners.contract import Fitted, Learner, Settings
from solvent.training.learners.logistic import linear_model
from solvent.training.sample import Sample
from solvent.values import Floats


def fit_lasso(
    z: Floats, y: Floats, weight: Floats, penalty: float, signs: list[int]
) -> tuple[Floats, float]:
    """Minimise `Σ weight × loss + penalty × Σ|w|`; the weights and the intercept.

    Each weight is a positive part less a negative one, so the penalty is linear and a sign is a
    bound. Columns are standardised for the search alone.
    """
    width, total = z.shape[1], weight.sum()
    centre, scale = z.mean(axis=0), np.maximum(z.std(axis=0), 1e-3)
    z, share, costs = (z - centre) / scale, weight / total, np.tile(penalty / total / scale, 2)

    def loss(parts: Floats) -> tuple[float, Floats]:
        f = z @ (parts[:width] - parts[width:-1]) + parts[-1]
        slopes = share * (sigmoid(f) - y)
        gradient = slopes @ z
        value = share @ (np.logaddexp(0, f) - y * f) + costs @ parts[:-1]
        return float(value), np.append(np.append(gradient, -gradient) + costs, slopes.sum())

    barred = np.concatenate([np.less(signs, 0), np.greater(signs, 0), [False]])
    bounds = Bounds(np.append(np.zeros(2 * width), -np.inf), np.where(barred, 0, np.inf))
    start = np.append(np.zeros(2 * width), np.log((share @ y) / (share @ (1 - y))))
    options = {"ftol": 1e-12, "gtol": 1e-7, "maxiter": 1000, "maxcor": 20}
    parts = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    weights = (parts[:width] - parts[width:-1]) / scale
    return weights, float(parts[-1] - centre @ weights)


def fit(sample: Sample, settings: Settings, seed: int) -> Fitted:
    curves = encoding.scaled(sample)
    z, signs = Encoder.of(curves)(sample.x), encoding.directions(sample, curves)
    weights, intercept = fit_lasso(z, sample.y, sample.weight, settings["penalty"], signs)
    return linear_model(sample, curves, z, weights, intercept)


LEARNER = Learner(
    fit,
    defaults={"penalty": 2.0},
    grid={"penalty": (0.5, 2.0, 8.0)},
    limits={"penalty": (0, np.inf)},
    monotone=True,
)
