"""Lifetime PDs, stages and expected losses for some loans, and their curves."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.fields.frames import require_columns
from solvent.lifetime.book import Book, hazards_of, own_fields
from solvent.lifetime.paths import Paths
from solvent.lifetime.plan import LifetimePlan
from solvent.lifetime.projection import Projection, Schedule, project
from solvent.lifetime.staging import Arrears, stages
from solvent.lifetime.totals import LossTotals
from solvent.notes import Note
from solvent.scoring.results import with_messages
from solvent.scoring.scorer import Scorer
from solvent.values import Bools, Floats, Ints
from solvent.wording import first_few


@dataclass(frozen=True)
class Projected:
    table: pl.DataFrame
    """A row per loan, with nothing but the `error` where it has faults."""
    totals: LossTotals
    curves: pl.DataFrame | None
    """A row per loan and period. `loan` is the loan's place in `table`."""


@dataclass(frozen=True)
class _Losses:
    """What turns a projection for a balance of 1 into money. Lists go by scenario."""

    exposure: Floats
    lgds: list[Floats]
    defaulted: Bools
    whole_life: Bools

    @classmethod
    def of(cls, plan: LifetimePlan, book: Book, stage: Ints) -> "_Losses":
        exposure = book.amount(str(plan.exposure), "exposure")
        given = [(plan.lgd or 0.0) if s.lgd is None else s.lgd for s in plan.scenarios]
        lgds = [book.amount(lgd, "lgd", 1) for lgd in given]
        return cls(exposure, lgds, stage == 3, (stage == 2) | (plan.standard == "cecl"))

    def by_loan(self, found: list[Projection]) -> list[Floats]:
        shares = (np.where(self.whole_life, p.loss_lifetime, p.loss_12m) for p in found)
        return [
            self.exposure * lgd * np.where(self.defaulted, 1.0, share)
            for lgd, share in zip(self.lgds, shares, strict=True)
        ]

    def by_period(self, found: list[Projection], at_stake: Floats, year: int) -> list[Floats]:
        """`at_stake` is the discounted balance. A loan in default has its whole loss at once."""
        periods = np.arange(at_stake.shape[1])
        counted = at_stake * (self.whole_life[:, None] | (periods < year))
        return [
            (self.exposure * lgd)[:, None]
            * np.where(self.defaulted[:, None], periods == 0, p.curves[:, 0] * counted)
            for lgd, p in zip(self.lgds, found, strict=True)
        ]


class Projector:
    """A model and a plan that suit each other."""

    def __init__(self, scorer: Scorer, plan: LifetimePlan) -> None:
        self.scorer, self.plan, self.form = scorer, plan, hazards_of(scorer)
        self.paths = [Paths.of(self.form, scorer.schema, s, plan.reversion) for s in plan.scenarios]

    @property
    def notes(self) -> list[Note]:
        """What the results rest on, beyond the plan's own words."""
        form, names, staging = self.form, self.scorer.schema.names, self.plan.staging
        own = [names[j] for j in own_fields(form)]
        notes = [Note("held_still", f"Held at today's values: {first_few(own, 12)}.")]
        given = ~np.all([paths.held for paths in self.paths], axis=0)
        for k in np.flatnonzero(given & (form.default.macro_slopes == 0)).tolist():
            name = names[form.macro[k]]
            text = (
                f"The paths of {name} change nothing: training found no effect of it. If its "
                "`direction` is known, state it in the recipe and train again."
            )
            notes.append(Note("no_effect", text, name))
        if self.plan.exposure is not None and not (staging.origination or staging.expected_pd):
            text = (
                "The plan says nothing of the loans at origination, so only the economy can "
                "raise a PD into stage 2. Give [staging.origination]."
            )
            notes.append(Note("no_origination", text))
        return notes

    def __call__(self, book: Book, curves: bool = False) -> Projected:
        form, plan, arrears = self.form, self.plan, Arrears.of(book, self.plan.staging)
        book.require_terms(self.scorer, arrears.defaulted)
        x, schedule = book.rows.values, self._schedule(book)
        x[list(book.rows.faults), form.remaining] = 1  # one wild term must not size the arrays
        own = form.own(x)
        found = [project(form, x, own, paths, schedule, curves) for paths in self.paths]
        by_scenario = {
            "pd_12m": [p.pd_12m for p in found],
            "pd_lifetime": [p.pd_lifetime for p in found],
        }
        pds = {key: self._weighted(values).clip(max=1) for key, values in by_scenario.items()}
        table, losses = pl.DataFrame(pds), None
        if plan.exposure is not None:
            stage, reason = stages(self.scorer, book, plan.staging, arrears, table)
            losses = _Losses.of(plan, book, stage)
            for key, values in by_scenario.items():
                pds[key] = np.where(stage == 3, 1.0, pds[key])
                by_scenario[key] = [np.where(stage == 3, 1.0, pd) for pd in values]
            by_scenario["ecl"] = losses.by_loan(found)
            table = pl.DataFrame(pds).with_columns(
                stage=stage,
                stage_reason=reason,
                exposure=losses.exposure,
                ecl=self._weighted(by_scenario["ecl"]),
            )
        each = pl.DataFrame(
            {
                f"{s.name}:{key}": values[k]
                for k, s in enumerate(plan.scenarios)
                for key, values in by_scenario.items()
            }
        )

        usable = np.ones(len(x), bool)
        usable[list(book.rows.faults)] = False
        segments = book.frame.select(
            pl.col(name).cast(pl.String) for name in require_columns(book.frame, plan.segments)
        )
        marginal = [p.marginal for p in found]
        if not usable.all():
            marginal = [
                project(form, x[usable], own[usable], paths).marginal for paths in self.paths
            ]
        totals = LossTotals.of(table.hstack(each), segments, usable, marginal)
        table = table.hstack(each) if len(plan.scenarios) > 1 else table
        table = with_messages(table, book.rows.warnings, book.rows.faults, self.scorer.version)
        long = self._curves(found, form.terms(x), usable, schedule, losses) if curves else None
        return Projected(table, totals, long)

    def _weighted(self, values: list[Floats]) -> Floats:
        """Results are weighted, never paths: losses are not linear in those."""
        weights = np.array([scenario.weight for scenario in self.plan.scenarios])
        return np.asarray(sum(w * v for w, v in zip(weights / weights.sum(), values, strict=True)))

    def _schedule(self, book: Book) -> Schedule:
        plan, year = self.plan, self.form.periods_per_year
        yearly = book.amount(plan.discount_rate, "discount_rate", 1)
        interest = np.full(len(yearly), np.nan)
        if plan.repayment == "annuity":
            own = plan.interest_rate
            interest = (yearly if own is None else book.amount(own, "interest_rate", 1)) / year
        return Schedule(interest, (1 + yearly) ** (1 / year) - 1)

    def _curves(
        self,
        found: list[Projection],
        terms: Ints,
        usable: Bools,
        schedule: Schedule,
        losses: _Losses | None,
    ) -> pl.DataFrame:
        chances = self._weighted([projection.curves for projection in found])
        columns = {
            "marginal_pd": chances[:, 0],
            "cumulative_pd": chances[:, 0].cumsum(axis=1).clip(max=1),
            "repayment": chances[:, 1],
        }
        if losses:
            owed, worth = schedule.by_period(terms)
            each = losses.by_period(found, owed * worth, self.form.periods_per_year)
            columns |= {
                "exposure": losses.exposure[:, None] * owed,
                "discount_factor": worth,
                "ecl": self._weighted(each),
            }
        running = usable[:, None] & (np.arange(chances.shape[2]) < terms[:, None])
        loans, periods = np.nonzero(running)
        long = {name: values[running] for name, values in columns.items()}
        return pl.DataFrame({"loan": loans, "period": periods + 1} | long)
