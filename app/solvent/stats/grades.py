"""Tests of a rating scale."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from solvent.stats.auc import NotEvaluableError
from solvent.values import Floats, Ints


class GradeTest(NamedTuple):
    grade: int
    rows: int
    defaults: int
    mean_pd: float
    default_rate: float
    p: float
    """Small where the grade's PD is too low."""


def jeffreys(rows: float, defaults: float, pd: float) -> float:
    if not rows:
        raise NotEvaluableError("the grade has no rows")
    return float(betainc(defaults + 0.5, rows - defaults + 0.5, pd))


def grade_tests(
    y: Floats, pd: Floats, grades: Ints, weight: Floats | None = None
) -> list[GradeTest]:
    """A Jeffreys test for each grade that has rows. Weighted rows count by their effective size."""
    tests = []
    for grade in np.unique(grades).tolist():
        at = grades == grade
        w = np.ones(at.sum()) if weight is None else weight[at]
        mean, rate = float(np.average(pd[at], weights=w)), float(np.average(y[at], weights=w))
        size = float(w.sum() ** 2 / np.sum(w**2))
        p = jeffreys(size, size * rate, mean)
        tests.append(GradeTest(grade, len(w), int(y[at].sum()), mean, rate, p))
    return tests


def herfindahl(counts: Floats) -> float:
    """The ECB's concentration index over all of a scale's grades: 0 if even, 1 if all in one."""
    k = len(counts)
    if k < 2 or not counts.sum():
        raise NotEvaluableError("it needs rows, and at least two grades")
    squared_variation = k * np.sum((counts / counts.sum() - 1 / k) ** 2)
    return float(1 + np.log((squared_variation + 1) / k) / np.log(k))
