import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from solvent.stats.auc import NotEvaluableError
from solvent.stats.fairness import adverse_impact
from solvent.stats.grades import calibration_finding, grade_tests, grades_finding, group_test
from solvent.stats.proportions import Proportion
from solvent.stats.roc import roc


def test_a_rate_has_jeffreys_interval_and_weights_widen_it():
    flags = np.repeat([1.0, 0], [16, 184])
    even = Proportion.of(flags, np.full(200, 7.0))
    assert even.interval == pytest.approx(proportion_confint(16, 200, method="jeffreys"))
    assert Proportion.of(flags, np.tile([1.0, 3], 100)) == pytest.approx((0.08, 160))


def test_adverse_impact_ratio():
    found = adverse_impact(Proportion(0.45, 200), Proportion(0.60, 300))
    assert found.value == pytest.approx(0.75)
    score_interval = confint_proportions_2indep(90, 200, 180, 300, "score", "ratio")
    assert found[1:] == pytest.approx(score_interval, abs=0.003)


def test_adverse_impact_when_none_or_all_are_approved():
    none = adverse_impact(Proportion(0, 40), Proportion(0.6, 300))
    assert none.value == none.low == 0 < none.high < 0.15
    everyone = adverse_impact(Proportion(1, 40), Proportion(1, 300))
    assert 0.9 < everyone.low < everyone.value == 1 < everyone.high < 1.02
    with pytest.raises(NotEvaluableError, match="nobody"):
        adverse_impact(Proportion(0, 40), Proportion(0, 300))


def test_the_roc_curve_equals_scikit_learn_and_its_band_covers_the_truth():
    random, covered = np.random.default_rng(0), []
    y = np.repeat([1.0, 0], [150, 1500])
    for _ in range(40):
        score, weight = random.normal(1.2 * y), random.uniform(0.5, 2, len(y))
        found = roc(y, score, weight)
        theirs = np.interp(found.false_alarms, *roc_curve(y, score, sample_weight=weight)[:2])
        assert found.sensitivity[5:] == pytest.approx(theirs[5:], abs=0.02)
        truth = norm.cdf(1.2 + norm.ppf(found.false_alarms))
        covered.append(((found.low <= truth) & (truth <= found.high))[10:70])
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    ("factor", "light", "words"),
    [
        (1.05, "green", "defaulted."),
        (1.2, "amber", "low"),
        (1.5, "red", "low"),
        (0.5, "amber", "high"),
    ],
)
def test_calibration_lights_need_a_gap_that_matters(factor, light, words):
    y = (np.arange(100_000) < 5_000 * factor).astype(float)
    found = calibration_finding(group_test(y, np.full(len(y), 0.05)))
    assert (found.light, words in found.text) == (light, True)


def test_true_pds_seldom_fail_their_grades():
    random, lights = np.random.default_rng(0), []
    pd = np.repeat(np.geomspace(0.0005, 0.5, 10), 150)
    for _ in range(300):
        y = (random.random(len(pd)) < pd).astype(float)
        lights.append(grades_finding(grade_tests(y, pd, np.repeat(np.arange(10), 150))).light)
    assert lights.count("green") > 0.92 * len(lights)
    assert lights.count("red") <= 2
