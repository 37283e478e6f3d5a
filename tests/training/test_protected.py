import numpy as np
import polars as pl
import pytest

from solvent.fields.schema import Field
from solvent.training.candidate import fit_candidate
from solvent.training.data.ages import is_persons_age
from solvent.training.data.protected import attribute_of, find_protected
from solvent.training.learners import LEARNERS
from solvent.training.recipe import MONOTONE_LEARNERS
from tests.support import dataset_of
from tests.training.simulated import book, field_of, stop_for

RANDOM = np.random.default_rng(2)
AGE = RANDOM.integers(18, 86, 3000)
BOOK = book(extra=((AGE - 45) / 28) ** 2).with_columns(
    Age=AGE, female=RANDOM.integers(2, size=3000), blacklisted=RANDOM.integers(2, size=3000)
)


def test_attributes_are_known_by_their_names():
    shown = (
        "CODE_GENDER Geschlecht sexo płeć is_male applicant_race_1 black Hispanic Religion "
        "Nationalité ForeignWorker estado_civil Familienstand NAME_FAMILY_STATUS pregnant "
        "has_disability custsex"
    )
    innocent = (
        "Essex trace blacklist_hits black_list white_collar single_payment card_disabled "
        "foreign_currency origination man_hours family_size loan_status Malevolence country"
    )
    assert [name for name in shown.split() if not attribute_of(pl.Series(name, [0, 1]))] == []
    assert [name for name in innocent.split() if attribute_of(pl.Series(name, [0, 1]))] == []
    dummies = pl.DataFrame({"c7_married": [0], "c7_single": [1], "plan_single": [1]})
    assert [*find_protected(dummies)] == ["c7_married", "c7_single"]


@pytest.mark.parametrize(
    ("values", "attribute"),
    [
        ("M F XNA", "sex"),
        ("H F", "sex"),
        ("m w", "sex"),
        ("Mr Ms Dr", "sex"),
        ("männlich weiblich", "sex"),
        ("Married-civ-spouse Never-married Widowed Separated", "marital status"),
        ("soltero casado otro", "marital status"),
        ("White Black Other", "race or ethnic origin"),
        ("Catholic Muslim None", "religion"),
        ("black white red silver", None),
        ("single joint", None),
        ("enabled disabled", None),
        ("A B F M", None),
        ("S M L", None),
    ],
)
def test_attributes_are_known_by_their_values(values, attribute):
    assert attribute_of(pl.Series("c7", values.split())) == attribute


def test_monthly_and_weekly_are_no_sexes():
    assert attribute_of(pl.Series("pay_frequency", ["M", "W"])) is None


def test_an_attribute_is_held_out_unless_it_is_kept_and_is_tested_either_way():
    held, kept = dataset_of(BOOK), dataset_of(BOOK, data={"keep": ["female"]})
    assert held.schema.names == ("burden", "score", "Age", "blacklisted")
    assert not field_of(kept, "female").movable
    for dataset in (held, kept):
        assert dataset.recipe.data.protected == ("female",)
        assert "female" in dataset.context


@pytest.mark.parametrize(
    ("name", "sign", "zero"), [("Age", 1, 0), ("DAYS_BIRTH", -365, 0), ("birth_year", -1, 2020)]
)
def test_being_older_never_raises_the_pd_though_the_old_default_more(name, sign, zero):
    frame = BOOK.with_columns(pl.col("Age") * sign + zero).rename({"Age": name})
    dataset = dataset_of(frame)
    x = np.repeat(dataset.test.x[:20], 68, axis=0)
    x[:, 2] = np.tile(np.arange(18, 86), 20) * sign + zero
    by_age = fit_candidate(dataset).ensemble.form.value(x).reshape(20, 68)
    assert np.diff(by_age).max() <= 1e-9
    assert not field_of(dataset, name).movable


def test_an_age_that_cannot_be_held_to_that_is_held_out():
    bands = BOOK.with_columns(Age=(pl.col("Age") // 20).cast(str) + " score years")
    for dataset in (dataset_of(BOOK, model={"learners": ["knn"]}), dataset_of(bands)):
        assert "Age" not in dataset.schema.names
        assert "Age" in dataset.recipe.data.protected
    assert stop_for(BOOK, fields={"Age": {"direction": "increasing"}}).answers == {"keep": ("Age",)}
    assert field_of(dataset_of(BOOK, data={"keep": ["Age"]}), "Age").direction == 0


def test_the_list_of_monotone_learners_is_the_learners_own():
    assert {*MONOTONE_LEARNERS} == {"auto", *(n for n, one in LEARNERS.items() if one.monotone)}


def test_the_age_of_a_firm_or_a_loan_is_no_persons():
    people = dict.fromkeys(("age", "Kundenalter", "edad", "age_at_loan_start", "owner_age"), AGE)
    things = dict.fromkeys(("firm_age", "loan_age", "mortgage", "average"), AGE)
    columns = people | things | {"Alter": AGE - 18}

    def ages(entity):
        return [n for n, x in columns.items() if is_persons_age(Field(name=n), x, entity)]

    assert ages("borrower") == [*people]
    assert ages("firm") == ["Kundenalter", "owner_age"]
