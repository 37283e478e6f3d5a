"""The trail's order and its retries, across real processes."""

import io
from concurrent.futures import ThreadPoolExecutor

import httpx2
import polars as pl
import psutil
import pytest

from solvent.samples import SAMPLES
from solvent.settings import Settings
from solvent.store import trail
from solvent.store.database import Database
from solvent.store.decisions import Selection, count, find
from tests.faults.load import QUIET, Load, get
from tests.monitoring.trail import breaches
from tests.servers import eventually
from tests.support import serving

pytestmark = pytest.mark.faults
MODEL = "/v1/models/test"


def test_a_follower_misses_nothing_of_a_job_and_calls_on_two_replicas(
    database_url, versions, home, rivals
):
    versions().load("test")
    seen, cursor, file = [], "0.0", SAMPLES["sme"](rows=20_000).frame.write_csv()

    def follow(address):
        nonlocal cursor
        page = get(address, f"/v1/decisions?limit=1000&after={cursor}").json()
        seen.extend(decision["decision_id"] for decision in page["decisions"])
        cursor = page["cursor"]
        return page["next"]

    with (
        serving(home, "--workers", "2", env=QUIET) as (one, _),
        serving(home, env=QUIET) as (two, _),
    ):
        with Load(one, rivals[0], 2, 0.02) as first, Load(two, rivals[0], 2, 0.02) as second:
            job = httpx2.post(f"{one}{MODEL}/jobs", content=file, timeout=120).json()["id"]
            eventually(lambda: (follow(two), get(one, f"/v1/jobs/{job}").json()["result"])[1], 300)
        eventually(lambda: not follow(one), 300)
    assert first.statuses == second.statuses == {200}
    rows = [f"{job}-{row:09}" for row in range(1, 20_001)]
    assert sorted(seen) == sorted([*rows, *first.answered, *second.answered])
    assert breaches(Database(Settings())) == []


def test_a_batch_that_is_killed_midway_is_finished_by_its_retry(database_url, versions, home):
    versions().load("test")
    database, rows = Database(Settings()), 100_000
    file = SAMPLES["sme"](rows=rows).frame.write_csv()

    def send(address):
        key = {"idempotency-key": "k"}
        return httpx2.post(f"{address}{MODEL}/batch", content=file, headers=key, timeout=300)

    with serving(home, env=QUIET) as (address, process), ThreadPoolExecutor(1) as background:
        background.submit(send, address)
        eventually(lambda: count(database, Selection()), 240)
        with trail.held(database):  # so that it cannot end before it is killed
            for child in psutil.Process(process.pid).children():
                child.kill()
            process.kill()
    assert count(database, Selection()) < rows
    with serving(home, env=QUIET) as (address, _):
        answer = pl.read_csv(io.BytesIO(send(address).raise_for_status().content))
    assert count(database, Selection()) == answer["decision_id"].n_unique() == rows
    ends = [answer["decision_id"][0], answer["decision_id"][-1]]
    assert [decision.id for decision in find(database, Selection(ends))] == ends
    assert breaches(database) == []
