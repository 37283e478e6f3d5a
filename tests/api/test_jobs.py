"""Jobs: over HTTP, and step by step on both databases."""

import httpx2
import polars as pl
import pytest
import sqlalchemy as sa

from solvent.audit.decisions import Origin
from solvent.batch import job_files
from solvent.batch import jobs as runner
from solvent.batch.parts import ScoreOptions
from solvent.errors import ConflictError
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.store import decisions, jobs, retries, trail
from solvent.store.purging import Purge, purge
from solvent.tables.reading import read_table
from solvent.tables.writing import MEDIA_TYPES, table_bytes
from tests.api.test_keys import key_of
from tests.servers import eventually
from tests.support import serving

JOBS = "/v1/models/mortgage/jobs"
PARQUET = {"accept": MEDIA_TYPES["parquet"]}


@pytest.fixture(scope="module")
def loans():
    return SAMPLES["mortgage"](rows=300, seed=5).frame


def ended(client, place):
    def status():
        found = client.get(place).json()
        return found["state"] not in jobs.ACTIVE and found

    return eventually(status, 240)


def count(database, table):
    with database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def decided(database):
    return decisions.count(database, decisions.Selection())


def test_a_job_from_upload_to_deletion(client, mortgage, loans):
    sent = {"files": {"file": table_bytes(loans, "parquet")}, "headers": {"idempotency-key": "j1"}}
    response = client.post(JOBS, **sent)
    assert response.status_code == 202
    assert client.post(JOBS, **sent).json()["id"] == response.json()["id"]
    status = ended(client, place := response.headers["location"])
    assert (status["state"], status["scored"], status["progress"]) == ("done", 300, 1)

    result = pl.read_parquet(client.get(status["result"], headers=PARQUET).content)
    expected = score_frame(mortgage.scorer, loans).with_columns(model_version=1)
    assert result.drop("decision_id").equals(expected)
    for accept in ("*/*", MEDIA_TYPES["xlsx"]):
        table = read_table(client.get(status["result"], headers={"accept": accept}).content)
        assert table["loan_id"].equals(loans["loan_id"])
    decision = client.get(f"/v1/decisions/{result['decision_id'][0]}").json()
    assert decision["output"]["pd"] == result["pd"][0]

    assert client.delete(place).json()["state"] == "deleted"
    assert client.get(status["result"]).status_code == 409
    assert client.get("/v1/jobs/none").status_code == 404


def test_a_bad_file_fails_its_job_with_the_cause(client):
    status = ended(client, client.post(JOBS, content="a,b\n1,2\n").headers["location"])
    assert status["state"] == "failed"
    assert "no column" in status["error"]
    assert client.post(JOBS, content=b"").status_code == 422


@pytest.fixture
def queued(database, mortgage, loans, monkeypatch):
    """A job of three parts, whose file is stored in several chunks."""
    monkeypatch.setattr(runner, "AUDITED_ROWS", 100)
    monkeypatch.setattr(job_files, "CHUNK", 5_000)
    upload = job_files.JobUpload(database, mortgage.scorer, ScoreOptions(), Origin("local", "r"))
    upload.write(loans.write_csv().encode())
    upload.finish()
    upload.queue()
    return upload.job


def during_second_part(monkeypatch, interrupt):
    """Once the part is scored, and before it is stored."""
    piece = job_files.result_piece

    def interrupted(first_row, *rest):
        if first_row == 101:
            monkeypatch.setattr(job_files, "result_piece", piece)
            interrupt()
        return piece(first_row, *rest)

    monkeypatch.setattr(job_files, "result_piece", interrupted)


def test_a_worker_taken_for_dead_adds_nothing(database, queued, loans, monkeypatch):
    during_second_part(monkeypatch, lambda: runner.work(database, jobs.claim(database, "new", 60)))
    runner.work(database, jobs.claim(database, "old", -1))
    result = read_table(job_files.whole_result(database, queued.id, "csv"))
    assert result["loan_id"].equals(loans["loan_id"])
    assert decided(database) == 300
    assert count(database, jobs.pieces) == 3
    assert jobs.claim(database, "idle", 60) is None


def test_a_cancelled_job_leaves_nothing(database, queued, monkeypatch):
    during_second_part(monkeypatch, lambda: jobs.withdraw(database, queued.id))
    runner.work(database, jobs.claim(database, "worker", 60))
    assert jobs.find(database, queued.id).state == "cancelled"
    assert decided(database) == count(database, jobs.pieces) == 0


def test_a_cancelled_job_keeps_its_retry_key(database, queued):
    retry = retries.Retry(b"key", "request")
    trail.add(database, retries.for_answer("local", queued.id, retry, 202, {}, b"{}"))
    jobs.withdraw(database, queued.id)
    runner.work(database, jobs.claim(database, "worker", 60))
    assert retries.find(database, b"key").subject == queued.id


def test_a_job_that_kills_its_workers_is_given_up(database, queued):
    for _ in range(6):
        job = jobs.claim(database, "worker", -1)
    runner.work(database, job)
    assert jobs.find(database, queued.id).state == "failed"


def test_a_purge_takes_the_results_that_name_a_borrower(database, queued, loans):
    with pytest.raises(ConflictError, match="has not ended"):
        purge(database, Purge(borrower="someone"), "test")
    runner.work(database, jobs.claim(database, "worker", 60))
    purge(database, Purge(borrower="someone"), "test")
    assert count(database, jobs.pieces) == 3
    assert purge(database, Purge(borrower=loans["loan_id"][150]), "test") == 1
    assert count(database, jobs.pieces) == 0
    assert jobs.find(database, queued.id).state == "deleted"
    assert jobs.find(database, queued.id).sha256 == ""


def killed_in_a_job(home, database, file):
    """The job as it stood when its service was killed."""
    with serving(home) as (address, process), httpx2.Client(base_url=address, timeout=120) as http:
        job_id = http.post(JOBS, content=file).json()["id"]
        eventually(lambda: jobs.find(database, job_id).scored, 240)
        process.kill()
        return jobs.find(database, job_id)


@pytest.mark.faults
def test_a_job_survives_kill_9_and_two_replicas_finish_it(catalogue, database, mortgage):
    loans, home = SAMPLES["mortgage"](rows=20_000, seed=2).frame, catalogue.settings.home
    sent = 1
    # On a busy machine, the job may end before this process has its turn to kill it.
    while (job := killed_in_a_job(home, database, loans.write_csv())).scored == 20_000:
        assert (sent := sent + 1) <= 5
    with serving(home), serving(home) as (address, _), httpx2.Client(base_url=address) as http:
        http.timeout = 120
        status = ended(http, f"/v1/jobs/{job.id}")
        result = pl.read_parquet(http.get(status["result"], headers=PARQUET).content)
    assert result["loan_id"].equals(loans["loan_id"])
    assert result["pd"].equals(score_frame(mortgage.scorer, loans)["pd"])
    assert (decided(database), result["decision_id"].n_unique()) == (sent * 20_000, 20_000)


def test_one_key_cannot_reach_another_s_job(service, loans):
    owner, other = (key_of(service, name, ["score", "read"]) for name in ("owner", "other"))
    place = service.post(JOBS, content=loans.write_csv(), headers=owner).headers["location"]
    eventually(lambda: service.get(place, headers=owner).json()["state"] == "done", 240)
    for method, path in (("GET", place), ("GET", f"{place}/result"), ("DELETE", place)):
        assert service.request(method, path, headers=other).status_code == 404
    assert service.get(f"{place}/result", headers=owner).status_code == 200
