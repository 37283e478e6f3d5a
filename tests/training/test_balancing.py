import numpy as np
import polars as pl
import pytest

from solvent.fields.frames import from_frame
from solvent.samples import SAMPLES
from solvent.stats.auc import auc
from solvent.stats.odds import sigmoid
from solvent.training.balancing import balance
from solvent.training.candidate import fit_candidate
from solvent.training.crossfit import FittedMember
from solvent.training.learners import LEARNERS
from solvent.training.recipe import ModelSpec
from solvent.training.selectors import SELECTORS
from solvent.training.smote import synthesise
from tests.support import QUICK, dataset_of, mixed_sample
from tests.training.fitting import fit, numbers

BALANCINGS = [
    {"balancing": "none"},
    {"balancing": "weights"},
    {"balancing": "weights", "positive_weight": 5},
    {"balancing": "smote"},
]


@pytest.mark.parametrize(("name", "settings"), [("logistic", {"penalty": 0}), ("knn", {})])
def test_a_weight_of_five_is_undone(name, settings):
    """Default rates of 1/6 and 9/14 are 0.5 and 0.9 once defaults weigh five times as much."""
    x = np.repeat([0.0, 1.0], 840)[:, None]
    y = np.arange(1680) % 840 < np.repeat([140, 540], 840)
    rows = balance(numbers(x, y), ModelSpec(balancing="weights", positive_weight=5), 0)
    fitted, both = fit(name, rows, **settings), x[[0, -1]]
    member, close = FittedMember(name, {}, fitted, rows.tilt), 1e-6 if settings else 1e-3
    np.testing.assert_allclose(sigmoid(fitted.form.value(both)), [0.5, 0.9], atol=close)
    np.testing.assert_allclose(sigmoid(member.form.value(both)), [0.166667, 0.642857], atol=close)


@pytest.mark.parametrize("factor", [None, 2.0, 0.5, 1.0, 1e4])
def test_smote_adds_valid_rows_and_states_its_tilt(factor):
    sample = mixed_sample()
    rows = balance(sample, ModelSpec(balancing="smote", positive_weight=factor), 0)
    odds = sample.rate / (1 - sample.rate)
    assert rows.rate / (1 - rows.rate) == pytest.approx(odds * (factor or 1 / odds))
    assert rows.tilt == pytest.approx(np.log(factor or 1 / odds))
    np.testing.assert_array_equal(rows.x[: len(sample)], sample.x)
    assert len(rows) <= 2 * len(sample)
    if factor is None:
        assert rows.y.mean() == 0.5
        np.testing.assert_allclose(rows.weight, 1)
    for made, real in zip(rows.x.T, sample.x.T, strict=True):
        assert np.isin(made[~np.isnan(made)], real).all()


def test_smote_interpolates_numbers_but_never_towards_a_code():
    sample = mixed_sample(2000)
    made, rare = synthesise(sample, 1, 3000, 0), sample.rows(sample.y == 1)
    assert (made.y == 1).all()
    assert (made.x[:, 0] != sample.x[made.groups, 0]).mean() > 0.8
    assert made.ordinary(2).min() >= rare.ordinary(2).min()
    assert (made.x[:, 2] == -9).mean() == pytest.approx((rare.x[:, 2] == -9).mean(), abs=0.02)
    assert np.isnan(made.x[:, 1]).mean() == pytest.approx(np.isnan(rare.x[:, 1]).mean(), abs=0.02)


def served_and_true(sample, learner, balancing, rows=15_000):
    model = {**QUICK, "learners": [learner], **balancing}
    split = {"folds": 3, "holdout": 0}
    dataset = dataset_of(SAMPLES[sample](rows=rows).frame, model=model, split=split)
    new = SAMPLES[sample](rows=5000, seed=1)
    x = from_frame(dataset.schema, new.frame).values
    return sigmoid(fit_candidate(dataset).ensemble.form.value(x)), new.true_pd, dataset.train.rate


@pytest.mark.parametrize("balancing", BALANCINGS, ids=str)
@pytest.mark.parametrize("learner", ["logistic", "lda", "xgboost"])
@pytest.mark.parametrize("sample", ["sme", "mortgage"])
def test_pds_are_close_to_the_true_ones(sample, learner, balancing):
    pd, true, rate = served_and_true(sample, learner, balancing)
    assert pd.mean() == pytest.approx(rate, rel=0.12)
    assert np.abs(pd - true).mean() < 0.55 * np.abs(rate - true).mean()
    for fifth in np.array_split(np.argsort(pd), 5):
        assert pd[fifth].mean() == pytest.approx(true[fifth].mean(), rel=0.25, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("balancing", BALANCINGS[2:], ids=str)
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learners_mean_pd_is_the_default_rate(learner, balancing):
    pd, true, rate = served_and_true("sme", learner, balancing, 5000)
    assert pd.mean() == pytest.approx(rate, rel=0.15)
    assert np.abs(pd - true).mean() < np.abs(rate - true).mean()


def noise(rows, width):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.normal(size=(rows, width)))
    return frame.with_columns(default=(random.random(rows) < 0.06).astype(int))


@pytest.mark.parametrize(
    "model",
    [
        {"balancing": "smote", "learners": ["knn"], "settings": {"knn": {"neighbours": 5}}},
        {"balancing": "smote", **QUICK},
        *({"selectors": [name], "learners": ["logistic"]} for name in SELECTORS),
    ],
    ids=str,
)
def test_pure_noise_stays_at_chance(model):
    dataset = dataset_of(noise(3000, 12), model=model, split={"folds": 3, "holdout": 0.5})
    candidate = fit_candidate(dataset)
    # About 90 defaults on each side, so a standard error is 0.03.
    assert candidate.performance.auc == pytest.approx(0.5, abs=0.09)
    assert auc(dataset.train.y, candidate.ensemble.out_of_fold).value < 0.59


def test_smote_before_the_split_would_have_fooled_that_test():
    rows = balance(dataset_of(noise(2000, 12)).train, ModelSpec(balancing="smote"), 0)
    held = np.random.default_rng(0).random(len(rows)) < 0.2
    train, test = rows.rows(~held), rows.rows(held)
    assert auc(test.y, fit("forest", train, trees=20).form.value(test.x)).value > 0.9
