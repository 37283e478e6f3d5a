"""Which of a target's values is a default."""

import numpy as np
import polars as pl
import pytest

from solvent.errors import OpenQuestionsError
from solvent.notes import texts
from solvent.training.data.labels import read_target
from tests.support import dataset_of
from tests.training.simulated import book, stop_for

BOOK, ROW, BAD = book(), pl.int_range(pl.len()), pl.col("default") == 1


@pytest.mark.parametrize(
    ("name", "rare", "common", "default", "asked"),
    [
        ("outcome", "Y", "N", "Y", False),
        ("outcome", "Yes", " no", "Yes", False),
        ("outcome", "TRUE", "FALSE", "TRUE", False),
        ("outcome", "1.0", "0", "1.0", False),
        ("default", "0", "1", "1", False),
        ("not_fully_paid", "0", "1", "1", False),
        ("class", "good", "bad", "bad", False),
        ("status", "Charged Off", "Fully Paid", "Charged Off", False),
        ("status", "No default", "Default", "Default", False),
        ("state", "Bankrupt", "Active", "Bankrupt", False),
        ("state", "Active", "Bankrupt", "Bankrupt", True),
        ("loan_status", "N", "Y", "N", True),
        ("approved", "1", "0", "0", True),
        ("is_good", "0", "1", "0", True),
        ("LoanRepaid", "yes", "no", "no", True),
        ("no_default", "true", "false", "false", True),
        ("class", "2", "1", "2", True),
    ],
)
def test_two_values_are_taken_if_clear_and_else_asked_about(name, rare, common, default, asked):
    column, answers = pl.Series(name, [rare, common, common, None]), {}
    if asked:
        with pytest.raises(OpenQuestionsError, match="--positive") as stopped:
            read_target(column)
        answers = stopped.value.answers
        assert answers == {"positive": (default,)}
    y, positive, _ = read_target(column, **answers)
    assert positive == (default,)
    np.testing.assert_array_equal(y, [rare == default, *[common == default] * 2, np.nan])


def test_statuses_are_listed_and_those_that_are_neither_are_dropped():
    bad = pl.when(ROW % 2 == 0).then(pl.lit("Charged off")).otherwise(pl.lit("In arrears"))
    status = pl.when(ROW % 3 == 0).then(pl.lit("Open")).when(BAD).then(bad)
    frame = BOOK.with_columns(default=status.otherwise(pl.lit("Paid")))
    stop = stop_for(frame)
    assert "'Open' (1,000 rows)" in str(stop)
    assert stop.answers == {"positive": ("Charged off", "In arrears"), "negative": ("Paid",)}
    dataset = dataset_of(frame, data=dict(stop.answers), split={"holdout": 0})
    assert dataset.train.y.tolist() == BOOK.filter(ROW % 3 > 0)["default"].to_list()
    assert "Dropped 1,000 rows whose status is 'Open' or empty." in texts(dataset.notes)
    assert dataset.recipe.data.outcome.undecided == ("Open",)
    unknown = stop_for(BOOK.with_columns(default=ROW % 3 + 5))
    assert unknown.flags == ["--positive VALUE", "--negative VALUE"]


@pytest.mark.parametrize(("gap", "flag"), [(None, "--negative ''"), ("NULL", "--negative NULL")])
def test_a_flag_that_only_defaults_have_is_asked_about(gap, flag):
    frame = BOOK.with_columns(default=pl.when(BAD).then(pl.lit("X")).otherwise(pl.lit(gap)))
    stop = stop_for(frame)
    assert stop.flags == ["--positive X", flag]
    dataset = dataset_of(frame, data=dict(stop.answers), split={"holdout": 0})
    assert dataset.train.y.tolist() == BOOK["default"].to_list()
