import io
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from solvent.samples import SAMPLES
from solvent.store import marks
from solvent.store.database import metadata
from solvent.store.decisions import Selection, find
from solvent.store.entries import entries

SCORE = "/v1/models/mortgage/score"


@pytest.fixture
def record(mortgage):
    return {"id": "00123", "features": mortgage.scorer.schema.example}


def stored(service, **selection):
    return list(find(service.app.state.services.database, Selection(**selection)))


def test_a_decision_is_stored_as_it_was_asked_and_answered(service, record, mortgage):
    record["features"] |= {"region": "atlantis", "income": None, "unused": 10**30}
    response = service.post(SCORE, json=record, headers={"x-request-id": "loan-7"})
    (decision,) = stored(service, borrower="00123")
    assert (json.loads(decision.input), decision.output) == (record, response.text)
    assert (decision.model, decision.version, decision.caller) == ("mortgage", 1, "local")
    assert decision.request_id == response.headers["x-request-id"] == "loan-7"
    cells = dict(zip(mortgage.scorer.schema.names, np.frombuffer(decision.cells), strict=True))
    assert (cells["region"], cells["age"]) == (-1, record["features"]["age"])
    assert np.isnan(cells["income"])


@pytest.mark.parametrize("borrower", ["a\0b", "".join(map(chr, range(0x4E00, 0x5E00)))], ids=len)
def test_any_id_can_be_stored_and_found(service, record, borrower):
    assert service.post(SCORE, json=record | {"id": borrower}).json()["id"] == borrower
    assert len(stored(service, borrower=borrower)) == 1


def test_retries_get_the_first_answer(service, record):
    def send(body=record):
        return service.post(SCORE, json=body, headers={"idempotency-key": "once"})

    with ThreadPoolExecutor(8) as pool:
        answers = [call.result() for call in [pool.submit(send) for _ in range(16)]]
    assert {answer.text for answer in answers} == {d.output for d in stored(service)}
    assert len(stored(service)) == 1
    assert sum("idempotent-replayed" in answer.headers for answer in answers) == 15
    assert send(record | {"id": "other"}).json()["errors"][0]["field"] == "Idempotency-Key"


def test_decisions_are_fetched_paged_and_exported(service, solvent, record, tmp_path):
    answers = [service.post(SCORE, json=record | {"id": i}).json() for i in ("7", "8", "7", "7")]
    one = service.get(f"/v1/decisions/{answers[1]['decision_id']}").json()
    assert (one["input"], one["output"]) == (record | {"id": "8"}, answers[1])
    page = service.get("/v1/decisions?borrower=7&limit=2").json()
    rest = service.get(f"/v1/decisions?borrower=7&after={page['next']}").json()
    found = page["decisions"] + rest["decisions"]
    assert ([d["output"] for d in found], rest["next"]) == ([answers[0], *answers[2:]], None)
    assert service.get("/v1/decisions/%00").status_code == 404
    assert service.get("/v1/decisions?since=yesterday").status_code == 422
    solvent("decisions", "export", "--borrower", "7", "-o", tmp_path / "out.jsonl")
    assert [*map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())] == found
    ran = solvent("decisions", "export", one["decision_id"], "absent")
    assert ran == (1, "", "Error: No decision is stored for absent.\n")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_condition_is_never_ignored(service, record):
    service.post(SCORE, json=record)
    for method, query, field in (
        ("DELETE", "before=2999-01-01&model=bank", "model"),
        ("DELETE", "borrower=7&borrower=00123", "borrower"),
        ("GET", "id=7", "id"),
    ):
        assert (
            service.request(method, f"/v1/decisions?{query}").json()["errors"][0]["field"] == field
        )
    (decision,) = stored(service)
    local = datetime.fromtimestamp(decision.time - 60, timezone(timedelta(hours=2))).isoformat()
    assert len(service.get(f"/v1/decisions?since={local}").json()["decisions"]) == 1


def test_replay_matches_calls_and_files_and_finds_a_change(service, solvent, record):
    first = service.post(SCORE + "?explain=false", json=record).json()["decision_id"]
    for name in ("mortgage", "bank"):
        text = SAMPLES[name](rows=300, seed=3).frame.head(60).write_csv()
        assert service.post(f"/v1/models/{name}/batch", content=text).status_code == 200
    assert solvent("replay")[:2] == (0, "Replayed 121 decisions: 121 match, 0 do not.\n")
    with service.app.state.services.database.transaction() as connection:
        changed = json.dumps({"features": record["features"] | {"dsti": 0.9}})
        body = f"{changed}\0{stored(service, ids=[first])[0].output}".encode()
        connection.execute(entries.update().filter_by(subject=first).values(body=body))
    ran = solvent("replay", first)
    assert (ran.status, "DIFFERS" in ran.out) == (1, True)
    assert "No decision" in solvent("replay", "absent").err


def test_an_id_typed_as_a_float_is_stored_as_it_is_answered(service, record):
    file = io.BytesIO()
    pl.DataFrame([record["features"] | {"loan_id": 7.0}]).write_parquet(file)
    sent = {"content": file.getvalue(), "headers": {"accept": "application/json"}}
    assert service.post("/v1/models/mortgage/batch", **sent).json()["results"][0]["id"] == "7"
    assert service.delete("/v1/decisions?borrower=7").json() == {"decisions": 1}


def test_a_purge_removes_every_copy(service, solvent, record, tmp_path):
    database, gone = service.app.state.services.database, record | {"id": "forget-me"}
    first = service.post(SCORE, json=gone, headers={"idempotency-key": "1"}).json()
    marks.add(database, marks.SHADOW, {first["decision_id"]: 0.5}, version=2)
    for key, last in (("2", gone), ("3", {"id": "forget-me"})):
        batch = {"records": [record] * 20 + [last]}
        service.post("/v1/models/mortgage/batch", json=batch, headers={"idempotency-key": key})
    assert service.delete("/v1/decisions").status_code == 422
    assert service.delete("/v1/decisions?borrower=forget-me").json() == {"decisions": 2}
    with database.reading() as connection:
        left = repr([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    assert "forget-me" not in left
    assert first["decision_id"] not in left
    for file in tmp_path.glob("solvent.db*"):
        # From another process: closing the file in this one would drop SQLite's locks.
        assert b"forget-me" not in subprocess.check_output(["cat", file])
    assert "Purged 0 " in solvent("decisions", "purge", "--before", "2020-01-01", "--yes").out
    assert "Purged 40 " in solvent("decisions", "purge", "--before", "2999-01-01", "--yes").out
