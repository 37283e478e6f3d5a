"""Whatever happens to a worker or to their master, the port is served or is free."""

import gzip
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import polars as pl
import psutil
import pytest

from tests.faults.load import QUIET, Load, assert_stored, get, shows
from tests.servers import Postgres, eventually
from tests.support import free_port, serving

pytestmark = pytest.mark.faults


def workers_of(master):
    found = set()
    for child in psutil.Process(master.pid).children():
        with suppress(psutil.Error):
            if "--multiprocessing-fork" in child.cmdline():
                found.add(child)
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_killed_worker_is_replaced_and_workers_end_with_their_master(
    database_url, versions, home, rivals
):
    versions().load("test")
    with serving(home, "--workers", "2", env=QUIET) as (address, master):
        shows(address, "solvent_workers 2.0")
        with Load(address, rivals[0], pause=0.01) as load:
            for _ in range(3):
                before = workers_of(master)
                max(before, key=psutil.Process.create_time).kill()
                eventually(lambda before=before: workers_of(master) - before, seconds=10)
                load.until(200)
            before = workers_of(master)
            master.send_signal(signal.SIGHUP)
            eventually(lambda: len(workers_of(master) - before) == 2)
            load.until(200)
        family = psutil.Process(master.pid).children(recursive=True)
        master.kill()
        eventually(lambda: all(map(has_ended, family)), seconds=20)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", httpx2.URL(address).port))
    assert_stored(load.answered)


def test_a_worker_that_dies_while_the_database_is_down_comes_back_with_it(
    versions, home, rivals, monkeypatch
):
    with Postgres() as server:
        monkeypatch.setenv("SOLVENT_DATABASE_URL", server.new_database())
        versions().load("test")
        env = QUIET | {"SOLVENT_STORE_TIMEOUT": "2"}
        with serving(home, "--workers", "2", env=env) as (address, master):
            shows(address, "solvent_workers 2.0")
            server.stop()
            killed, survivor = first = workers_of(master)
            killed.kill()
            (replacement,) = eventually(lambda: workers_of(master) - first)
            eventually(lambda: has_ended(replacement))
            assert get(address, "/readyz").status_code == 503
            server.start()
            survivor.kill()
            with Load(address, rivals[0], pause=0.01) as load:
                load.until(200)
            assert master.poll() is None
        assert master.returncode == 0
        assert_stored(load.answered)


def test_a_service_whose_workers_cannot_start_ends_with_an_error(versions, home):
    (home / "metrics").touch()  # where a worker needs a folder
    command = [sys.executable, "-m", "solvent", "serve", "--workers=2", f"--port={free_port()}"]
    ran = subprocess.run(command, env=os.environ, capture_output=True, text=True, timeout=300)
    assert (ran.returncode, "could not start" in ran.stderr) == (1, True)


def test_every_link_has_the_prefix_of_a_proxy(versions, home, rivals):
    """The proxy strips it, so requests come without it."""
    file = pl.DataFrame([rivals[0].scorer.schema.example]).write_csv()
    with serving(home, "--root-path", "credit/", env=QUIET) as (address, _):
        place = httpx2.post(f"{address}/v1/models/test/jobs", content=file, timeout=120)
        assert place.headers["location"] == f"/credit/v1/jobs/{place.json()['id']}"
        job = place.headers["location"].removeprefix("/credit")
        assert eventually(lambda: get(address, job).json()["result"]) == f"/credit{job}/result"
        assert get(address, "/openapi.json").json()["servers"] == [{"url": "/credit"}]
        assert "'/credit/openapi.json'" in get(address, "/docs").text
        assert get(address, "/static-offline-docs/swagger-ui.css").status_code == 200


def test_small_files_that_unpack_to_much_are_taken_in_turn(versions, home, rivals):
    rows = [{"note": f"{k:032000}", **rivals[0].scorer.schema.example} for k in range(3000)]
    file = gzip.compress(pl.DataFrame(rows).write_csv().encode())
    env = QUIET | {"SOLVENT_MAX_UNPACKED_MB": "100"}
    with serving(home, env=env) as (address, _), Load(address, rivals[0], 1, 0.02) as load:

        def send(_):
            url = f"{address}/v1/models/test/scenarios"
            return httpx2.post(url, content=file, timeout=300).status_code

        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(send, range(4))) == {200, 503}
        load.until(200)
    assert load.statuses == {200}
