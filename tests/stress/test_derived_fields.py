"""Moving an input works derived fields out again, so every result is one that scoring gives."""

import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.scoring.results import score_frame
from solvent.stress.advice import advise
from solvent.stress.plan import plan_of
from solvent.stress.portfolio import Portfolio
from solvent.stress.scenarios import StressTest
from tests.fields.test_derived import LTV, MODEL, loans
from tests.support import train_on


@pytest.fixture(scope="module")
def scorer():
    fields = LTV | {"young_south": {"expression": "age < 30 AND region = 'south'"}}
    data = {"ignore": ["loan", "property_value", "region"], "keep": ["age"]}
    return train_on(loans(), fields=fields, data=data, model=MODEL).scorer


def run(scorer, frame, **shocks):
    plan = plan_of(None, **shocks)
    return StressTest.run(Portfolio.of_frame(scorer, frame, plan), plan)


def test_a_shock_gives_the_scores_of_the_shocked_file(scorer):
    frame = loans(200).with_columns(pl.col("region").replace("north", "mars"))
    (outcome,) = run(scorer, frame, scale={"property_value": 0.8}, shift={"age": -5}).outcomes
    shocked = frame.with_columns(pl.col("property_value") * 0.8, pl.col("age") - 5)
    np.testing.assert_allclose(outcome.after.pd, score_frame(scorer, shocked)["pd"])


def test_the_multiple_that_crosses_ends_on_the_boundary(scorer):
    frame = loans(200).filter(pl.col("property_value") > 0)
    test = run(scorer, frame, scale={"property_value": 0.8})
    multiple, solvent = test.outcomes[0].crosses_at, test.before.distance > 0
    assert not np.isnan(multiple[solvent]).any()
    there = frame.with_columns(pl.col("property_value") * pl.Series(1 - 0.2 * multiple))
    np.testing.assert_allclose(
        score_frame(scorer, there.filter(solvent))["stress_distance"], 0, atol=1e-6
    )


def test_a_uniform_shock_lowers_each_distance_by_its_size(scorer):
    test = run(scorer, loans(50).filter(pl.col("property_value") > 0), uniform=[0.5])
    np.testing.assert_allclose(test.before.distance - test.outcomes[0].after.distance, 0.5)


def test_advice_names_raw_values_and_holds_when_they_are_sent(scorer):
    sent = {"loan": 210_000, "property_value": 200_000, "region": "north", "age": 45}
    advice = advise(scorer, {"features": sent})
    assert advice["label"] == "default"
    for move in (advice["critical_values"]["loan"], advice["smallest_change"]):
        after = score_frame(scorer, pl.DataFrame([sent | move["to"]])).row(0, named=True)
        assert 0 <= after["stress_distance"] < 1e-6
        assert after["pd"] == pytest.approx(move["pd"])
    flipped = pl.DataFrame([sent | advice["label_flip"]["to"]])
    assert score_frame(scorer, flipped)["label"].item() == "non_default"


def test_a_derived_field_is_moved_through_what_it_reads(scorer):
    with pytest.raises(InputError, match="move what it reads"):
        run(scorer, loans(5), shift={"ltv": 0.1})
