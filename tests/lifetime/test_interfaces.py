"""The command, the route and Python give the same table."""

import polars as pl
import pytest
from fastapi.testclient import TestClient
from polars.testing import assert_frame_equal

import solvent as package
from solvent.api.application import create_app
from solvent.lifecycle.training import register_lifetime
from solvent.lifetime.plan import LifetimePlan
from solvent.registry.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples.history import loan_book

PLAN = resource("models") / "plans" / "loans_plan.toml"


def test_every_door(home, loans, solvent, tmp_path, monkeypatch):
    monkeypatch.setattr("solvent.batch.lifetime._ROWS", 70)
    assert register_lifetime(Catalogue(), loans).champion
    book = loan_book(200).with_columns(channel=pl.col("channel").replace("online", "<b>web</b>"))
    book.write_csv(file := tmp_path / "book.csv")
    out, curves, totals, page = (tmp_path / n for n in ("o.parquet", "c.csv", "t.csv", "r.html"))
    ran = solvent(
        "lifetime",
        "loans",
        file,
        "--plan",
        PLAN,
        "-o",
        out,
        "--curves",
        curves,
        "--totals",
        totals,
        "--report",
        page,
    )
    assert "Projected 200 loans; 0 failed" in ran.out
    table = pl.read_parquet(out)
    assert pl.read_csv(totals)[0, "ecl"] == pytest.approx(table["ecl"].sum())
    assert (page.read_text().count("<svg"), "<b>web" in page.read_text()) == (3, False)

    model = package.load("loans")
    assert_frame_equal(model.lifetime(book, PLAN), table)
    long = model.lifetime(book.to_pandas().set_index("loan_id"), PLAN, curves=True)
    assert long.index.tolist() == pl.read_csv(curves)["loan_id"].to_list()
    report = model.report().html
    assert all(part in report for part in ("PD over time", "By vintage", "Response to the economy"))

    keys = LifetimePlan.of(PLAN).model_dump(exclude_defaults=True)
    records = [{"id": row["loan_id"], "features": row} for row in book.to_dicts()]
    with TestClient(create_app(), base_url="http://127.0.0.1") as client:
        url = "/v1/models/loans/lifetime"
        of_records = client.post(url, json=keys | {"records": records}).json()
        of_file = client.post(
            url, files={"file": file.read_bytes()}, data={"plan": PLAN.read_text()}
        ).json()
        scored = client.post("/v1/models/loans/score", json=records[0]).json()
        route = client.get("/openapi.json").json()["paths"][url]["post"]
        example = route["requestBody"]["content"]["application/json"]["example"]
        assert client.post(url, json=example).json()["loans"][0]["error"] is None
    assert of_file["loans"] == table.to_dicts()
    assert [loan["ecl"] for loan in of_records["loans"]] == table["ecl"].to_list()
    assert scored["pd"] == pytest.approx(model.lifetime(book.head(1))[0, "pd_12m"])
    assert scored["shap"]["method"] == "rescaled"


def test_a_model_of_one_horizon_says_what_it_lacks(client):
    answer = client.post("/v1/models/mortgage/lifetime", json={"records": []})
    assert (answer.status_code, "[lifetime]" in answer.text) == (422, True)
