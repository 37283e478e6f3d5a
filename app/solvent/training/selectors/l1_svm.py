"""A class-balanced linear SVM with an L1 penalty, which sets weak fields' weights to zero."""

import numpy as np
from scipy.optimize import Bounds, minimize

from solvent.fields.curves import Encoder
from solvent.training import encoding
from solvent.training.sample import Sample
from solvent.training.selectors.contract import Selector, Settings, above
from solvent.values import Floats

_NEAR_ZERO = 1e-3


def sparse_weights(z: Floats, y: Floats, weight: Floats, penalty: float) -> Floats:
    """Minimise `Σ weight × squared hinge + penalty × Σ|w|`, with `w` split into its two signs.

    liblinear solves the same problem, but with one random state for all threads, so folds that
    run side by side would not be repeatable.
    """
    side, width = 2 * y - 1, z.shape[1]
    weight, penalty = weight / weight.sum(), penalty / weight.sum()

    def objective(parts: Floats) -> tuple[float, Floats]:
        short = np.maximum(1 - side * (z @ (parts[:width] - parts[width:-1]) + parts[-1]), 0)
        slopes = -2 * weight * side * short
        pull = slopes @ z
        gradient = np.r_[penalty + pull, penalty - pull, slopes.sum()]
        return float(weight @ short**2 + penalty * parts[:-1].sum()), gradient

    bounds = Bounds(np.r_[np.zeros(2 * width), -np.inf], np.inf)
    parts = minimize(objective, np.zeros(2 * width + 1), jac=True, bounds=bounds).x
    return np.asarray(parts[:width] - parts[width:-1])


def choose(sample: Sample, settings: Settings, seed: int) -> list[int]:
    encoder, weight = Encoder.of(encoding.scaled(sample)), sample.weights_at(0.5)
    # The pull of a useless column grows like this, so one setting suits samples of any size.
    noise = float(np.linalg.norm(weight))
    weights = sparse_weights(encoder(sample.x), sample.y, weight, settings["penalty"] * noise)
    return above(encoder.by_field(np.abs(weights), len(sample.fields)), _NEAR_ZERO)


SELECTOR = Selector(choose, defaults={"penalty": 3.0, "rows": 5000})
