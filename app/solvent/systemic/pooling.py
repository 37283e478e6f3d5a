"""Fitting a pool where crises come in waves.

The fold that holds a wave was fitted on calm years, so scores pooled across folds rank backwards.
Here each fit's scores are centred on its own training rows, slopes and weights are learned with
an intercept for each fold, and the served intercept is then set on all the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, minimize
from threadpoolctl import threadpool_limits

from solvent.stats.odds import bounded, log_loss, logit, sigmoid
from solvent.training.crossfit import Ensemble, prepare_rows
from solvent.training.data.splits import Fold
from solvent.training.learners.contract import Fitted, Trial
from solvent.training.members import Member, members_of
from solvent.training.parallel import each
from solvent.training.pools import LinearPool, LogOddsPool, Pool, optimal_shares
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters
from solvent.training.tuning import FittedMember
from solvent.values import Floats, Ints

_SLOPE_PRIOR = 4.0
"""The precision with which a slope is drawn toward 1, at which a learner is taken at its word."""
_PRIOR_EPISODES = 50
"""With this many episodes, weights lie halfway between the best fit and equal ones."""
_LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class Calibration:
    """From members' centred scores to probabilities."""

    slopes: Floats
    intercepts: Floats
    shares: Floats
    linear: bool
    """Whether probabilities are averaged, or log-odds."""
    lift: float = 0.0
    """What an average of log-odds needs to reach the base rate."""

    def pool(self, centres: Floats) -> Pool:
        """For scores from which these centres have not been taken."""
        intercepts = self.intercepts - self.slopes * centres
        if not self.linear:
            intercept = float(self.shares @ intercepts) + self.lift
            return LogOddsPool(self.shares * self.slopes, intercept)
        pairs = zip(self.slopes, intercepts.tolist(), strict=True)
        return LinearPool(tuple(LogOddsPool(np.array([b]), a) for b, a in pairs), self.shares)

    def probabilities(self, centred: Floats) -> Floats:
        """A column for each member, and one for the pool."""
        pooled = self.pool(np.zeros(len(self.slopes))).log_odds(centred)
        members = centred * self.slopes + self.intercepts
        return np.column_stack([sigmoid(bounded(f)) for f in (*members.T.copy(), pooled)])


@dataclass(frozen=True)
class Pooled:
    ensemble: Ensemble
    calibration: Calibration
    model: ModelSpec
    rate: float
    """The base rate that the calibration gives."""
    out_of_fold: Floats
    """`Calibration.probabilities` of the ensemble's scored rows."""

    def refitted(self, sample: Sample, x: Floats, seed: int) -> Floats:
        """The probabilities of `x` from members fitted to `sample`, at that sample's base rate.

        Settings, slopes and weights stay as they are.
        """
        sample = _held_to_range(sample)
        with threadpool_limits(1):
            kept, rows = prepare_rows(sample, self.model, seed)
            fits = each(lambda member: member.refit(rows, seed), self.ensemble.members)
        own, x = sample.columns(kept).x, x.take(kept, axis=1)
        before, now = logit(np.array([self.rate, sample.rate]))
        moved = replace(self.calibration, intercepts=self.calibration.intercepts + now - before)
        return moved.probabilities(np.column_stack([_centred(fit, own, x) for fit in fits]))


def fit_pool(
    sample: Sample, folds: Sequence[Fold], model: ModelSpec, seed: int, horizon: int
) -> Pooled:
    """With no folds, nothing can be chosen: settings are the defaults, and weights are equal."""
    sample, everything = _held_to_range(sample), np.arange(len(sample))
    tested = folds or [(everything, everything)]
    scored = np.concatenate([held for _, held in tested])
    y = sample.y[scored]
    blocks = np.repeat(np.arange(len(tested)), [len(held) for _, held in tested])
    # An episode gives `horizon` rows before it, which are one piece of evidence.
    evidence = 1 / horizon if folds else 0.0
    with threadpool_limits(1):
        parts = [sample.rows(fit) for fit, _ in tested]
        *prepared, (selected, whole) = each(
            lambda p: prepare_rows(p, model, seed), [*parts, sample]
        )
        trials = [
            (rows, sample.rows(held).columns(kept))
            for (kept, rows), (_, held) in zip(prepared, tested, strict=True)
        ]
        own = [part.columns(kept).x for part, (kept, _) in zip(parts, prepared, strict=True)]

        def fit_member(member: Member) -> tuple[FittedMember, Floats]:
            def attempt(settings: Hyperparameters) -> tuple[Hyperparameters, Floats]:
                if folds and member.learner.tune:
                    settings, _ = member.learner.tune(_levelled(trials), settings, seed)
                fits = each(lambda trial: member.learner.fit(trial[0], settings, seed), trials)
                held = (rows.x for _, rows in trials)
                return settings, np.concatenate(list(map(_centred, fits, own, held)))

            def loss(tried: tuple[Hyperparameters, Floats]) -> float:
                return log_loss(y, _within_blocks(tried[1], y, blocks, evidence)[1])

            candidates = member.candidates if folds else [member.learner.settings(**member.given)]
            settings, scores = min(map(attempt, candidates), key=loss)
            fit = member.learner.fit(whole, settings, seed)
            return FittedMember(member.name, settings, fit, whole.tilt), scores

        chosen = members_of(model, sample.columns(selected))
        members, columns = zip(*each(fit_member, chosen), strict=True)
    order = np.argsort(scored)
    centred = np.column_stack(columns)[order]
    linear = model.pool == "linear" and len(members) > 1
    calibration = calibrate(centred, y[order], blocks[order], evidence, sample.rate, linear)
    centres = np.array([m.form.value(sample.columns(selected).x).mean() for m in members])
    pool = calibration.pool(centres)
    form = pool.form([member.form for member in members])
    ensemble = Ensemble(
        selected, members, pool, form, scored[order], centred + centres, whole.fields, folds
    )
    return Pooled(ensemble, calibration, model, sample.rate, calibration.probabilities(centred))


def calibrate(
    centred: Floats, y: Floats, blocks: Ints, evidence: float, rate: float, linear: bool
) -> Calibration:
    """`evidence` is what one row counts for, and `rate` the mean probability to give."""
    fits = [_within_blocks(column, y, blocks, evidence) for column in centred.T]
    slopes = np.array([slope for slope, _ in fits])
    best = optimal_shares(np.column_stack([sigmoid(f) for _, f in fits]), y, np.ones(len(y)))
    episodes = evidence * y.sum()
    trust = episodes / (episodes + _PRIOR_EPISODES)
    shares = trust * best + (1 - trust) / len(fits)
    intercepts = np.array([_intercept(column, rate) for column in (centred * slopes).T])
    lift = _intercept((centred * slopes + intercepts) @ shares, rate)
    return Calibration(slopes, intercepts, shares, linear, lift)


def _within_blocks(score: Floats, y: Floats, blocks: Ints, evidence: float) -> tuple[float, Floats]:
    """The slope of a logit with an intercept for each block, and its log-odds."""
    rows, positives = np.bincount(blocks), np.bincount(blocks, y)
    start = logit((positives + 0.5) / (rows + 1))

    def loss(w: Floats) -> tuple[float, Floats]:
        f, off = w[0] * score + w[1:][blocks], w[0] - 1
        error = sigmoid(bounded(f)) - y
        total = evidence * len(y) * log_loss(y, f) + _SLOPE_PRIOR * off**2 / 2
        pull = evidence * (error @ score) + _SLOPE_PRIOR * off
        return total, np.append(pull, evidence * np.bincount(blocks, error))

    bounds = [(_LEAST_SLOPE, None), *[(-15, 15)] * len(rows)]
    w = minimize(loss, np.append(1.0, start), jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(w[0]), bounded(w[0] * score + w[1:][blocks])


def _intercept(log_odds: Floats, rate: float) -> float:
    def excess(intercept: float) -> float:
        return float(sigmoid(bounded(log_odds + intercept)).mean() - rate)

    return float(brentq(excess, -30 - log_odds.max(), 30 - log_odds.min(), maxiter=500))


def _centred(fit: Fitted, own: Floats, x: Floats) -> Floats:
    return fit.form.value(x) - float(fit.form.value(own).mean())


def _levelled(trials: Sequence[Trial]) -> Sequence[Trial]:
    """For a learner that tunes itself: each block weighted to the rate that it was fitted on."""
    levelled = []
    for rows, held in trials:
        if 0 < held.rate < 1:
            rate = float(sigmoid(logit(np.array([rows.rate])) - rows.tilt)[0])
            levelled.append((rows, replace(held, weight=held.weights_at(rate) * held.rate / rate)))
    return levelled or trials


def _held_to_range(sample: Sample) -> Sample:
    """Learners level off at the ends of a field's valid range.

    A value beyond all that were seen then scores as the furthest of them. Otherwise a kernel
    would fade, and a line run on, until the unknown looked safe.
    """
    fields = (f.replace(valid=f.seen) if f.seen[0] < f.seen[1] else f for f in sample.fields)
    return replace(sample, fields=tuple(fields))
