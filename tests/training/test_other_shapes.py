"""The faults that screening stops, under other names and in other shapes."""

import numpy as np
import polars as pl
import pytest

from solvent.training.data.labels import read_target
from solvent.training.data.protected import attribute_of
from solvent.training.data.special_codes import find_codes
from solvent.training.recipe import Recipe
from tests.support import dataset_of
from tests.training.simulated import book, stop_for

BOOK = book()
RANDOM = np.random.default_rng(5)
AMOUNT = RANDOM.lognormal(9, 0.6, 3000).round()
EDITED = (BOOK["default"].to_numpy() == 1) & (RANDOM.random(3000) < 0.25)


@pytest.mark.parametrize("edit", [-AMOUNT, AMOUNT / 1000, AMOUNT.mean()])
def test_amounts_that_were_rewritten_after_default_stop_training(edit):
    stop = stop_for(BOOK.with_columns(amount=np.where(EDITED, edit, AMOUNT)))
    assert stop.answers == {"ignore": ("amount",)}


@pytest.mark.parametrize("edit", [-AMOUNT, AMOUNT / 1000, AMOUNT.mean()])
def test_the_same_shapes_pass_where_they_say_nothing_of_the_outcome(edit):
    frame = BOOK.with_columns(amount=np.where(np.roll(EDITED, 1), edit, AMOUNT))
    assert "amount" in dataset_of(frame).schema.names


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


def test_a_word_for_default_needs_no_opposite_while_it_is_the_smaller_class():
    assert read_target(pl.Series("state", ["Active"] * 9 + ["Bankrupt"])).positive == ("Bankrupt",)
    states = pl.Series(np.where(BOOK["default"], "Active", "Bankrupt"))
    assert stop_for(BOOK.with_columns(default=states)).questions[0].code == "positive"


def test_an_id_under_a_foreign_name_is_left_out():
    random = np.random.default_rng(0)
    frame = BOOK.with_columns(
        Kundennummer=random.choice(8_000_000, 3000, replace=False) + 1_000_000,
        contract_amount=random.choice(8_000_000, 3000, replace=False) + 1_000_000,
    )
    assert dataset_of(frame).left_out.keys() == {"Kundennummer"}


@pytest.mark.parametrize(
    ("name", "values", "attribute"),
    [
        ("v1", ["H", "F"], "sex"),
        ("v2", ["m", "w"], "sex"),
        ("v3", ["Mr", "Ms", "Dr"], "sex"),
        ("pay_frequency", ["M", "W"], None),
        ("size", ["S", "M", "L"], None),
    ],
)
def test_initials_and_titles_show_sex(name, values, attribute):
    assert attribute_of(pl.Series(name, values * 10)) == attribute


def test_cells_that_are_weighted_by_their_share_stop_training():
    cells = BOOK.group_by(pl.col("burden").round(1), pl.col("score") // 50, "default").len("share")
    cells = cells.with_columns(pl.col("share") / 3000)
    assert stop_for(cells, data={"weight": "share"}).questions[0].code == "count"


def firms(time, first):
    fails = np.repeat(np.arange(300) % 5 == 0, 8)
    columns = {
        "firm": np.repeat([f"F{k}" for k in range(300)], 8),
        time: np.tile(first + np.arange(8), 300),
        "capital": np.random.default_rng(0).normal(size=2400) - fails,
    }
    return pl.DataFrame(columns).with_columns(default=fails.astype(int))


def test_a_fixed_label_is_found_whatever_the_periods_are_called_and_despite_a_slip():
    assert stop_for(firms("Jahr", 2001)).answers == {"horizon": 1, "time": "Jahr"}
    frame = firms("t", 1)
    frame[0, "default"] = 0
    assert stop_for(frame, data={"id": "firm"}).answers == {"horizon": 1, "time": "t"}


def test_the_default_horizon_in_an_earlier_stored_recipe_settles_nothing(tmp_path):
    def horizon(more):
        (tmp_path / "r.toml").write_text(f'name = "r"\n[data]\ntarget = "y"\nhorizon = 1\n{more}')
        return Recipe.load(tmp_path / "r.toml").data.horizon

    written_out = "target_is_status = false\nsegments = []\nprotected = []\n"
    assert horizon(written_out) is None
    assert horizon("") == horizon(written_out + "target_is_fixed = true") == 1
