"""Rows that a column sets apart, and that all have one outcome: the mark of a later edit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from solvent.fields.schema import Field
from solvent.values import Bools, Floats, Ints

_CHANCE, _EXCEPTIONS = 1e-9, 0.02
_FEWEST, _MOST_TRIED = 5, 20
_DENSE = 100
"""With this many values, a column is a measure, and no count or grade."""


class _Slice(NamedTuple):
    where: str
    rows: Bools
    beside: Floats
    """The default rates of the rows that are most like it."""
    apart: bool = True


class PureSlice(NamedTuple):
    evidence: str
    apart: bool
    """If not, it is one value among its like, such as a ratio of exactly 0, and may be honest."""


def find_pure(field: Field, column: Floats, y: Floats, groups: Ints) -> PureSlice | None:
    """A slice is judged against its neighbours, so that the safe end of a smooth trend passes."""
    for where, rows, beside, apart in _slices(field, column, y):
        size, defaults = int(rows.sum()), int(y[rows].sum())
        # Where defaults are rare, the bulk of the rows is nearly pure beside any risky few.
        tolerated = _EXCEPTIONS if 2 * size <= len(y) else 0
        for outcome, exceptions, chance in (
            ("no defaults", defaults, beside.min()),
            ("defaults", size - defaults, 1 - beside.max()),
        ):
            if exceptions > tolerated * chance * size:
                continue
            # An entity's rows are one piece of evidence.
            if bdtr(exceptions, max(len(np.unique(groups[rows])), exceptions), chance) < _CHANCE:
                rate = chance if outcome == "no defaults" else 1 - chance
                evidence = (
                    f"{defaults:,} of the {size:,} rows where it is {where} are defaults, against "
                    f"{rate:.1%} of the rows most like them"
                )
                return PureSlice(evidence, apart)
    return None


def _slices(field: Field, column: Floats, y: Floats) -> Iterator[_Slice]:
    """Those that stand apart come first."""
    ordinary = field.ordinary(column)
    if not ordinary.any():
        return
    states = {"empty": np.isnan(column)} | {f"{c:.15g}": column == c for c in field.special_codes}
    for where, rows in states.items():
        if rows.sum() >= _FEWEST:
            yield _Slice(where, rows, y[ordinary].mean(keepdims=True))
    values, at, sizes = np.unique(column[ordinary], return_inverse=True, return_counts=True)
    defaults = np.bincount(at, y[ordinary])
    if len(values) < 2:
        if not ordinary.all():
            yield _Slice("filled in", ordinary, y[~ordinary].mean(keepdims=True))
        return
    rates = defaults / sizes
    # Only a value that is nearly pure is worth a pass over the rows.
    pure = np.flatnonzero((sizes >= _FEWEST) & (np.minimum(rates, 1 - rates) <= _EXCEPTIONS))
    pure = pure[np.argsort(-sizes[pure], kind="stable")][:_MOST_TRIED]
    if field.kind == "category":
        mixed = (sizes >= 20) & (rates > 0) & (rates < 1)
        for k in pure:
            others = np.arange(len(values)) != k
            rest = defaults[others].sum(keepdims=True) / sizes[others].sum()
            beside = rates[mixed & others] if (mixed & others).any() else rest
            yield _Slice(f"'{field.categories[int(values[k])]}'", column == values[k], beside)
        return
    below, bad_below = np.r_[0, sizes.cumsum()], np.r_[0, defaults.cumsum()]
    ranges = dict.fromkeys(_clusters(values, below), True)
    if len(values) >= _DENSE:  # a slice in other units, or of the other sign, is near 0
        sized = np.sign(values) * np.log1p(np.abs(values) / np.abs(values[values != 0]).min())
        ranges |= {(a, b): True for a, b in _clusters(sized, below) if b - a >= _FEWEST}
    alone = (k for k in pure.tolist() if _stands_alone(values, k) or _is_spike(values, sizes, k))
    ranges |= {(k, k + 1): True for k in alone}
    ranges |= {(k, k + 1): False for k in pure.tolist() if (k, k + 1) not in ranges}
    for (first, end), apart in ranges.items():
        reach = np.clip(below[end] - below[first], 50, 1000)
        start = max(int(below.searchsorted(below[first] - reach, "right")) - 1, 0)
        stop = min(int(below.searchsorted(below[end] + reach)), len(values))
        sides = [(a, b) for a, b in ((start, first), (end, stop)) if b > a]
        beside = np.array([(bad_below[b] - bad_below[a]) / (below[b] - below[a]) for a, b in sides])
        low, high = values[first], values[end - 1]
        where = f"{low:.15g}" if low == high else f"from {low:.15g} to {high:.15g}"
        yield _Slice(where, ordinary & (column >= low) & (column <= high), beside, apart)


def _stands_alone(values: Floats, k: int) -> bool:
    """Whether a value is one side of a flag, or ends a dense range after a void, as a 0 may."""
    if len(values) == 2:
        return True
    if len(values) < _DENSE or 0 < k < len(values) - 1:
        return False
    steps = np.abs(np.diff(values if k == 0 else values[::-1]))
    return bool(steps[0] > 3 * np.median(steps[1:11]))


def _is_spike(values: Floats, sizes: Ints, k: int) -> bool:
    """Whether a value is far commoner than those around it, as a filled-in mean is. A 0 may be."""
    around = np.r_[sizes[max(k - 10, 0) : k], sizes[k + 1 : k + 11]]
    return bool(len(values) >= _DENSE and values[k] != 0 and sizes[k] > 10 * around.max())


def _clusters(values: Floats, below: Ints) -> Iterator[tuple[int, int]]:
    """The ranges of values beyond a gap that is wider than the middle half of the other rows."""
    inside = (below[1:-1] >= _FEWEST) & (below[-1] - below[1:-1] >= _FEWEST)
    steps = np.diff(values)
    gaps = np.where(inside, steps, 0)
    cuts = np.argsort(-gaps)[:_MOST_TRIED] + 1

    def wider_than(first: Ints | int, end: Ints | int) -> Bools:
        ranks = below[first] + np.array([[0.25], [0.75]]) * (below[end] - below[first])
        low, high = values[below.searchsorted(ranks, "right") - 1]
        return np.asarray(gaps[cuts - 1] > high - low)

    sides = zip(cuts.tolist(), wider_than(0, cuts), wider_than(cuts, len(values)), strict=True)
    for cut, upper, lower in sides:
        if not (upper or lower):
            continue
        # Where most rows share one value, the middle half is narrower than any step of a count.
        around = np.r_[steps[max(cut - 11, 0) : cut - 1], steps[cut : cut + 10]]
        if not len(around) or gaps[cut - 1] <= 3 * np.median(around):
            continue
        if upper:
            yield cut, len(values)
        if lower:
            yield 0, cut
