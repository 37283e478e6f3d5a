import numpy as np
import pytest
from statsmodels.tsa.filters.hp_filter import hpfilter

from solvent.errors import InputError
from solvent.systemic.predictors import one_sided_trend
from tests.systemic.panels import long, study_of

N = np.nan
LOANS, GDP = np.array([[[2, 3, 6, 9], [1, N, 2, 4]], [[4, 4, 8, 0], [2, 2, 2, 2.0]]])


def _built(folder, predictors, loans=LOANS, gdp=GDP, **sections):
    table = long(np.ones(loans.shape), loans=loans, gdp=gdp, distress_probability=0 * gdp)
    return study_of(folder, table, predictors=predictors, **sections)


def test_worked_predictors(tmp_path):
    rules = {
        "ratio": "100 * loans / gdp",
        "rise": {"value": "ratio", "change": 2},
        "boom": {"value": "loans", "growth": 1, "lag": 1},
        "smooth": {"value": "loans", "mean": 2},
        "world": {"value": "ratio", "world": True},
        "gdp": {"value": "gdp", "lag": 1},
    }
    expected = {
        "ratio": [[50, 75, 75, N], [50, N, 100, 200]],
        "rise": [[N, N, 25, N], [N, N, 50, N]],
        "boom": [[N, N, 50, 100], [N, N, N, N]],
        "smooth": [[N, 2.5, 4.5, 7.5], [N, N, N, 3]],
        "world": [[50, 75, 87.5, 200]] * 2,
        "gdp": [[N, 4, 4, 8], [N, 2, 2, 2]],
    }
    study = _built(tmp_path, rules)
    assert {*study.predictors} == {*rules}
    for name, values in expected.items():
        np.testing.assert_allclose(study.grid[name], values, err_msg=name)


@pytest.mark.parametrize("smoothing", [1562.5, 400_000])
def test_the_trend_is_the_end_of_a_two_sided_filter_up_to_then(smoothing):
    series = 100 + np.random.default_rng(0).normal(0.5, 2, 90).cumsum()
    trend = one_sided_trend(np.r_[[N] * 7, series][None], smoothing)[0, 7:]
    ends = [hpfilter(series[: t + 1], smoothing)[1][-1] for t in range(3, 90)]
    np.testing.assert_allclose(trend[3:], ends, atol=1e-4)


def test_no_predictor_sees_a_later_period(tmp_path):
    random = np.random.default_rng(1)
    loans, gdp = random.uniform(1, 2, (2, 3, 30))
    loans[0, 14] = N
    steps = [{"change": 2}, {"growth": 3}, {"mean": 4}, {"gap": True}, {"gap": True, "world": True}]
    rules = {f"p{k}": {"value": "loans / gdp", **step} for k, step in enumerate(steps)}
    whole, early = (_built(tmp_path, rules, loans[:, :n], gdp[:, :n]).grid for n in (30, 20))
    for name in rules:
        assert not np.isnan(early[name][:, -1]).any()
        np.testing.assert_array_equal(whole[name][:, :20], early[name])
    assert np.isnan(whole["p3"][1]).tolist() == [True] * 10 + [False] * 20


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"a": "loan / gdp"}, "The predictor 'a'.*Did you mean 'loans'"),
        ({"a": "2 * distress_probability"}, "from later periods"),
        ({"a": {"value": "loans", "lag": 9}}, "no value in any period"),
        ({"a": {"value": "loans", "change": 1, "gap": True}}, "give one of"),
        ({"rate": {"value": "rate", "lag": 1}}, "Choose another name"),
    ],
)
def test_a_bad_predictor(tmp_path, rules, cause):
    with pytest.raises(InputError, match=cause):
        _built(tmp_path, rules)
