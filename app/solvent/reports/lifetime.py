"""The report on expected loss, and the validation report's section on the PD over time."""

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from solvent.lifetime.backtest import Backtest, CohortCurves
from solvent.lifetime.results import Projector
from solvent.lifetime.totals import LossTotals
from solvent.reports.charts import BLUE, ORANGE, PALETTE, PERCENT, figure, short, svg
from solvent.reports.html import render

_MOST_ROWS, _MOST_MACRO = 60, 6


def loss_page(projector: Projector, totals: LossTotals) -> str:
    table = totals.table(projector.plan)
    groups = {str(by): rows.to_dicts() for (by,), rows in table.group_by("by", maintain_order=True)}
    whole = groups.pop("all", [None])[0]
    charts = [_term_structure(projector, totals)] if whole else []
    charts += [
        _macro_path(projector, k) for k in range(min(len(projector.form.macro), _MOST_MACRO))
    ]
    if "stage" in groups:
        charts.insert(0, _by_stage(groups["stage"]))
    return render(
        "lifetime.html",
        scorer=projector.scorer,
        plan=projector.plan,
        notes=[*projector.notes, *totals.notes],
        whole=whole,
        groups=groups,
        most_rows=_MOST_ROWS,
        refused=totals.refused,
        charts=charts,
    )


def _by_stage(rows: list[dict[str, float]]) -> Markup:
    with figure() as drawn:
        axes, places = drawn.subplots(), np.arange(len(rows))
        for offset, key, label in ((-0.2, "exposure", "Exposure"), (0.2, "ecl", "Expected loss")):
            values = np.array([row[key] for row in rows])
            axes.bar(places + offset, values / (values.sum() or 1), 0.4, label=label)
        axes.set_xticks(places, [f"Stage {row['value']}" for row in rows])
        axes.set_title("Shares of the portfolio")
        axes.yaxis.set_major_formatter(PERCENT)
        axes.legend()
        return svg(drawn)


def _term_structure(projector: Projector, totals: LossTotals) -> Markup:
    with figure() as drawn:
        axes = drawn.subplots()
        for scenario, marginal in zip(projector.plan.scenarios, totals.marginal, strict=True):
            years = np.arange(len(marginal) + 1) / projector.form.periods_per_year
            axes.plot(
                years, np.r_[0, marginal.cumsum()] / totals.loans, label=short(scenario.name, 24)
            )
        axes.set(title="Mean cumulative PD", xlabel="Years ahead")
        axes.yaxis.set_major_formatter(PERCENT)
        axes.legend()
        return svg(drawn)


def _macro_path(projector: Projector, k: int) -> Markup:
    """Of the scenarios that give this field a path."""
    form = projector.form
    given = [
        (s, p)
        for s, p in zip(projector.plan.scenarios, projector.paths, strict=True)
        if not p.held[k]
    ]
    if not given:
        return Markup()
    with figure() as drawn:
        axes = drawn.subplots()
        periods = (
            max(np.flatnonzero(np.r_[1, p.gaps[:, k]])[-1] for _, p in given)
            + form.periods_per_year
        )
        for scenario, paths in given:
            values = form.macro_means[k] + paths.gaps[:periods, k]
            colour = PALETTE[projector.plan.scenarios.index(scenario) % len(PALETTE)]
            years = np.arange(1, len(values) + 1) / form.periods_per_year
            axes.plot(years, values, color=colour, label=short(scenario.name, 24))
        axes.legend()
        axes.set(
            title=short(projector.scorer.schema.names[form.macro[k]], 40), xlabel="Years ahead"
        )
        return svg(drawn)


def backtest_section(backtest: Backtest) -> Markup:
    charts = {by: _curves(cohorts) for by, cohorts in backtest.cohorts.items()}
    return Markup(render("validation/lifetime.html", backtest=backtest, charts=charts))


def _curves(cohorts: list[CohortCurves]) -> Markup:
    down = -(-len(cohorts) // 4)
    with figure(
        2.5 * min(len(cohorts), 4) + (2 if len(cohorts) == 1 else 0), 2.2 * down + 0.4
    ) as drawn:
        for k, cohort in enumerate(cohorts):
            _curve(axes := drawn.add_subplot(down, min(len(cohorts), 4), k + 1), cohort)
        drawn.legend(*axes.get_legend_handles_labels(), loc="outside upper left", ncols=2)
        return svg(drawn)


def _curve(axes: Axes, cohort: CohortCurves) -> None:
    periods = np.arange(len(cohort.predicted) + 1)
    axes.plot(periods, np.r_[0, cohort.predicted], color=BLUE, label="Predicted")
    axes.step(periods, np.r_[0, cohort.observed], where="post", color=ORANGE, label="Observed")
    axes.set(title=f"{cohort.name} ({cohort.loans:,} loans)", xlabel="Periods ahead")
    axes.yaxis.set_major_formatter(PERCENT)
