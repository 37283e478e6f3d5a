"""Where the reading of a table is clear training takes it, and where it is not, it asks."""

import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.stats.odds import sigmoid
from solvent.training.candidate import fit_candidate
from solvent.training.data.source import load
from solvent.training.data.special_codes import find_codes
from solvent.training.recipe import Data
from tests.support import dataset_of
from tests.training.simulated import LOGISTIC, book, field_of, stop_for

BOOK, ROW, BAD = book(), pl.int_range(pl.len()), pl.col("default") == 1
RANDOM = np.random.default_rng(1)


def test_one_stop_holds_the_questions_of_every_stage():
    frame = BOOK.with_columns(
        default=1 - pl.col("default"),
        term=pl.when(ROW % 8 == 0).then(pl.lit("36_")).otherwise((ROW % 4 * 12).cast(str)),
        recovered=pl.when(BAD).then(ROW),
    ).rename({"default": "result"})
    rules = {"score": {"direction": "increasing"}}
    stop = stop_for(frame, data={"target": "result"}, fields=rules)
    assert [q.code for q in stop.questions] == ["positive", "bad_cells", "direction", "leak"]
    assert stop.flags == ["--positive 0", "--ignore term", "--ignore recovered", "--keep score"]
    dataset = dataset_of(frame, data={"target": "result", **stop.answers}, fields=rules)
    assert field_of(dataset, "score").direction == 1
    assert dataset.train.rate == pytest.approx(BOOK["default"].mean(), abs=0.002)


def test_a_table_of_counts_gives_the_model_of_its_loans():
    band = RANDOM.integers(6, size=12_000)
    loans = pl.DataFrame({"band": band, "default": RANDOM.binomial(1, sigmoid(-3.4 + 0.6 * band))})
    cells = loans.group_by("band", "default").len("n").sort("band", "default")
    assert stop_for(cells, data={"weight": "n"}).answers == {"count": "n"}
    assert stop_for(cells).answers == {"count": "n"}
    dataset = dataset_of(cells, data={"count": "n"}, model=LOGISTIC)
    assert len(dataset.train) + len(dataset.test) == 12_000
    truth = sigmoid(-3.4 + 0.6 * dataset.test.x[:, 0])
    np.testing.assert_allclose(fit_candidate(dataset).evaluation.pd, truth, atol=0.02)
    weighted = dataset_of(loans.with_columns(n=ROW % 3 + 1), data={"weight": "n"})
    assert len(np.unique(weighted.train.weight)) == 3
    with pytest.raises(InputError, match="the limit is 10,000,000"):
        dataset_of(cells.with_columns(pl.col("n") * 1000), data={"count": "n"})


def test_cells_that_are_weighted_by_their_share_stop_training():
    cells = BOOK.group_by(pl.col("burden").round(1), pl.col("score") // 50, "default").len("share")
    cells = cells.with_columns(pl.col("share") / 3000)
    assert stop_for(cells, data={"weight": "share"}).questions[0].code == "count"


@pytest.mark.parametrize(
    ("ordinary", "codes"),
    [
        (-RANDOM.integers(20, 9000, 2000), (365_243,)),
        (RANDOM.integers(0, 48, 2000), (-9999, -8888)),
        (RANDOM.integers(0, 200, 2000), (-9, -8, -7)),
        (RANDOM.poisson(1, 2000), (96, 98)),
        (RANDOM.integers(300, 850, 2000), (0, 9999)),
        (RANDOM.integers(0, 2, 2000), (9,)),
        (RANDOM.integers(-2, 9, 2000), ()),
        (RANDOM.choice([12, 24, 36, 60, 120, 360], 2000), ()),
        (RANDOM.lognormal(8, 1.5, 2000).round(-3), ()),
        (RANDOM.exponential(500, 2000).round() * RANDOM.integers(0, 2, 2000), ()),
    ],
)
def test_frequent_values_that_stand_far_apart_are_codes(ordinary, codes):
    assert find_codes(np.r_[ordinary, np.repeat(codes, 60)].astype(float)) == codes


@pytest.mark.parametrize(
    ("ordinary", "added", "codes"),
    [
        (np.arange(1000) % 5, [255] * 40, (255,)),
        (np.arange(1000) % 5, [98] * 15 + [96], (98,)),
        (np.linspace(0, 1, 1000), [1234.5] * 40, (1234.5,)),
        (12 * (1 + np.arange(1000) % 5), [360] * 40, ()),
    ],
)
def test_codes_beside_few_levels_or_a_rare_code_or_with_decimals(ordinary, added, codes):
    assert find_codes(np.r_[ordinary, added].astype(float)) == codes


def test_codes_are_stated_and_a_recipe_overrides_them():
    frame = BOOK.with_columns(score=pl.when(ROW % 20 == 0).then(-1).otherwise("score"))
    found = dataset_of(frame)
    assert field_of(found, "score").special_codes == (-1,)
    assert [note.field for note in found.notes if note.code == "special_codes"] == ["score"]
    off = dataset_of(frame, data={"special_codes": [-7]}, fields={"score": {"special_codes": []}})
    assert [field.special_codes for field in off.schema.fields] == [(-7,), ()]


def test_a_number_with_stray_marks_stops_however_many_cells_have_them():
    for every in (20, 8, 2):
        mark = pl.when(ROW % every == 0).then(pl.lit("_")).otherwise(pl.lit(""))
        frame = BOOK.with_columns(pl.col("score").cast(int).cast(str) + mark)
        assert stop_for(frame).answers == {"ignore": ("score",)}


def test_an_id_is_known_by_a_word_inside_its_name_unless_it_repeats():
    serial = pl.Series(RANDOM.choice(900_000, 3000, replace=False))
    dataset = dataset_of(BOOK.with_columns(APP_ID_REF2=serial, DAYS_ID_ISSUED=serial % 2000))
    assert dataset.schema.id_column == "APP_ID_REF2"
    assert dataset.schema.names == ("burden", "score", "DAYS_ID_ISSUED")


def test_an_id_under_a_foreign_name_is_left_out():
    random = np.random.default_rng(0)
    frame = BOOK.with_columns(
        Kundennummer=random.choice(8_000_000, 3000, replace=False) + 1_000_000,
        contract_amount=random.choice(8_000_000, 3000, replace=False) + 1_000_000,
    )
    assert dataset_of(frame).left_out.keys() == {"Kundennummer"}


@pytest.mark.parametrize(
    ("first", "taken"),
    [
        ("NF/" + (ROW * 7).cast(str), True),
        ((ROW * 3).cast(str).str.zfill(10), True),
        ("Firm " + ROW.cast(str), False),
        ("ann" + ROW.cast(str) + "@example.com", False),
        (ROW, False),
    ],
)
def test_a_first_column_of_references_is_the_id_under_any_name(first, taken):
    dataset = dataset_of(BOOK.select(first.alias("Agreement"), pl.all()))
    assert dataset.schema.id_column == ("Agreement" if taken else None)
    assert dataset.schema.names == ("burden", "score")
    np.testing.assert_array_equal(dataset.test.x, dataset_of(BOOK).test.x)


def test_a_null_that_a_database_wrote_as_text_is_a_gap():
    channel = pl.Series(["web", "branch", None] * 1000)
    clean, exported = (
        dataset_of(BOOK.with_columns(channel=cells))
        for cells in (channel, channel.fill_null("NULL"))
    )
    assert exported.schema == clean.schema
    np.testing.assert_array_equal(exported.train.x, clean.train.x)


def test_identical_rows_with_mixed_outcomes_are_split_like_any_others():
    blank = pl.DataFrame({"burden": -9.0, "score": -9.0, "default": np.arange(250) % 2})
    dataset = dataset_of(pl.concat([BOOK, blank]))
    assert (dataset.test.x[:, 0] == -9).sum() == pytest.approx(50, abs=18)


def test_a_folder_of_partitions_is_one_table(tmp_path):
    for k, part in enumerate(BOOK.iter_slices(1000)):
        part.write_parquet(tmp_path / f"part-{k}.parquet")
    assert load(Data(file=tmp_path, target="default")).frame.height == 3000
