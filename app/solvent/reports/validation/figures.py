"""The validation report's charts. Margins are fixed: fitting them would draw each chart twice."""

import warnings
from math import ceil

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator, NullLocator

from solvent.reports.charts import BLUE, GREEN, GREY, ORANGE, PERCENT, figure, short, svg
from solvent.validation.accuracy import Accuracy
from solvent.validation.effects import Dependence, Effects
from solvent.validation.evidence import Evidence
from solvent.validation.incumbent import Incumbent

_MOST_SWARMS, _ACROSS = 12, 4
_MARGINS = {"left": 0.15, "right": 0.95, "bottom": 0.14, "top": 0.97}


def draw(evidence: Evidence) -> dict[str, Markup]:
    accuracy, bundle = evidence.accuracy, evidence.trained.bundle
    return {
        "roc": _roc(accuracy),
        "calibration": _calibration(accuracy),
        "threshold": _threshold(accuracy, bundle.threshold),
        "shap": _summary(evidence),
        "dependence": _dependence(evidence.effects),
    }


def _roc(accuracy: Accuracy) -> Markup:
    with figure(fitted=False) as drawn:
        axes = drawn.subplots(gridspec_kw=_MARGINS)
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
        curves = [("This model", accuracy.roc, accuracy.performance.auc, BLUE)]
        if not isinstance(other := accuracy.benchmark, str):
            curves.append(("Logistic benchmark", other.roc, other.performance.auc, ORANGE))
        if isinstance(score := accuracy.incumbent, Incumbent):
            curves.append(("Incumbent", score.roc, score.theirs.value, GREY))
        for order, (name, curve, area, colour) in enumerate(curves):
            x, label = np.r_[0, curve.false_alarms], f"{name}, AUC {area:.3f}"
            axes.fill_between(x[1:], curve.low, curve.high, color=colour, alpha=0.16, linewidth=0)
            axes.plot(x, np.r_[0, curve.sensitivity], color=colour, label=label, zorder=5 - order)
        axes.set(xlabel="Non-defaults refused (1 − specificity)", xlim=(-0.01, 1), ylim=(0, 1.01))
        axes.set_ylabel("Defaults caught (sensitivity)")
        axes.legend(loc="lower right")
        return svg(drawn)


def _calibration(accuracy: Accuracy) -> Markup:
    pd, rate, low, high = np.array(
        [(band.mean_pd, band.default_rate, band.low, band.high) for band in accuracy.bands]
    ).T
    top = min(1.1 * max(pd.max(), high.max()), 1.02)
    with figure(fitted=False) as drawn:
        axes = drawn.subplots(gridspec_kw=_MARGINS)
        # Most borrowers have small PDs, and a logarithm has no place for a rate of 0.
        axes.plot(np.sqrt([0, top]), np.sqrt([0, top]), ":", color=GREY, linewidth=1)
        axes.vlines(np.sqrt(pd), np.sqrt(low), np.sqrt(high), color=BLUE, alpha=0.45)
        axes.plot(np.sqrt(pd), np.sqrt(rate), "o", color=BLUE, markersize=4, clip_on=False)
        marks = [m for m in (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1) if top / 90 < m <= top]
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(np.sqrt([0, *marks]), [PERCENT(mark) for mark in (0, *marks)])
        axes.set(xlabel="Mean PD", ylabel="Default rate", xlim=(0, top**0.5), ylim=(0, top**0.5))
        return svg(drawn)


def _threshold(accuracy: Accuracy, threshold: float) -> Markup:
    cuts = accuracy.cuts
    with figure(fitted=False) as drawn:
        axes = drawn.subplots(gridspec_kw=_MARGINS)
        for name, values, colour in (
            ("Sensitivity", cuts.sensitivity, BLUE),
            ("Specificity", cuts.specificity, ORANGE),
            ("G-mean", cuts.g_mean, GREEN),
        ):
            axes.plot(cuts.threshold, values, color=colour, label=name)
        lowest = min(max(cuts.threshold[0], 1e-4), max(threshold, 1e-4) / 3)
        axes.axvline(
            max(threshold, lowest), color=GREY, linestyle="--", linewidth=1, label="In use"
        )
        axes.set(xscale="log", xlim=(lowest, 1), ylim=(0, 1.02), xlabel="Threshold on the PD")
        axes.xaxis.set(major_formatter=PERCENT, minor_locator=NullLocator())
        axes.legend(loc="center left")
        return svg(drawn)


def _summary(evidence: Evidence) -> Markup:
    """The dots are pixels in one picture, so that no row can be read back from the file."""
    import shap  # slow to import

    effects, fields = evidence.effects, evidence.trained.bundle.fields.fields
    top = effects.ranking[:_MOST_SWARMS]
    shown = [
        np.where(fields[j].ordinary(column) & (fields[j].kind == "number"), column, np.nan)
        for j, column in zip(top, effects.x.T[top], strict=True)
    ]
    names = [short(fields[j].name, 26) for j in top]
    explanation = shap.Explanation(
        effects.shap[:, top], data=np.array(shown).T, feature_names=names
    )
    height = 0.75 + 0.3 * len(top)
    with figure(10.2, height, fitted=False) as drawn, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a category has no values to colour by
        margins = {"left": 0.2, "right": 0.98, "bottom": 0.45 / height, "top": 1}
        axes = drawn.subplots(gridspec_kw=margins)
        shap.plots.beeswarm(
            explanation, len(top), ax=axes, show=False, plot_size=None, color_bar=False, s=9
        )
        axes.set_rasterization_zorder(3.5)
        for part in (axes.xaxis, axes.yaxis, *axes.spines.values()):
            part.set_zorder(4)
        axes.tick_params(labelsize=9)
        axes.tick_params("y", length=4)
        axes.set_xlabel("SHAP value: the change in the log-odds of default", fontsize=9)
        return svg(drawn)


def _dependence(effects: Effects) -> Markup:
    panels = effects.dependence
    down = ceil(len(panels) / _ACROSS)
    with figure(10.2, 2.3 * down, fitted=False) as drawn:
        grid = drawn.add_gridspec(
            down, _ACROSS, left=0.055, right=0.98, top=1 - 0.12 / down, bottom=0.3 / down
        )
        grid.update(wspace=0.32, hspace=0.62)
        for k, panel in enumerate(panels):
            _panel(drawn.add_subplot(grid[k]), panel)
        return svg(drawn)


def _panel(axes: Axes, panel: Dependence) -> None:
    axes.set_title(short(panel.field.name, 24), y=1)
    highest = max((*panel.pd, *panel.states.values(), 1e-6))
    axes.set_ylim(0, min(1.35 * highest, 1.02))
    axes.yaxis.set(major_locator=MaxNLocator(3), major_formatter=PERCENT)
    axes.tick_params(labelsize=8)
    if panel.field.kind == "category":
        at = range(len(panel.states))
        axes.bar(at, list(panel.states.values()), color=BLUE, width=0.6)
        labels = [short(name, 13) for name in panel.states]
        axes.set_xticks(at, labels, rotation=35, ha="right", rotation_mode="anchor")
        return
    axes.plot(panel.values, panel.pd, ".-", color=BLUE, markersize=4)
    large = np.abs(panel.values).max(initial=0) >= 1e4
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=panel.field.whole))
    axes.xaxis.set_major_formatter(
        EngFormatter(sep="") if large else FuncFormatter(lambda value, _: f"{value:g}")
    )
    for k, (name, pd) in enumerate(panel.states.items(), 1):
        axes.axhline(pd, linestyle="--", linewidth=1, color=f"C{k}", label=name.strip("()"))
    if panel.states:
        axes.legend(fontsize=7, loc="best", handlelength=1.6, borderpad=0, ncols=2)
