"""Whatever happens to the process or the database, a 200 is a stored decision."""

import json
import random
import resource
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import psutil
import pytest

from tests.faults.load import QUIET, Load, assert_stored, get, shows
from tests.servers import Postgres, eventually
from tests.support import serving

pytestmark = pytest.mark.faults


def assert_clear(reply):
    assert reply.retry_after == "1"
    assert "database" in reply.document["detail"]
    assert "Nothing was decided" in reply.document["detail"]


def test_twenty_kills_lose_nothing(database_url, versions, home, rivals):
    versions().load("test")
    answered, moments = {}, random.Random(0)
    for _ in range(20):
        with (
            serving(home, env=QUIET) as (address, process),
            Load(address, rivals[0], callers=8, pause=0) as load,
        ):
            load.until(200)
            time.sleep(moments.uniform(0, 0.2))
            process.kill()
        assert load.statuses <= {200, 0}
        answered |= load.answered
    assert_stored(answered)


def test_postgresql_stopped_frozen_and_started(versions, home, rivals, monkeypatch):
    with Postgres() as server:
        monkeypatch.setenv("SOLVENT_DATABASE_URL", server.new_database())
        env = QUIET | {"SOLVENT_STORE_TIMEOUT": "2"}
        with serving(home, env=env) as (address, _), Load(address, rivals[0]) as load:
            load.until(200)
            server.stop()
            assert_clear(load.until(503))
            eventually(lambda: get(address, "/readyz").status_code == 503)
            shows(address, "solvent_store_down 1.0")
            server.start()
            load.until(200)
            with server.frozen():
                assert_clear(load.until(503, count=4))
            load.until(200)
        assert load.statuses == {200, 503}
        assert_stored(load.answered)


def test_a_full_disk(small_disk, versions, home, rivals, monkeypatch):
    monkeypatch.setenv("SOLVENT_DATABASE_URL", f"sqlite:///{small_disk}/solvent.db")
    with serving(home, env=QUIET) as (address, _), Load(address, rivals[0]) as load:
        load.until(200)
        with pytest.raises(OSError, match="No space"):
            (small_disk / "ballast").write_bytes(bytes(64 << 20))
        assert_clear(load.until(503))
        (small_disk / "ballast").unlink()
        load.until(200)
    assert load.statuses == {200, 503}
    assert_stored(load.answered)


def test_no_file_can_grow(versions, home, rivals):
    """Not the database, and not the cache, the metrics or the log."""
    with serving(home) as (address, process), Load(address, rivals[0]) as load:
        load.until(200)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        assert_clear(load.until(503))
        assert "solvent_requests_total" in get(address, "/metrics").text
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        load.until(200)
    assert load.statuses == {200, 503}
    assert_stored(load.answered)


def test_sigterm_finishes_the_requests_in_flight(versions, home, rivals):
    body = json.dumps({"features": rivals[0].scorer.schema.example}).encode()
    head = b"POST /v1/models/test/score HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    with serving(home, env=QUIET) as (address, process), Load(address, rivals[0]) as load:
        with socket.create_connection(("127.0.0.1", httpx2.URL(address).port), 60) as slow:
            slow.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body))
            assert slow.recv(100).startswith(b"HTTP/1.1 100")
            load.until(200)
            process.terminate()
            load.until(0, count=4)
            slow.sendall(body)
            status, _, answer = slow.makefile("rb").read().partition(b"\r\n\r\n")
        process.wait(60)
    assert status.startswith(b"HTTP/1.1 200")
    assert load.statuses == {200, 0}
    assert_stored(load.answered | {json.loads(answer)["decision_id"]: json.loads(answer)})


def test_overload_is_refused_at_once_in_bounded_memory(versions, home, rivals):
    """With the database locked, the callers who got in stay in, and all others must be refused."""
    env = QUIET | {"SOLVENT_MAX_REQUESTS": "16", "SOLVENT_STORE_TIMEOUT": "300"}
    with (
        serving(home, env=env) as (address, process),
        Load(address, rivals[0], callers=64) as load,
        closing(sqlite3.connect(home / "solvent.db", 60, isolation_level=None)) as holder,
    ):
        eventually(lambda: load.answered)
        holder.execute("BEGIN IMMEDIATE")
        load.until(503, count=500)
        before = psutil.Process(process.pid).memory_info().rss
        refusal = load.until(503, count=5000)
        assert psutil.Process(process.pid).memory_info().rss < before + (20 << 20)
        assert (refusal.retry_after, "overloaded" in refusal.document["detail"]) == ("1", True)
        assert get(address, "/healthz").status_code == 200
        count = len(load.answered)
        holder.execute("ROLLBACK")
        eventually(lambda: len(load.answered) > count + 100)
    assert load.statuses == {200, 503}
    assert_stored(load.answered)


def test_two_workers_share_idempotency_and_metrics(database_url, versions, home, rivals):
    record = {"features": rivals[0].scorer.schema.example}
    with (
        serving(home, "--workers", "2", env=QUIET) as (address, _),
        httpx2.Client(base_url=address, headers={"connection": "close"}, timeout=120) as fresh,
    ):
        shows(address, "solvent_workers 2.0")

        def send(k):
            headers = {"idempotency-key": str(k // 8)}
            return fresh.post("/v1/models/test/score", json=record, headers=headers).json()

        with ThreadPoolExecutor(8) as pool:
            ids = [answer["decision_id"] for answer in pool.map(send, range(400))]
        assert ids == [ids[k // 8 * 8] for k in range(400)]
        assert len(set(ids)) == len(fresh.get("/v1/decisions").json()["decisions"]) == 50
        line = '{method="POST",route="/v1/models/{name}/score",status="200"} 400.0'
        eventually(lambda: all(line in fresh.get("/metrics").text for _ in range(10)))
