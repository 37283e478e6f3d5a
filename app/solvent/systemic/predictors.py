"""The predictors that a recipe builds. Each value comes from its own period and earlier ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from solvent.errors import InputError
from solvent.fields.expressions import bind, parse, resolve
from solvent.fields.rows import LARGEST
from solvent.fields.schema import Field
from solvent.systemic.grid import Grid
from solvent.systemic.recipe import Predictor
from solvent.values import Floats

_QUARTERLY_SMOOTHING, _YEARS_BEFORE_A_GAP = 400_000, 10
"""As the Basel Committee's guidance on the countercyclical buffer has them."""


def build_predictors(
    grid: Grid, rules: Mapping[str, Predictor], fixed: set[str], unknowable: set[str]
) -> Grid:
    """In order, so that one can use another. One takes the place of a column of its name.

    No predictor may replace a `fixed` column, or read an `unknowable` one.
    """
    for name, rule in rules.items():
        try:
            values = _transformed(_value(grid, rule.value, unknowable), rule, grid.per_year)
            if np.isnan(values).all():
                raise InputError("it has no value in any period.")
            old = grid.find(name)
            if old in fixed and not np.array_equal(values, grid[name], equal_nan=True):
                raise InputError("the recipe uses that column as it is. Choose another name.")
        except InputError as error:
            raise InputError(f"The predictor '{name}': {error}") from error
        grid = replace(grid, columns={**grid.columns, old or name: values})
    return grid


def _value(grid: Grid, text: str, unknowable: set[str]) -> Floats:
    if found := grid.find(text):
        expression, names = None, [found]
    else:
        expression, known = parse(text), list(grid.columns)
        names = list(dict.fromkeys(known[resolve(c, known)] for c in expression.columns))
    if barred := unknowable.intersection(names):
        raise InputError(f"'{barred.pop()}' was worked out from later periods.")
    if not names:
        raise InputError("it reads no column.")
    if expression is None:
        return grid[text]
    program = bind([expression], [Field(name=name) for name in names], conditions=False)
    x = np.column_stack([grid[name].ravel() for name in names])
    return program(x)[:, 0].reshape(grid.shape)


def _transformed(values: Floats, rule: Predictor, per_year: int) -> Floats:
    if rule.change:
        values = values - earlier(values, rule.change)
    elif rule.growth:
        before = earlier(values, rule.growth)
        values = 100 * (values / np.where(before > 0, before, np.nan) - 1)
    elif rule.mean:
        values = np.mean([earlier(values, back) for back in range(rule.mean)], axis=0)
    elif rule.gap:
        # Ravn and Uhlig: the smoothing goes with the fourth power of the frequency.
        trend = one_sided_trend(values, _QUARTERLY_SMOOTHING * (per_year / 4) ** 4)
        ripe = (~np.isnan(values)).cumsum(axis=1) > _YEARS_BEFORE_A_GAP * per_year
        values = np.where(ripe, values - trend, np.nan)
    if rule.world:
        count = (~np.isnan(values)).sum(axis=0)
        mean = np.nansum(values, axis=0) / np.where(count, count, np.nan)
        values = np.tile(mean, (len(values), 1))
    return earlier(np.where(np.abs(values) <= LARGEST, values, np.nan), rule.lag)


def earlier(values: Floats, periods: int) -> Floats:
    """Each economy's value that many periods before."""
    shifted = np.full(values.shape, np.nan)
    shifted[:, periods:] = values[:, : max(values.shape[1] - periods, 0)]
    return shifted


def one_sided_trend(values: Floats, smoothing: float) -> Floats:
    """In each period, the end of the Hodrick–Prescott trend of the values up to then.

    That is the Kalman filter of a trend whose slope is a random walk, which also bridges gaps.
    """
    known = ~np.isnan(values)
    level = np.nan_to_num(values[np.arange(len(values)), known.argmax(axis=1)])
    slope, trend, started = np.zeros(len(values)), np.empty(values.shape), known.cumsum(axis=1) > 0
    # The variances of the level and the slope and their covariance, in units of the noise's.
    diffuse = np.array([[1e8], [1e8], [0.0]])
    of_level, of_slope, shared = np.tile(diffuse, len(values))
    for t in range(values.shape[1]):
        surprise = np.nan_to_num(values[:, t] - level)
        pull, turn = np.array([of_level, shared]) * known[:, t] / (of_level + 1)
        trend[:, t] = level = level + pull * surprise
        slope = slope + turn * surprise
        of_level, of_slope, shared = (
            of_level * (1 - pull),
            of_slope - turn * shared,
            shared * (1 - pull),
        )
        level = level + slope
        ahead = of_level + 2 * shared + of_slope, of_slope + 1 / smoothing, shared + of_slope
        of_level, of_slope, shared = np.where(started[:, t], ahead, diffuse)
    return np.where(known, trend, np.nan)
