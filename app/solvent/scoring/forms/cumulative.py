"""The PD over a horizon, from one period's chances of default and of repayment.

A hazard's log-odds is a sum: a model of the loan's own fields, a curve of its age, and a straight
line in each macro field. So a loan is scored once, and each later period is a few multiplications.
"""

from functools import cached_property

import numpy as np

from solvent.kernels import inlined, kernel
from solvent.scoring.forms.base import RESCALED, AnyForm, Attribution, Explainer, Form
from solvent.stats.odds import bounded, logit
from solvent.values import Floats, Frozen, Ints

LONGEST = 1_200
"""Periods. A hundred years of months."""


class Hazard(Frozen):
    fields: tuple[int, ...]
    """The positions of the fields that `form` takes."""
    form: AnyForm
    by_age: Floats
    """Log-odds for the period after each age, from 0. The last holds from there on."""
    macro_slopes: Floats
    """For each macro field's distance from its long-run mean."""

    def own(self, x: Floats) -> Floats:
        return self.form.value(x.take(self.fields, axis=1))


class Cumulative(Form):
    """The log-odds of a default within the horizon, with every field but the age held still."""

    kind: str = "cumulative"
    default: Hazard
    repayment: Hazard
    """Among the loans that do not default in that period."""
    age: int
    remaining: int
    macro: tuple[int, ...]
    """These three are positions of fields."""
    macro_means: Floats
    typical_age: int
    horizon: int
    periods_per_year: int

    @cached_property
    def seasoning(self) -> Floats:
        """The odds by age: a row for default, and one for repayment."""
        return np.asarray(np.exp([self.default.by_age, self.repayment.by_age]))

    @cached_property
    def macro_slopes(self) -> Floats:
        """A row per macro field, and a column per hazard."""
        return np.column_stack([self.default.macro_slopes, self.repayment.macro_slopes])

    def own(self, x: Floats) -> Floats:
        """The log-odds that a loan's own fields give, a column per hazard."""
        return np.column_stack([self.default.own(x), self.repayment.own(x)])

    def macro_gaps(self, x: Floats) -> Floats:
        """How far each macro field is from its long-run mean. One that is missing is at it."""
        return np.nan_to_num(x.take(self.macro, axis=1) - self.macro_means)

    def macro_effect(self, gaps: Floats) -> Floats:
        """In log-odds, a column per hazard. Summed in one order, whatever the number of rows."""
        total = np.zeros((len(gaps), 2))
        for column, slopes in zip(gaps.T, self.macro_slopes, strict=True):
            total += column[:, None] * slopes
        return total

    def ages(self, x: Floats) -> Ints:
        return np.nan_to_num(x[:, self.age], nan=self.typical_age).clip(0, LONGEST).astype(np.int64)

    def terms(self, x: Floats) -> Ints:
        """The periods left. A loan that is due and still open has one more in which to default."""
        return (
            np.ceil(np.nan_to_num(x[:, self.remaining], nan=LONGEST))
            .clip(1, LONGEST)
            .astype(np.int64)
        )

    def value(self, x: Floats) -> Floats:
        return self.given(self.own(x), x)

    def given(self, own: Floats, x: Floats) -> Floats:
        return self._over_horizon(
            own + self.macro_effect(self.macro_gaps(x)), self.ages(x), self.terms(x)
        )

    def explainer(self, reference: Floats) -> Explainer:
        """Each hazard's SHAP values, stretched to that hazard's share of the change in the PD.

        The change from a mean loan is taken in four steps: age, term, default, repayment.
        """
        hazards = [self._explainer(h, reference) for h in (self.default, self.repayment)]
        usual_age, usual_term = (int(np.median(f(reference))) for f in (self.ages, self.terms))
        mean = np.array([[hazard(reference[:1]).base for hazard in hazards]])
        base = float(self._over_horizon(mean, np.array([usual_age]), np.array([usual_term]))[0])

        def explain(x: Floats) -> Attribution:
            parts, log_odds = [hazard(x) for hazard in hazards], mean.repeat(len(x), axis=0)
            ages, terms, values = self.ages(x), self.terms(x), np.zeros(x.shape)
            aged = self._over_horizon(log_odds, ages, np.full(len(x), usual_term))
            reached = self._over_horizon(log_odds, ages, terms)
            values[:, self.age], values[:, self.remaining] = aged - base, reached - aged
            final = np.column_stack([part.output for part in parts]) + self.macro_effect(
                self.macro_gaps(x)
            )
            for k, part in enumerate(parts):
                log_odds[:, k] = final[:, k]
                before, reached = reached, self._over_horizon(log_odds, ages, terms)
                values += _stretched(part.values, reached - before)
            method = np.maximum(np.maximum(parts[0].method, parts[1].method), RESCALED)
            return Attribution(reached, base, values, method)

        return explain

    def _explainer(self, hazard: Hazard, reference: Floats) -> Explainer:
        """Over all the fields. Its `output` is that of the loan's own."""
        own = hazard.form.explainer(reference.take(hazard.fields, axis=1))
        means = self.macro_gaps(reference).mean(axis=0)

        def explain(x: Floats) -> Attribution:
            found, values = own(x.take(hazard.fields, axis=1)), np.zeros(x.shape)
            values[:, hazard.fields] = found.values
            values[:, self.macro] = (self.macro_gaps(x) - means) * hazard.macro_slopes
            return found._replace(
                base=found.base + float(means @ hazard.macro_slopes), values=values
            )

        return explain

    def _over_horizon(self, log_odds: Floats, ages: Ints, terms: Ints) -> Floats:
        odds, periods = (
            np.exp(bounded(log_odds.ravel())).reshape(-1, 2),
            np.minimum(terms, self.horizon),
        )
        return logit(_cumulative(odds, ages, periods, self.seasoning, self.horizon), 1e-12)


def _stretched(values: Floats, total: Floats) -> Floats:
    """Where they cancel out, they stay as they are, and so does their sum of nearly 0."""
    sums = values.sum(axis=1)
    factor = np.divide(total, sums, out=np.ones(len(sums)), where=np.abs(sums) > 1e-6)
    return np.asarray(values * factor[:, None])


@inlined
def follow(
    odds: Floats, age: int, periods: int, seasoning: Floats, macro: Floats, chances: Floats
) -> None:
    """Into the two rows of `chances`, the marginal chances of default and of repayment.

    `odds` has the loan's own for each hazard, and `macro` a factor on them for each period.
    """
    alive, oldest = 1.0, seasoning.shape[1] - 1
    for t in range(periods):
        now = min(age + t, oldest)
        default = odds[0] * seasoning[0, now] * macro[0, t]
        repayment = odds[1] * seasoning[1, now] * macro[1, t]
        survives, stays = 1 / (1 + default), 1 / (1 + repayment)
        chances[0, t] = alive * default * survives
        chances[1, t] = alive * survives * repayment * stays
        alive *= survives * stays


@kernel
def _cumulative(odds: Floats, ages: Ints, periods: Ints, seasoning: Floats, horizon: int) -> Floats:
    pd, still, chances = np.zeros(len(odds)), np.ones((2, horizon)), np.empty((2, horizon))
    for row in range(len(odds)):
        follow(odds[row], ages[row], periods[row], seasoning, still, chances)
        for t in range(periods[row]):
            pd[row] += chances[0, t]
    return pd
