"""Fitting the pooled Markov-switching model: scales, starts, chains and their summary."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from solvent.systemic.convergence import effective_size, r_hat
from solvent.systemic.gibbs import Parameters, run_chain
from solvent.systemic.results import Estimate
from solvent.training.parallel import each
from solvent.values import Floats, Ints

NAMES = ("mean_ratio", "volatility_ratio", "persistence", "stay_calm", "stay_distressed")
_STARTS = ((1.2, 0.5), (1.6, 0.15), (2.2, 0.4), (3.0, 0.1), (4.5, 0.3), (7.0, 0.2))
"""A ratio, and the quantile taken as calm. Chains that all start low can stick at a ratio of 1."""
_PILOT = 60


@dataclass(frozen=True)
class Posterior:
    distress: Floats
    """The probability for each economy and period; NaN where there is no rate."""
    estimates: dict[str, Estimate]


def fit_markov(rates: Floats, chains: int = 4, draws: int = 600, seed: int = 0) -> Posterior:
    """`rates` has a row per economy, each of which must vary, and NaN for a gap."""
    # The priors are not free of units, and the model is: so each series gets a unit of its own.
    y = rates / np.array([step_size(series) for series in rates])[:, None]
    spans, random = _spans(y), np.random.default_rng(seed)

    def run(starts: list[Parameters], sweeps: int) -> tuple[Floats, Floats]:
        jobs = zip(starts, random.spawn(len(starts)), strict=True)
        ran = each(lambda job: run_chain(y, spans, job[0], sweeps, job[1]), jobs)
        return np.array([one[0] for one in ran]), np.mean([one[1] for one in ran], axis=0)

    ratios, quantiles = zip(*_STARTS, strict=True)
    pilots = [
        Parameters(
            np.array([ratio, ratio, 0.7, 0.95, 0.85, 0.2]), calm, np.ones(len(y)), np.ones(1)
        )
        for ratio, calm in zip(ratios, np.nanquantile(y, quantiles, axis=1).clip(0.1), strict=True)
    ]
    reached = run(pilots, _PILOT)[0][:, _PILOT // 2 :, -1].mean(axis=1)
    # In one mode, the log-likelihood has a deviation near √(half the number of parameters).
    margin = 3 * np.sqrt(len(y) + 3)
    best = [pilots[k] for k in np.argsort(-reached) if reached[k] >= reached.max() - margin]
    starts = [deepcopy(best[k % len(best)]) for k in range(chains)]
    run(starts, draws // 3)
    kept, distress = run(starts, draws)
    return Posterior(
        np.where(np.isnan(rates), np.nan, distress.clip(0, 1)),
        {name: _estimate(kept[:, :, k]) for k, name in enumerate(NAMES)},
    )


def step_size(series: Floats) -> float:
    """A robust scale of the first differences; 0 if no period differs from the one before."""
    steps = np.abs(np.diff(series))
    moves = steps[steps > 0]
    return float(1.4826 * np.median(moves)) if len(moves) else 0.0


def _spans(y: Floats) -> Ints:
    known = ~np.isnan(y)
    return np.column_stack([known.argmax(axis=1), y.shape[1] - known[:, ::-1].argmax(axis=1)])


def _estimate(draws: Floats) -> Estimate:
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95])
    return Estimate(
        value=median, low=low, high=high, r_hat=r_hat(draws), effective_size=effective_size(draws)
    )
