"""The contract that every learner is held to."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from solvent.fields.frames import from_frame
from solvent.samples import SAMPLES
from solvent.scoring.forms.base import EXACT, RESCALED, SAMPLED
from solvent.scoring.scorer import Scorer
from solvent.stats.auc import auc
from solvent.stats.odds import log_loss, logit
from solvent.training.learners import LEARNERS
from solvent.training.linear import fit_linear
from solvent.training.pools import optimal_shares
from tests.support import mixed_sample, train_on
from tests.training.fitting import fit, numbers

SMALL = {
    "forest": {"trees": 20},
    "rbf_svm": {"centres": 60},
    "xgboost": {"rounds": 60, "learning_rate": 0.1},
}
DROPOUT = {"network": {"layers": [32, 32, 32], "dropout": 0.5, "steps": 1000}}
RESCALED_ONES = {"tree", "forest"}
SAMPLED_ONES = {"lda", "rbf_svm", "knn", "network", "autoencoder_tree", "autoencoder_svm"}
MODELS = {
    **{
        name: (
            {"learners": [name]},
            SAMPLED if name in SAMPLED_ONES else RESCALED if name in RESCALED_ONES else EXACT,
        )
        for name in ("auto", *LEARNERS)
    },
    "dropout": ({"learners": ["network"], "settings": DROPOUT}, SAMPLED),
    "unpenalised": ({"learners": ["logistic"], "settings": {"logistic": {"penalty": 0}}}, EXACT),
    "log_odds_pool": ({"learners": ["lasso", "xgboost"]}, EXACT),
    "sampled_log_odds_pool": ({"learners": ["lda", "forest"]}, SAMPLED),
    "linear_pool": ({"learners": ["lasso", "xgboost"], "pool": "linear"}, RESCALED),
    "sampled_linear_pool": ({"learners": ["lda", "rbf_svm", "forest"], "pool": "linear"}, SAMPLED),
}


@pytest.mark.parametrize("name", MODELS)
def test_contract(name, tmp_path):
    model, method = MODELS[name]
    trained = train_on(
        SAMPLES["sme"](rows=2000).frame, model={"settings": SMALL, **model}, split={"folds": 3}
    )
    trained.bundle.save(tmp_path)
    scorer, new = Scorer.load(tmp_path, name, 1), SAMPLES["sme"](rows=4000, seed=1)
    x = from_frame(scorer.schema, new.frame).values
    pd, together = scorer.pd(x), scorer.explain(x[:60])

    np.testing.assert_allclose(pd, trained.candidate.ensemble.library_pd(x), atol=1e-5)
    np.testing.assert_array_equal(pd, trained.scorer.pd(x))
    assert auc(new.frame["default"].to_numpy(), pd).value > 0.65
    assert pd.mean() == pytest.approx(trained.candidate.dataset.train.rate, rel=0.2)
    np.testing.assert_allclose(
        together.base + together.values.sum(axis=1), logit(pd[:60]), atol=1e-4
    )
    assert np.max(together.method) == method
    for row in (0, 17, 59):
        alone = scorer.explain(x[row : row + 1])
        np.testing.assert_array_equal(alone.values[0], together.values[row])
        assert alone.output[0] == together.output[row]


@pytest.mark.parametrize("name", LEARNERS)
def test_importance_finds_the_one_field_that_matters(name):
    random = np.random.default_rng(0)
    x = random.normal(size=(800, 3))
    y = random.logistic(size=800) < 3 * x[:, 1] - 1
    # A code of two numbers cannot hold three fields that have nothing in common.
    settings = {"code": 3} if name.startswith("autoencoder") else {}
    # A count of splits means something only where each split could choose among all the fields.
    if draw := {"xgboost": "colsample_bynode", "symmetric": "colsample_bylevel"}.get(name):
        settings = {"max_depth": 1, "rounds": 20, draw: 1.0}
    noise, signal, more_noise = fit(name, numbers(x, y), **settings).importance
    assert signal > 1.5 * max(noise, more_noise)


@pytest.mark.parametrize("name", LEARNERS)
def test_the_same_seed_gives_the_same_model_even_with_constant_and_empty_fields(name):
    sample = mixed_sample(200)
    sample.x[:, 0], sample.x[:, 1] = 7.0, np.nan  # as a fold or a segment can leave them
    settings = SMALL.get(name, {}) | (
        {"steps": 50} if "steps" in LEARNERS[name].settings.model_fields else {}
    )
    first, second = (fit(name, sample, **settings) for _ in range(2))
    x = mixed_sample(50, seed=1).x
    assert first.form.model_dump_json() == second.form.model_dump_json()
    np.testing.assert_allclose(first.form.value(x), first.predict(x), atol=1e-5, equal_nan=False)


def test_the_linear_pools_reference_values():
    y, pds = np.array([1.0, 0, 0, 0]), np.array([[0.8, 0.1, 0.1, 0.6], [0.3, 0.3, 0.3, 0.1]]).T
    shares = optimal_shares(pds, y, np.ones(4))
    np.testing.assert_allclose(shares, [0.9056, 0.0944], atol=5e-5)
    assert -4 * log_loss(y, logit(pds @ shares)) == pytest.approx(-1.341828, abs=1e-6)


@pytest.fixture(scope="module")
def problem():
    random = np.random.default_rng(0)
    z = random.normal(size=(500, 4))
    return z, (random.logistic(size=500) < z @ [1, -1, 0.5, 0]).astype(float), random.random(500)


def test_the_solver_equals_scikit_learns_logistic_regression(problem):
    z, y, weight = problem
    theirs = LogisticRegression(tol=1e-10).fit(z, y, weight)
    weights, intercept = fit_linear(z, y, weight, 1.0)
    np.testing.assert_allclose(
        [*weights, intercept], [*theirs.coef_[0], *theirs.intercept_], atol=1e-5
    )


def test_the_solver_equals_scikit_learns_linear_svm(problem):
    z, y, weight = problem
    theirs = LinearSVC(C=0.5, tol=1e-10, intercept_scaling=100).fit(z, y, weight)
    weights, intercept = fit_linear(z, y, weight, 2.0, loss="squared_hinge")
    np.testing.assert_allclose(
        [*weights, intercept], [*theirs.coef_[0], *theirs.intercept_], atol=1e-4
    )


def test_a_weight_held_against_the_data_is_zero_and_the_rest_are_refitted(problem):
    z, y, weight = problem
    weights, _ = fit_linear(z, y, weight, 1.0, signs=[1, 1, 0, 0])
    without = LogisticRegression(tol=1e-10).fit(z[:, [0, 2, 3]], y, weight)
    np.testing.assert_allclose(weights, np.insert(without.coef_[0], 1, 0), atol=1e-5)
