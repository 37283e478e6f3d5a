"""Macro fields, against a simulation whose true slope is known."""

from dataclasses import replace

import numpy as np
import pytest

from solvent.errors import InputError
from solvent.training.crossfit import fit_ensemble
from solvent.training.data.splits import make_folds
from solvent.training.learners import LEARNERS
from solvent.training.recipe import ModelSpec
from tests.training.fitting import fit, numbers, trained_on

SLOPE = 0.25


def economy(rows=12_000, **declared):
    """Arrears rise with unemployment, so a learner that knew nothing of it would credit them."""
    random = np.random.default_rng(0)
    jobless = (6 + 3 * np.sin(np.arange(32) / 3))[random.integers(32, size=rows)]
    arrears, noise = 0.4 * (jobless - 6) + random.normal(size=rows), random.normal(size=rows)
    y = random.logistic(size=rows) < -2 + 0.6 * arrears + SLOPE * (jobless - 6)
    sample = numbers(np.column_stack([arrears, jobless, noise]), y)
    first, macro, last = sample.fields
    return replace(sample, fields=(first, macro.replace(macro=True, **declared), last))


def ensemble_of(sample, **model):
    return fit_ensemble(sample, make_folds(sample.y, sample.groups, 2, 0), ModelSpec(**model), 0)


def shocked(form, x, by):
    return form.value(x + np.array([0, by, 0])) - form.value(x)


@pytest.mark.parametrize(
    "model",
    [
        {"learners": ["auto"]},
        {"learners": ["tree"], "settings": {"tree": {"max_depth": 4, "min_samples_leaf": 200}}},
        {"learners": ["lda", "logistic"], "pool": "linear"},
        {"learners": ["logistic"], "selectors": ["chi_squared"], "balancing": "weights"},
    ],
)
def test_a_shock_adds_the_true_log_odds_to_every_row_however_far_it_goes(model):
    sample = economy()
    ensemble = ensemble_of(sample, **model)
    x, shock = sample.columns(ensemble.selected).x, np.array(ensemble.selected) == 1
    near, far = (ensemble.form.value(x + by * shock) - ensemble.form.value(x) for by in (1, 30))
    assert near == pytest.approx(SLOPE, abs=0.04)
    np.testing.assert_allclose(far, 30 * near[0], atol=1e-9)
    assert ensemble.out_of_fold.mean() == pytest.approx(sample.rate, rel=1e-3)
    assert ensemble.fields[1].direction == 1


@pytest.mark.parametrize("name", sorted({*LEARNERS} - {"linear_svm"}))
def test_no_learner_sees_a_macro_field(name):
    sample = economy(300)
    settings = {"steps": 20} if "steps" in LEARNERS[name].settings.model_fields else {}
    settings |= {"rounds": 10} if "rounds" in LEARNERS[name].settings.model_fields else {}
    assert not shocked(fit(name, sample, **settings).form, sample.x, 3).any()


def test_a_direction_against_the_data_leaves_no_effect_and_the_card_says_so():
    sample = economy(3000, direction=-1)
    trained = trained_on(sample, model={"learners": ["logistic"]})
    assert not shocked(trained.bundle.form, sample.x, 3).any()
    assert ("macro_line", "x1") in [(note.code, note.field) for note in trained.bundle.card.notes]


def test_a_served_svms_side_still_agrees_with_its_label():
    sample = economy(3000)
    trained, x = (
        trained_on(sample, model={"learners": ["linear_svm"]}),
        sample.x + np.array([0, 4, 0]),
    )
    distressed = trained.bundle.boundary.distance(x) < 0
    assert (distressed == (trained.scorer.pd(x) > trained.bundle.threshold)).all()


def test_macro_fields_alone_are_refused():
    with pytest.raises(InputError, match="Every field is a macro field"):
        ensemble_of(economy(500).columns([1]))
