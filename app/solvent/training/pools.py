"""From members' out-of-fold scores to one calibrated log-odds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize

from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Link, Sum, combine
from solvent.stats.odds import bounded, log_loss, logit, sigmoid
from solvent.training.linear import fit_linear
from solvent.values import Bools, Floats

_LEAST_SLOPE = 1e-3
_CLIP = 1e-9
_LEAST_GAIN = 1.0
"""In log-likelihood: what Akaike's criterion charges for one more weight."""


@dataclass(frozen=True)
class LogOddsPool:
    """`intercept + Σ weight × score`. With one member, it is that member's calibrator."""

    weights: Floats
    intercept: float

    @classmethod
    def fit(cls, scores: Floats, y: Floats, weight: Floats) -> "LogOddsPool":
        """`scores` has a column per member."""
        # One wild score, as an unclipped linear model can give, must not flatten the slope.
        low, high = np.quantile(scores, [0.005, 0.995], axis=0)
        tame = scores.clip(low - (high - low) / 2, high + (high - low) / 2)
        # Members are much alike, so noise would decide between them: draw the weights together.
        count = scores.shape[1]
        penalty = 1e-3 * np.eye(count) + 20 * (np.eye(count) - 1 / count)
        weights, _ = fit_linear(tame, y, weight, penalty, [1] * count)
        if weights.sum() < _LEAST_SLOPE:
            weights = np.full(count, _LEAST_SLOPE / count)
        pooled = scores @ weights

        def excess(intercept: float) -> float:
            return float(weight @ (sigmoid(bounded(pooled + intercept)) - y))

        return cls(weights, brentq(excess, -30 - pooled.max(), 30 - pooled.min(), maxiter=500))

    def or_only(self, simple: Bools, scores: Floats, y: Floats, weight: Floats) -> "LogOddsPool":
        """The pool of the `simple` members alone, unless the others earn their place.

        A member that adds nothing still gets some weight by chance, and then adds only its noise.
        """
        fewer, weights = LogOddsPool.fit(scores[:, simple], y, weight), np.zeros(len(simple))
        weights[simple] = fewer.weights
        fewer = LogOddsPool(weights, fewer.intercept)
        without, whole = (log_loss(y, bounded(p.log_odds(scores)), weight) for p in (fewer, self))
        return self if (without - whole) * weight.sum() > _LEAST_GAIN else fewer

    @property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    def log_odds(self, scores: Floats) -> Floats:
        return scores @ self.weights + self.intercept

    def form(self, members: Sequence[Form]) -> Form:
        return combine(members, self.weights.tolist(), self.intercept)


@dataclass(frozen=True)
class LinearPool:
    """`Σ share × PD` of calibrated members (Geweke and Amisano)."""

    calibrators: tuple[LogOddsPool, ...]
    shares: Floats

    @classmethod
    def fit(cls, scores: Floats, y: Floats, weight: Floats) -> "LinearPool":
        calibrators = tuple(LogOddsPool.fit(column[:, None], y, weight) for column in scores.T)
        pds = cls(calibrators, np.empty(0)).member_pds(scores)
        return cls(calibrators, optimal_shares(pds, y, weight))

    def member_pds(self, scores: Floats) -> Floats:
        pairs = zip(self.calibrators, scores.T, strict=True)
        return np.column_stack([sigmoid(c.log_odds(column[:, None])) for c, column in pairs])

    def log_odds(self, scores: Floats) -> Floats:
        return logit(self.member_pds(scores) @ self.shares, _CLIP)

    def form(self, members: Sequence[Form]) -> Form:
        used = np.flatnonzero(self.shares).tolist()
        pds = [Link(inner=self.calibrators[m].form([members[m]]), function="sigmoid") for m in used]
        mixture = Sum(parts=tuple(pds), weights=tuple(self.shares[used]))
        return Link(inner=mixture, function="logit", clip=_CLIP)


def optimal_shares(pds: Floats, y: Floats, weight: Floats) -> Floats:
    """The point of the simplex at which the mixture's log-likelihood is highest."""
    likelihoods = np.where(y[:, None] == 1, pds, 1 - pds).clip(_CLIP)
    count, share = pds.shape[1], weight / weight.sum()

    def loss(w: Floats) -> tuple[float, Floats]:
        mixed = (likelihoods @ w).clip(_CLIP)
        return -float(share @ np.log(mixed)), -(share / mixed) @ likelihoods

    found = minimize(
        loss,
        np.full(count, 1 / count),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        options={"ftol": 1e-13, "maxiter": 500},
    ).x
    found[found < 1e-6] = 0
    return np.asarray(found / found.sum())


Pool = LogOddsPool | LinearPool
POOLS: dict[str, type[Pool]] = {"log_odds": LogOddsPool, "linear": LinearPool}
