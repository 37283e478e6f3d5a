"""Lifetime PDs, stages and expected losses for some loans, and their curves."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.fields.frames import require_columns
from solvent.lifetime.book import Book, hazards_of
from solvent.lifetime.paths import Paths
from solvent.lifetime.plan import LifetimePlan
from solvent.lifetime.projection import Projection, Schedule, project
from solvent.lifetime.staging import stages
from solvent.lifetime.totals import Totals
from solvent.notes import Note
from solvent.scoring.results import with_messages
from solvent.scoring.scorer import Scorer
from solvent.values import Floats
from solvent.wording import first_few


@dataclass(frozen=True)
class Projected:
    table: pl.DataFrame
    """A row per loan, with nothing but the `error` where it has faults."""
    totals: Totals
    curves: pl.DataFrame | None
    """A row per loan and period. `loan` is the loan's place in `table`."""


class Projector:
    """A model and a plan that suit each other."""

    def __init__(self, scorer: Scorer, plan: LifetimePlan) -> None:
        self.scorer, self.plan, self.form = scorer, plan, hazards_of(scorer)
        self.paths = [Paths.of(self.form, scorer.schema, s, plan.reversion) for s in plan.scenarios]

    @property
    def notes(self) -> list[Note]:
        """What the results rest on, beyond the plan's own words."""
        form, names, staging = self.form, self.scorer.schema.names, self.plan.staging
        own = [names[j] for j in sorted({*form.default.fields, *form.repayment.fields})]
        notes = [Note("held_still", f"Held at today's values: {first_few(own, 12)}.")]
        if self.plan.exposure is not None and not (staging.origination or staging.expected_pd):
            text = (
                "The plan says nothing of the loans at origination, so only the economy can "
                "raise a PD into stage 2. Give [staging.origination]."
            )
            notes.append(Note("no_origination", text))
        return notes

    def __call__(self, book: Book, curves: bool = False) -> Projected:
        book.require_terms(self.scorer)
        form, plan, schedule = self.form, self.plan, self._schedule(book)
        x = book.rows.values
        x[list(book.rows.faults), form.remaining] = 1  # one wild term must not size the arrays
        own = form.own(x)
        found = [project(form, x, own, paths, schedule, curves) for paths in self.paths]
        columns = {
            "pd_12m": self._weighted([p.pd_12m for p in found]).clip(max=1),
            "pd_lifetime": self._weighted([p.pd_lifetime for p in found]).clip(max=1),
        }
        by_scenario = {
            "pd_12m": [p.pd_12m for p in found],
            "pd_lifetime": [p.pd_lifetime for p in found],
        }
        table = pl.DataFrame(columns)
        if plan.exposure is not None:
            table, by_scenario["ecl"] = self._losses(book, table, found)
            by_scenario |= {
                key: [np.where(table["stage"] == 3, 1.0, pd) for pd in by_scenario[key]]
                for key in columns
            }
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
        totals = Totals.of(table.hstack(each), segments, usable, marginal)
        table = table.hstack(each) if len(plan.scenarios) > 1 else table
        table = with_messages(table, book.rows.warnings, book.rows.faults, self.scorer.version)
        return Projected(
            table, totals, self._curves(found, form.terms(x) * usable) if curves else None
        )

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

    def _losses(
        self, book: Book, pds: pl.DataFrame, found: list[Projection]
    ) -> tuple[pl.DataFrame, list[Floats]]:
        plan = self.plan
        exposure = book.amount(str(plan.exposure), "exposure")
        stage, reason = stages(
            self.scorer, book, plan.staging, pds["pd_12m"].to_numpy(), pds["pd_lifetime"].to_numpy()
        )
        whole_life, losses = (stage == 2) | (plan.standard == "cecl"), []
        for scenario, projection in zip(plan.scenarios, found, strict=True):
            lgd = book.amount((plan.lgd or 0.0) if scenario.lgd is None else scenario.lgd, "lgd", 1)
            share = np.where(whole_life, projection.loss_lifetime, projection.loss_12m)
            losses.append(exposure * lgd * np.where(stage == 3, 1.0, share))
        certain = pds.select(
            pl.when(pl.Series(stage == 3)).then(1.0).otherwise(pl.all()).name.keep()
        )
        more = {
            "stage": stage,
            "stage_reason": reason,
            "exposure": exposure,
            "ecl": self._weighted(losses),
        }
        return certain.hstack(pl.DataFrame(more)), losses

    def _curves(self, found: list[Projection], terms: np.ndarray) -> pl.DataFrame:
        chances = self._weighted([projection.curves for projection in found])
        open_ = np.arange(chances.shape[2]) < terms[:, None]
        loans, periods = np.nonzero(open_)
        return pl.DataFrame(
            {
                "loan": loans,
                "period": periods + 1,
                "marginal_pd": chances[:, 0][open_],
                "cumulative_pd": chances[:, 0].cumsum(axis=1)[open_].clip(max=1),
                "repayment": chances[:, 1][open_],
            }
        )
