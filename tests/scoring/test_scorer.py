import numpy as np
import polars as pl
import pytest

from solvent.fields.frames import from_frame
from solvent.fields.records import from_records
from solvent.samples import SAMPLES
from solvent.scoring.rating import RatingScale
from solvent.scoring.results import documents, score_frame
from solvent.stats.odds import logit
from tests.support import train_on


def scored(trained, **changes):
    scorer = trained.scorer
    rows = from_records(scorer.schema, [{"features": scorer.schema.example | changes}])
    return documents(scorer, scorer.score(rows), [None])[0]


def test_points_and_grades():
    scale = RatingScale()
    assert scale.points(logit(np.array([0.05, 1 / 51]))) == pytest.approx([572.0814, 600], abs=1e-4)
    assert scale.grade(np.array([1e-9, 0.001, 0.0011, 0.183, 0.99])).tolist() == [1, 1, 2, 8, 10]


def test_the_svms_side_and_label_agree_with_the_threshold(bank):
    table = score_frame(bank.scorer, SAMPLES["bank"](seed=3).frame)
    default = table["pd"] > bank.bundle.threshold
    assert 0 < default.mean() < 0.5
    assert ((table["label"] == "default") == default).all()
    assert ((table["stress_distance"] < 0) == default).all()
    assert table["stress_score"].mean() == pytest.approx(50, abs=4)
    assert table.sort("pd")["stress_score"].is_sorted()


@pytest.mark.parametrize("value", [1e4, -1e4, 3e38])
def test_an_extreme_value_still_gives_a_pd_that_adds_up(bank, value):
    result = scored(bank, tier1_capital=value)
    assert 0 < result["pd"] < 1
    total = result["shap"]["base"] + sum(result["shap"]["values"].values())
    assert total == pytest.approx(logit(np.array(result["pd"])), abs=1e-4)
    assert "tier1_capital: outside the range" in result["warnings"][0]


def test_a_gap_that_training_never_saw_is_the_typical_value(mortgage):
    schema = mortgage.scorer.schema
    for j, name in enumerate(schema.names):
        if not schema.fields[j].missing_seen:
            x = mortgage.bundle.reference.copy()
            x[:, j] = np.nan
            gap, distance = mortgage.scorer.pd(x), mortgage.bundle.boundary.distance(x)
            x[:, j] = schema.typical[j]
            np.testing.assert_array_equal(gap, mortgage.scorer.pd(x))
            np.testing.assert_allclose(distance, mortgage.bundle.boundary.distance(x), atol=1e-9)
            assert f"{name}: missing" in scored(mortgage, **{name: None})["warnings"][0]


def test_a_response_warns_when_gaps_decide_the_label():
    random = np.random.default_rng(0)
    gaps = random.random(1500) < 0.15
    frame = pl.DataFrame(
        {
            "value": pl.Series(np.where(gaps, np.nan, random.normal(size=1500)), nan_to_null=True),
            "other": random.normal(size=1500),
            "default": (random.random(1500) < np.where(gaps, 0.8, 0.1)).astype(int),
        }
    )
    result = scored(train_on(frame, model={"learners": ["logistic"]}), value=None)
    assert result["label"] == "default"
    assert result["warnings"] == ["value: missing values decide the label"]


def test_history_gives_the_same_result_in_a_record_as_in_a_file():
    frame = SAMPLES["bank"]().frame
    trained = train_on(
        frame,
        data={"id": "bank_id", "time": "year"},
        history={"lags": 2, "changes": [1], "means": [2], "fields": ["tier1_capital"]},
        model={"learners": ["logistic"]},
    )
    schema = trained.scorer.schema
    survivor = frame.filter(pl.col("year") == 2020)["bank_id"][0]
    own = frame.filter(
        pl.col("bank_id") == survivor, pl.col("year").is_in([2013, 2014, 2016, 2017])
    )
    *history, latest = own.to_dicts()
    record = from_records(schema, [{"features": latest, "history": history[::-1]}])
    np.testing.assert_array_equal(record.values[0], from_frame(schema, own).values[-1])
    now, before = latest["tier1_capital"], history[-1]["tier1_capital"]
    np.testing.assert_allclose(
        record.values[0, :5], [now, before, np.nan, now - before, (now + before) / 2]
    )

    def faults(**record):
        return [f.field for f in from_records(schema, [{"features": latest} | record]).faults[0]]

    assert faults() == faults(history=[latest]) == ["history"]
    assert faults(history=[history[0], history[1] | {"provisions": "x"}]) == [
        "history[1].provisions"
    ]
