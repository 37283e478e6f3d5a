"""Each key reaches its own decisions, outcomes and jobs, and retries get the same decisions."""

import io
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from fastapi.testclient import TestClient

from solvent.audit.decisions import Origin
from solvent.batch import job_files
from solvent.batch.parts import ScoreOptions
from solvent.store.decisions import Selection, count
from solvent.tables.writing import MEDIA_TYPES
from tests.monitoring.trail import loans, marked
from tests.servers import eventually

MODEL = "/v1/models/mortgage"


@pytest.fixture
def record(mortgage):
    return {"id": "applicant", "features": mortgage.scorer.schema.example}


def test_a_key_reaches_only_its_own_decisions(service, stores, key, record):
    own, other = key("own", "score", "read"), key("other", "score", "read")
    made = service.post(f"{MODEL}/score", json=record, headers=own).json()["decision_id"]

    def learned(decision, borrower, headers):
        sent = [{"decision_id": decision, "default": True}, {"id": borrower, "default": True}]
        answers = (
            service.get(f"/v1/decisions/{decision}", headers=headers),
            service.get(f"/v1/decisions?borrower={borrower}", headers=headers),
            service.get(f"/v1/decisions?after={decision}", headers=headers),
            service.post(f"{MODEL}/outcomes", json={"outcomes": sent}, headers=headers),
        )
        return [(answer.status_code, answer.json()) for answer in answers]

    assert learned(made, "applicant", other) == learned("0" * 32, "stranger", other)
    assert service.get("/v1/decisions", headers=other).json()["decisions"] == []
    assert marked(stores, "outcome") == {}
    assert [status for status, _ in learned(made, "applicant", own)] == [200] * 4
    assert marked(stores, "outcome") == {made: 1}

    assert [s for s, _ in learned(made, "applicant", key("auditor", "audit"))] == [
        200,
        200,
        200,
        403,
    ]
    assert learned(made, "applicant", key("collections", "outcomes"))[3][1]["unchanged"] == 2
    held = key("held", "audit", "outcomes", models=["bank"])
    assert [s for s, _ in learned(made, "applicant", held)] == [404, 200, 422, 403]
    assert service.get("/v1/decisions?model=mortgage", headers=held).json()["decisions"] == []


def test_an_admin_can_list_and_cancel_the_job_that_blocks_a_purge(service, stores, key, mortgage):
    admin, other = key("admin", "admin"), key("other", "score")
    job = job_files.JobUpload(stores, mortgage.scorer, ScoreOptions(), Origin("loans", "r")).job
    assert job.id in service.delete("/v1/decisions?borrower=7", headers=admin).json()["detail"]
    assert service.get("/v1/jobs", headers=other).json() == {"jobs": []}
    (listed,) = service.get("/v1/jobs", headers=admin).json()["jobs"]
    assert (listed["id"], listed["caller"]) == (job.id, "loans")
    assert service.delete(f"/v1/jobs/{job.id}", headers=admin).json()["state"] == "cancelled"
    eventually(lambda: service.delete("/v1/decisions?borrower=7", headers=admin).is_success)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_job_s_links_have_the_root_path(service):
    proxied = TestClient(service.app, base_url="http://127.0.0.1", root_path="/credit")
    proxied.portal = service.portal
    place = proxied.post(f"/credit{MODEL}/jobs", content=loans(3, 1).write_csv()).headers[
        "location"
    ]
    assert place.startswith("/credit/v1/jobs/")
    assert eventually(lambda: proxied.get(place).json()["result"], 240) == f"{place}/result"


@pytest.mark.parametrize("rows", [3, 60])
def test_a_retry_gets_the_same_decisions_in_the_type_that_it_asks_for(service, stores, rows):
    def send(key, accept):
        headers = {"idempotency-key": key, "accept": accept}
        return service.post(f"{MODEL}/batch", content=loans(rows, 1).write_csv(), headers=headers)

    first, parquet = send("k", "text/csv"), send('"k"', MEDIA_TYPES["parquet"])
    ids = pl.read_csv(io.BytesIO(first.content))["decision_id"].to_list()
    assert pl.read_parquet(parquet.content)["decision_id"].to_list() == ids
    assert [r["decision_id"] for r in send("k", "application/json").json()["results"]] == ids
    assert ["idempotent-replayed" in answer.headers for answer in (first, parquet)] == [False, True]
    assert first.headers["content-disposition"] == f'attachment; filename="{ids[0][:32]}.csv"'
    assert count(stores, Selection()) == rows


def test_a_key_in_quotes_is_the_same_key(service, record):
    first, second = (
        service.post(f"{MODEL}/score", json=record, headers={"idempotency-key": key})
        for key in ('"k"', "k")
    )
    assert first.content == second.content


def test_batches_with_one_key_at_once_are_decided_once(service, stores, record):
    sent = {"json": {"records": [record] * 60}, "headers": {"idempotency-key": "k"}}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: service.post(f"{MODEL}/batch", **sent), range(6)))
    assert len({answer.raise_for_status().content for answer in answers}) == 1
    assert count(stores, Selection()) == 60


def test_a_batch_that_is_refused_keeps_no_key(service, record):
    sent = {"headers": {"idempotency-key": "k"}}
    assert service.post(f"{MODEL}/batch", content="a,b\n1,2\n", **sent).status_code == 422
    assert service.post(f"{MODEL}/batch", json={"records": [record]}, **sent).status_code == 200
