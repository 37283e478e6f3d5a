"""Early warning on simulated panels in which crises come in waves."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from solvent.fields.schema import Field
from solvent.stats.odds import sigmoid
from solvent.systemic.backtest import backtest
from solvent.systemic.benchmarks import resampled_aucs
from solvent.systemic.labels import h_block_folds, label
from solvent.systemic.pooling import calibrate, fit_pool
from solvent.training.data.inference import describe
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from tests.systemic.panels import long, study_of


def _waves(seed, economies=50, years=45):
    """One good predictor, and nine years in which crises are far likelier everywhere."""
    random = np.random.default_rng(seed)
    x, wave = random.normal(size=(economies, years)), np.arange(years) // 9 == 3
    return x, (random.random(x.shape) < sigmoid(0.9 * x - 4.4 + 2.6 * wave)).astype(float)


def _pooled(x, y, **model):
    places, column = np.indices(x.shape)[1].ravel(), x.reshape(-1, 1)
    fields = (describe(Field(name="x"), x.ravel()),)
    sample = Sample(fields, column, y.ravel(), np.ones(y.size), np.arange(y.size))
    return fit_pool(sample, h_block_folds(places, sample.y, 5, 1), ModelSpec(**model), 0, 1)


@pytest.mark.parametrize("seed", range(4))
def test_a_wave_does_not_flatten_a_good_predictor(seed):
    x, y = _waves(seed)
    pooled = _pooled(x, y, learners=["lasso", "lda"], pool="linear")
    own = roc_auc_score(y.ravel(), x.ravel())
    assert roc_auc_score(y.ravel(), pooled.ensemble.out_of_fold) == pytest.approx(own, abs=0.015)
    plain = LogisticRegression(C=1e6).fit(x.reshape(-1, 1), y.ravel())
    low, high = pooled.ensemble.form.value(np.array([[0.0], [2.0]]))
    assert (high - low) / 2 == pytest.approx(plain.coef_[0, 0], rel=0.2)
    served = sigmoid(pooled.ensemble.form.value(x.reshape(-1, 1)))
    assert served.mean() == pytest.approx(y.mean(), rel=0.1)
    np.testing.assert_allclose(pooled.out_of_fold[:, -1], pooled.ensemble.out_of_fold)


def test_few_episodes_keep_weights_near_equal():
    def best_share(rows):
        random = np.random.default_rng(0)
        scores = random.normal(size=(rows, 2)) * [1.5, 0.1]
        y = (random.random(rows) < sigmoid(scores[:, 0] - 3.5)).astype(float)
        return calibrate(scores, y, np.arange(rows) % 3, 1.0, y.mean(), linear=True).shares[0]

    assert 0.5 < best_share(300) < 0.7
    assert best_share(20_000) > 0.9


@pytest.mark.parametrize("learner", ["rbf_svm", "logistic", "lda"])
def test_leaving_the_range_is_no_safer_than_its_edge(learner):
    x, y = _waves(0, economies=20)
    settings = {"rbf_svm": {"cost": 3.0, "gamma": 1.0, "centres": 40}}
    form = _pooled(x, y, learners=[learner], settings=settings).ensemble.form
    for edge in (x.min(), x.max()):
        inside, outside = form.value(np.array([[edge], [3 * edge]]))
        assert outside == pytest.approx(inside, abs=1e-6)


def _backtest(folder, **warning):
    x, y = _waves(0)
    noise = np.random.default_rng(1).normal(size=x.shape)
    weak = np.where(np.arange(50)[:, None] < 5, np.nan, -x - 2 * noise)
    sections = {"distress": {"label": "rate"}, "model": {"learners": ["logistic"]}}
    rule = {"horizon": 1, "ignore": ["weak"], **warning}
    study = study_of(folder, long(y, x=x, weak=weak), warning=rule, **sections)
    return study, *backtest(study, None)


def test_the_comparison_is_on_the_same_rows(tmp_path):
    study, tested, _ = _backtest(tmp_path, backtest_from=1975, benchmark="weak")
    compared, y = tested.comparison, label(study, None).y
    pool, weak = compared.of("pool"), compared.of("weak")
    p = np.array(list(tested.probabilities.values()), dtype=float)[5:, 25:].ravel()
    values, outcome = study.grid["weak"][5:, 25:].ravel(), y[5:, 25:].ravel()
    assert compared.rows == sum(e.rows for e in compared.by_economy) == len(p)
    known_rate = np.tile([y[:, :t].mean() for t in range(25, 45)], 45)
    relative = logit(p) - logit(known_rate)
    assert pool.auc == pytest.approx(roc_auc_score(outcome, relative))
    assert pool.raw_auc == pytest.approx(roc_auc_score(outcome, p))
    assert pool.auc == pytest.approx(
        roc_auc_score(outcome, study.grid["x"][5:, 25:].ravel()), abs=0.015
    )
    assert weak.auc == pytest.approx(roc_auc_score(outcome, -values))
    assert 0 < weak.lead_low < weak.lead == pool.auc - weak.auc < weak.lead_high
    cut = logit(pool.threshold) - logit(known_rate[0])
    assert pool.hit_rate == np.mean(relative[outcome == 1] > cut)
    assert weak.false_alarm_rate == np.mean(values[outcome == 0] < weak.threshold)
    assert compared.of("base rate").log_likelihood == pytest.approx(-log_loss(outcome, known_rate))
    x, plain = study.grid["x"], []
    for t in range(25, 45):
        limits = np.quantile(x[:, :t], [0.01, 0.99])
        fit = LogisticRegression(C=1e6, tol=1e-8).fit(
            x[:, :t].reshape(-1, 1).clip(*limits), y[:, :t].ravel()
        )
        plain.append(fit.predict_proba(x[5:, [t]].clip(*limits))[:, 1])
    loss = log_loss(outcome, np.transpose(plain).ravel())
    assert compared.of("plain logit").log_likelihood == pytest.approx(-loss, abs=1e-4)


def test_a_back_test_starts_where_no_settings_can_be_chosen(tmp_path):
    _, tested, notes = _backtest(tmp_path, backtest_from=1959, folds=2)
    assert [note.code for note in notes] == ["untuned_backtest"]
    assert tested.comparison.benchmark == "x"
    assert tested.overall.auc["pool"] > 0.65


def test_resampling_economies_is_the_plain_bootstrap():
    x, y = _waves(2, economies=8)
    x, owners = x.round(1), np.indices(x.shape)[0].ravel()
    found = resampled_aucs(y.ravel(), {"x": x.ravel()}, owners, seed=3)["x"]
    for k, times in enumerate(np.random.default_rng(3).multinomial(8, [1 / 8] * 8, 5)):
        rows = np.repeat(np.arange(8), times)
        assert found[k] == pytest.approx(roc_auc_score(y[rows].ravel(), x[rows].ravel()))
