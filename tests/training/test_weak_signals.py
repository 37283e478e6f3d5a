"""`smooth` and `auto` where the truth is simple and defaults are few, against that truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.linear_model import LogisticRegression

from solvent.fields.frames import from_frame
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.stats.odds import log_loss, sigmoid
from solvent.training.candidate import fit_candidate
from solvent.training.crossfit import fit_ensemble
from solvent.training.data.dataset import prepare
from solvent.training.data.splits import make_folds
from solvent.training.linear import newton_step
from solvent.training.recipe import ModelSpec, Recipe
from tests.training.fitting import fit, numbers


def linear_truth(seed, slopes, rows=2000):
    """A sample, and new rows with their true PDs."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows + 10_000, len(slopes)))
    pd = sigmoid(x @ slopes - 2)
    return numbers(x[:rows], random.random(rows) < pd[:rows]), x[rows:], pd[rows:]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slopes", "allowed"), [([0.7, -0.9, 0.8], 0.001), ([0.3, -0.2, 0.2] + [0] * 9, 0)]
)
def test_auto_keeps_up_with_logistic_regression_where_that_is_the_true_model(slopes, allowed):
    """With no idle field to drop, nothing can beat the true model on average: it may only tie."""
    excess = []
    for seed in range(16):  # one draw's excess has a spread of 0.0015
        sample, x, pd = linear_truth(seed, slopes)
        ours = fit_ensemble(sample, make_folds(sample.y, sample.groups, 5, 0), ModelSpec(), 0).form
        theirs = LogisticRegression().fit(sample.x, sample.y).decision_function(x)
        excess.append(log_loss(pd, ours.value(x)) - log_loss(pd, theirs))
    assert np.mean(excess) < allowed


def test_a_line_a_valley_and_noise_each_get_a_penalty_that_suits_them():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, size=(6000, 3))
    y = random.logistic(size=6000) < -2 + 0.5 * x[:, 0] + 0.8 * np.abs(x[:, 1] + 0.5)
    fitted, grid = fit("smooth", numbers(x, y)), np.linspace(-1.8, 1.8, 37)
    terms = fitted.form.terms(np.tile(grid[:, None], 3))
    truth = np.column_stack([0.5 * grid, 0.8 * np.abs(grid + 0.5), 0 * grid])
    # A scorecard has one penalty for all, so it cannot follow the valley and ignore the noise.
    plain = fit("scorecard", numbers(x, y), shape="linear").form.terms(np.tile(grid[:, None], 3))
    (line, valley, noise), plain = (terms - truth).std(axis=0), (plain - truth).std(axis=0)
    assert valley < 0.1
    assert line < plain[0]
    assert noise < plain[2]
    assert (np.diff(fitted.held.form.terms(np.tile(grid[:, None], 3))[:, 1]) >= -1e-12).all()


def test_a_row_that_stands_for_many_loans_is_as_much_evidence_as_they_are():
    random = np.random.default_rng(0)
    x = random.integers(6, size=(20_000, 2)).astype(float)
    loans = np.column_stack([x, random.logistic(size=20_000) < -2 + np.sin(x[:, 0])])
    cells, counts = np.unique(loans, axis=0, return_counts=True)
    grouped = numbers(cells[:, :2], cells[:, 2], counts.astype(float))
    one, other = (fit("smooth", s).form.value(x) for s in (numbers(x, loans[:, 2]), grouped))
    np.testing.assert_allclose(one, other, atol=0.03)


def test_huge_counts_and_copied_fields_do_not_upset_the_solver():
    sample, x, pd = linear_truth(0, [1.0], rows=500)
    copied = replace(numbers(np.tile(sample.x, 3), sample.y), weight=np.full(500, 1e7))
    assert log_loss(pd, fit("smooth", copied).form.value(np.tile(x, 3))) < log_loss(pd, 0 * pd - 2)


@pytest.mark.parametrize("seed", range(20))
def test_a_step_with_signs_equals_scipys_non_negative_least_squares(seed):
    random = np.random.default_rng(seed)
    z, y = random.normal(size=(30, 12)).cumsum(axis=1), random.normal(size=30)
    signs, start = random.choice([-1.0, 1.0], 12), random.normal(size=12)
    step = newton_step(z.T @ z, z.T @ (z @ start - y), start, signs)
    np.testing.assert_allclose(start + step, signs * nnls(z * signs, y)[0], atol=1e-5)


@pytest.mark.slow
def test_auto_comes_closer_to_the_true_pd_than_single_learners():
    """Over several splits, since on any one of them a single learner may tie."""
    recipe, new = Recipe.load(resource("models") / "mortgage.toml"), SAMPLES["mortgage"](20_000, 1)

    def error(learner, seed):
        dataset = prepare(recipe.updated({"seed": seed, "model": {"learners": [learner]}}))
        form, x = fit_candidate(dataset).ensemble.form, from_frame(dataset.schema, new.frame).values
        return np.abs(sigmoid(form.value(x)) - new.true_pd).mean()

    pooled, *alone = (
        np.mean([error(learner, seed) for seed in range(3)])
        for learner in ("auto", "logistic", "xgboost")
    )
    assert pooled < min(alone)
