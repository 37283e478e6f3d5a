"""Probabilities and log-odds."""

import numpy as np

from solvent.kernels import kernel
from solvent.values import Floats

LIMIT = 20.0
"""Served log-odds stay within this, so that a PD is never exactly 0 or 1."""


@kernel
def sigmoid(log_odds: Floats) -> Floats:
    pd: Floats = 1 / (1 + np.exp(-log_odds))
    return pd


@kernel
def bounded(log_odds: Floats) -> Floats:
    return np.minimum(np.maximum(log_odds, -LIMIT), LIMIT)


def logit(p: Floats, clip: float = 1e-12) -> Floats:
    p = np.clip(p, clip, 1 - clip)
    return np.log(p / (1 - p))


def log_loss(y: Floats, log_odds: Floats, weight: Floats | None = None) -> float:
    return float(np.average(np.logaddexp(0, log_odds) - y * log_odds, weights=weight))
