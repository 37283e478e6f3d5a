import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.frames import from_frame
from solvent.fields.records import from_records
from solvent.scoring.bundle import Bundle
from solvent.scoring.scorer import Scorer
from solvent.training.data.dataset import prepare
from solvent.training.data.source import TrainingTable
from tests.support import dataset_of, train_on

LTV = {"ltv": {"expression": "Loan / property_value", "description": "Loan to value"}}
MODEL = {"learners": ["logistic"]}


def loans(rows=1500):
    random = np.random.default_rng(0)
    value, ltv = random.lognormal(12, 0.6, rows).round(), random.uniform(0.3, 1.1, rows)
    return pl.DataFrame(
        {
            "loan": (value * ltv).round(),
            "property_value": np.where(np.arange(rows) % 50 == 0, 0, value),
            "region": random.choice(["north", "south"], rows),
            "age": random.integers(20, 70, rows),
            "default": (random.random(rows) < 1 / (1 + np.exp(7 - 7 * ltv))).astype(int),
        }
    )


@pytest.fixture(scope="module")
def scorer():
    fields = LTV | {"young_south": {"expression": "age < 30 AND region = 'south'"}}
    data = {"ignore": ["loan", "property_value", "region"], "keep": ["age"]}
    trained = train_on(loans(), fields=fields, data=data, model=MODEL)
    return Scorer(Bundle.unpack(trained.bundle.pack()))


def test_the_model_equals_one_trained_on_the_worked_out_columns(scorer):
    frame = loans()
    by_hand = frame.select(
        "age",
        "default",
        ltv=pl.col("loan") / pl.col("property_value").replace(0, None),
        young_south=((pl.col("age") < 30) & (pl.col("region") == "south")).cast(int),
    )
    assert scorer.schema.input_names == ("loan", "property_value", "region", "age")
    assert scorer.schema.names == ("age", "ltv", "young_south")
    rows = from_frame(scorer.schema, frame)
    np.testing.assert_array_equal(rows.values, by_hand.drop("default").to_numpy())
    other = train_on(by_hand, model=MODEL).scorer
    assert np.corrcoef(scorer.pd(rows.values), other.pd(rows.values))[0, 1] > 0.99


def test_callers_send_raw_values_and_get_the_derived_field_as_a_reason(scorer):
    sent = {"loan": 210_000, "property_value": 200_000, "region": "mars", "age": 25}
    records = [{"features": sent}, {"features": sent | {"property_value": 0}}]
    scores = scorer.score(from_records(scorer.schema, records))
    np.testing.assert_array_equal(scores.rows.values, [[25, 1.05, 0], [25, np.nan, 0]])
    assert scorer.reasons.table[scores.reasons[0, 0]]["text"] == "Loan to value is high"
    assert [(note.field, note.code) for note in scores.warnings[0]] == [("region", "new_category")]


def test_the_recipe_as_written_out_gives_the_same_fields():
    frame = loans()
    first = dataset_of(frame, fields=LTV, data={"ignore": ["loan"], "keep": ["ltv"]})
    again = prepare(first.recipe, TrainingTable.of(frame))
    assert again.schema.names == first.schema.names == ("property_value", "region", "age", "ltv")
    assert again.recipe == first.recipe


@pytest.mark.parametrize(
    ("name", "expression", "message"),
    [
        ("x", "lone / 2", "no column 'lone'. Did you mean 'loan'"),
        ("x", '"default" * 2', "reads 'default'.*target"),
        ("x", "age / 10", "reads 'age'.*fairness"),
        ("x", "loan / 0", "same value"),
        ("x", "region", "is text"),
        ("Loan", "property_value", "has a column of that name"),
    ],
)
def test_what_cannot_be_derived_is_named(name, expression, message):
    with pytest.raises(InputError, match=f"'{name}' cannot be worked out.*{message}"):
        dataset_of(loans(), fields={name: {"expression": expression}}, data={"protected": ["age"]})


def test_a_persons_age_is_read_only_once_it_is_confirmed():
    with pytest.raises(InputError, match="being older could raise the PD"):
        dataset_of(loans(), fields={"old": {"expression": "age > 60"}})
