"""Tests of a rating scale."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from solvent.stats.auc import NotEvaluableError
from solvent.stats.lights import Finding, Light, light_of, worst
from solvent.stats.proportions import Proportion
from solvent.values import Floats, Ints


class GradeTest(NamedTuple):
    grade: int
    rows: int
    defaults: int
    mean_pd: float
    default_rate: float
    p: float
    """Small where the grade's PD is too low."""
    low: float
    high: float
    """The default rate's interval, at 95%."""

    def light(self, among: int = 1) -> Light:
        """Whether the PD is too low, by more than chance and by enough to matter.

        `among` is the number of tests made together, which share one chance of a false alarm.
        """
        excess, p = self.default_rate / self.mean_pd, self.p * among
        # In a grade that expects a hundredth of a default, a single one has a tiny p-value.
        return light_of(
            amber=p < 0.05 and excess > 1.1 and self.defaults > 1,
            red=p < 0.001 and excess > 1.25 and self.defaults > 2,
        )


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
        mean, seen = float(np.average(pd[at], weights=w)), Proportion.of(y[at], w)
        p = jeffreys(seen.size, seen.size * seen.rate, mean)
        tests.append(GradeTest(grade, len(w), int(y[at].sum()), mean, seen.rate, p, *seen.interval))
    return tests


def overall_test(y: Floats, pd: Floats, weight: Floats | None = None) -> GradeTest:
    """The same test of all the rows together, as grade 0."""
    return grade_tests(y, pd, np.zeros(len(y), np.int64), weight)[0]


def calibration_finding(overall: GradeTest) -> Finding:
    """PDs that are too high refuse good borrowers, which is worth a look but never red."""
    light, text = overall.light(), f"The mean PD is {overall.mean_pd:.2%}, and "
    text += f"{overall.default_rate:.2%} defaulted."
    if light != "green":
        text += " The PDs are too low."
    elif overall.p > 0.99 and overall.mean_pd > 1.25 * overall.default_rate:
        light, text = "amber", f"{text} The PDs are too high."
    return Finding(topic="Calibration", light=light, text=text)


def grades_finding(tests: list[GradeTest]) -> Finding:
    lights = [test.light(len(tests)) for test in tests]
    failed = [
        f"grade {test.grade} (PD {test.mean_pd:.2%}, but {test.default_rate:.2%} defaulted)"
        for test, light in zip(tests, lights, strict=True)
        if light != "green"
    ]
    text = f"No grade's PD is clearly too low (Jeffreys tests of {len(tests)})."
    if failed:
        text = f"The PD is too low in {', '.join(failed[:3])}"
        text += f" and {len(failed) - 3} more." if len(failed) > 3 else "."
    return Finding(topic="Grades", light=worst(lights), text=text)


def herfindahl(counts: Floats) -> float:
    """The ECB's concentration index over all of a scale's grades: 0 if even, 1 if all in one."""
    k = len(counts)
    if k < 2 or not counts.sum():
        raise NotEvaluableError("it needs rows, and at least two grades")
    squared_variation = k * np.sum((counts / counts.sum() - 1 / k) ** 2)
    return float(1 + np.log((squared_variation + 1) / k) / np.log(k))
