"""Whatever happens to the registry or a bundle, no request fails."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, takewhile

import httpx2
import psutil
import pytest

from solvent.lifecycle.promotion import promote
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.store.promotions import history
from tests.conftest import NO_REPORT
from tests.faults.load import QUIET, Load, assert_stored, get, shows
from tests.servers import mlflow_server
from tests.support import serving

pytestmark = pytest.mark.faults


def test_fifty_promotions_under_load(versions, home, rivals):
    catalogue = versions()
    with serving(home, "--workers", "2", env=QUIET) as (address, _):
        shows(address, "solvent_workers 2.0")
        with Load(address, rivals[0], callers=8, pause=0.01) as load:
            for k in range(50):
                promote(catalogue, "test", version := 2 - k % 2)
                load.until(200, version)
            shows(address, 'alias="champion",model="test",version="1"} 2.0')
    assert load.statuses == {200}
    assert len({(d["model"]["version"], d["pd"]) for d in load.answered.values()}) == 2
    assert [p.version for p in history(catalogue.database)] == [1, *[2, 1] * 25]
    assert_stored(load.answered)


def test_a_batch_keeps_one_version_through_promotions(versions, home, rivals):
    catalogue, seen = versions(), set()
    batch = {"records": [{"features": rivals[0].scorer.schema.example}] * 5000}
    with serving(home, env=QUIET) as (address, _), ThreadPoolExecutor(1) as pool:
        url = f"{address}/v1/models/test/batch"
        for _ in range(2):
            sent = pool.submit(httpx2.post, url, json=batch, timeout=300)
            for version in takewhile(lambda _, sent=sent: not sent.done(), cycle((2, 1))):
                promote(catalogue, "test", version)
                shows(address, f'alias="champion",model="test",version="{version}"')
            results = sent.result().json()["results"]
            seen.add((len(results), len({(r["model"]["version"], r["pd"]) for r in results})))
    assert seen == {(5000, 1)}


def test_a_real_mlflow_server_corrupt_hanging_and_down(
    home, rivals, postgres, tmp_path, monkeypatch
):
    """Models are trained in one home and served from another, as on two machines."""
    monkeypatch.setenv("SOLVENT_DATABASE_URL", postgres.new_database())
    monkeypatch.setenv("SOLVENT_SEAL_SECRET", "one-secret-for-both-machines")
    served, state = tmp_path / "served", tmp_path / "mlflow"
    with mlflow_server(state) as (uri, group):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        catalogue = Catalogue()
        for trained in (*rivals, rivals[0]):
            register(catalogue, trained, files=NO_REPORT)
        newest = max(state.rglob("arrays.npz"), key=lambda path: path.stat().st_mtime)
        newest.write_bytes(newest.read_bytes()[:-1] + b"?")

        with serving(served, env=QUIET) as (address, process), Load(address, rivals[0], 2) as load:
            catalogue.registry.set_alias("test", 3)
            shows(address, "solvent_refused_versions 1.0")
            load.until(200, version=1)
            catalogue.registry.set_alias("test", 2)
            load.until(200, version=2)
            assert psutil.Process(process.pid).memory_info().rss < 400 << 20

            os.killpg(group, signal.SIGSTOP)
            shows(address, "solvent_registry_down 1.0")
            load.until(200, version=2)
            os.killpg(group, signal.SIGCONT)
            shows(address, "solvent_registry_down 0.0")

            os.killpg(group, signal.SIGKILL)
            shows(address, "solvent_registry_down 1.0")
            load.until(200, version=2)
        assert load.statuses == {200}

    with serving(served, env=QUIET) as (address, _), Load(address, rivals[0], 2, 0.02) as again:
        again.until(200, version=2)
        assert get(address, "/v1/models/test/report?version=1").status_code == 200
        with mlflow_server(state, httpx2.URL(uri).port):
            promote(catalogue, "test", 1)
            again.until(200, version=1)
    assert again.statuses == {200}
    assert_stored(load.answered | again.answered)
