"""The first release's database, on SQLite and as a copy on PostgreSQL. The data is simulated."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.batch import jobs as runner
from solvent.settings import Settings
from solvent.store import jobs, keys, promotions, retries
from solvent.store.database import Database
from solvent.store.decisions import Selection, find
from solvent.store.migration import migrate
from solvent.store.purging import Purge, purge
from tests.formats.make import HEADERS
from tests.monitoring.trail import breaches, marked

FIRST = Path(__file__).parents[1] / "formats" / "1"
ASKED = b'{"features": {}}'


@pytest.fixture
def old(database_url, home, tmp_path):
    """The rows of each table, as they have been put into a database at the first revision."""
    home.mkdir()
    with closing(sqlite3.connect(shutil.copy(FIRST / "solvent.db", tmp_path / "old.db"))) as source:
        source.row_factory = sqlite3.Row
        names = "decisions", "outcomes", "answers", "promotions", "keys", "jobs", "job_pieces"
        rows = {name: [*map(dict, source.execute(f"SELECT * FROM {name}"))] for name in names}
    rows["shadows"] = [{"decision_id": rows["decisions"][0]["id"], "version": 2, "pd": 0.25}]
    for name, scopes in (("auditor", "read"), ("loans", "read,score")):
        rows["keys"].append(rows["keys"][0] | {"name": name, "hash": name, "scopes": scopes})
    for answer, key in zip(rows["answers"], (b"plain", b'"quoted"'), strict=False):
        answer["key"] = hashlib.sha256(b"environment\n" + key).hexdigest()
        answer["request"] = hashlib.sha256(b"/v1/models/auto/score?\n" + ASKED).hexdigest()
    database, tables = Database(Settings(), migrated=False), sa.MetaData()
    migrate(database, "0001_tables")
    with database.transaction() as connection:
        tables.reflect(connection)
        for name, some in rows.items():
            connection.execute(tables.tables[name].insert(), some)
    database.close()
    return rows


def assert_whole(database, old):
    then = sorted(old["decisions"], key=lambda d: (d["time"], d["id"]))
    assert [d[:-1] for d in find(database, Selection())] == [
        tuple(value for name, value in d.items() if name not in ("pd", "grade", "label"))
        for d in then
    ]
    assert marked(database, "outcome") == {old["outcomes"][0]["decision_id"]: 1}
    assert marked(database, "shadow") == {old["shadows"][0]["decision_id"]: 0.25}
    assert [p.time for p in promotions.history(database)] == sorted(
        p["time"] for p in old["promotions"]
    )
    assert breaches(database) == []


def test_all_of_it_is_carried_over_and_sealed(old):
    database = Database(Settings())
    assert_whole(database, old)
    scopes = {key.name: key.scopes for key in keys.every(database)}
    assert (scopes["auditor"], scopes["loans"]) == ({"read", "audit"}, {"read", "score"})
    with TestClient(create_app(), headers=HEADERS) as client:
        for answer, key in zip(old["answers"], ("plain", '"quoted"'), strict=False):
            sent = {"content": ASKED, "headers": {"idempotency-key": key}}
            assert client.post("/v1/models/auto/score", **sent).content == answer["body"]

    job, gone = old["jobs"][0]["id"], old["decisions"][-1]["borrower"]
    named = [a for a in old["answers"] if gone in json.loads(a["borrowers"])]
    assert purge(database, Purge(borrower=gone), "test") == sum(
        d["borrower"] == gone for d in old["decisions"]
    )
    assert [retries.find(database, bytes.fromhex(a["key"])[:16]) for a in named] == [None]
    assert jobs.find(database, job).state == "deleted"
    assert breaches(database) == []


def test_a_job_that_was_cut_short_goes_on_with_no_row_twice(old):
    """It had stored its decisions, and not yet their result."""
    job, before = old["jobs"][0], Database(Settings(), migrated=False)
    sent = json.loads((FIRST / "answers.json").read_text())["/v1/decisions"]["decisions"][-3:]
    file = pl.DataFrame([d["input"]["features"] for d in sent]).write_csv().encode()
    files = {f"model/{path.name}": path.read_bytes() for path in FIRST.glob("bundles/history/*")}
    with before.transaction() as connection:
        connection.execute(sa.text("DELETE FROM job_pieces"))
        for name, content in (files | {"input/0": file}).items():
            piece = {"id": f"{job['id']}/{name}", "content": content}
            connection.execute(
                sa.text("INSERT INTO job_pieces VALUES (:id, '[]', :content)"), piece
            )
        running = f"UPDATE jobs SET state = 'running', scored = 0, lease = 0, size = {len(file)}"
        connection.execute(sa.text(running))
    database = Database(Settings())
    runner.work(database, jobs.claim(database, "worker", 60))
    assert jobs.find(database, job["id"]).state == "done"
    assert sorted(d.id for d in find(database, Selection())) == sorted(
        d["id"] for d in old["decisions"]
    )


@pytest.mark.faults
def test_a_migration_that_is_killed_can_be_run_again(old):
    """It dies at its last step, when all is copied and the old tables are dropped."""
    code = (
        "import os, alembic.op, solvent.settings as s, solvent.store.database as d;"
        "alembic.op.add_column = lambda *_: os.kill(os.getpid(), 9); d.Database(s.Settings())"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=300).returncode == -9
    assert_whole(Database(Settings()), old)
