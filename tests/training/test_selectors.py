from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import skrebate
from scipy.stats import chi2_contingency
from sklearn.svm import LinearSVC

from solvent.errors import InputError
from solvent.fields.schema import Field
from solvent.training.candidate import fit_candidate
from solvent.training.data.inference import describe
from solvent.training.data.splits import make_folds
from solvent.training.hyperplane import Design
from solvent.training.linear import fit_linear, fit_sparse
from solvent.training.members import check_names
from solvent.training.recipe import ModelSpec
from solvent.training.sample import Sample
from solvent.training.selectors import SELECTORS
from solvent.training.selectors.chi_squared import p_value
from solvent.training.selectors.relief import relief_weights
from tests.support import dataset_of

every_selector = pytest.mark.parametrize("name", SELECTORS)


def sample_of(x, y, declared=None, groups=None):
    x = np.array(x, float)
    declared = declared or [Field(name=f"x{j}") for j in range(x.shape[1])]
    fields = tuple(describe(field, x[:, j]) for j, field in enumerate(declared))
    groups = np.arange(len(x)) if groups is None else np.array(groups)
    return Sample(fields, x, np.array(y, float), np.ones(len(x)), groups)


def select(name, sample, **settings):
    return SELECTORS[name].select(sample, SELECTORS[name].settings(**settings), 0)


@pytest.fixture(scope="module")
def signals():
    """Default follows a magnitude, a gap, a code and a category; six more fields are noise."""
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 10))
    gaps, coded = random.random((2, len(x))) < 0.2
    x[gaps, 1], x[coded, 2], x[:, 3] = np.nan, -9, random.integers(4, size=len(x))
    log_odds = -3 + 2 * x[:, 0] + 2.5 * (gaps * 1 + coded + (x[:, 3] == 1))
    declared = [Field(name=f"x{j}") for j in range(10)]
    declared[2] = Field(name="coded", special_codes=(-9,))
    declared[3] = Field(name="kind", kind="category", categories=tuple("abcd"))
    return sample_of(x, random.logistic(size=len(x)) < log_odds, declared)


@every_selector
def test_signals_in_magnitudes_gaps_codes_and_categories_are_kept(name, signals):
    settings = {"floor": 0.1} if name == "relief" else {}
    kept = select(name, signals, **settings)
    assert kept[:4] == [0, 1, 2, 3]
    assert len(kept) < 10
    assert select(name, signals, **settings) == kept


@every_selector
def test_units_do_not_matter(name, signals):
    x = signals.x * [1024, 1 / 64, 1, 1, 1, 4096, 1, 1, 1, 1]
    assert select(name, sample_of(x, signals.y, signals.fields)) == select(name, signals)


@every_selector
def test_empty_and_constant_fields_are_dropped_but_one_field_is_always_kept(name, signals):
    useless = np.tile([np.nan, 7.0], (len(signals), 1))
    assert select(name, sample_of(np.c_[useless, signals.x[:, 0]], signals.y)) == [2]
    assert len(select(name, sample_of(useless, signals.y))) == 1


@every_selector
def test_selection_on_noise_finds_no_skill(name):
    """Selected before the folds were made, 60 noise fields would give an AUC near 0.7."""
    random = np.random.default_rng(1)
    frame = pl.DataFrame(random.normal(size=(700, 60)))
    frame = frame.with_columns(default=(random.random(700) < 0.06).astype(int))
    settings = {"forest_elimination": {"trees": 10}}
    model = {"learners": ["logistic"], "selectors": [name], "settings": settings}
    fitted = fit_candidate(dataset_of(frame, model=model, split={"holdout": 0, "folds": 3}))
    assert fitted.performance.auc == pytest.approx(0.5, abs=0.12)


def test_a_setting_out_of_range_is_refused():
    with pytest.raises(InputError, match=r"relief\.neighbours must be 1 or more"):
        check_names(ModelSpec(settings={"relief": {"neighbours": 0}}))


def test_relief_worked_by_hand():
    """Scaled by range, the two pairs of hits differ by (.1, .6) and (.2, .8)."""
    sample = sample_of([[0, 0], [1, 6], [8, 2], [10, 10]], [0, 0, 1, 1])
    misses = np.mean([[0.8, 0.2], [0.7, 0.4], [0.8, 0.2], [0.9, 0.4]], axis=0)
    assert relief_weights(sample, 1) == pytest.approx(misses - [0.15, 0.7])


def test_relief_never_takes_an_entitys_own_rows_as_neighbours():
    twice = sample_of([[0], [0], [1], [1], [8], [8], [10], [10]], [0] * 4 + [1] * 4)
    paired = replace(twice, groups=np.arange(8) // 2)
    assert relief_weights(twice, 1) == pytest.approx([0.775])
    assert relief_weights(paired, 1) == pytest.approx([0.775 - 0.15])


def test_relief_agrees_with_skrebate(signals):
    x, y = signals.x[:200, [0, 4, 5, 6]], signals.y[:200]
    theirs = skrebate.ReliefF(n_neighbors=7).fit(x.copy(), y).feature_importances_
    assert relief_weights(sample_of(x, y), 7) == pytest.approx(theirs, abs=1e-12)


def test_chi_squared_agrees_with_scipy_and_joins_thin_bins():
    table = np.array([[90.0, 80, 70], [10, 20, 30]])
    assert p_value(table) == pytest.approx(chi2_contingency(table).pvalue)
    thin = np.array([[90.0, 1, 79, 69, 1, 0], [10, 1, 19, 29, 1, 0]])
    assert p_value(thin) == pytest.approx(p_value(table))


def test_sparse_weights_agree_with_liblinear(signals):
    z, y = signals.x[:, [0, 4, 5, 6, 7]], signals.y
    theirs = LinearSVC(penalty="l1", C=1 / 60, tol=1e-8, intercept_scaling=1000, max_iter=10**5)
    ours, _ = fit_sparse(z, y, np.ones(len(y)), 60, loss="squared_hinge")
    assert ours == pytest.approx(theirs.fit(z, y).coef_[0], abs=1e-3)
    assert (ours == 0).any()


def test_backward_elimination_stops_only_when_no_removal_helps(signals):
    def loss(kept):
        design, y, total = Design.of(signals.columns(kept)), signals.y, 0.0
        for fit, held in make_folds(y, signals.groups, 3, 0):
            rows = design.z[fit], y[fit], design.weight[fit]
            w, b = fit_linear(*rows, 1.0, design.signs, "squared_hinge")
            short = np.maximum(1 - (2 * y[held] - 1) * (design.z[held] @ w + b), 0)
            total += design.weight[held] @ short**2
        return total

    kept = select("backward_elimination", signals)
    assert loss(kept) <= loss(range(10))
    assert all(loss([j for j in kept if j != gone]) > loss(kept) for gone in kept)
    assert select("backward_elimination", signals, tolerance=0.02) == [0, 1, 2, 3]
