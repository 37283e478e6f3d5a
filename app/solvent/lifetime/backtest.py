"""Predicted against observed cumulative default, for the loans that were open at one date."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from solvent.fields.periods import period_label
from solvent.lifetime.fitting import Economy
from solvent.lifetime.history import AtRisk
from solvent.lifetime.paths import Paths
from solvent.lifetime.projection import project
from solvent.scoring.bundle import Bundle
from solvent.scoring.forms.cumulative import LONGEST, Cumulative
from solvent.stats.auc import auc, or_reason
from solvent.stats.incidence import CENSORED, DEFAULTED, REPAID, aalen_johansen
from solvent.stats.lights import Finding, light_of
from solvent.values import Bools, Floats, Ints

_FEWEST_LOANS, _MOST_COHORTS, _MOST_LOANS = 50, 8, 50_000


@dataclass(frozen=True)
class CohortCurves:
    name: str
    loans: int
    predicted: Floats
    observed: Floats


@dataclass(frozen=True)
class Horizon:
    periods: int
    predicted: float
    observed: float
    defaults: int
    auc: float | None


@dataclass(frozen=True)
class MacroResponse:
    field: str
    mean: float
    rise: float
    default_odds: float
    repayment_odds: float
    pd_before: float
    pd_after: float


@dataclass(frozen=True)
class Backtest:
    description: str
    cohorts: dict[str, list[CohortCurves]]
    horizons: list[Horizon]
    responses: list[MacroResponse]

    @property
    def finding(self) -> Finding:
        """At the longest horizon. It is amber where the gap is both large and beyond chance."""
        last, (everyone,) = self.horizons[-1], next(iter(self.cohorts.values()))
        gap, noise = (
            abs(last.observed - last.predicted),
            np.sqrt(last.predicted * (1 - last.predicted) / everyone.loans),
        )
        text = (
            f"Over {last.periods} periods, {last.predicted:.2%} were predicted to default, "
            f"and {last.observed:.2%} did."
        )
        return Finding(
            topic="PD over time",
            light=light_of(gap > max(2.58 * noise, 0.1 * last.predicted)),
            text=text,
        )


def as_it_came(form: Cumulative, economy: Economy, period: int) -> Paths:
    """The macro values of the periods after this one."""
    gaps = economy.at(np.arange(1, LONGEST + 1) + period) - form.macro_means
    return Paths.calm(form)._replace(gaps=gaps)


def backtest(
    bundle: Bundle, form: Cumulative, rows: AtRisk, economy: Economy, start: int, out_of_time: bool
) -> Backtest:
    """`start` is the period from which the loans that are open in it are followed."""
    at = np.flatnonzero(rows.periods == start)
    at = at[:: -(-len(at) // _MOST_LOANS)]
    x, durations, ends = rows.x[at], rows.ends[0][at], rows.ends[1][at]
    terms = form.terms(x)
    # A history need not mark maturity. Taken as lost, such loans would seem to go on defaulting.
    ends = np.where((ends == CENSORED) & (durations >= terms - 1), REPAID, ends)
    periods = max(min(int(durations.max()), int(terms.max())), 1)
    chances = project(form, x, form.own(x), as_it_came(form, economy, start), curves=True).curves
    predicted = chances[:, 0, :periods].cumsum(axis=1)

    def cohorts(groups: dict[str, Bools]) -> list[CohortCurves]:
        large = [(name, inside) for name, inside in groups.items() if inside.sum() >= _FEWEST_LOANS]
        return [
            CohortCurves(
                name,
                int(inside.sum()),
                predicted[inside].mean(axis=0),
                aalen_johansen(durations[inside], ends[inside], periods),
            )
            for name, inside in large[-_MOST_COHORTS:]
        ]

    frequency, year, ages = bundle.fields.frequency or "year", form.periods_per_year, form.ages(x)
    vintages = (start - ages) // year
    grades = bundle.scale.grade(predicted[:, min(form.horizon, periods) - 1])
    edges = np.unique(np.r_[np.quantile(ages, [0, 0.25, 0.5, 0.75]).astype(int), ages.max() + 1])
    whole = CohortCurves(
        "All", len(x), predicted.mean(axis=0), aalen_johansen(durations, ends, periods)
    )
    found = {
        "All loans": [whole],
        "By age, in periods": cohorts(
            {f"{a} to {b - 1}": (a <= ages) & (ages < b) for a, b in pairwise(edges)}
        ),
        "By vintage": cohorts(
            {
                f"From {period_label(v * year, frequency)}": vintages == v
                for v in np.unique(vintages).tolist()
            }
        ),
        "By grade": cohorts({f"Grade {g}": grades == g for g in np.unique(grades).tolist()}),
    }
    steps = sorted(
        {
            min(step, periods)
            for step in (max(year // 4, 1), year, 2 * year, 3 * year, 5 * year, periods)
        }
    )
    kind = (
        "after the training periods"
        if out_of_time
        else "in the training periods, so the fit is flattered"
    )
    return Backtest(
        f"The {len(x):,} loans open in {period_label(start, frequency)}, followed {kind}.",
        {by: some for by, some in found.items() if some},
        [_horizon(step, whole, predicted[:, step - 1], durations, ends) for step in steps],
        _responses(bundle, form, x, economy),
    )


def _horizon(step: int, whole: CohortCurves, pd: Floats, durations: Ints, ends: Ints) -> Horizon:
    """The ranking is of the loans whose outcome by then is known."""
    y = ((ends == DEFAULTED) & (durations <= step)).astype(float)
    known = (ends != CENSORED) | (durations >= step)
    area = or_reason(lambda: auc(y[known], pd[known]).value)
    return Horizon(
        step,
        float(whole.predicted[step - 1]),
        float(whole.observed[step - 1]),
        int(y.sum()),
        None if isinstance(area, str) else area,
    )


def _responses(
    bundle: Bundle, form: Cumulative, x: Floats, economy: Economy
) -> list[MacroResponse]:
    own, calm, responses = form.own(x), Paths.calm(form), []
    before = float(project(form, x, own, calm).pd_12m.mean())
    for k, rise in enumerate(economy.values.std(axis=0).tolist()):
        gaps = np.zeros(calm.gaps.shape)
        gaps[:, k] = rise
        after = float(project(form, x, own, calm._replace(gaps=gaps)).pd_12m.mean())
        default, repayment = np.exp(form.macro_slopes[k] * rise).tolist()
        name = bundle.fields.names[form.macro[k]]
        responses.append(
            MacroResponse(name, float(form.macro_means[k]), rise, default, repayment, before, after)
        )
    return responses
