"""A version's policy and strategy table, and the report on a revised version."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from solvent.notes import Note
from solvent.reports.charts import BLUE, GREEN, GREY, PERCENT, figure, svg
from solvent.reports.html import render
from solvent.scoring.bundle import Bundle
from solvent.scoring.policy import UNSURE
from solvent.stats.strategy import Strategy, StrategyLine

_RATES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_LOSS = 1000.0


class Stakes(NamedTuple):
    gain: float
    loss: float
    assumed: bool


def strategy_section(bundle: Bundle) -> Markup:
    policy, strategy, stakes = bundle.policy, bundle.baseline.strategy, _stakes(bundle)
    marks = {bundle.threshold: "Threshold"}
    if policy:
        marks |= {policy.refer: "Refers up to here", policy.approve: "Approves up to here"}
    lines, chart = [], Markup()
    if strategy:
        steps = [strategy.cut_off(rate) for rate in _RATES]
        unmarked = [step for step in steps if not np.isclose(step, [*marks], 1e-9, 0).any()]
        lines = [strategy.line(cut_off, *stakes[:2]) for cut_off in sorted({*unmarked, *marks})]
        chart = _curve(strategy, stakes, [line for line in lines if line.cut_off in marks])
    context = {"lines": lines, "marks": marks, "stakes": stakes, "chart": chart, "unsure": UNSURE}
    return Markup(render("policy/strategy.html", policy=policy, strategy=strategy, **context))


def revision_report(name: str, bundle: Bundle, light: str | None, notes: Sequence[Note]) -> str:
    return render(
        "policy/revision.html",
        name=name,
        bundle=bundle,
        light=light or "grey",
        notes=notes,
        strategy=strategy_section(bundle),
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )


def _stakes(bundle: Bundle) -> Stakes:
    """The policy's gain and loss, or else those at which the cut-off would break even."""
    policy = bundle.policy
    if policy and policy.terms.gain and policy.terms.loss:
        return Stakes(policy.terms.gain, policy.terms.loss, assumed=False)
    even = min(policy.approve if policy else bundle.threshold, 0.99)
    return Stakes(_LOSS * even / (1 - even), _LOSS, assumed=True)


def _curve(strategy: Strategy, stakes: Stakes, marked: Sequence[StrategyLine]) -> Markup:
    lines = [strategy.line(cut_off, stakes.gain, stakes.loss) for cut_off in strategy.cut_offs]
    _, approved, bad_rate, mean_pd, profit, expected = np.array(lines).T
    margins = {"left": 0.08, "right": 0.98, "bottom": 0.15, "top": 0.9, "wspace": 0.25}
    with figure(9.2, 3.1, fitted=False) as drawn:
        left, right = drawn.subplots(1, 2, gridspec_kw=margins)
        for axes, seen, hoped, colour, title in (
            (left, bad_rate, mean_pd, BLUE, "Bad rate of the approved"),
            (right, profit, expected, GREEN, "Profit for each applicant"),
        ):
            axes.plot(
                approved, seen, color=colour, label="Estimated" if strategy.estimated else "Seen"
            )
            axes.plot(
                approved, hoped, "--", color=colour, linewidth=1, label="Expected from the PDs"
            )
            for line in marked:
                axes.axvline(line.approval_rate, color=GREY, linestyle=":", linewidth=1)
            axes.set(xlabel="Approval rate", xlim=(0, 1))
            axes.set_title(title, y=1)
            axes.xaxis.set_major_formatter(PERCENT)
        left.yaxis.set_major_formatter(PERCENT)
        left.legend(loc="upper left")
        return svg(drawn)
