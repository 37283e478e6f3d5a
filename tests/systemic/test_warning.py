import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from sklearn.metrics import log_loss, roc_auc_score

from solvent.errors import BundleError, InputError
from solvent.reports.systemic import systemic_report
from solvent.systemic.backtest import backtest
from solvent.systemic.labels import account, h_block_folds, label
from solvent.systemic.recipe import SystemicRecipe
from solvent.systemic.results import Results
from solvent.systemic.study import load_study
from solvent.values import parse
from tests.systemic.panels import (
    QUICK,
    long,
    quick_recipe,
    small_panel,
    small_sample,
    study_of,
)

N = np.nan


def matrix(series):
    return np.array(list(series.values()), dtype=float)


def test_worked_labels(tmp_path):
    status = np.array([[0, 0, 0, 1, 1, 0, 0, N, 0, 0, 0, 0, 1]])
    sections = {"distress": {"status": "rate"}, "warning": {"horizon": 2}}
    study = study_of(tmp_path, long(status, a=np.linspace(0, 1, 13)), **sections)
    # The last calm period sees distress, but its horizon is unfinished.
    expected = [[0, 1, 1, N, N, N, N, N, 0, 0, 1, N, N]]
    np.testing.assert_array_equal(label(study, study.dating()).y, expected)


def test_the_aftermath_and_skipped_periods_have_no_label_and_are_counted(tmp_path):
    status = np.array([[0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0.0]])
    rule = {"horizon": 1, "aftermath": 2, "skip": [[1957, 1958]]}
    study = study_of(
        tmp_path, long(status, a=np.linspace(0, 1, 12)), distress={"status": "rate"}, warning=rule
    )
    rows = label(study, study.dating())
    np.testing.assert_array_equal(rows.y, [[0, 0, 1, N, N, N, 0, N, N, 0, 0, N]])
    assert account(study, study.dating(), rows)[0].text == (
        "The model learns from 6 of 12 rows, in 1 of 1 economies. Left out: 2 skipped; "
        "1 in distress; 2 in the aftermath; 1 with an unfinished horizon."
    )


def test_a_smoothed_dating_is_never_a_predictor(tmp_path):
    status = np.array([[0, 0, 1.0]])
    frame = long(status, distress_probability=status / 2, distress=status, a=status + 0.5)
    assert study_of(tmp_path, frame, distress={"status": "rate"}).predictors == ("a",)


def test_h_block_margins():
    places = np.tile(np.arange(40), 4)
    folds = h_block_folds(places, (np.arange(160) // 40 % 2).astype(float), 4, horizon=3)
    fit, held = folds[1]
    assert set(places[held]) == set(range(10, 20))
    assert set(places[fit]) == {*range(7), *range(26, 40)}
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(160))
    with pytest.raises(InputError, match="too close in time"):
        h_block_folds(places, (places == 15).astype(float), 4, horizon=3)


def _forecasts(folder, cut=None, dating="real_time"):
    """The back-test from firms' files. After `cut`, every value is another, and rows go missing."""
    firms, macro, _ = small_sample()
    random = np.random.default_rng(0)
    for name, frame in (("firms", firms), ("macro", macro.drop("banking_crisis"))):
        if cut:
            late = pl.col("quarter") > cut
            frame = frame.with_columns(
                pl.when(late)
                .then(pl.col(c) * random.uniform(1.1, 1.6, len(frame)))
                .otherwise(c)
                .alias(c)
                for c in frame.select(pl.col(pl.Float64)).columns
            ).filter(~late | (pl.col("economy") != "E03"))
        frame.write_parquet(folder / f"{name}.parquet")
    keys = {"economy": "economy", "time": "quarter"}
    firm_keys = {"capital": "capital", "sector": "sector", "ratios": ["debt_to_assets"]}
    document = {
        "name": "small",
        "firms": {"file": folder / "firms.parquet", **keys, **firm_keys},
        "panels": [{"file": folder / "macro.parquet", **keys}],
        "distress": {"draws": 300},
        "warning": {"backtest_from": "2013Q1", "dating": dating},
        "history": {"changes": [1]},
        "model": QUICK,
    }
    study = load_study(parse(SystemicRecipe, document))
    # The whole sample's dating only judges the forecasts, unless the back-test is told to use it.
    dated = load_study(study.recipe.replace(distress=study.recipe.distress.replace(method="level")))
    tested, _ = backtest(study, dated.dating())
    return matrix(tested.probabilities), study.grid.labels


def test_later_data_leaves_a_forecast_unchanged(tmp_path):
    before, labels = _forecasts(tmp_path)
    for cut in ("2013Q1", "2015Q2"):
        after, known = _forecasts(tmp_path, cut)[0], labels.index(cut) + 1
        assert not np.isnan(before[:, known - 1]).any()
        np.testing.assert_array_equal(after[:, :known], before[:, :known])
        assert (after[:, known] != before[:, known]).all()


def test_dating_on_the_whole_sample_does_look_ahead(tmp_path):
    before, labels = _forecasts(tmp_path, dating="whole_sample")
    after, place = _forecasts(tmp_path, "2013Q1", "whole_sample")[0], labels.index("2013Q1")
    assert (after[:, place] != before[:, place]).any()


def test_a_history_too_short_to_back_test(tmp_path):
    def tested(**warning):
        recipe = quick_recipe(tmp_path, small_panel(), warning=warning)
        study = load_study(recipe)
        return backtest(study, study.dating())

    with pytest.raises(InputError, match=r"(?s)cannot start in 2003Q1.*under 8 years"):
        tested(backtest_from="2003Q1")
    result, (note,) = tested(horizon=40)
    assert result is None
    assert note.text.startswith("There is no back-test")


def test_reported_skill_is_that_of_the_stored_forecasts(analysis):
    results, status = analysis.results, matrix(analysis.results.regimes.probabilities) > 0.5
    assert np.mean(status == small_sample().distress) > 0.98
    ahead = np.array([status[:, k : k - 4 or None] for k in range(1, 5)]).any(axis=0)
    for test in (results.validation, results.backtest):
        p = matrix(test.probabilities)[:, :-4]
        judged = ~status[:, :-4] & ~np.isnan(p)
        relative = (logit(p) - logit(np.array(test.base_rates[:-4], dtype=float)))[judged]
        assert test.overall.auc["pool"] == pytest.approx(roc_auc_score(ahead[judged], relative))
        loss = log_loss(ahead[judged], p[judged])
        assert test.overall.log_likelihood["pool"] == pytest.approx(-loss)
        for parts in (test.by_group, test.by_time):
            assert sum(part.rows for part in parts) == judged.sum()
    # The logarithm is concave, so any mixture does as well as its members do on average.
    scored, weights = results.validation.overall.log_likelihood, results.validation.weights
    assert scored["pool"] >= sum(weights[name] * scored[name] for name in weights)
    assert results.validation.overall.auc["pool"] > 0.55


@pytest.mark.parametrize(("area", "cautioned"), [(0.52, True), (0.7, False)])
def test_a_model_near_chance_says_so(analysis, area, cautioned):
    test = analysis.results.validation
    test = test.replace(overall=test.overall.replace(auc={"pool": area}))
    results = analysis.results.replace(validation=test, backtest=None)
    assert bool(results.caution) == cautioned
    assert [finding.light for finding in results.findings] == [
        "red" if cautioned else "green",
        "amber",
    ]


def test_the_risk_index_adds_up(analysis):
    assert list(analysis.results.risk) == ["all", "advanced", "emerging"]
    for index in analysis.results.risk.values():
        total = index.base + np.sum(list(index.contributions.values()), axis=0)
        np.testing.assert_allclose(total, index.probability, atol=1e-6)


def test_results_and_recipe_survive_storage(analysis, tmp_path):
    packed = analysis.results.pack().encode()
    assert Results.unpack(packed) == analysis.results
    with pytest.raises(BundleError, match="has format 3"):
        Results.unpack(packed.replace(b'"format": 2', b'"format": 3'))
    with pytest.raises(BundleError, match="damaged"):
        Results.unpack(packed[:-20])
    (tmp_path / "again.toml").write_text(analysis.recipe.to_toml())
    assert SystemicRecipe.load(tmp_path / "again.toml") == analysis.recipe


def test_what_the_first_release_stored_still_opens():
    folder = Path(__file__).with_name("stored")
    content = gzip.decompress((folder / "systemic.json.gz").read_bytes())
    results, stored = Results.unpack(content), json.loads(content)
    assert stored.pop("format") == 1
    assert results.model_dump(exclude_unset=True) == stored
    assert "<h2>Back-test" in systemic_report(results)
    assert SystemicRecipe.load(folder / "recipe.toml").distress.method == "markov"
