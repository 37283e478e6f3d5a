"""What a back-test's forecasts are compared with: one predictor, a plain logit, the base rate."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from solvent.stats.auc import auc
from solvent.stats.odds import bounded, log_loss, logit, sigmoid
from solvent.systemic.results import POOL, Comparison, Contender, EconomySkill
from solvent.training.linear import fit_linear
from solvent.values import Bools, Floats, Ints

_RESAMPLES, _FEWEST_ECONOMIES = 2000, 5


@dataclass(frozen=True)
class Signal:
    """A model's forecasts, in the grid's shape."""

    probability: Floats
    alarm: Bools | None = None
    threshold: float | None = None
    rank: Floats | None = None
    """What its AUC goes by, if that is not the probability."""

    @property
    def score(self) -> Floats:
        return self.probability if self.rank is None else self.rank


def plain_logit(x: Floats, y: Floats, new: Floats) -> Floats:
    """The probabilities of the rows `new`, from a logit on standardised columns.

    A gap takes its column's median, and the outer hundredths are winsorised.
    """
    used = ~np.isnan(x).all(axis=0)
    if not used.any():
        return np.full(len(new), y.mean())
    low, median, high = np.nanquantile(x[:, used], [0.01, 0.5, 0.99], axis=0)
    z, ahead = (
        np.where(np.isnan(a), median, a).clip(low, high) for a in (x[:, used], new[:, used])
    )
    scale = np.where(high > low, z.std(axis=0), 1.0)
    weights, intercept = fit_linear((z - median) / scale, y, np.ones(len(y)), 1e-3)
    return sigmoid(bounded((ahead - median) / scale @ weights + intercept))


def own_auc(values: Floats, y: Floats) -> float:
    """A predictor's AUC where it is known; a half if that cannot be told."""
    known = ~np.isnan(values)
    return auc(y[known], values[known]).value if len({*y[known]}) == 2 else 0.5


def compare(
    y: Floats, signals: Mapping[str, Signal], benchmark: str, economies: tuple[str, ...], seed: int
) -> Comparison | None:
    """On the rows that all have a forecast for. None unless they hold both outcomes."""
    judged = ~np.isnan(y + np.sum([signal.score for signal in signals.values()], axis=0))
    outcome, owners = y[judged], np.nonzero(judged)[0]
    if not 0 < outcome.sum() < len(outcome):
        return None
    scores = {name: signal.score[judged] for name, signal in signals.items()}
    resampled = resampled_aucs(outcome, scores, owners, seed)

    def contender(name: str, signal: Signal) -> Contender:
        area = lead = low = high = hits = false = None
        if signal.alarm is not None:
            area, alarm = auc(outcome, scores[name]).value, signal.alarm[judged]
            hits, false = alarm[outcome == 1].mean(), alarm[outcome == 0].mean()
        if area is not None and name != POOL:
            lead = auc(outcome, scores[POOL]).value - area
            if resampled:
                low, high = np.quantile(resampled[POOL] - resampled[name], [0.025, 0.975])
        return Contender(
            name=name,
            auc=area,
            raw_auc=None if area is None else auc(outcome, signal.probability[judged]).value,
            lead=lead,
            lead_low=low,
            lead_high=high,
            log_likelihood=-log_loss(outcome, logit(signal.probability[judged])),
            threshold=signal.threshold,
            hit_rate=hits,
            false_alarm_rate=false,
        )

    def of_economy(k: int) -> EconomySkill:
        own, warned = owners == k, {n: s.alarm for n, s in signals.items() if s.alarm is not None}
        both = 0 < outcome[own].sum() < own.sum()
        return EconomySkill(
            economy=economies[k],
            rows=own.sum(),
            positives=outcome[own].sum(),
            auc={name: auc(outcome[own], scores[name][own]).value for name in warned if both},
            hits={name: (a[k] & judged[k] & (y[k] == 1)).sum() for name, a in warned.items()},
            false_alarms={
                name: (a[k] & judged[k] & (y[k] == 0)).sum() for name, a in warned.items()
            },
        )

    return Comparison(
        rows=len(outcome),
        positives=outcome.sum(),
        benchmark=benchmark,
        models=[contender(name, signal) for name, signal in signals.items()],
        by_economy=[of_economy(k) for k in np.unique(owners)],
    )


def resampled_aucs(
    y: Floats, scores: Mapping[str, Floats], economies: Ints, seed: int
) -> dict[str, Floats]:
    """Each score's AUC in the same bootstrap samples of whole economies; empty if they are few.

    An economy's rows are no independent draws, so DeLong's errors would be far too small.
    """
    present, owner = np.unique(economies, return_inverse=True)
    count, bad = len(present), y == 1
    if count < _FEWEST_ECONOMIES or len({*owner[bad]}) < 2:
        return {}
    times = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    pairs = (times @ np.bincount(owner, y)) * (times @ np.bincount(owner, 1 - y))
    times, found = times[pairs > 0].astype(float), {}
    for name, score in scores.items():
        wins = np.empty((count, count))
        for k in range(count):
            calm = np.sort(score[~bad & (owner == k)])
            below = (calm.searchsorted(score[bad]) + calm.searchsorted(score[bad], "right")) / 2
            wins[:, k] = np.bincount(owner[bad], below, count)
        found[name] = (times @ wins * times).sum(axis=1) / pairs[pairs > 0]
    return found
