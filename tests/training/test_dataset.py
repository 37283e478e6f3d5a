import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.history import Panel
from solvent.samples import SAMPLES
from solvent.training.labels import forward_labels, read_target
from tests.support import dataset_of

FIRMS = SAMPLES["sme"](rows=3000).frame
BANKS = SAMPLES["bank"]().frame
PANEL = {"id": "bank_id", "time": "year"}
ROW = pl.int_range(pl.len())


@pytest.mark.parametrize(
    "values", [("bad", "good"), ("Yes", " no"), ("TRUE", "FALSE"), ("1.0", "0"), ("Y", "N")]
)
def test_plain_targets_are_understood(values):
    y, positive, _ = read_target(pl.Series("outcome", [*values, None]), None)
    np.testing.assert_array_equal(y, [1, 0, np.nan])
    assert positive == values[0]


@pytest.mark.parametrize(("name", "values"), [("y", ("2", "1")), ("is_good", ("0", "1"))])
def test_other_targets_ask_for_positive(name, values):
    with pytest.raises(InputError, match="--positive"):
        read_target(pl.Series(name, values), None)
    assert read_target(pl.Series(name, values), values[0])[0].tolist() == [1, 0]


def test_labels_from_a_history():
    #                loan 0: defaults in 3 | loan 1: no row for 2 | loan 2: always pays
    loans, periods = np.repeat([0, 1, 2], 4), np.array([0, 1, 2, 3, 0, 1, 3, 4, 0, 1, 2, 3])
    status = np.array([0.0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0])
    nan = np.nan
    expected = [0, 1, 1, nan, nan, 1, nan, nan, 0, 0, nan, nan]
    np.testing.assert_array_equal(forward_labels(status, Panel(loans, periods), 2), expected)


def test_a_status_target_is_turned_into_labels():
    data = PANEL | {"target_is_status": True, "horizon": 2}
    dataset = dataset_of(BANKS, data=data, split={"holdout": 0})
    failures = BANKS.filter(pl.col("default") == 1)["year"]
    assert dataset.train.y.sum() == (failures - 2013).clip(0, 2).sum()


def test_row_numbers_ids_and_constants_are_left_out_by_name():
    frame = FIRMS.sort("default").with_columns(
        n=ROW + 1, one=1, account_no=ROW * 7919 + 10**6, note="n" + ROW.cast(str), blank=None
    )
    dataset = dataset_of(frame)
    assert set(dataset.left_out) == {"n", "one", "account_no", "note", "blank"}
    assert "Left out 'n': it is a row number." in dataset.notes
    assert dataset.schema.id_column == "firm_id"


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("default") * 5000 + pl.col("employees"),
        pl.when(pl.col("default") == 1).then(pl.col("employees")),
        pl.col("default").replace_strict({0: "paid", 1: "charged off"}),
        pl.when(pl.col("default") == 1).then(2).otherwise(1 + 2 * (ROW % 2)),
    ],
)
def test_a_column_that_gives_the_outcome_away_stops_training(leak):
    frame = FIRMS.with_columns(later=leak)
    with pytest.raises(InputError, match="--ignore later"):
        dataset_of(frame)
    assert "later" not in dataset_of(frame, data={"ignore": ["LATER"]}).schema.names
    assert "later" in dataset_of(frame, data={"keep": ["later"]}).schema.names


def test_likely_codes_are_pointed_out():
    coded = pl.when(ROW % 50 == 0).then(-9).otherwise("receivable_days")
    (warning,) = dataset_of(FIRMS.with_columns(receivable_days=coded)).warnings
    assert "'receivable_days'" in warning
    assert "[-9]" in warning


def test_copies_and_entities_stay_on_one_side():
    dataset = dataset_of(pl.concat([FIRMS, FIRMS]).drop("firm_id"))
    train, test = ({row.tobytes() for row in part.x} for part in (dataset.train, dataset.test))
    assert not train & test
    assert dataset.test.rate == pytest.approx(dataset.train.rate, rel=0.03)

    dataset = dataset_of(BANKS, data=PANEL, split={"method": "entity"})
    ids, count = dataset.context["bank_id"], len(dataset.train)
    assert not set(ids[:count]) & set(ids[count:])


def test_a_time_split_drops_rows_whose_horizon_reaches_the_test_set():
    dataset = dataset_of(BANKS, data=PANEL | {"horizon": 3}, split={"test_from": 2021})
    years, count = dataset.context["year"], len(dataset.train)
    assert (years[:count].max(), years[count:].min()) == (2018, 2021)


def test_a_label_that_never_changes_within_an_entity_is_split_by_entity():
    ever = BANKS.with_columns(pl.max("default").over("bank_id"))
    dataset = dataset_of(ever, data=PANEL, split={"test_from": 2021})
    assert "entities" in dataset.split
    assert any("never changes" in note for note in dataset.notes)


def test_a_test_set_with_few_defaults_is_widened_or_given_up():
    def with_defaults(count):
        return dataset_of(FIRMS.filter(pl.col("default").cum_sum() <= count))

    assert any("widened" in note for note in with_defaults(70).notes)
    assert with_defaults(70).test.y.sum() >= 20
    assert with_defaults(30).test is None
    with pytest.raises(InputError, match=r"has 19 defaults.*at least 20"):
        with_defaults(19)


def test_filter_and_empty_rows_are_counted():
    fields = pl.exclude("firm_id", "default")
    frame = FIRMS.with_columns(pl.when(ROW >= 7).then(fields)).cast(pl.String)
    dataset = dataset_of(frame, data={"filter": "firm_id <= 'F02500'"})
    assert "Dropped 500 rows that the filter excludes." in dataset.notes
    assert "Dropped 7 rows in which every field is empty." in dataset.notes
    large = dataset_of(frame, data={"filter": "Employees >= 9"})
    assert large.schema.fields[large.schema.names.index("employees")].seen[0] == 9
    with pytest.raises(InputError, match="filter"):
        dataset_of(frame, data={"filter": "employees +"})
