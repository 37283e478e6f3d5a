import io
import json

import polars as pl
import pytest

from solvent import limits
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.tables.reading import read_table
from solvent.tables.writing import MEDIA_TYPES, table_bytes

BATCH = "/v1/models/mortgage/batch"


@pytest.fixture(scope="module")
def loans():
    return SAMPLES["mortgage"](rows=2_100, seed=5).frame


@pytest.mark.parametrize("kind", MEDIA_TYPES)
def test_the_answer_is_in_the_type_that_accept_names(client, mortgage, loans, kind):
    accept = {"accept": f"application/json;q=0.5, {MEDIA_TYPES[kind]}"}
    response = client.post(BATCH, files={"file": table_bytes(loans[:5], kind)}, headers=accept)
    assert response.headers["content-type"].startswith(MEDIA_TYPES[kind])
    expected = score_frame(mortgage.scorer, loans[:5])["pd"].to_list()
    assert read_table(response.content)["pd"].cast(float).to_list() == pytest.approx(expected)


def test_records_can_be_answered_as_a_table(client, mortgage):
    records = [{"id": "007", "features": mortgage.scorer.schema.example}, {"id": "8"}]
    response = client.post(BATCH, json={"records": records}, headers={"accept": "text/csv"})
    table = read_table(response.content)
    assert table["id"].to_list() == ["007", "8"]
    assert table["decision_id"].is_null().to_list() == [False, True]
    assert client.post(BATCH, json={}, headers={"accept": "image/png"}).status_code == 406
    assert client.post(BATCH, json={"records": []}).json() == {"results": []}


def test_a_large_batch_is_in_the_audit_trail_and_can_be_retried(client, loans):
    body, key = "Loan book\n" + loans.write_csv(), {"idempotency-key": "a-large-batch"}
    first = client.post(BATCH, content=body, headers=key)
    table = pl.read_csv(io.BytesIO(first.content), schema_overrides={"loan_id": pl.String})
    assert table["loan_id"].equals(loans["loan_id"])
    assert first.headers["solvent-notes"] == "Skipped 1 row above the table."
    stored = client.get(f"/v1/decisions/{table['decision_id'][-1]}").json()
    assert stored["output"]["pd"] == table["pd"][-1]
    assert client.post(BATCH, content=body, headers=key).content == first.content


def test_options_come_from_the_query(client, loans):
    body = loans[:3].write_csv() + "1,2\n"
    assert "Line 5" in client.post(BATCH, content=body).json()["detail"]
    assert read_table(client.post(f"{BATCH}?footer=1", content=body).content).height == 3
    assert client.post(f"{BATCH}?footer=x", content=body).json()["errors"][0]["field"] == "footer"


def test_too_many_rows_are_sent_to_jobs(client, loans, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ROWS", 2)
    for sent in ({"content": loans[:3].write_csv()}, {"json": {"records": [{}] * 3}}):
        response = client.post(BATCH, **sent)
        assert response.status_code == 413
        assert "job" in response.json()["detail"]


def test_the_body_says_whether_it_is_records_or_a_file(client, mortgage, loans):
    records = json.dumps({"note": "", "records": [{"features": mortgage.scorer.schema.example}]})
    assert client.post(BATCH, content=records.encode("utf-8-sig")).json()["results"][0]["pd"] > 0
    typed = {"content-type": "application/json"}
    lines = client.post(BATCH, content=loans[:3].write_ndjson(), headers=typed)
    assert read_table(lines.content)["pd"].count() == 3
