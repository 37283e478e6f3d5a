"""The two hazards, fitted on a history's rows at risk.

The recipe's learners score a loan's own fields. A logistic model on their out-of-fold scores then
adds the curve of age and a straight line in each macro field, which no tree could carry beyond the
range that it has seen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from solvent.errors import InputError
from solvent.fields.schema import Field
from solvent.lifetime.history import AtRisk
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import combine
from solvent.scoring.forms.cumulative import LONGEST, Cumulative, Hazard
from solvent.scoring.unseen import averaged_form
from solvent.stats.incidence import CENSORED, DEFAULTED, REPAID
from solvent.stats.odds import logit
from solvent.training.crossfit import Ensemble, Progress, fit_ensemble
from solvent.training.data.splits import FEWEST, fold_count, make_folds
from solvent.training.linear import fit_linear
from solvent.training.recipe import Recipe
from solvent.training.sample import Sample
from solvent.values import Bools, Floats, Ints

_MOST_ROWS = 60_000
"""Of each class, for the learners. A loan's months are much alike, and the last step sees all."""
_EVENTS_A_KNOT, _MOST_KNOTS = 100, 10
_NEVER = -20.0
_CLEAR = 3.84
"""The fall in deviance that chance gives one time in twenty."""


@dataclass(frozen=True)
class Roles:
    """The positions of fields."""

    age: int
    remaining: int
    macro: tuple[int, ...]
    own: tuple[int, ...]


@dataclass(frozen=True)
class Economy:
    """The macro fields in each period of the history, from its first."""

    first: int
    values: Floats

    @classmethod
    def of(cls, periods: Ints, macro: Floats) -> "Economy":
        """A period with no value has the one before it."""
        first = int(periods.min())
        values = np.full((periods.max() - first + 1, macro.shape[1]), np.nan)
        for column, known in zip(values.T, macro.T, strict=True):
            column[periods[~np.isnan(known)] - first] = known[~np.isnan(known)]
            seen = np.flatnonzero(~np.isnan(column))
            column[:] = column[
                seen[(seen.searchsorted(np.arange(len(column)), "right") - 1).clip(0)]
            ]
        return cls(first, values)

    def at(self, periods: Ints) -> Floats:
        return self.values.take(periods - self.first, axis=0, mode="clip")


class FittedHazard(NamedTuple):
    hazard: Hazard
    ensemble: Ensemble | None
    library: Callable[[Floats], Floats]
    """The log-odds of a loan's own fields, from the fitted libraries."""


def fit_hazards(
    recipe: Recipe,
    fields: Sequence[Field],
    roles: Roles,
    rows: AtRisk,
    economy: Economy,
    periods_per_year: int,
    progress: Progress,
) -> tuple[Cumulative, FittedHazard, FittedHazard]:
    """A period's events go with that period's macro values, and the loan as it was before."""
    rows = rows.rows(rows.next != CENSORED)
    means = economy.at(np.unique(rows.periods) + 1).mean(axis=0)
    typical_age = int(np.nanmedian(rows.x[:, roles.age]))

    def fit(
        at: AtRisk, event: int, own: Sequence[Field], signs: Sequence[int] | None
    ) -> FittedHazard:
        sample = Sample(
            tuple(own),
            at.x.take(roles.own, axis=1),
            (at.next == event).astype(float),
            np.ones(len(at.x)),
            at.loans,
        )
        ages = np.nan_to_num(at.x[:, roles.age], nan=typical_age).clip(0, LONGEST)
        gaps = economy.at(at.periods + 1) - means
        guessed = [signs is None and not fields[j].direction for j in roles.macro]
        if signs is None:
            alone = np.sign((sample.y - sample.rate) @ gaps).astype(int).tolist()
            signs = [
                fields[j].direction or sign for j, sign in zip(roles.macro, alone, strict=True)
            ]
        return _fit(recipe, sample, roles, ages, gaps, signs, guessed, progress)

    if (rows.next == DEFAULTED).sum() < FEWEST:
        raise InputError(f"The training periods hold under {FEWEST} defaults.")
    progress("Fitting the hazard of default")
    default = fit(rows, DEFAULTED, [fields[j] for j in roles.own], None)
    progress("Fitting the hazard of repayment")
    # At maturity a loan is repaid by contract. What makes defaults likelier may not make repayment
    # likelier too, or a worse economy could lower a lifetime PD.
    early = rows.rows((rows.next != DEFAULTED) & ~(rows.x[:, roles.remaining] <= 1))
    against = [-int(np.sign(slope)) for slope in default.hazard.macro_slopes]
    repayment = fit(early, REPAID, [fields[j].replace(direction=0) for j in roles.own], against)
    oldest = max(len(one.hazard.by_age) for one in (default, repayment))
    default_hazard, repayment_hazard = (
        one.hazard.replace(
            by_age=np.pad(one.hazard.by_age, (0, oldest - len(one.hazard.by_age)), "edge")
        )
        for one in (default, repayment)
    )
    form = Cumulative(
        default=default_hazard,
        repayment=repayment_hazard,
        age=roles.age,
        remaining=roles.remaining,
        macro=roles.macro,
        macro_means=means,
        typical_age=typical_age,
        horizon=recipe.data.horizon or periods_per_year,
        periods_per_year=periods_per_year,
    )
    return form, default, repayment


def _fit(
    recipe: Recipe,
    sample: Sample,
    roles: Roles,
    ages: Floats,
    gaps: Floats,
    signs: Sequence[int],
    guessed: Sequence[bool],
    progress: Progress,
) -> FittedHazard:
    """A macro field whose sign is 0 has no effect."""
    if (events := int(sample.y.sum())) < FEWEST:
        return _constant(sample, roles, events)
    random = np.random.default_rng(recipe.seed)
    chance = np.where(sample.y == 1, 1.0, min(_MOST_ROWS / (len(sample) - events), 1.0))
    drawn = np.flatnonzero(random.random(len(sample)) < chance)
    some = sample.rows(drawn)
    folds = make_folds(some.y, some.groups, recipe.split.folds or fold_count(some.y), recipe.seed)
    ensemble = fit_ensemble(some, folds, recipe.model_to_fit, recipe.seed, progress=progress)

    at = drawn[ensemble.scored]
    count = int(np.clip(events // _EVENTS_A_KNOT, 2, _MOST_KNOTS))
    knots = np.unique(
        np.r_[
            ages.min(),
            np.quantile(
                ages[sample.y == 1],
                np.linspace(0, 1, count + 1)[1:].clip(max=0.98),
                method="nearest",
            ),
        ]
    )
    spread = np.where(gaps.std(axis=0) > 0, gaps.std(axis=0), 1.0)
    moving = gaps / spread * (np.array(signs) != 0)

    def rises(age: Floats) -> Floats:
        return np.asarray((age[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)

    z = np.column_stack([ensemble.pool.log_odds(ensemble.scores), rises(ages[at]), moving[at]])
    with threadpool_limits(1):
        held = np.array([1, *[0] * (len(knots) - 1), *signs])
        doubtful = np.array([*[False] * len(knots), *guessed])
        weights, intercept = _signed_fit(z, sample.y[at], 1 / chance[at], held, doubtful)
    slope, seasoning, macro = np.split(weights, [1, len(knots)])
    fields = tuple(roles.own[j] for j in ensemble.selected)
    kept = some.columns(ensemble.selected)
    # Out of fold, a loan's own fields may say nothing, as they often do of repayment.
    form: Form = Additive.of([], [], intercept, len(fields))
    if slope[0]:
        form = combine([ensemble.form], slope.tolist(), intercept)
    commonest = {j: f.typical for j, f in enumerate(kept.fields) if f.kind == "category"}
    if slope[0] and commonest:
        form = averaged_form(form, commonest, kept.x[random.permutation(len(kept))[:1000]])

    def library(x: Floats) -> Floats:
        return np.asarray(
            slope * logit(ensemble.library_pd(x.take(fields, axis=1)), 1e-12) + intercept
        )

    by_age = rises(np.arange(np.ceil(knots[-1]) + 1)) @ seasoning
    return FittedHazard(
        Hazard(fields=fields, form=form, by_age=by_age, macro_slopes=macro / spread),
        ensemble,
        library,
    )


def _signed_fit(
    z: Floats, y: Floats, weight: Floats, signs: Ints, guessed: Bools
) -> tuple[Floats, float]:
    """A guessed sign gives way to clear evidence: alone, one series can stand for another."""

    def fitted(held: Ints) -> tuple[tuple[Floats, float], float]:
        weights, intercept = fit_linear(z, y, weight, 0.5, held.tolist())
        f = z @ weights + intercept
        return (weights, intercept), 2 * float(weight @ (np.logaddexp(0, f) - y * f))

    best, deviance = fitted(signs)
    for k in np.flatnonzero(guessed & (best[0] == 0)).tolist():
        turned = np.where(np.arange(len(signs)) == k, -signs, signs)
        other, its_deviance = fitted(turned)
        if deviance - its_deviance > _CLEAR:
            best, deviance, signs = other, its_deviance, turned
    return best


def _constant(sample: Sample, roles: Roles, events: int) -> FittedHazard:
    """For an event that is too rare to be told apart by anything."""
    level = float(logit(np.array(sample.rate))) if events else _NEVER
    form = Additive.of([], [], level, 1)
    hazard = Hazard(
        fields=roles.own[:1], form=form, by_age=np.zeros(1), macro_slopes=np.zeros(len(roles.macro))
    )
    return FittedHazard(hazard, None, lambda x: np.full(len(x), level))
