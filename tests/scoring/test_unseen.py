"""A new category gets the population's average for its field."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from solvent.fields.frames import from_frame
from solvent.fields.records import from_records
from solvent.fields.schema import UNSEEN, Field, Schema
from solvent.scoring.bundle import Bundle
from solvent.scoring.results import score_frame
from solvent.scoring.scorer import Scorer
from solvent.scoring.unseen import with_average_for_new_categories
from tests.support import train_on

BUNDLES = sorted((Path(__file__).parents[1] / "formats" / "1" / "bundles").iterdir())


@pytest.mark.parametrize("folder", BUNDLES, ids=lambda folder: folder.name)
def test_in_every_form_known_values_keep_their_results_and_a_new_one_is_average(folder):
    before = Bundle.load(folder)
    after = Bundle.unpack(with_average_for_new_categories(before).pack())
    x = before.reference
    np.testing.assert_array_equal(after.form.value(x), before.form.value(x))
    np.testing.assert_array_equal(after.boundary.distance(x), before.boundary.distance(x))
    for j in [j for j, field in enumerate(after.fields.fields) if field.categories]:
        new = x.copy()
        new[:, j] = UNSEEN
        assert after.form.value(new).mean() == pytest.approx(before.form.value(x).mean())
        assert after.boundary.distance(new).mean() == pytest.approx(
            before.boundary.distance(x).mean()
        )
        shap = Scorer(after).explain(new)
        np.testing.assert_allclose(shap.base + shap.values.sum(axis=1), shap.output, atol=1e-4)


@pytest.mark.parametrize(("learner", "near"), [("logistic", 1e-9), ("xgboost", 0.15)])
def test_an_error_is_a_gap_and_a_new_job_is_not_the_safest(learner, near):
    random = np.random.default_rng(0)
    effects = {"permanent": -0.7, "temporary": 0.8, "none": 1.5, "": 1.5, "#N/A": 1.5}
    jobs = random.choice([*effects], 4000, p=[0.6, 0.2, 0.1, 0.07, 0.03])
    debt = random.normal(size=4000)
    bad = random.logistic(size=4000) < debt - 2 + np.array([effects[job] for job in jobs])
    frame = pl.DataFrame({"debt": debt, "job": jobs, "default": bad.astype(int)})
    scorer = train_on(frame, model={"learners": [learner]}).scorer
    asked = ["permanent", None, "#N/A", " #ref! ", "astronaut"]
    table = score_frame(scorer, pl.DataFrame({"debt": 0.5, "job": asked}))
    assert table["pd"][1] == table["pd"][2] == table["pd"][3] > table["pd"][4] > table["pd"][0]
    assert table["shap_job"][0] < -0.4
    assert abs(table["shap_job"][4]) < near
    assert "job: category not seen in training; scored as the population's" in table["warnings"][4]
    records = [{"features": {"debt": 0.5, "job": job}} for job in asked]
    assert scorer.score(from_records(scorer.schema, records)).pd.tolist() == table["pd"].to_list()


@pytest.mark.parametrize(
    ("rule", "held"), [("commonest", 1), ("gap", np.nan), ("unlisted", UNSEEN), ("refused", None)]
)
def test_a_field_says_what_a_new_category_becomes(rule, held):
    job = Field(name="job", kind="category", categories=("a", "A", "#N/A"), typical=1, unseen=rule)
    schema = Schema(inputs=(job,), fields=(job,))
    rows = from_frame(schema, pl.DataFrame({"job": ["a", "A", "#N/A", "new"]}))
    assert rows.values[:3, 0].tolist() == [0, 1, 2]
    if held is None:
        assert {row: [f.field for f in found] for row, found in rows.faults.items()} == {3: ["job"]}
    else:
        np.testing.assert_equal(rows.values[3, 0], held)
        assert [note.code for note in rows.warnings[3]] == ["new_category"]
