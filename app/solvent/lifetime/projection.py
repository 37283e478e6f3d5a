"""Each loan followed to its maturity under one scenario."""

from typing import NamedTuple

import numpy as np

from solvent.kernels import inlined, kernel
from solvent.lifetime.paths import Paths
from solvent.scoring.forms.cumulative import Cumulative, follow
from solvent.stats.odds import LIMIT, bounded
from solvent.values import Floats, Ints


class Schedule(NamedTuple):
    """How a unit of each loan's balance is repaid and discounted. Rates are for one period."""

    interest: Floats
    """NaN for a bullet loan."""
    discount: Floats

    @classmethod
    def flat(cls, count: int) -> "Schedule":
        return cls(np.full(count, np.nan), np.zeros(count))

    def by_period(self, terms: Ints) -> tuple[Floats, Floats]:
        """By loan, the balance at each period's start, and the discount factor at its end."""
        periods = np.arange(1, terms.max(initial=1) + 1)
        return _balances(self.interest, terms, len(periods)), (
            1 + self.discount[:, None]
        ) ** -periods


class Projection(NamedTuple):
    pd_12m: Floats
    pd_lifetime: Floats
    loss_12m: Floats
    loss_lifetime: Floats
    """Both for a balance of 1, all of which is lost in a default."""
    marginal: Floats
    """By period, summed over the loans."""
    curves: Floats
    """If asked for: by loan, the marginal chances of default and of repayment in each period."""


def project(
    form: Cumulative,
    x: Floats,
    own: Floats,
    paths: Paths,
    schedule: Schedule | None = None,
    curves: bool = False,
) -> Projection:
    """`own` is `form.own` of these rows, which is the same in every scenario."""
    terms = form.terms(x)
    longest = int(terms.max(initial=1))
    shared = np.ascontiguousarray(form.macro_effect(paths.gaps[:longest]).T)
    held = form.macro_effect(form.macro_gaps(x) * paths.held)
    kept = np.zeros((len(x) if curves else 0, 2, longest))
    odds = np.exp(bounded(own.ravel())).reshape(-1, 2)
    results, marginal = _project(
        (odds, form.ages(x), terms, form.seasoning),
        (shared, held, paths.holding),
        tuple(schedule or Schedule.flat(len(x))),
        form.periods_per_year,
        kept,
    )
    pd_12m, pd_lifetime, loss_12m, loss_lifetime = results
    return Projection(pd_12m, pd_lifetime, loss_12m, loss_lifetime, marginal, kept)


@inlined
def balances(interest: float, periods: int, out: Floats) -> None:
    """Of 1 lent, at the start of each period. Early repayment is in the chances, and not here."""
    payment = 1 / periods
    if interest > 0:
        payment = interest / -np.expm1(-periods * np.log1p(interest))
    balance = 1.0
    for t in range(periods):
        out[t] = balance
        if not np.isnan(interest):
            balance += balance * interest - payment


@kernel
def _balances(interest: Floats, terms: Ints, longest: int) -> Floats:
    owed = np.zeros((len(terms), longest))
    for row in range(len(terms)):
        balances(interest[row], terms[row], owed[row])
    return owed


@inlined
def totals(
    marginal: Floats, exposure: Floats, discount: float, periods: int
) -> tuple[float, float]:
    """The PD and the discounted loss over these first periods. Losses fall at a period's end."""
    pd, loss, worth, step = 0.0, 0.0, 1.0, 1 / (1 + discount)
    for t in range(periods):
        worth *= step
        pd += marginal[t]
        loss += marginal[t] * exposure[t] * worth
    return min(pd, 1.0), loss


@kernel
def _project(
    loans: tuple[Floats, Ints, Ints, Floats],
    scenario: tuple[Floats, Floats, Floats],
    schedule: tuple[Floats, ...],
    year: int,
    curves: Floats,
) -> tuple[Floats, Floats]:
    (odds, ages, terms, seasoning), (shared, held, holding) = loans, scenario
    interest, discount = schedule
    longest = shared.shape[1]
    results, marginal = np.empty((4, len(odds))), np.zeros(longest)
    macro, chances, exposure = np.empty((2, longest)), np.empty((2, longest)), np.empty(longest)
    for row in range(len(odds)):
        # The loans of one file mostly share their macro values.
        if row == 0 or held[row, 0] != held[row - 1, 0] or held[row, 1] != held[row - 1, 1]:
            for k in range(2):
                for t in range(longest):
                    macro[k, t] = np.exp(
                        min(max(shared[k, t] + held[row, k] * holding[t], -LIMIT), LIMIT)
                    )
        periods = terms[row]
        follow(odds[row], ages[row], periods, seasoning, macro, chances)
        balances(interest[row], periods, exposure)
        results[0, row], results[2, row] = totals(
            chances[0], exposure, discount[row], min(year, periods)
        )
        results[1, row], results[3, row] = totals(chances[0], exposure, discount[row], periods)
        for t in range(periods):
            marginal[t] += chances[0, t]
        if len(curves):
            curves[row, :, :periods] = chances[:, :periods]
    return results, marginal
