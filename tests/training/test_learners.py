"""The contract that every learner is held to."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from solvent.fields.frames import from_frame
from solvent.samples import SAMPLES
from solvent.scoring.scorer import Scorer
from solvent.stats.auc import auc
from solvent.stats.odds import logit
from solvent.training.learners import LEARNERS
from solvent.training.linear import fit_linear
from tests.support import train_on


@pytest.mark.parametrize("name", ["auto", *LEARNERS])
def test_contract(name, tmp_path):
    trained = train_on(
        SAMPLES["sme"](rows=2000).frame, model={"learners": [name]}, split={"folds": 3}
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
    for row in (0, 17, 59):
        alone = scorer.explain(x[row : row + 1])
        np.testing.assert_array_equal(alone.values[0], together.values[row])
        assert alone.output[0] == together.output[row]
    assert trained.candidate.ensemble.members[0].importance.max() == pytest.approx(100)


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
