"""The report of a systemic run."""

import re
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from solvent.fields.periods import periods_per_year
from solvent.reports.charts import BLUE, GREY, PALETTE, PERCENT, RED, figure, short, svg
from solvent.reports.html import render
from solvent.systemic.results import ALL, Indices, Regimes, Results, RiskIndex, Validation
from solvent.values import Floats

_WIDTH, _MOST_SERIES, _MOST_GROUPS = 9.6, 12, 4


def systemic_report(results: Results) -> str:
    regimes, indices, tested = results.regimes, results.indices, results.backtest
    strongest = _strongest_groups(results.risk[ALL]) if results.risk else []
    return render(
        "systemic.html",
        r=results,
        heat_map=regimes and _heat_map(results, regimes),
        series=regimes and indices and _series(results, indices, regimes),
        most_series=_MOST_SERIES,
        risk=[_risk(results, name, strongest) for name in list(results.risk)[:_MOST_GROUPS]],
        backtest=tested and _backtest(results, tested),
    )


def _matrix(rows: Sequence[Sequence[float | None]]) -> Floats:
    return np.array(rows, dtype=float)


def _calendar(axes: Axes, results: Results, ticks: int = 10) -> None:
    """Mark round years on an axis whose positions are places in the run's periods."""
    per_year, labels = periods_per_year(results.frequency), results.periods
    years: dict[int, int] = {}
    for place, label in enumerate(labels):
        years.setdefault(int(re.split("[HQ-]", label)[0]), place)
    low, high = axes.get_xlim()
    shown = [year for year, place in years.items() if low <= place <= high]
    if len(shown) > 1 and years[shown[1]] - years[shown[0]] < per_year:
        del shown[0]  # it began before the data did
    rounded = MaxNLocator(ticks, integer=True, steps=[1, 2, 5, 10]).tick_values(
        min(shown, default=0), max(shown, default=0) + 1
    )
    marked = [int(year) for year in rounded if year in shown]
    axes.set_xticks([years[year] for year in marked], map(str, marked))


def _heat_map(results: Results, regimes: Regimes) -> Markup:
    names = list(regimes.probabilities)
    colours = LinearSegmentedColormap.from_list("distress", ["#e3ebf4", "#f0b9a5", RED])
    with figure(_WIDTH, 0.9 + len(names) * (0.16 if len(names) < 60 else 0.11)) as drawn:
        axes = drawn.subplots()
        cells = _matrix(list(regimes.probabilities.values()))
        image = axes.imshow(cells, colours, vmin=0, vmax=1, aspect="auto", interpolation="none")
        size = 8 if len(names) < 60 else 6.5
        axes.set_yticks(range(len(names)), [short(name, 24) for name in names], fontsize=size)
        axes.tick_params(axis="y", length=0)
        _calendar(axes, results)
        drawn.colorbar(
            image, format=PERCENT, shrink=min(1, 20 / len(names)), pad=0.015, anchor=(0, 1)
        )
        return svg(drawn)


def _series(results: Results, indices: Indices, regimes: Regimes) -> Markup:
    """The economies that spent longest in distress."""
    high = {name: _matrix([p])[0] > 0.5 for name, p in regimes.probabilities.items()}
    names = sorted(sorted(high, key=lambda name: -high[name].sum())[:_MOST_SERIES])
    rows, places = -(-len(names) // 3), np.arange(len(results.periods))
    with figure(_WIDTH, 1.55 * rows + 0.1, fitted=False) as drawn:
        drawn.subplots_adjust(0.06, 0.2 / rows, 0.99, 1 - 0.2 / rows, 0.22, 0.6)
        for k, name in enumerate(names):
            axes = drawn.add_subplot(rows, 3, k + 1, title=short(name, 30))
            edges = np.flatnonzero(np.diff(high[name], prepend=False, append=False)) - 0.5
            for start, end in edges.reshape(-1, 2):
                axes.axvspan(start, end, color=RED, alpha=0.18, linewidth=0)
            axes.plot(places, _matrix([indices.values[name]])[0], linewidth=1.1)
            axes.set(xlim=(-0.5, len(places) - 0.5), ylim=(0, None))
            axes.yaxis.set_major_locator(MaxNLocator(3))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            _calendar(axes, results, 4)
        return svg(drawn)


def _strongest_groups(index: RiskIndex) -> list[str]:
    """As many as there are colours for. The last colour is kept for all the others."""
    ranked = sorted(index.contributions, key=lambda g: -np.abs(index.contributions[g]).sum())
    return ranked[: len(PALETTE) - 1]


def _risk(results: Results, name: str, strongest: list[str]) -> Markup:
    index = results.risk[name]
    parts = [(group, np.array(index.contributions[group])) for group in strongest]
    if others := [v for group, v in index.contributions.items() if group not in strongest]:
        parts.append(("Others", np.sum(others, axis=0)))
    places = np.array([results.periods.index(period) for period in index.periods])
    step = np.diff(places).min(initial=len(results.periods))
    # One outline for each group draws far faster than a bar for each period.
    edges = np.column_stack([places - step / 2, places + step / 2]).ravel()
    with figure(_WIDTH, 2.7, fitted=False) as drawn:
        drawn.subplots_adjust(0.06, 0.1, 0.79, 0.89)
        axes = drawn.subplots()
        top, bottom, marks = np.full(len(places), index.base), np.full(len(places), index.base), []
        for (_, values), colour in zip(parts, PALETTE, strict=False):
            for stack, part in ((top, values.clip(0)), (bottom, values.clip(None, 0))):
                heights, floors = (
                    np.insert(v, range(1, len(v)), index.base) for v in (stack + part, stack)
                )
                mark = axes.stairs(
                    heights, edges, baseline=floors, fill=True, color=colour, alpha=0.75
                )
                stack += part
            marks.append(mark)
        line = np.full(len(results.periods), np.nan)
        line[places] = index.probability
        at = np.arange(places[0], places[-1] + 1, step)
        (mean,) = axes.plot(at, line[at], color="#1c2430", linewidth=1.3)
        axes.set(title="All economies" if name == ALL else short(name, 60), xlim=edges[[0, -1]])
        axes.yaxis.set_major_formatter(PERCENT)
        axes.use_sticky_edges = False
        axes.autoscale(axis="y")
        labels = [*(short(group, 24) for group, _ in parts), "Mean probability"]
        axes.legend([*marks, mean], labels, loc="upper left", bbox_to_anchor=(1, 1))
        _calendar(axes, results)
        return svg(drawn)


def _backtest(results: Results, tested: Validation) -> Markup:
    """The mean forecast, against how often distress then came."""
    with figure(_WIDTH, 2.5) as drawn:
        axes = drawn.subplots()
        known = ~np.isnan(_matrix([tested.mean_forecast])[0])
        places = np.arange(len(known))
        axes.bar(
            places[known],
            _matrix([tested.observed])[0][known],
            0.9,
            color=GREY,
            alpha=0.45,
            label="Share that then entered distress",
        )
        axes.plot(places, _matrix([tested.mean_forecast])[0], color=BLUE, label="Mean forecast")
        axes.yaxis.set_major_formatter(PERCENT)
        drawn.legend(loc="outside upper left", ncols=2)
        _calendar(axes, results)
        return svg(drawn)
