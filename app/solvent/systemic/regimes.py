"""Dating distress, and refusing a dating that is not one."""

from dataclasses import dataclass, field, replace

import numpy as np

from solvent.errors import InputError
from solvent.notes import Note, texts
from solvent.systemic.grid import Grid, last_known, listed
from solvent.systemic.markov import fit_markov, step_size
from solvent.systemic.predictors import earlier
from solvent.systemic.recipe import Distress
from solvent.systemic.results import Episode, Estimate, Method
from solvent.values import Bools, Floats

PROBABILITY, STATUS = "distress_probability", "distress"
"""The columns of a dating that is written to a file."""
MOST_R_HAT, LEAST_MEAN_RATIO, MOST_DISTRESS = 1.05, 1.5, 0.35
_RISE_YEARS = 3
_MARGIN = 1 + 1e-9
"""Keeps a rate that is exactly at a limit on the same side of it in any unit."""


@dataclass(frozen=True)
class Dating:
    method: Method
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
    """`auto` is the Markov model, unless its regimes are not those of distress."""
    if rule.method in ("rise", "level"):
        dating = _by_rise(grid, rule) if rule.method == "rise" else _by_level(grid, rule)
    else:
        dating = _by_markov(grid, rule, seed)
        if rule.method == "auto" and (misfits := _misfits(dating)):
            chosen = Note("method", f"The Markov model does not suit this data. {misfits[0]}")
            dating = _by_rise(grid, rule)
            dating = replace(dating, notes=(chosen, *dating.notes))
    if objections := _objections(dating, rule):
        raise InputError("\n".join(["This is not a dating of distress.", *objections]))
    return dating


def _by_markov(grid: Grid, rule: Distress, seed: int) -> Dating:
    rates, probability = grid[str(rule.rate)], np.full(grid.shape, np.nan)
    usable, notes = _usable(grid, rates, rule)
    posterior = fit_markov(rates[usable], rule.chains, rule.draws, seed)
    probability[usable] = posterior.distress
    return Dating("markov", probability, posterior.estimates, notes)


def _by_level(grid: Grid, rule: Distress) -> Dating:
    rates, probability = grid[str(rule.rate)], np.full(grid.shape, np.nan)
    usable, notes = _usable(grid, rates, rule)
    own = rates[usable]
    calm = np.nanquantile(own, 0.25, axis=1, keepdims=True)
    probability[usable] = np.where(np.isnan(own), np.nan, own > rule.multiple * calm * _MARGIN)
    return Dating("level", probability, notes=notes)


def _by_rise(grid: Grid, rule: Distress) -> Dating:
    """It looks back only, so it asks for no least length of series."""
    rates = grid[str(rule.rate)]
    rise, back = least_rise(rates, rule), range(1, _RISE_YEARS * grid.per_year + 1)
    low = np.fmin.reduce([earlier(rates, periods) for periods in back])
    high = rates * _MARGIN >= np.maximum(rule.multiple * low, low + rise)
    probability = np.where(np.isnan(rates + low), np.nan, high & (rates > low))
    undated = np.isnan(probability).all(axis=1)
    if undated.all():
        raise InputError(f"No economy has two values of '{rule.rate}' within {_RISE_YEARS} years.")
    text = (
        f"Dated by the rise rule: '{rule.rate}' is at least {rule.multiple:g} times its low of the "
        f"previous {_RISE_YEARS} years, and at least {rise:g} above it (least_rise)."
    )
    notes = [Note("rise_rule", text)]
    if undated.any():
        names = listed(np.array(grid.economies)[undated].tolist())
        notes.append(Note("not_dated", f"Not dated, for want of an earlier value: {names}."))
    return Dating("rise", probability, notes=tuple(notes))


def least_rise(rates: Floats, rule: Distress) -> float:
    """Unless it is given, a percentage point. Rates that never pass 1 are taken for fractions."""
    if rule.least_rise is not None:
        return rule.least_rise
    return 1.0 if (rates > 1).any() else 0.01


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
        elif rule.method != "level" and not step_size(series):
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
        lines = [f"No economy's '{rule.rate}' can be dated.", *texts(notes)]
        raise InputError("\n".join([*lines, "The rise rule (--method rise) takes shorter series."]))
    return usable, notes


def _misfits(dating: Dating) -> list[str]:
    """What more draws would not mend."""
    found = []
    if dating.estimates:
        mean, spread = (dating.estimates[name].value for name in ("mean_ratio", "volatility_ratio"))
        if mean < LEAST_MEAN_RATIO:
            found.append(
                f"The regimes are not low and high: the second has {mean:.2f} times the mean of "
                f"the first ({LEAST_MEAN_RATIO} is needed), and {spread:.1f} times its volatility, "
                "as with rates that climb slowly and do not jump."
            )
    if dating.share > MOST_DISTRESS:
        found.append(
            f"Economies would be in distress {dating.share:.0%} of the time; "
            f"the limit is {MOST_DISTRESS:.0%}."
        )
    return found


def _objections(dating: Dating, rule: Distress) -> list[str]:
    found = _misfits(dating)
    if not dating.share:
        found.insert(0, f"The panel has no episode: no economy's '{rule.rate}' is ever high.")
    if dating.method != "markov":
        tried = texts(note for note in dating.notes if note.code in ("method", "rise_rule"))
        return [*tried, *found, f"Try another multiple than {rule.multiple:g}."] if found else []
    name, worst = max(dating.estimates.items(), key=lambda item: item[1].r_hat)
    if not found and not worst.r_hat <= MOST_R_HAT:
        found.append(
            f"The chains have not converged: R-hat of {name} is {worst.r_hat:.3f}, above "
            f"{MOST_R_HAT}. More draws than {rule.draws} may help."
        )
    alternative = (
        'For rates that climb slowly, use the rise rule (--method rise, or method = "rise").'
    )
    return [*found, alternative] if found else []


def runs(flags: Bools) -> list[tuple[int, int, int]]:
    """The row, the start and the stop of each unbroken run of true cells."""
    edges = np.diff(flags.astype(int), prepend=0, append=0)
    starts, stops = np.argwhere(edges == 1).tolist(), np.argwhere(edges == -1).tolist()
    return [(k, start, stop) for (k, start), (_, stop) in zip(starts, stops, strict=True)]


def episodes(grid: Grid, dating: Dating, rates: Floats | None) -> list[Episode]:
    """Unbroken runs of distress. A gap in the data ends one."""
    status, labels = dating.status, grid.labels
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
        for k, start, stop in runs(status == 1)
    ]
