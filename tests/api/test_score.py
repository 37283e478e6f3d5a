import io
import json
import math

import polars as pl
import pytest

from solvent.samples import SAMPLES

SCORE, BATCH = "/v1/models/mortgage/score", "/v1/models/mortgage/batch"


@pytest.fixture
def features(mortgage):
    return mortgage.scorer.schema.example


def result_of(response):
    assert response.status_code == 200, response.text
    return {key: value for key, value in response.json().items() if key != "decision_id"}


def refused_fields(response):
    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    return [fault["field"] for fault in response.json()["errors"]]


def test_a_decision(client, features):
    risky = features | {"dsti": 0.7, "ltv": 1.0, "income": None}
    result = client.post(SCORE, json={"id": "00123", "features": risky}).json()
    assert result["decision_id"]
    assert (result["id"], result["model"]) == ("00123", {"name": "mortgage", "version": 1})
    assert result["pd"] > result["threshold"]
    assert (result["label"], result["stress"]["side"]) == ("default", "distressed")
    assert result["stress"]["distance"] < 0 < 90 < result["stress"]["score"]
    assert result["reasons"][0] == {
        "field": "dsti",
        "code": "dsti:high",
        "text": "Debt service is high for the income",
    }
    shap = result["shap"]
    assert (shap["unit"], shap["method"], list(shap["values"])) == (
        "log_odds",
        "exact",
        list(features),
    )
    log_odds = math.log(result["pd"] / (1 - result["pd"]))
    assert shap["base"] + sum(shap["values"].values()) == pytest.approx(log_odds, abs=1e-5)

    plain = client.post(SCORE + "?explain=false&version=1", json={"features": risky}).json()
    assert plain["pd"] == result["pd"]
    assert "shap" not in plain


def test_single_calls_json_batches_and_files_agree(client):
    frame = SAMPLES["mortgage"](rows=70, seed=5).frame
    records = [{"id": row["loan_id"], "features": row} for row in frame.to_dicts()]
    results = client.post(BATCH, json={"records": records}).json()["results"]
    for at in (0, 69):
        del results[at]["decision_id"]
        assert result_of(client.post(SCORE, json=records[at])) == results[at]

    reordered = frame.select(frame.columns[::-1]).write_csv()
    raw = client.post(
        BATCH, content=reordered, headers={"content-type": "text/csv", "accept": "text/csv"}
    )
    table = pl.read_csv(io.BytesIO(raw.content), schema_overrides={"loan_id": pl.String})
    assert table["loan_id"].to_list() == frame["loan_id"].to_list()
    assert table["pd"].to_list() == [r["pd"] for r in results]
    assert table["shap_ltv"].to_list() == [r["shap"]["values"]["ltv"] for r in results]
    upload = client.post(BATCH, files={"file": reordered}, headers={"accept": "application/json"})
    assert [r["stress"] for r in upload.json()["results"]] == [r["stress"] for r in results]


def test_integers_floats_and_spellings_give_the_same_result(client, features):
    plain = result_of(
        client.post(SCORE, json={"features": features | {"arrears": 3, "region": "south"}})
    )
    other = features | {"arrears": 3.0, "region": " SOUTH "}
    assert result_of(client.post(SCORE, json={"features": other})) == plain
    assert result_of(client.post(SCORE, json={"features": features | {"arrears": None}}))["pd"] > 0


@pytest.mark.parametrize(
    "text", ["NaN", "1e999", "-Infinity", "1e39", "9" * 400, "true", '"abc"', '"0.3"', "[1]", "{}"]
)
def test_a_bad_number_names_its_field_and_is_never_echoed(client, features, text, caplog):
    body = json.dumps({"id": "secret", "features": features | {"ltv": "@"}}).replace('"@"', text)
    response = client.post(SCORE, content=body, headers={"content-type": "application/json"})
    assert refused_fields(response) == ["ltv"]
    assert "abc" not in response.text
    assert "secret" not in response.text + caplog.text


def test_absent_invalid_and_empty_records_are_refused(client, features):
    typo = {("dtsi" if name == "dsti" else name): value for name, value in features.items()}
    assert refused_fields(client.post(SCORE, json={"features": typo})) == ["dsti"]
    assert refused_fields(client.post(SCORE, json={"features": features | {"age": 7}})) == ["age"]
    assert refused_fields(client.post(SCORE, json={"features": dict.fromkeys(features)})) == [
        "features"
    ]
    assert refused_fields(client.post(SCORE, json=[1])) == ["features"]
    assert refused_fields(client.post(SCORE, content="{")) == ["body"]
    assert refused_fields(client.post(BATCH, json={})) == ["records"]


def test_warnings_name_their_fields(client, features):
    odd = features | {"region": "atlantis", "ltv": 80, "shoe_size": 9}
    result = result_of(client.post(SCORE, json={"features": odd}))
    assert [w.split(":")[0] for w in result["warnings"]] == ["ltv", "region", "shoe_size"]
    assert abs(result["shap"]["values"]["region"]) < 0.05  # a new category is scored as average


def test_one_bad_row_leaves_the_others_scored_in_order(client, features):
    rows = [features, features | {"dsti": "abc"}, features | {"dsti": 0.9}]
    records = [{"id": str(k), "features": row} for k, row in enumerate(rows)]
    results = client.post(BATCH, json={"records": records}).json()["results"]
    assert [(r["id"], "pd" in r) for r in results] == [("0", True), ("1", False), ("2", True)]
    assert results[1]["error"].startswith("dsti:")

    text = "\n".join([",".join(features), *(",".join(map(str, row.values())) for row in rows)])
    table = pl.read_csv(
        io.BytesIO(client.post(BATCH, content=text, headers={"accept": "text/csv"}).content)
    )
    assert table["pd"].to_list() == [results[0]["pd"], None, results[2]["pd"]]
    assert table["error"][1].startswith("dsti:")
    assert client.post(BATCH, json={"records": []}).json() == {"results": []}


def test_two_columns_with_one_name_are_refused(client, features):
    text = ",".join([*features, "ltv"]) + "\n" + ",".join(map(str, [*features.values(), 0.5]))
    response = client.post(BATCH, content=text)
    assert response.status_code == 422
    assert "ltv" in response.json()["detail"]


def test_unknown_models_and_versions(client, features):
    response = client.post("/v1/models/morgage/score", json={"features": features})
    assert response.status_code == 404
    assert "mortgage" in response.json()["detail"]
    assert client.post(SCORE + "?version=9", json={"features": features}).status_code == 404


def test_inventory(client):
    cards = {card["name"]: card for card in client.get("/v1/models").json()["models"]}
    assert client.get("/v1/models/bank").json() == cards["bank"]
    assert cards["mortgage"]["simulated"]
    assert "sex" not in [field["name"] for field in cards["mortgage"]["fields"]]
    assert "mortgage" in client.get("/").text
