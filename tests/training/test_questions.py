"""Where the reading of a table is clear training takes it, and where it is not, it asks."""

import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError, OpenQuestionsError
from solvent.notes import texts
from solvent.stats.odds import sigmoid
from solvent.training.candidate import fit_candidate
from solvent.training.data.labels import read_target
from solvent.training.data.source import load
from solvent.training.data.special_codes import find_codes
from solvent.training.recipe import Data, Recipe
from tests.support import dataset_of
from tests.training.simulated import LOGISTIC, book, field_of, stop_for

BOOK, ROW, BAD = book(), pl.int_range(pl.len()), pl.col("default") == 1
RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize(
    ("name", "rare", "common", "default"),
    [
        ("outcome", "Y", "N", "Y"),
        ("default", "0", "1", "1"),
        ("not_fully_paid", "0", "1", "1"),
        ("class", "good", "bad", "bad"),
        ("status", "Charged Off", "Fully Paid", "Charged Off"),
        ("status", "No default", "Default", "Default"),
    ],
)
def test_a_clear_target_is_taken(name, rare, common, default):
    assert read_target(pl.Series(name, [rare, common, common])).positive == (default,)


@pytest.mark.parametrize(
    ("name", "rare", "common", "likely"),
    [
        ("loan_status", "N", "Y", "N"),
        ("approved", "1", "0", "0"),
        ("LoanRepaid", "yes", "no", "no"),
        ("no_default", "true", "false", "false"),
        ("class", "2", "1", "2"),
    ],
)
def test_an_unclear_target_is_asked_about(name, rare, common, likely):
    with pytest.raises(OpenQuestionsError) as stopped:
        read_target(pl.Series(name, [rare, common, common]))
    assert stopped.value.answers == {"positive": (likely,)}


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


def test_identical_rows_with_mixed_outcomes_are_split_like_any_others():
    blank = pl.DataFrame({"burden": -9.0, "score": -9.0, "default": np.arange(250) % 2})
    dataset = dataset_of(pl.concat([BOOK, blank]))
    assert (dataset.test.x[:, 0] == -9).sum() == pytest.approx(50, abs=18)


def test_a_folder_of_partitions_is_one_table(tmp_path):
    for k, part in enumerate(BOOK.iter_slices(1000)):
        part.write_parquet(tmp_path / f"part-{k}.parquet")
    assert load(Data(file=tmp_path, target="default")).frame.height == 3000


def test_a_recipe_with_one_positive_value_and_a_horizon_still_loads(tmp_path):
    path = tmp_path / "old.toml"
    path.write_text('name="a"\n[data]\ntarget="y"\npositive="1"\nnegative=0\nhorizon=1\n')
    target = Recipe.load(path).data.outcome
    assert (target.positive, target.negative, target.horizon) == (("1",), ("0",), 1)


def test_a_stored_recipe_holds_no_password():
    data = {"target": "y", "database": "postgresql://ann:s3cret@db/loans", "query": "SELECT 1"}
    recipe = Recipe(name="a", data=data).updated({"seed": 1})
    assert "s3cret" in recipe.data.database
    assert "s3cret" not in recipe.to_toml() + repr(recipe)
