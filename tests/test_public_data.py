"""Train, serve and score real files."""

import io

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.errors import InputError
from solvent.fields.frames import from_frame
from solvent.lifecycle.training import train_and_register
from solvent.notes import texts
from solvent.registry.catalogue import Catalogue
from solvent.tables.reading import read_table
from solvent.training.data.dataset import prepare
from solvent.training.recipe import Recipe
from solvent.values import parse
from tests.support import public

BANKS = {"target": "fails_next_year", "id": "fdic", "time": "year", "ignore": ["name", "fail_year"]}


def recipe(file, **data):
    return parse(Recipe, {"name": "real", "data": {"file": public(file), **data}})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "data", "least_auc"),
    [
        ("hmeq.csv", {"target": "Default"}, 0.96),
        ("credit_card.csv", {"target": "default_payment_next_month"}, 0.76),
        ("us_banks_panel.csv.gz", BANKS, 0.95),
    ],
)
def test_every_row_adds_up_and_equals_the_fitted_library(
    home, solvent, tmp_path, file, data, least_auc
):
    trained = train_and_register(Catalogue(), recipe(file, **data))[1].trained
    assert trained.bundle.card.performance.auc > least_auc
    assert solvent("score", "real", public(file), "--output", tmp_path / "out.parquet").status == 0
    everything = pl.read_parquet(tmp_path / "out.parquet")
    scored, empty = everything.filter(pl.col("error").is_null()), everything["error"].count()
    if "banks" in file:
        assert f"Dropped {empty:,} rows in which every field is empty." in texts(
            trained.bundle.card.notes
        )
    else:
        assert empty == 0

    pd = scored["pd"].to_numpy()
    total = scored.select(pl.sum_horizontal("^shap_.*$")).to_series()
    np.testing.assert_allclose(total, np.log(pd / (1 - pd)), atol=1e-4, rtol=0)
    frame = read_table(public(file))
    x = from_frame(trained.scorer.schema, frame).values[everything["error"].is_null()]
    np.testing.assert_allclose(pd, trained.candidate.ensemble.library_pd(x), atol=1e-5, rtol=0)

    with TestClient(create_app(), base_url="http://127.0.0.1") as client:
        served = client.post(
            "/v1/models/real/batch",
            content=frame[:3000].write_csv(),
            headers={"accept": "text/csv"},
        )
    assert pl.read_csv(io.BytesIO(served.content))["pd"].equals(everything["pd"][:3000])


def test_screening_finds_what_is_known_to_be_wrong_with_the_public_files():
    with pytest.raises(InputError) as stopped:
        prepare(recipe("sba_loans.csv", target="Default"))
    assert {fault.field for fault in stopped.value.faults} == {
        "MIS_Status",
        "ChgOffDate",
        "ChgOffPrinGr",
    }
    assert (
        "'Attr21' is missing"
        in prepare(recipe("polish_5year.arff", target="class")).warnings[0].text
    )
    loans = prepare(recipe("give_me_some_credit.csv.gz", target="SeriousDlqin2yrs"))
    assert list(loans.left_out.values()) == ["it is a row number"]
    assert sum(field.special_codes == (96, 98) for field in loans.schema.fields) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "data", "protected"),
    [
        ("credit_card.csv", {"target": "default_payment_next_month"}, ("SEX", "MARRIAGE")),
        ("german.data", {"target": "column_21", "positive": 2}, ()),
        ("hmeq.sas7bdat", {"target": "BAD"}, ()),
        ("lending_club_2007.csv.gz", {"target": "loan_status"}, ()),
        ("bankloan_semicolons.csv", {"target": "Incumprimento"}, ()),
        ("firm_distress.csv.gz", {"target": "Financial Distress", "id": "Company"}, ()),
        ("jst_crisis_table.tsv", {"target": "crisis", "ignore": ["crisis_id"]}, ()),
    ],
)
def test_sound_public_files_raise_no_question(file, data, protected):
    assert prepare(recipe(file, **data)).recipe.data.protected == protected
