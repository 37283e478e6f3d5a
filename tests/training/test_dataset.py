import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.history import Panel
from solvent.notes import texts
from solvent.samples import SAMPLES
from solvent.stats.odds import logit, sigmoid
from solvent.training.candidate import fit_candidate
from solvent.training.data.labels import forward_labels
from tests.support import dataset_of

FIRMS = SAMPLES["sme"](rows=3000).frame
BANKS = SAMPLES["bank"]().frame
BANDS = ["1-12", "13-24", "25-60"]
PANEL = {"id": "bank_id", "time": "year"}
ROW = pl.int_range(pl.len())
SCATTERED = ROW * 7919 % 3001
"""Whole numbers in no order, none of them twice."""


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
    last = BANKS["year"].max() - 2
    labelled = [year - back for year in failures for back in (1, 2)]
    assert dataset.train.y.sum() == sum(2013 <= year <= last for year in labelled)
    assert dataset.context["year"].max() == last  # later years could show only their defaults


def test_row_numbers_ids_and_constants_are_left_out_by_name():
    frame = FIRMS.sort("default").with_columns(
        n=ROW + 1, one=1, account_no=ROW * 7919 + 10**6, note="n" + ROW.cast(str), blank=None
    )
    dataset = dataset_of(frame)
    assert set(dataset.left_out) == {"n", "one", "account_no", "note", "blank"}
    assert "Left out 'n': it is a row number." in texts(dataset.notes)
    assert dataset.schema.id_column == "firm_id"


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("default") * 5000 + pl.col("employees"),
        pl.when(pl.col("default") == 1).then(pl.col("employees")),
        pl.col("default").replace_strict({0: "paid", 1: "charged off"}),
        pl.when((pl.col("default") == 1) & (ROW % 2 == 0)).then(ROW).otherwise(0),
        pl.when((pl.col("default") == 1) & (ROW % 2 == 0)).then(ROW),
        pl.when(pl.col("default") == 1).then(2).otherwise(1 + 2 * (ROW % 2)),
    ],
)
def test_a_column_that_gives_the_outcome_away_stops_training(leak):
    frame = FIRMS.with_columns(later=leak)
    with pytest.raises(InputError, match="--ignore later"):
        dataset_of(frame)
    assert "later" not in dataset_of(frame, data={"ignore": ["LATER"]}).schema.names
    assert "later" in dataset_of(frame, data={"keep": ["later"]}).schema.names


def test_ids_of_other_shapes_are_left_out_and_amounts_are_not():
    frame = FIRMS.with_columns(
        customerid="C" + (SCATTERED // 3).cast(str),
        LoanNumber=SCATTERED // 2,
        phone=SCATTERED * 99_991 + 7 * 10**9,
        padded=(SCATTERED * 31).cast(str).str.zfill(7),
        sales_no_vat=SCATTERED * 977,
        casino=SCATTERED * 31,
    )
    dataset = dataset_of(frame)
    assert set(dataset.left_out) == {"customerid", "LoanNumber", "phone", "padded"}
    assert dataset.schema.id_column == "firm_id"
    customers = dataset_of(frame, data={"segments": ["customerid"]}).context["customerid"]
    assert not set(customers[: len(dataset.train)]) & set(customers[len(dataset.train) :])


def test_whole_numbers_that_are_named_as_codes_are_categories():
    frame = FIRMS.with_columns(branch_id=ROW % 40, ZIP=ROW % 300 + 10_000, risk_code=ROW % 5)
    schema = dataset_of(frame, fields={"risk_code": {"direction": "increasing"}}).schema
    assert [field.kind for field in schema.fields[-3:]] == ["category", "category", "number"]
    assert schema.id_column == "firm_id"


def test_dates_are_left_out_however_they_are_written():
    day = pl.date(2020, 1, 1) + pl.duration(days=SCATTERED % 400)
    forms = ("%F", "%Y-%m", "%Y%m%d", "%d/%m/%Y", "%b-%y", "%d-%b-%y", "%F 10:30")
    dates = {f"on{k}": day.dt.strftime(form) for k, form in enumerate(forms)} | {"typed": day}
    others = {"built": 1950 + ROW % 70, "band": (ROW % 3).replace_strict([0, 1, 2], BANDS)}
    dataset = dataset_of(FIRMS.with_columns(**dates, **others))
    assert dataset.left_out.keys() == dates.keys()
    assert all("dates" in why for why in dataset.left_out.values())


@pytest.mark.parametrize("data", [{}, {"time": "year"}])
def test_a_panel_is_recognised_without_its_id(data):
    frame = BANKS.with_columns(pl.col("bank_id").rank("dense") * 37).rename({"bank_id": "cert"})
    dataset = dataset_of(frame, data=data)
    assert dataset.schema.id_column == "cert"
    assert "cert" not in dataset.schema.names
    assert any("give 'year' as --time" in note for note in texts(dataset.notes)) == (not data)
    again = dataset_of(frame, data=data | {"id": "cert"})
    np.testing.assert_array_equal(dataset.train.x, again.train.x)


def test_a_date_that_few_rows_have_makes_no_panel():
    rare = pl.when(ROW % 10 == 0)
    frame = FIRMS.with_columns(arrears=rare.then(ROW).otherwise(0), arrears_year=rare.then(ROW % 7))
    assert "arrears" in dataset_of(frame).schema.names


def test_a_number_that_names_the_borrower_and_so_its_outcome_stops_training():
    frame = pl.concat([FIRMS[:600].with_columns(firm=SCATTERED).drop("firm_id")] * 5)
    with pytest.raises(InputError, match=r"(?s)firm: its values alone.*--id"):
        dataset_of(frame.with_columns(pl.col("employees") + ROW / 1e4))


def test_numbers_with_a_common_word_are_not_taken_for_text():
    worded = pl.when(ROW % 4 == 1).then(pl.lit("unknown")).otherwise(SCATTERED.cast(str))
    with pytest.raises(InputError, match=r"row 2, sales: .*'unknown', in 750 rows"):
        dataset_of(FIRMS.with_columns(sales=worded))
    data = {"filter": "part = 0"}
    dataset = dataset_of(FIRMS.with_columns(sales=worded, part=ROW % 2), data=data)
    assert dataset.schema.fields[-1].kind == "number"
    assert dataset.left_out == {"part": "it is constant in the training rows"}


def test_a_field_that_training_never_sees_is_left_out():
    late = pl.when(pl.col("year") >= 2021)
    frame = BANKS.with_columns(ratio=late.then(ROW / 7), kind=late.then(pl.lit("new")))
    dataset = dataset_of(frame, data=PANEL, split={"test_from": 2021}, history={"lags": 1})
    assert dataset.left_out == dict.fromkeys(("ratio", "kind"), "it is empty in the training rows")
    assert not [name for name in dataset.schema.names if name.startswith(("ratio", "kind"))]


def test_rows_that_are_equal_by_chance_are_different_borrowers():
    dataset = dataset_of(FIRMS.select("default", "region", size=SCATTERED % 20))
    train, test = ({row.tobytes() for row in part.x} for part in (dataset.train, dataset.test))
    assert test <= train
    assert dataset.test.rate == pytest.approx(dataset.train.rate, rel=0.03)


def test_a_population_rate_does_not_hide_a_rise_in_defaults():
    frame = BANKS.filter((pl.col("year") < 2021) | (pl.col("default") == 1) | (ROW % 3 == 0))
    data, model = PANEL | {"population_default_rate": 0.01}, {"learners": ["logistic"]}
    dataset = dataset_of(frame, data=data, split={"test_from": 2021}, model=model)
    found = fit_candidate(dataset).performance.default_rate
    rise = logit(np.array(dataset.test.rate)) - logit(np.array(dataset.train.rate))
    assert rise > 0.5
    assert found == pytest.approx(sigmoid(logit(np.array(0.01)) + rise))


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
    dataset = dataset_of(ever, data=PANEL | {"horizon": 2}, split={"test_from": 2021})
    assert "entities" in dataset.split
    assert any("never changes" in note for note in texts(dataset.notes))


def test_a_test_set_with_few_defaults_is_widened_or_given_up():
    def with_defaults(count):
        return dataset_of(FIRMS.filter(pl.col("default").cum_sum() <= count))

    assert any("widened" in note for note in texts(with_defaults(70).notes))
    assert with_defaults(70).test.y.sum() >= 20
    assert with_defaults(30).test is None
    with pytest.raises(InputError, match=r"has 19 defaults.*at least 20"):
        with_defaults(19)


def test_filter_and_empty_rows_are_counted():
    fields = pl.exclude("firm_id", "default")
    frame = FIRMS.with_columns(pl.when(ROW >= 7).then(fields)).cast(pl.String)
    dataset = dataset_of(frame, data={"filter": "firm_id <= 'F02500'"})
    assert "Dropped 500 rows that the filter excludes." in texts(dataset.notes)
    assert "Dropped 7 rows in which every field is empty." in texts(dataset.notes)
    large = dataset_of(frame, data={"filter": "Employees >= 9"})
    assert large.schema.fields[large.schema.names.index("employees")].seen[0] == 9
    with pytest.raises(InputError, match="filter"):
        dataset_of(frame, data={"filter": "employees +"})
