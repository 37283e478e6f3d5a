"""Tests of a rating scale."""

import numpy as np
from scipy.special import betainc

from solvent.stats.auc import NotEvaluableError
from solvent.stats.lights import AMBER_P, RED_P, Finding, Light, light_of, worst
from solvent.stats.proportions import Proportion, design_effect
from solvent.values import Floats, Frozen, Ints


class GradeTest(Frozen):
    grade: int
    rows: int
    defaults: int
    mean_pd: float
    default_rate: float
    low: float
    high: float
    """The default rate's interval, at 95%."""
    p: float
    """Small where the grade's PD is too low."""
    light: Light
    """Whether it is too low by more than chance, and by enough to matter."""


def jeffreys(rows: float, defaults: float, pd: float) -> float:
    if not rows:
        raise NotEvaluableError("the grade has no rows")
    return float(betainc(defaults + 0.5, rows - defaults + 0.5, pd))


def grade_tests(
    y: Floats, pd: Floats, grades: Ints, weight: Floats | None = None, entities: Ints | None = None
) -> list[GradeTest]:
    """A Jeffreys test for each grade that has rows. Weighted rows count by their effective size."""
    weight, present = np.ones(len(y)) if weight is None else weight, np.unique(grades).tolist()

    def test(grade: int) -> GradeTest:
        at = grades == grade
        whose = None if entities is None else entities[at]
        return group_test(y[at], pd[at], weight[at], len(present), grade, whose)

    return [test(grade) for grade in present]


def group_test(
    y: Floats,
    pd: Floats,
    weight: Floats | None = None,
    among: int = 1,
    grade: int = 0,
    entities: Ints | None = None,
) -> GradeTest:
    """`among` is the number of tests made together, which share one chance of a false alarm.

    Given each row's entity, a default that several of its rows foresee is evidence only once.
    """
    weight = np.ones(len(y)) if weight is None else weight
    mean, defaults = float(np.average(pd, weights=weight)), int(y.sum())
    seen, repeats = Proportion.of(y, weight), 1.0
    if entities is not None:
        repeats = design_effect(weight * (y - pd * seen.rate / mean), entities)
        seen = Proportion(seen.rate, seen.size / repeats)
    p, excess = jeffreys(seen.size, seen.size * seen.rate, mean), seen.rate / mean
    # A part may stray further than the whole.
    amber, red = (1.1, 1.25) if among == 1 else (1.2, 1.5)
    return GradeTest(
        grade=grade,
        rows=len(y),
        defaults=defaults,
        mean_pd=mean,
        default_rate=seen.rate,
        low=seen.interval[0],
        high=seen.interval[1],
        p=p,
        # In a grade that expects a hundredth of a default, a single one has a tiny p-value.
        light=light_of(
            amber=p * among < AMBER_P and excess > amber and defaults > repeats,
            red=p * among < RED_P and excess > red and defaults > 4 * repeats,
        ),
    )


def calibration_finding(overall: GradeTest) -> Finding:
    """PDs that are too high refuse good borrowers, which is worth a look but never red."""
    light, text = overall.light, f"The mean PD is {overall.mean_pd:.2%}, and "
    text += f"{overall.default_rate:.2%} defaulted."
    if light != "green":
        text += " The PDs are too low."
    elif overall.p > 1 - AMBER_P and overall.mean_pd > 1.25 * overall.default_rate:
        light, text = "amber", f"{text} The PDs are too high."
    return Finding(topic="Calibration", light=light, text=text)


def grades_finding(tests: list[GradeTest]) -> Finding:
    failed = [
        f"grade {test.grade} (PD {test.mean_pd:.2%}, but {test.default_rate:.2%} defaulted)"
        for test in tests
        if test.light != "green"
    ]
    text = f"No grade's PD is clearly too low (a Jeffreys test of each; {len(tests)} in all)."
    if failed:
        text = f"The PD is too low in {', '.join(failed[:3])}"
        text += f" and {len(failed) - 3} more." if len(failed) > 3 else "."
    return Finding(topic="Grades", light=worst(test.light for test in tests), text=text)


def herfindahl(counts: Floats) -> float:
    """The ECB's concentration index over all of a scale's grades: 0 if even, 1 if all in one."""
    k = len(counts)
    if k < 2 or not counts.sum():
        raise NotEvaluableError("it needs rows, and at least two grades")
    squared_variation = k * np.sum((counts / counts.sum() - 1 / k) ** 2)
    return float(1 + np.log((squared_variation + 1) / k) / np.log(k))
