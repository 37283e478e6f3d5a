"""Fitting one member of a pool: its settings are chosen on the folds, which also score it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import combine
from solvent.stats.odds import bounded, log_loss
from solvent.training.learners import LEARNERS
from solvent.training.learners.contract import Fitted, Trial
from solvent.training.members import Member
from solvent.training.parallel import each
from solvent.training.pools import LogOddsPool
from solvent.training.sample import Sample
from solvent.training.settings import Hyperparameters
from solvent.values import Floats


@dataclass(frozen=True)
class FittedMember:
    learner: str
    settings: Hyperparameters
    fit: Fitted
    tilt: float
    held: bool = False
    """Whether it is the learner's copy that is held to each field's own direction."""

    @property
    def name(self) -> str:
        return f"{self.learner}_held" if self.held else self.learner

    def refit(self, rows: Sample, seed: int) -> Fitted:
        """With the same settings, on other rows."""
        fit = LEARNERS[self.learner].fit(rows, self.settings, seed)
        return (fit.held or fit) if self.held else fit

    @property
    def form(self) -> Form:
        """Its score, with balancing undone."""
        return combine([self.fit.form], [1.0], -self.tilt)

    def predict(self, x: Floats) -> Floats:
        """The same score, from the fitted library."""
        return self.fit.predict(x) - self.tilt

    @property
    def importance(self) -> Floats:
        """The learner's own measure, with the strongest field at 100."""
        return np.asarray(100 * self.fit.importance / (self.fit.importance.max() or 1.0))


def fit_member(
    member: Member, trials: Sequence[Trial], whole: Sample, seed: int, weight: Floats
) -> list[tuple[FittedMember, Floats]]:
    """The member, and any held copy, with their scores of the trials' rows, of this `weight`."""
    settings, scores, held_scores = _tune(member, trials, seed, weight)
    fit = member.learner.fit(whole, settings, seed)
    fitted = [(FittedMember(member.name, settings, fit, whole.tilt), scores)]
    if fit.held:
        copy = FittedMember(member.name, settings, fit.held, whole.tilt, held=True)
        fitted.append((copy, held_scores))
    return fitted


Attempt = tuple[Hyperparameters, Floats, Floats]
"""Settings, their out-of-fold scores, and those of the held copy."""


def _tune(member: Member, trials: Sequence[Trial], seed: int, weight: Floats) -> Attempt:
    """The settings with the least out-of-fold loss once calibrated."""
    learner, candidates = member.learner, member.candidates
    y = np.concatenate([held.y for _, held in trials])

    def scores_of(fits: Sequence[Fitted]) -> Floats:
        pairs = zip(fits, trials, strict=True)
        return np.concatenate([fit.form.value(held.x) - rows.tilt for fit, (rows, held) in pairs])

    def scored(settings: Hyperparameters, fits: Sequence[Fitted]) -> Attempt:
        scores, copies = scores_of(fits), [fit.held or fit for fit in fits]
        return settings, scores, scores_of(copies) if any(fit.held for fit in fits) else scores

    def attempt(settings: Hyperparameters) -> Attempt:
        if learner.tune:
            return scored(*learner.tune(trials, settings, seed))
        return scored(settings, each(lambda trial: learner.fit(trial[0], settings, seed), trials))

    def loss(result: Attempt) -> float:
        scores = result[1][:, None]
        return log_loss(y, bounded(LogOddsPool.fit(scores, y, weight).log_odds(scores)), weight)

    if len(candidates) == 1:
        return attempt(candidates[0])
    if fit_each := learner.fit_each:
        by_fold = each(lambda trial: fit_each(trial[0], candidates, seed), trials)
        return min(map(scored, candidates, zip(*by_fold, strict=True)), key=loss)
    return min(map(attempt, candidates), key=loss)
