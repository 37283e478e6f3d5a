"""Fitting a pool. Everything that is learned from data is learned again inside each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from threadpoolctl import threadpool_limits

from solvent.fields.schema import Field
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import combine
from solvent.scoring.rating import RatingScale
from solvent.stats.odds import bounded, sigmoid
from solvent.training.balancing import balance, within_fences
from solvent.training.data.next_periods import NextPeriods
from solvent.training.data.splits import Fold
from solvent.training.directions import with_directions
from solvent.training.encoding import is_macro, learned
from solvent.training.learners.contract import Fitted
from solvent.training.macro import (
    fit_lasting_macro,
    fit_macro,
    has_macro,
    hold_macro,
    in_a_typical_economy,
)
from solvent.training.members import members_of
from solvent.training.parallel import each
from solvent.training.pools import POOLS, LogOddsPool, Pool
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from solvent.training.selectors import SELECTORS
from solvent.training.settings import Hyperparameters
from solvent.training.tuning import FittedMember, fit_member
from solvent.training.whole_points import additive, in_whole_points, require_bins
from solvent.values import Floats, Ints

Progress = Callable[[str], None]


def quiet(_: str) -> None:
    """Progress that nobody watches."""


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
    fields: tuple[Field, ...]
    """The selected fields, each with the direction that it was held to."""
    folds: Sequence[Fold] = ()
    added: Additive | None = None
    """What `form` adds to the pool's log-odds: the macro fields' lines, or a rounding to points."""
    shifts: Floats | float = 0.0
    """What the macro fields add to the log-odds of the `scored` rows."""

    @classmethod
    def given(cls, name: str, fit: Fitted, sample: Sample) -> "Ensemble":
        """A model that was fitted elsewhere, with its log-odds as they are."""
        member, as_it_is = (
            FittedMember(name, Hyperparameters(), fit, 0.0),
            LogOddsPool(np.ones(1), 0.0),
        )
        fields, rows = list(range(len(sample.fields))), np.arange(len(sample))
        scores = fit.form.value(sample.x)[:, None]
        return cls(fields, (member,), as_it_is, fit.form, rows, scores, sample.fields)

    @property
    def out_of_fold(self) -> Floats:
        """The PDs of the `scored` rows."""
        return sigmoid(bounded(self.pool.log_odds(self.scores) + self.shifts))

    def library_pd(self, x: Floats) -> Floats:
        scores = np.column_stack([member.predict(x) for member in self.members])
        added = self.added.value(x) if self.added else 0.0
        return sigmoid(bounded(self.pool.log_odds(scores) + added))


def fit_ensemble(
    sample: Sample,
    folds: Sequence[Fold],
    model: ModelSpec,
    seed: int,
    population_rate: float | None = None,
    progress: Progress = quiet,
    scale: RatingScale | None = None,
    ahead: NextPeriods | None = None,
) -> Ensemble:
    """`scale` matters only where it asks for whole points, and `ahead` for macro fields."""
    # Threaded BLAS sums in an order that depends on the cores, and would fight with the folds.
    with threadpool_limits(1):
        if scale and scale.whole_points:
            require_bins(model, sample)
            exact = _fit_pool(sample, folds, model, seed, population_rate, progress)
            return _rounded(exact, sample, scale)
        if not has_macro(sample):
            return _fit_pool(sample, folds, model, seed, population_rate, progress)
        sample = hold_macro(sample, ahead)
        typical = in_a_typical_economy(sample, seed)
        pooled = _fit_pool(typical, folds, model, seed, population_rate, progress)
        return _with_macro(pooled, sample, population_rate, ahead)


def _rounded(exact: Ensemble, sample: Sample, scale: RatingScale) -> Ensemble:
    whole = in_whole_points(exact.form, sample.columns(exact.selected), scale)
    rounding = combine([whole, exact.form], [1.0, -1.0])
    return replace(exact, form=whole, added=additive(rounding))


def _with_macro(
    pooled: Ensemble, sample: Sample, population_rate: float | None, ahead: NextPeriods | None
) -> Ensemble:
    rows = sample.columns(pooled.selected).rows(pooled.scored)
    weight = sample.weights_at(population_rate)[pooled.scored]
    log_odds = bounded(pooled.pool.log_odds(pooled.scores))
    if ahead:
        ahead = replace(ahead, sample=ahead.sample.columns(pooled.selected))
        lines = fit_lasting_macro(rows, log_odds, weight, ahead, pooled.form)
    else:
        lines = fit_macro(rows, log_odds, weight)
    form = combine([pooled.form, lines], [1.0, 1.0])
    return replace(pooled, form=form, added=lines, shifts=lines.value(rows.x))


def _fit_pool(
    sample: Sample,
    folds: Sequence[Fold],
    model: ModelSpec,
    seed: int,
    population_rate: float | None,
    progress: Progress,
) -> Ensemble:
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

    # The members are chosen for the real rows, however many balancing has added.
    chosen = members_of(model, sample.columns(selected))
    progress(f"Fitting {', '.join(member.name for member in chosen)} on {len(folds)} folds")
    fitted = each(lambda member: fit_member(member, trials, whole, seed, weight), chosen)
    members, columns = zip(*chain(*fitted), strict=True)
    scores = np.column_stack(columns)
    pool = POOLS[model.pool if len(members) > 1 else "log_odds"].fit(scores, y, weight)
    if model.learners == ("auto",) and isinstance(pool, LogOddsPool):
        smooth = np.array([member.learner == "smooth" for member in members])
        repeats = sample.rows(scored).design_effect(sigmoid(pool.log_odds(scores)))
        pool = pool.or_only(smooth, scores, y, weight / repeats)
    form, order = pool.form([member.form for member in members]), np.argsort(scored)
    return Ensemble(
        selected, tuple(members), pool, form, scored[order], scores[order], whole.fields, folds
    )


def prepare_rows(sample: Sample, model: ModelSpec, seed: int) -> tuple[list[int], Sample]:
    """Fence, hold, select and balance: the fields kept, and the rows to fit on."""
    if model.outlier_fences:
        sample = within_fences(sample, model.outlier_fences)
    if model.monotone:
        sample = with_directions(sample)
    # A stress test needs the macro fields, and the boundary needs those that have a floor.
    needed = [j for j, f in enumerate(sample.fields) if is_macro(f) or f.floor is not None]
    kept = [j for j, _ in learned(sample)]
    for name in model.selectors:
        settings = SELECTORS[name].settings(**model.settings.get(name, {}))
        kept = [kept[j] for j in SELECTORS[name].select(sample.columns(kept), settings, seed)]
    kept = sorted({*kept, *needed})
    return kept, balance(sample.columns(kept), model, seed)
