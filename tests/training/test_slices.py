"""Rows that a column sets apart, and that have one outcome."""

import numpy as np
import polars as pl
import pytest

from tests.support import dataset_of
from tests.training.simulated import book, stop_for

BOOK, ROW, BAD = book(), pl.int_range(pl.len()), pl.col("default") == 1
RANDOM = np.random.default_rng(5)
AMOUNT = RANDOM.lognormal(9, 0.6, 3000).round()
EDITED = (BOOK["default"].to_numpy() == 1) & (RANDOM.random(3000) < 0.25)


@pytest.mark.parametrize(
    "column",
    [
        pl.when(~BAD & (ROW % 7 == 0)).then(9_999_999).otherwise(ROW % 400 * 50 + 2000),
        pl.when(~BAD & (ROW % 7 == 0)).then(0).otherwise(ROW % 400 * 50 + 2000),
        pl.when(BAD | (ROW % 7 > 0)).then(ROW % 400),
        (ROW % 300 + 400) * pl.when(BAD & (ROW % 6 == 0)).then(10).otherwise(1),
        (ROW % 300 + 400) / pl.when(BAD & (ROW % 6 == 0)).then(1000).otherwise(1),
        pl.when(BAD & (ROW % 9 == 0)).then(pl.lit("legal")).otherwise("b" + (ROW % 4).cast(str)),
        (~BAD & (ROW % 5 == 0)).cast(int),
    ],
)
def test_a_slice_with_one_outcome_stops_training(column):
    frame = BOOK.with_columns(edited=column)
    assert stop_for(frame).answers == {"ignore": ("edited",)}
    assert "edited" in dataset_of(frame, data={"keep": ["edited"]}).schema.names


@pytest.mark.parametrize("seed", range(5))
def test_the_safe_end_of_an_honest_scale_is_no_slice(seed):
    random = np.random.default_rng(seed)
    grade = random.integers(8, size=6000)
    frame = book(6000, seed, extra=grade - 6.0).with_columns(
        grade=grade,
        letter=pl.Series(list("ABCDEFGH")).gather(grade),
        assets=random.lognormal(10, 2, 6000).round(-3),
    )
    assert not dataset_of(frame).warnings


def test_the_risky_tail_of_a_count_is_not_set_apart():
    missed = np.random.default_rng(3).geometric(0.25, 8000) * (np.arange(8000) % 5 == 0)
    frame = book(8000, extra=0.8 * missed).with_columns(missed=missed)
    assert "missed" in dataset_of(frame, split={"holdout": 0}).schema.names


def test_a_risky_few_do_not_make_the_rest_a_slice():
    watched = np.arange(8000) % 200 == 0
    frame = book(8000, extra=np.where(watched, 3, -3.5)).with_columns(watched=watched.astype(int))
    assert "watched" in dataset_of(frame).schema.names


@pytest.mark.parametrize("edit", [-AMOUNT, AMOUNT / 1000, AMOUNT.mean()])
def test_amounts_that_were_rewritten_after_default_stop_training(edit):
    stop = stop_for(BOOK.with_columns(amount=np.where(EDITED, edit, AMOUNT)))
    assert stop.answers == {"ignore": ("amount",)}


@pytest.mark.parametrize("edit", [-AMOUNT, AMOUNT / 1000, AMOUNT.mean()])
def test_the_same_shapes_pass_where_they_say_nothing_of_the_outcome(edit):
    frame = BOOK.with_columns(amount=np.where(np.roll(EDITED, 1), edit, AMOUNT))
    assert "amount" in dataset_of(frame).schema.names
