"""Fitting a pool. Everything that is learned from data is learned again inside each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import combine
from solvent.stats.odds import bounded, log_loss, sigmoid
from solvent.training.balancing import balance, within_fences
from solvent.training.data.splits import Fold
from solvent.training.learners.contract import Fitted, Trial
from solvent.training.members import Member, members_of
from solvent.training.parallel import each
from solvent.training.pools import POOLS, LogOddsPool, Pool
from solvent.training.recipe import Model
from solvent.training.sample import Sample
from solvent.training.selectors import SELECTORS
from solvent.training.settings import Settings
from solvent.values import Floats, Ints

Progress = Callable[[str], None]


def quiet(_: str) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True)
class FittedMember:
    name: str
    settings: Settings
    fit: Fitted
    tilt: float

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


@dataclass(frozen=True)
class Ensemble:
    selected: list[int]
    """The positions of the sample's fields that `form` takes."""
    members: tuple[FittedMember, ...]
    pool: Pool
    form: Form
    scored: Ints
    """The rows that some fold scored."""
    scores: Floats
    """Their out-of-fold scores, a column per member."""

    @classmethod
    def given(cls, name: str, fit: Fitted, sample: Sample) -> "Ensemble":
        """A model that was fitted elsewhere, with its log-odds as they are."""
        member, as_it_is = FittedMember(name, Settings(), fit, 0.0), LogOddsPool(np.ones(1), 0.0)
        fields, rows = list(range(len(sample.fields))), np.arange(len(sample))
        return cls(fields, (member,), as_it_is, fit.form, rows, fit.form.value(sample.x)[:, None])

    @property
    def out_of_fold(self) -> Floats:
        """The PDs of the `scored` rows."""
        return sigmoid(bounded(self.pool.log_odds(self.scores)))

    def library_pd(self, x: Floats) -> Floats:
        scores = np.column_stack([member.predict(x) for member in self.members])
        return sigmoid(bounded(self.pool.log_odds(scores)))


def fit_ensemble(
    sample: Sample,
    folds: Sequence[Fold],
    model: Model,
    seed: int,
    population_rate: float | None = None,
    progress: Progress = quiet,
) -> Ensemble:
    # Threaded BLAS sums in an order that depends on the cores, and would fight with the folds.
    with threadpool_limits(1):
        if model.selectors:
            progress("Selecting fields")
        parts = [sample.rows(fit) for fit, _ in folds] + [sample]
        *prepared, (selected, whole) = each(lambda p: prepare_rows(p, model, seed), parts)
        trials = [
            (rows, sample.rows(held).columns(kept))
            for (kept, rows), (_, held) in zip(prepared, folds, strict=True)
        ]
        scored = np.concatenate([held for _, held in folds])
        y, weight = sample.y[scored], sample.weights_at(population_rate)[scored]

        def fit_member(member: Member) -> tuple[FittedMember, Floats]:
            settings, scores = _tune(member, trials, seed, y, weight)
            fit = member.learner.fit(whole, settings, seed)
            return FittedMember(member.name, settings, fit, whole.tilt), scores

        # The members are chosen for the real rows, however many balancing has added.
        chosen = members_of(model, sample.columns(selected))
        progress(f"Fitting {', '.join(member.name for member in chosen)} on {len(folds)} folds")
        members, columns = zip(*each(fit_member, chosen), strict=True)
        scores = np.column_stack(columns)
        pool = POOLS[model.pool if len(members) > 1 else "log_odds"].fit(scores, y, weight)
    form, order = pool.form([member.form for member in members]), np.argsort(scored)
    return Ensemble(selected, tuple(members), pool, form, scored[order], scores[order])


def prepare_rows(sample: Sample, model: Model, seed: int) -> tuple[list[int], Sample]:
    """Fence, select and balance: the fields kept, and the rows to fit on."""
    if model.outlier_fences:
        sample = within_fences(sample, model.outlier_fences)
    kept = list(range(len(sample.fields)))
    for name in model.selectors:
        settings = SELECTORS[name].settings(**model.settings.get(name, {}))
        kept = [kept[j] for j in SELECTORS[name].select(sample.columns(kept), settings, seed)]
    return kept, balance(sample.columns(kept), model, seed)


def _tune(
    member: Member, trials: Sequence[Trial], seed: int, y: Floats, weight: Floats
) -> tuple[Settings, Floats]:
    """The settings with the least out-of-fold loss once calibrated, and their scores."""
    learner = member.learner

    def attempt(settings: Settings) -> tuple[Settings, Floats]:
        if learner.tune:
            settings, fits = learner.tune(trials, settings, seed)
        else:
            fits = each(lambda trial: learner.fit(trial[0], settings, seed), trials)
        pairs = zip(fits, trials, strict=True)
        scores = [fit.form.value(held.x) - rows.tilt for fit, (rows, held) in pairs]
        return settings, np.concatenate(scores)

    def loss(result: tuple[Settings, Floats]) -> float:
        scores = result[1][:, None]
        return log_loss(y, bounded(LogOddsPool.fit(scores, y, weight).log_odds(scores)), weight)

    candidates = member.candidates
    return (
        min(map(attempt, candidates), key=loss) if len(candidates) > 1 else attempt(candidates[0])
    )
