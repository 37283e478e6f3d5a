"""Each learner against another implementation, or against its definition."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from solvent.fields.encoder import Encoder
from solvent.scoring.forms.base import RESCALED
from solvent.stats.auc import auc
from solvent.training import encoding
from solvent.training.learners.perceptron import Perceptron, forward
from solvent.training.linear import curvature, fit_sparse
from tests.scoring.test_tree_shap import brute_force, on_and_beside_splits
from tests.support import mixed_sample
from tests.training.fitting import fit, numbers

MIXED = mixed_sample()


@pytest.fixture(scope="module")
def plain():
    """Correlated numbers in different units, with no outliers to clip."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (400, 3)) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]]
    y = random.logistic(size=400) < x @ [2, -1, 0] - 1
    return numbers(x * [1, 100, 0.01] + [0, 500, 1], y)


def columns(sample):
    return Encoder.of(encoding.scaled(sample))(sample.x)


def stated(fitted):
    keys = ("coefficient", "std_error", "p")
    return np.array([[row[key] for row in fitted.coefficients] for key in keys])


def test_unpenalised_coefficients_equal_statsmodels_in_the_users_units():
    (a, b, c, kind), fields = MIXED.x.T, MIXED.fields
    others = [k for k in range(5) if k != fields[3].typical]
    design = {
        "a": a,
        "b": np.where(np.isnan(b), fields[1].typical, b),
        "b is missing": np.isnan(b),
        "c": np.where(c == -9, fields[2].typical, c),
        "c = -9": c == -9,
        **{f"kind = k0{k}": kind == k for k in others},
        "intercept": np.ones(len(a)),
    }
    theirs = sm.Logit(MIXED.y, np.column_stack(list(design.values()))).fit(disp=0)
    fitted = fit("logistic", MIXED, penalty=0)
    assert [row["term"] for row in fitted.coefficients] == list(design)
    np.testing.assert_allclose(stated(fitted), [theirs.params, theirs.bse, theirs.pvalues], 1e-4)
    assert not fit("logistic", MIXED).coefficients


def test_repeating_each_borrower_does_not_shrink_the_standard_errors(plain):
    theirs = sm.Logit(plain.y, sm.add_constant(plain.x, False)).fit(disp=0, cov_type="HC0")
    thrice = plain.rows(np.tile(np.arange(len(plain)), 3))
    found = stated(fit("logistic", thrice, penalty=0))
    np.testing.assert_allclose(found[:2], [theirs.params, theirs.bse], rtol=1e-4)


def test_a_column_that_others_imply_has_no_coefficient(plain):
    sample = numbers(np.column_stack([plain.x, plain.x[:, 0] * 2]), plain.y)
    found = fit("logistic", sample, penalty=0)
    np.testing.assert_allclose(stated(found), stated(fit("logistic", plain, penalty=0)), 1e-6)


def test_lasso_equals_statsmodels_and_holds_signs(plain):
    z = columns(plain)
    model = sm.Logit(plain.y, sm.add_constant(z, False))
    theirs = model.fit_regularized(alpha=np.array([20.0, 20, 20, 0]), disp=0, acc=1e-12)
    weights, intercept = fit_sparse(z, plain.y, plain.weight, 20.0, [0, 0, 0])
    np.testing.assert_allclose([*weights, intercept], theirs.params, atol=1e-4)
    assert (weights == 0).any()
    assert weights[1] < 0 == fit_sparse(z, plain.y, plain.weight, 20.0, [0, 1, 0])[0][1]


def test_lda_equals_scikit_learn(plain):
    z = columns(plain)
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2).fit(z, plain.y)
    ours = fit("lda", plain, shrinkage=0.2).form.value(plain.x)
    np.testing.assert_allclose(ours, theirs.decision_function(z), atol=1e-9)


@pytest.mark.parametrize("known", [[0, 2], [1]])
def test_lda_marginalises_a_gap(plain, known):
    z, x = columns(plain), np.full(plain.x.shape, np.nan)
    x[:, known] = plain.x[:, known]
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01).fit(z, plain.y)
    good, bad = (
        multivariate_normal(mean[known], theirs.covariance_[np.ix_(known, known)]).logpdf(
            z[:, known]
        )
        + np.log(prior)
        for mean, prior in zip(theirs.means_, theirs.priors_, strict=True)
    )
    np.testing.assert_allclose(fit("lda", plain, shrinkage=0.01).form.value(x), bad - good, 1e-8)


def test_lda_counts_a_weight_as_that_many_rows(plain):
    times = np.random.default_rng(0).integers(1, 4, len(plain)) * (1 + 2 * plain.y.astype(int))
    z = columns(plain)
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2)
    theirs.fit(z.repeat(times, axis=0), plain.y.repeat(times))
    ours = fit("lda", replace(plain, weight=times / times.mean()), shrinkage=0.2)
    np.testing.assert_allclose(ours.form.value(plain.x), theirs.decision_function(z), atol=1e-9)


@pytest.mark.parametrize("count", [1, 13, 101])
def test_knn_finds_scikit_learns_neighbours_and_weighs_their_votes(plain, count):
    weight, z = np.random.default_rng(0).uniform(0.2, 3, len(plain)), columns(plain)
    near = KNeighborsClassifier(count).fit(z, plain.y).kneighbors(z)[1]
    good, bad = (
        (weight * v)[near].sum(axis=1) + (weight * v).mean() for v in (1 - plain.y, plain.y)
    )
    ours = fit("knn", replace(plain, weight=weight), neighbours=count).form.value(plain.x)
    np.testing.assert_allclose(ours, np.log(bad / good), atol=1e-12)


def test_knn_lets_every_tied_row_vote():
    x, y = np.repeat([0.0, 1, 2], 100)[:, None], np.arange(300) % 100 < np.repeat([10, 20, 60], 100)
    found = fit("knn", numbers(x, y), neighbours=3).form.value(np.array([[0.0], [1.5]]))
    np.testing.assert_allclose(np.exp(found), [10.3 / 90.7, 80.3 / 120.7])


def test_the_rbf_svm_is_optimal_and_ranks_as_libsvm_does(plain):
    z, side = columns(plain), 2 * plain.y - 1
    f = fit("rbf_svm", plain, centres=400, cost=0.5, gamma=1.5).form.value(plain.x)
    # At the optimum, each row's coefficient is proportional to its shortfall from the margin.
    weight = plain.weights_at(0.5) * 2 * plain.rate
    dual = 2 * 0.5 * weight * side * np.maximum(1 - side * f, 0)
    assert np.ptp(f - rbf_kernel(z, gamma=0.5) @ dual) < 1e-3
    theirs = SVC(gamma=0.5, class_weight="balanced").fit(z, plain.y).decision_function(z)
    assert np.corrcoef(f, theirs)[0, 1] > 0.95


@pytest.mark.parametrize("name", ["knn", "rbf_svm", "forest", "network"])
def test_a_ring_is_learned_from_many_rows_with_a_bounded_model(name):
    random = np.random.default_rng(0)
    x = random.normal(size=(30_000, 2))
    y = random.logistic(size=len(x)) < 2 * (x**2).sum(axis=1) - 6
    small = {"forest": {"trees": 10}, "network": {"steps": 300}}.get(name, {})
    form = fit(name, numbers(x[2000:], y[2000:]), **small).form
    assert auc(y[:2000] * 1.0, form.value(x[:2000])).value > 0.9
    assert len(getattr(form, "bias", ())) < 4500


@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_backpropagation_equals_finite_differences(dropout):
    random = np.random.default_rng(0)
    z, y, weight = random.normal(size=(9, 3)), random.random((9, 1)), random.random(9)
    net, losses = Perceptron([3, 6, 4, 1], 0, dropout), []
    net.flat += 0.1

    def slope(f, y):
        losses.append(weight @ (np.logaddexp(0, f) - y * f)[:, 0] / 9)
        return expit(f) - y

    def gradient():
        net.random = np.random.default_rng(1)  # the same units drop out each time
        net.backpropagate(z, y, weight, slope)
        return net.gradient.copy()

    expected, found = [], gradient()
    for k, value in enumerate(net.flat.copy()):
        for nudge in (1e-4, -1e-4, 0):
            net.flat[k] = value + nudge
            gradient()
        expected.append((losses[-3] - losses[-2]) / 2e-4)
    np.testing.assert_allclose(found, expected, atol=2e-4)
    assert np.abs(found).max() > 0.02


def test_dropout_is_random_in_training_and_scoring_gives_its_mean():
    net, outputs = Perceptron([2, 50, 1], 0, dropout=0.5), []
    net.average[:], z = net.flat, np.ones((20_000, 2))
    net.backpropagate(z, z, np.ones(len(z)), lambda f, _: outputs.append(f) or f)
    assert outputs[0].std() > 0.2
    assert outputs[0].mean() == pytest.approx(forward(net.layers, z[:1])[0, 0], abs=0.02)


@pytest.mark.parametrize("name", ["tree", "forest"])
def test_a_value_on_a_split_takes_scikit_learns_branch(name):
    # Sixty-fourths make thresholds that single precision holds exactly; hundredths do not.
    for sample in (MIXED, replace(MIXED, x=(MIXED.x * 64).round() / 64)):
        fitted = (
            fit(name, sample, min_samples_leaf=2, trees=3)
            if name == "forest"
            else fit(name, sample)
        )
        trees = fitted.form.inner
        below = trees.replace(threshold=np.nextafter(trees.threshold, np.float32(-np.inf)))
        rows = np.vstack([on_and_beside_splits(t, r) for t in (trees, below) for r in sample.x[:9]])
        found = fitted.form.explainer(sample.x[:20])(rows)
        np.testing.assert_allclose(found.output, fitted.predict(rows), atol=1e-9)
        np.testing.assert_allclose(found.base + found.values.sum(axis=1), found.output, atol=1e-6)
        assert not np.allclose(below.value(rows), trees.value(rows))


def test_a_forest_on_rounded_fields_adds_up_on_every_row():
    fitted, reference = fit("forest", MIXED, trees=20, min_samples_leaf=1), MIXED.x[:30]
    found = fitted.form.explainer(reference)(MIXED.x)
    total = found.base + found.values.sum(axis=1)
    np.testing.assert_allclose(total, fitted.predict(MIXED.x), atol=1e-8)
    assert np.all(found.method == RESCALED)
    on_pd = brute_force(lambda x: expit(fitted.predict(x)), MIXED.x[40], reference)
    np.testing.assert_allclose(
        found.values[40] / found.values[40].sum(), on_pd / on_pd.sum(), atol=1e-4
    )


@pytest.mark.parametrize("filled", [0.02, 1.0])
def test_curvature_equals_its_definition_for_sparse_and_dense_columns(filled):
    random = np.random.default_rng(0)
    z = random.normal(size=(500, 60)) * (random.random((500, 60)) < filled)
    bends, whole = random.random(500), np.column_stack([z, np.ones(500)])
    assert curvature(z, bends) == pytest.approx(whole.T @ np.diag(bends) @ whole, abs=1e-10)
