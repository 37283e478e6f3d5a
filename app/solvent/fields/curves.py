"""Curves: the one way in which a field becomes a model's column.

A curve is a piecewise-linear function of one field, with values of its own for a gap and for
listed codes. Scaling, clipping, dummies, bins, splines and scorecard terms are all curves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Curve:
    """`levels[i] + slopes[i] * x` where `edges[i - 1] <= x < edges[i]`."""

    field: int
    edges: tuple[float, ...] = ()
    levels: tuple[float, ...] = (0.0,)
    slopes: tuple[float, ...] = (0.0,)
    missing: float = 0.0
    codes: tuple[float, ...] = ()
    code_values: tuple[float, ...] = ()

    @classmethod
    def line(cls, field: int, centre: float = 0.0, scale: float = 1.0) -> "Curve":
        return cls(field, levels=(-centre / scale,), slopes=(1 / scale,))

    @classmethod
    def through(cls, field: int, knots: ArrayLike, values: ArrayLike) -> "Curve":
        """Straight between increasing knots, and flat beyond them."""
        x, y = np.asarray(knots, dtype=float), np.asarray(values, dtype=float)
        slopes = np.diff(y) / np.diff(x)
        levels = floats([y[0], *(y[:-1] - slopes * x[:-1]), y[-1]])
        return cls(field, floats(x), levels, floats([0, *slopes, 0]))

    @classmethod
    def steps(cls, field: int, edges: ArrayLike, values: ArrayLike) -> "Curve":
        levels = floats(values)
        return cls(field, floats(edges), levels, (0.0,) * len(levels))

    @classmethod
    def lookup(cls, field: int, values: ArrayLike) -> "Curve":
        """A value for each category."""
        return cls.steps(field, np.arange(1, np.size(values)), values)

    @classmethod
    def flag(cls, field: int, code: float) -> "Curve":
        """1 for this category or special code, or for a gap if the code is NaN."""
        if np.isnan(code):
            return cls(field, missing=1.0)
        return cls(field, codes=(float(code),), code_values=(1.0,))

    def filled(self, value: float, codes: Sequence[float] = ()) -> "Curve":
        """The same curve, giving this value for a gap and for the codes."""
        values = (float(value),) * len(codes)
        return replace(self.with_gap(value), codes=tuple(codes), code_values=values)

    def with_gap(self, value: float) -> "Curve":
        return replace(self, missing=float(value))

    def at(self, x: float) -> float:
        if np.isnan(x):
            return self.missing
        if x in self.codes:
            return self.code_values[self.codes.index(x)]
        i = int(np.searchsorted(self.edges, x, "right"))
        return self.levels[i] + self.slopes[i] * x


def weighted_sum(field: int, curves: Sequence[Curve], weights: Sequence[float]) -> Curve:
    """One curve that equals the weighted sum of several curves of a field."""
    edges = np.unique([edge for curve in curves for edge in curve.edges])
    codes = sorted({code for curve in curves for code in curve.codes})
    starts = np.concatenate([[-np.inf], edges])
    levels, slopes, values = np.zeros(len(starts)), np.zeros(len(starts)), np.zeros(len(codes))
    missing = 0.0
    for curve, weight in zip(curves, weights, strict=True):
        segments = np.array(curve.edges).searchsorted(starts, "right")
        levels += weight * np.array(curve.levels)[segments]
        slopes += weight * np.array(curve.slopes)[segments]
        if curve.edges or any(curve.levels) or any(curve.slopes):
            values += weight * np.array([curve.at(code) for code in codes])
        else:  # a dummy: skipping its zeros keeps a field of many categories linear in their count
            values[np.searchsorted(codes, curve.codes)] += weight * np.array(curve.code_values)
        missing += weight * curve.missing
    parts = floats(edges), floats(levels), floats(slopes)
    return Curve(field, *parts, float(missing), tuple(codes), floats(values))


def floats(values: ArrayLike) -> tuple[float, ...]:
    return tuple(np.nan if v != v else v for v in np.asarray(values, dtype=float).tolist())
