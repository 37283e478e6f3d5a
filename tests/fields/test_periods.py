import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.periods import period_label, period_numbers
from tests.support import dataset_of


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["2008", " 2009.0"], ["2008", "2009"]),
        (["2008Q1", "2008-q4", "Q1 2009", "2Q2009"], ["2008Q1", "2008Q4", "2009Q1", "2009Q2"]),
        (["2008-03", "2008M4", "200805", "06/2008"], ["2008-03", "2008-04", "2008-05", "2008-06"]),
        (["31.03.2008", "30.06.2008", "2008-12-31 00:00:00"], ["2008Q1", "2008Q2", "2008Q4"]),
        (["200803", "200806", "200809", "2009-03"], ["2008Q1", "2008Q2", "2008Q3", "2009Q1"]),
        (["2015-06-30", "2015-12-31", "2016-06-30"], ["2015H1", "2015H2", "2016H1"]),
        (["2015H1", "H2 2015", "1H2016", "2016-S2"], ["2015H1", "2015H2", "2016H1", "2016H2"]),
        (["2015Q2", "2015Q4", "2016Q2", "2016Q4"], ["2015H1", "2015H2", "2016H1", "2016H2"]),
        (["201506", "201512", "201606", "201612"], ["2015H1", "2015H2", "2016H1", "2016H2"]),
        (["Dec-99", "Jan-00", "feb-00"], ["1999-12", "2000-01", "2000-02"]),
        (["31-MAR-21", "30-Jun-21"], ["2021Q1", "2021Q2"]),
        (["12/31/2008", "12/31/2010"], ["2008", "2010"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
    ],
)
def test_periods_as_people_write_them(written, labels):
    numbers, frequency = period_numbers(pl.Series("t", written))
    assert [period_label(int(n), frequency) for n in numbers] == labels


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (["2008", "2008Q1"], "mixes frequencies"),
        (["01/02/2024", "01/03/2024"], "day or the month may come first"),
        (["2008-13"], "not a date"),
        (["spring"], "not a period"),
        (["2008", None], "missing"),
    ],
)
def test_unclear_periods_name_the_cause(written, cause):
    with pytest.raises(InputError, match=cause):
        period_numbers(pl.Series("t", written))


@pytest.mark.parametrize("frequency", [None, "quarter"])
def test_numbered_quarters_are_not_taken_for_months(frequency):
    written = pl.Series("t", ["2008-1", "2008-2", "2008-3", "2008-4", "2009-1"])
    with pytest.raises(InputError, match="months or quarters"):
        period_numbers(written, frequency)


def test_half_yearly_returns_have_their_lags():
    random = np.random.default_rng(0)
    dates = [f"{year}-{day}" for year in range(2015, 2021) for day in ("06-30", "12-31")]
    banks = {"bank": np.repeat([f"b{k}" for k in range(50)], 12), "date": dates * 50}
    values = {"capital": random.normal(size=600), "default": random.binomial(1, 0.2, 600)}
    dataset = dataset_of(
        pl.DataFrame(banks | values), data={"id": "bank", "time": "date"}, history={"lags": 1}
    )
    assert dataset.schema.frequency == "half"
    lags = dataset.train.x[:, dataset.schema.names.index("capital_lag1")]
    assert np.isnan(lags).sum() == 50
