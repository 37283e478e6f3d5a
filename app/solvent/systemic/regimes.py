"""Dating distress, and refusing a dating that is not one."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from solvent.errors import InputError
from solvent.notes import Note, texts
from solvent.systemic.grid import Grid, last_known, listed
from solvent.systemic.markov import fit_markov, step_size
from solvent.systemic.recipe import Distress
from solvent.systemic.results import Episode, Estimate
from solvent.values import Bools, Floats

PROBABILITY, STATUS = "distress_probability", "distress"
"""The columns of a dating that is written to a file."""
MOST_R_HAT, LEAST_MEAN_RATIO, MOST_DISTRESS = 1.05, 1.5, 0.35


@dataclass(frozen=True)
class Dating:
    method: Literal["markov", "level", "given"]
    probability: Floats
    estimates: dict[str, Estimate] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    @property
    def status(self) -> Floats:
        """1 in distress, 0 in calm, and NaN where the period is not dated."""
        return np.where(np.isnan(self.probability), np.nan, self.probability > 0.5)

    @property
    def share(self) -> float:
        return float(np.nanmean(self.status))


def date_regimes(grid: Grid, rule: Distress, seed: int) -> Dating:
    rates = grid[str(rule.rate)]
    usable, notes = _usable(grid, rates, rule)
    probability, estimates = np.full(grid.shape, np.nan), {}
    if rule.method == "level":
        own = rates[usable]
        calm = np.nanquantile(own, 0.25, axis=1, keepdims=True)
        # The margin keeps a rate of exactly the multiple calm in any unit.
        high = own > rule.multiple * calm * (1 + 1e-9)
        probability[usable] = np.where(np.isnan(own), np.nan, high)
    else:
        posterior = fit_markov(rates[usable], rule.chains, rule.draws, seed)
        probability[usable], estimates = posterior.distress, posterior.estimates
    dating = Dating(rule.method, probability, estimates, notes)
    if objections := _objections(dating, rule):
        raise InputError("\n".join(["This is not a dating of distress.", *objections]))
    return dating


def _usable(grid: Grid, rates: Floats, rule: Distress) -> tuple[Bools, tuple[Note, ...]]:
    """The economies that can be dated, and why each of the others cannot."""
    least = max(rule.least_years * grid.per_year, 4)
    reasons: dict[str, list[str]] = {}
    usable = np.zeros(len(rates), bool)
    for k, series in enumerate(rates):
        known = series[~np.isnan(series)]
        if len(known) < least:
            why = f"under {least / grid.per_year:g} years of data (least_years)"
        elif np.ptp(known) <= 1e-9 * known.max():
            why = "a constant series"
        elif rule.method == "markov" and not step_size(series):
            why = "no change between two consecutive periods"
        elif rule.method == "level" and not np.quantile(known, 0.25):
            why = "a calm level of 0"
        else:
            usable[k] = True
            continue
        reasons.setdefault(why, []).append(grid.economies[k])
    notes = tuple(
        Note("not_dated", f"Not dated, for {why}: {listed(names)}.")
        for why, names in reasons.items()
    )
    if not usable.any():
        raise InputError("\n".join([f"No economy's '{rule.rate}' can be dated.", *texts(notes)]))
    return usable, notes


def _objections(dating: Dating, rule: Distress) -> list[str]:
    found = []
    if not dating.share:
        found.append(f"The panel has no episode: no economy's '{rule.rate}' is ever high.")
    if dating.share > MOST_DISTRESS:
        found.append(
            f"Economies would be in distress {dating.share:.0%} of the time; "
            f"the limit is {MOST_DISTRESS:.0%}."
        )
    if rule.method == "level":
        return [*found, f"Try another multiple than {rule.multiple:g}."] if found else []
    mean, spread = (dating.estimates[name].value for name in ("mean_ratio", "volatility_ratio"))
    if mean < LEAST_MEAN_RATIO:
        found.append(
            f"The regimes are not low and high: the second has {mean:.2f} times the mean of the "
            f"first ({LEAST_MEAN_RATIO} is needed), and {spread:.1f} times its volatility. "
            "Either the panel has no episode, or its rates climb slowly and do not jump."
        )
    name, worst = max(dating.estimates.items(), key=lambda item: item[1].r_hat)
    if not worst.r_hat <= MOST_R_HAT:
        found.append(
            f"The chains have not converged: R-hat of {name} is {worst.r_hat:.3f}, above "
            f"{MOST_R_HAT}. More draws than {rule.draws} may help."
        )
    alternative = (
        'The level rule (--method level, or method = "level") flags rates above a multiple of '
        "each economy's calm level."
    )
    return [*found, alternative] if found else []


def episodes(grid: Grid, dating: Dating, rates: Floats | None) -> list[Episode]:
    """Unbroken runs of distress. A gap in the data ends one."""
    status, labels = dating.status, grid.labels
    edges = np.diff((status == 1).astype(int), prepend=0, append=0)
    last = last_known(~np.isnan(status))
    return [
        Episode(
            economy=grid.economies[k],
            start=labels[start],
            end=labels[stop - 1],
            periods=stop - start,
            ongoing=bool(stop > last[k]),
            peak=None if rates is None else rates[k, start:stop].max(),
        )
        for (k, start), (_, stop) in zip(
            np.argwhere(edges == 1).tolist(), np.argwhere(edges == -1).tolist(), strict=True
        )
    ]
