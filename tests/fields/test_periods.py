import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.periods import period_label, period_numbers


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["2008", " 2009.0"], ["2008", "2009"]),
        (["2008Q1", "2008-q4", "Q1 2009", "2Q2009"], ["2008Q1", "2008Q4", "2009Q1", "2009Q2"]),
        (["2008-03", "2008M4", "200805", "06/2008"], ["2008-03", "2008-04", "2008-05", "2008-06"]),
        (["31.03.2008", "30.06.2008", "2008-12-31 00:00:00"], ["2008Q1", "2008Q2", "2008Q4"]),
        (["200803", "200806", "200809", "2009-03"], ["2008Q1", "2008Q2", "2008Q3", "2009Q1"]),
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
