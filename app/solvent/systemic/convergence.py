"""Whether chains agree (Gelman and others, Bayesian Data Analysis). Draws have a row per chain."""

import numpy as np

from solvent.values import Floats


def r_hat(draws: Floats) -> float:
    """Split R-hat: a chain that drifts disagrees with itself."""
    _, within, pooled = _halves(draws)
    return float(np.sqrt(pooled / within))


def effective_size(draws: Floats) -> float:
    """The number of independent draws that these are worth, by Geyer's initial positive pairs."""
    halves, within, pooled = _halves(draws)
    length = halves.shape[1]
    power = np.abs(np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(power)[:, : length - length % 2].mean(axis=0) / (length - 1)
    pairs = (1 - (within - covariance) / pooled).reshape(-1, 2).sum(axis=1)
    return float(halves.size / max(2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1, 1))


def _halves(draws: Floats) -> tuple[Floats, float, float]:
    """Each chain cut in two, the variance within the halves, and that of the whole posterior."""
    length = draws.shape[1] // 2
    halves = draws[:, : 2 * length].reshape(-1, length)
    within = float(halves.var(axis=1, ddof=1).mean())
    return halves, within, within * (length - 1) / length + float(halves.mean(axis=1).var(ddof=1))
