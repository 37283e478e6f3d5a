import numpy as np
import pytest
import statsmodels.api as sm

from solvent.systemic.impact import fixed_effects


def test_slopes_and_clustered_errors_equal_statsmodels():
    random = np.random.default_rng(0)
    a, b, noise = random.random((3, 12, 30))
    y = 5 * random.normal(size=(12, 1)) - 2 * a + b + noise.cumsum(axis=1) / 5
    y[random.random(y.shape) < 0.2] = np.nan
    known = ~np.isnan(y)
    economy = np.nonzero(known)[0]
    design = np.column_stack([a[known], b[known], np.eye(12)[economy]])
    theirs = sm.OLS(y[known], design).fit(cov_type="cluster", cov_kwds={"groups": economy})

    ours = fixed_effects(y, {"a": a, "b": b}, "y", "all")
    assert [e.coefficient for e in ours] == pytest.approx(theirs.params[:2])
    # Effects that are nested in the clusters cost no degrees of freedom; dummies do.
    nested = np.sqrt((known.sum() - 14) / (known.sum() - 3))
    assert [e.error for e in ours] == pytest.approx(theirs.bse[:2] * nested)


def test_what_cannot_be_estimated_gets_no_number():
    y, distress = np.random.default_rng(0).normal(size=(5, 20)), np.zeros((5, 20))
    assert fixed_effects(y, {"distress": distress}, "y", "all") == []
    distress[0, :5] = 1
    (effect,) = fixed_effects(y, {"distress": distress}, "y", "all")
    assert effect.coefficient == pytest.approx(y[0, :5].mean() - y[0, 5:].mean())
    assert (effect.error, effect.p) == (None, None)


def test_the_simulated_effects_come_back(analysis):
    found = {(e.group, e.term): e.coefficient for e in analysis.results.impact}
    alone, banking = "distress without a banking crisis", "banking crisis"
    truth = {
        ("advanced", alone): -1.5,
        ("emerging", alone): -2.5,
        ("advanced", banking): -3.5,
        ("emerging", banking): -4.5,
    }
    assert {key: found[key] for key in truth} == pytest.approx(truth, abs=0.6)
