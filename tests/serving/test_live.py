import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.errors import UnavailableError
from solvent.lifecycle.promotion import promote
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.serving.live import LiveModels
from solvent.settings import Settings
from tests.conftest import NO_REPORT
from tests.monitoring.trail import marked
from tests.servers import eventually


def live():
    models = LiveModels(Catalogue())
    models.refresh()
    return models


def test_a_start_follows_the_registry_without_importing_mlflow(versions):
    live()
    promote(versions(), "test", 2)
    code = (
        "import sys; from fastapi.testclient import TestClient; from solvent.api import app\n"
        "with TestClient(app): print("
        "app.state.services.models.champion('test').version,"
        " {'mlflow', 'alembic', 'sklearn', 'pandas', 'matplotlib', 'scipy.stats'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 set()\n"


def test_a_worker_does_not_take_a_thread_for_each_of_the_host_s_cores(home):
    code = (
        "import threadpoolctl as t, fastapi.testclient as c; from solvent.api import app\n"
        "with c.TestClient(app): print({pool['num_threads'] for pool in t.threadpool_info()})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{1}\n"


def test_a_damaged_cache_is_fetched_again(versions):
    file = versions().cache.folder(versions().load("test").uid) / "bundle" / "model.json"
    file.write_bytes((good := file.read_bytes()).replace(b"0.", b"1.", 1))
    assert live().champion("test").version == 1
    assert file.read_bytes() == good


def test_a_damaged_champion_leaves_the_old_one_serving_and_can_be_rolled_back(home, rivals):
    catalogue = Catalogue()
    for trained in rivals:
        register(catalogue, trained, files=NO_REPORT)
    models = live()
    newest = max((home / "artifacts").rglob("arrays.npz"), key=lambda path: path.stat().st_mtime)
    newest.write_bytes(newest.read_bytes()[:-1] + b"?")
    catalogue.registry.set_alias("test", 2)
    models.refresh()
    assert (models.champion("test").version, len(models.refused)) == (1, 1)
    assert live().champion("test").version == 1
    promote(catalogue, "test", 1)
    models.refresh()
    assert not models.refused


def test_in_a_swapped_registry_the_same_number_is_another_model(versions, home, rivals):
    models = live()
    assert models.champion("test").bundle.threshold == rivals[0].bundle.threshold
    with versions().registry.mlflow._get_registry_client().store.engine.begin() as connection:
        for table in ("registered_model_aliases", "model_version_tags", "model_versions"):
            connection.execute(sa.text(f"DELETE FROM {table}"))
    assert register(versions(), rivals[1], files=NO_REPORT).version == 1
    models.refresh()
    for scorer in (models.champion("test"), models.version("test", 1), versions().load("test", 1)):
        assert scorer.bundle.threshold == rivals[1].bundle.threshold


def test_promotions_are_recorded_once_with_who_made_them(database_url, versions, solvent):
    workers = [live(), live()]
    assert solvent("promote", "test", 2).status == 0
    for step in (lambda: None, lambda: versions().registry.set_alias("test", 1)):
        step()
        for worker in workers:
            worker.refresh()
    rows = [line.split(maxsplit=6)[3:] for line in solvent("promotions").out.splitlines()[1:]]
    assert [row[1:3] for row in rows] == [["–", "1"], ["1", "2"], ["2", "1"]]
    assert ["@" in row[3] for row in rows] == [False, True, False]


def test_the_challenger_scores_in_the_shadow(database_url, versions, solvent, rivals):
    versions().load("test")
    assert "is the challenger" in solvent("promote", "test", 2, "--challenger").out
    record = {"features": rivals[0].scorer.schema.example}
    with TestClient(create_app(Settings(poll_seconds=0.1)), base_url="http://127.0.0.1") as client:
        decided = client.post("/v1/models/test/score", json=record).json()
        other = client.post("/v1/models/test/score?version=2", json=record).json()
        eventually(lambda: 'result="scored"} 1.0' in client.get("/metrics").text)
        shadows = marked(client.app.state.services.database, "shadow")
        assert shadows == {decided["decision_id"]: pytest.approx(other["pd"])}
        assert (decided["model"]["version"], decided["pd"] != other["pd"]) == (1, True)
        total = 1
        for count in (3, 2000):  # the larger is scored and stored by another process
            client.post("/v1/models/test/batch", json={"records": [record] * count})
            total += count
            line = f'result="scored"}} {total}.0'
            eventually(lambda line=line: line in client.get("/metrics").text)
        assert f'model="test",version="1"}} {total}.0' in client.get("/metrics").text
        assert solvent("promote", "test", 2, "--withdraw").status == 0
        eventually(lambda: not client.app.state.services.models.challengers)


def test_a_version_that_many_ask_for_is_loaded_once_and_few_wait_for_it(versions, monkeypatch):
    models, loads, go_on = live(), [], threading.Event()

    def slowly(*version, load=models.catalogue.load):
        loads.append(version)
        go_on.wait(60)
        return load(*version)

    monkeypatch.setattr(models.catalogue, "load", slowly)
    with ThreadPoolExecutor(12) as pool:
        asked = [pool.submit(models.version, "test", 2) for _ in range(12)]
        eventually(lambda: sum(future.done() for future in asked) == 4)
        assert models.version("test", 1).version == 1
        go_on.set()
    assert sum(isinstance(future.exception(), UnavailableError) for future in asked) == 4
    assert len(loads) == len({future.result() for future in asked if not future.exception()}) == 1
