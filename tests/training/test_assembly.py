"""A bundle and its report, whoever fitted the model."""

from dataclasses import replace

import numpy as np
import pytest

from solvent.errors import SolventError
from solvent.fields.curves import Curve
from solvent.fields.frames import from_frame
from solvent.reports.validation.page import Report
from solvent.samples import SAMPLES
from solvent.scoring.forms.additive import Additive
from solvent.scoring.target import Target
from solvent.stats.odds import sigmoid
from solvent.training.assembly import assemble
from solvent.training.candidate import judge
from solvent.training.crossfit import Ensemble
from solvent.training.learners.contract import Fitted
from solvent.training.reference import spread
from tests.support import dataset_of, train_on
from tests.training.fitting import numbers, trained_on
from tests.training.simulated import book

LOANS = SAMPLES["mortgage"](rows=2000).frame.select("dsti", "ltv", "default").drop_nulls()


def by_hand(x):
    return -6 + 5 * x[:, 0] + 2 * x[:, 1]


FORM = Additive.of([Curve.line(0), Curve.line(1)], [5, 2], -6, 2)
GIVEN = Fitted(FORM, by_hand, np.ones(2))


def assembled(fit):
    dataset = dataset_of(LOANS)
    return assemble(judge(dataset, Ensemble.given("by hand", fit, dataset.train)))


def test_a_model_from_elsewhere_keeps_its_pds_and_gets_a_report():
    trained, x = assembled(GIVEN), LOANS.drop("default").to_numpy()
    assert trained.scorer.pd(x) == pytest.approx(sigmoid(by_hand(x)), abs=1e-12)
    trained.scorer.verify()
    assert "<th>by hand</th>" in Report(trained).html()


def test_a_form_that_differs_from_its_library_is_refused():
    with pytest.raises(SolventError, match="failed its checks"):
        assembled(replace(GIVEN, predict=lambda x: by_hand(x) + 0.01))


def test_attributions_that_do_not_add_up_are_refused():
    class Skewed(Additive):
        def explainer(self, reference):
            explain = super().explainer(reference)
            return lambda x: (found := explain(x))._replace(values=found.values * 1.01)

    with pytest.raises(SolventError, match="failed its checks"):
        assembled(replace(GIVEN, form=Skewed(**dict(FORM))))


def test_the_bundle_says_what_it_predicts():
    frame = LOANS.with_columns(LOANS["default"].replace_strict({1: "lost", 0: "fine"}))
    trained = train_on(frame, data={"positive": "lost", "horizon": 3, "entity": "loan"})
    assert trained.bundle.target == Target(
        column="default", positive=["lost"], negative=["fine"], horizon=3, entity="loan"
    )


@pytest.mark.parametrize(("rows", "width"), [(120, 2), (3000, 2), (3000, 8)])
def test_the_bundle_holds_no_borrowers_row_and_each_field_keeps_its_values(rows, width):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, width))
    sample = numbers(x, random.logistic(size=rows) < x[:, 0] - x[:, 1])
    trained = trained_on(sample, model={"learners": ["logistic"]})
    reference, pd = trained.bundle.reference, trained.scorer.pd(x)
    stored = np.vstack([reference, trained.bundle.check.rows])
    assert not (stored[:, None] == x).all(axis=2).any()
    real = x[spread(pd, sample.weight, len(reference))]
    np.testing.assert_array_equal(np.sort(reference, axis=0), np.sort(real, axis=0))
    assert (np.diff(trained.scorer.pd(reference)) >= 0).all()


@pytest.mark.parametrize("learner", ["logistic", "xgboost"])
def test_a_category_that_only_the_test_set_has_is_evaluated_as_it_is_served(learner):
    random, years = np.random.default_rng(0), np.repeat([2020, 2021, 2022], 400)
    channel = random.choice(["branch", "broker"], 1200, p=[0.7, 0.3])
    frame = book(1200, extra=2.0 * (channel == "broker"))
    channel[-100:] = "app"
    frame = frame.with_columns(channel=channel, year=years)
    sections = {"data": {"time": "year"}, "split": {"test_from": 2022}}
    trained = train_on(frame, model={"learners": [learner]}, **sections)
    served = trained.scorer.pd(from_frame(trained.bundle.fields, frame[800:]).values)
    np.testing.assert_allclose(trained.candidate.evaluation.pd, served, atol=1e-12)
    (shifted,) = (f for f in Report(trained).findings if f.topic == "Population")
    assert "channel" in shifted.text


def test_rare_categories_that_fall_in_the_test_set_by_chance_are_no_shift():
    towns = np.random.default_rng(0).integers(900, size=2000)
    frame = book(2000).with_columns(town=np.array([f"town {k}" for k in towns]))
    trained = train_on(frame, data={"keep": ["town"]}, model={"learners": ["xgboost"]})
    (found,) = (f for f in Report(trained).findings if f.topic == "Population")
    assert found.light == "green"
