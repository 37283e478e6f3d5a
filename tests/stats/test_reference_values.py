import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from solvent.stats.auc import NotEvaluableError, auc, delong, p_below_initial
from solvent.stats.drift import Bins, stability
from solvent.stats.grades import herfindahl, jeffreys
from solvent.stats.threshold import g_mean_threshold, least_cost_threshold
from tests.support import public


def test_delong_equals_proc():
    data = pl.read_csv(public("asah.csv"))
    y = (data["outcome"] == "Poor").to_numpy().astype(float)
    s100b, wfns, ndka = (data[name].to_numpy().astype(float) for name in ("s100b", "wfns", "ndka"))
    assert auc(y, s100b) == pytest.approx((0.7313685637, 0.0026686825), abs=1e-9)
    assert delong(y, wfns, s100b)[1:] == pytest.approx((2.2089835914, 0.0271757822), abs=1e-9)
    assert delong(y, ndka, s100b).z == pytest.approx(-1.3907700257, abs=1e-9)


def test_weighted_auc_with_ties_equals_scikit_learn():
    random = np.random.default_rng(0)
    y, score, weight = (
        random.integers(2, size=300),
        random.integers(9, size=300),
        random.random(300),
    )
    assert auc(y, score, weight).value == pytest.approx(
        roc_auc_score(y, score, sample_weight=weight)
    )


def test_auc_against_the_initial_one():
    current = auc(np.repeat([1.0, 0], [4, 6]), np.array([3.0, 4, 5, 5, 1, 1, 2, 2, 3, 4]))
    assert p_below_initial(current, 0.95) == pytest.approx(0.348135, abs=1e-6)


def test_one_class_is_not_evaluable():
    with pytest.raises(NotEvaluableError, match="both defaults and non-defaults"):
        auc(np.zeros(5), np.arange(5.0))


def test_thresholds():
    assert g_mean_threshold(np.array([0.0, 0, 1, 1]), np.array([0.1, 0.2, 0.3, 0.4])) == 0.25
    y, pd = np.array([0.0, 1, 0, 0, 1]), np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    assert least_cost_threshold(y, pd, 5) == pytest.approx(0.15)
    assert least_cost_threshold(y, pd, 1) == pytest.approx(0.45)
    close = np.array([np.nextafter(0.5, 0), 0.5])
    assert (close > g_mean_threshold(np.array([0.0, 1]), close)).tolist() == [False, True]


def test_jeffreys_and_herfindahl():
    assert jeffreys(1000, 16, 0.01) == pytest.approx(0.035773, abs=1e-6)
    assert jeffreys(401, 36, 0.1) == pytest.approx(0.748739, abs=1e-6)
    assert herfindahl(np.array([5.0, 10, 20, 30, 20, 10, 5])) == pytest.approx(0.159902, abs=1e-6)


def test_psi_and_its_alarm():
    even, moved = np.full(4, 0.25), np.array([0.1, 0.2, 0.3, 0.4])
    assert stability(even * 4000, moved * 1000).psi == pytest.approx(0.228217, abs=1e-6)
    assert stability(even * 4000, moved * 1000).light() == "amber"
    assert stability(even * 4000, moved * 20).light() == "green"
    assert stability(even * 4000, moved * 20).noise == pytest.approx(7.814728 * (1 / 4000 + 1 / 20))


def test_an_empty_bin_gives_a_finite_psi():
    bins = Bins.of(np.arange(1000.0))
    found = stability(np.array(bins.expected), bins.count(np.array([1.0, 2, np.nan] * 100)))
    assert 1 < found.psi < 20
