"""MLflow as it really is: shared with other teams, edited by people, upgraded and down."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
import sqlalchemy as sa
from alembic import command
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.errors import NotFoundError, UnavailableError
from solvent.lifecycle.registration import register
from solvent.registry import client
from solvent.registry.catalogue import Catalogue
from solvent.registry.sync import WorkerCatalogue
from solvent.serving.live import LiveModels
from solvent.settings import Settings
from tests.conftest import NO_REPORT
from tests.support import free_port


def mlflow_of(catalogue):
    from mlflow import MlflowClient  # after Solvent, which turns its telemetry off

    return MlflowClient(catalogue.settings.tracking_uri, catalogue.settings.registry_uri)


def test_other_teams_models_are_ignored(versions):
    theirs = mlflow_of(versions())
    for name in (f"churn{k}" for k in range(10)):
        theirs.create_registered_model(name)
        theirs.create_model_version(name, "file:///nowhere")
        theirs.set_registered_model_alias(name, "champion", "1")
    models = LiveModels(versions())
    models.refresh()
    assert ([*models.catalogue.known], [*models.champions], models.refused) == (
        ["test"],
        ["test"],
        {},
    )


def test_an_edit_between_two_pages_hides_no_version(versions):
    theirs, seen = mlflow_of(versions()), []

    def one_at_a_time(condition, _, **options):
        page = theirs.search_model_versions(condition, 1, **options)
        theirs.update_model_version("test", "2", description=f"edit {len(seen)}")
        return page

    for version in client.pages(one_at_a_time, "name = 'test'"):
        seen.append(int(version.version))
    assert seen == [1, 2]


def test_a_model_that_a_search_misses_is_still_listed(versions):
    catalogue = versions()
    before = catalogue.listing()["test"]
    for number in ("1", "2"):
        mlflow_of(catalogue).delete_model_version_tag("test", number, "learners")
    assert catalogue.listing()["test"].aliases == before.aliases == {"champion": 1}


def test_a_command_follows_an_alias_at_once_and_needs_no_mlflow_until_it_moves(versions):
    for number in (2, 1, 2):
        mlflow_of(versions()).set_registered_model_alias("test", "champion", str(number))
        assert versions().load("test").version == number
    code = "import sys, solvent; print(solvent.load('test').version, 'mlflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 False\n"
    mlflow_of(versions()).delete_registered_model_alias("test", "champion")
    with pytest.raises(NotFoundError, match="no champion"):
        versions().load("test")


def test_one_process_fills_the_cache_for_every_worker(versions):
    def syncing():
        children = psutil.Process().children()
        return {c.pid for c in children if "solvent.registry.sync" in c.cmdline()}

    others = syncing()
    with closing(WorkerCatalogue(Settings())) as one, closing(WorkerCatalogue(Settings())) as two:
        assert (one.load("test").version, two.load("test", 2).version) == (1, 2)
        with pytest.raises(NotFoundError, match="now another model"):
            two.load("test", 2, "0" * 16)
        assert len(syncing() - others) == 1
    assert not syncing() - others


def test_training_works_after_the_experiment_was_deleted(home, rivals):
    register(catalogue := Catalogue(), rivals[0], files=NO_REPORT)
    theirs = mlflow_of(catalogue)
    theirs.delete_experiment(theirs.get_experiment_by_name("solvent").experiment_id)
    assert register(catalogue, rivals[1], files=NO_REPORT).version == 2


def test_the_registry_can_be_elsewhere(home, rivals, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{tmp_path / 'registry.db'}")
    register(Catalogue(), rivals[0], files=NO_REPORT)
    assert Catalogue().load("test").version == 1
    monkeypatch.delenv("MLFLOW_REGISTRY_URI")
    assert Catalogue().listing() == {}


def test_a_local_store_of_an_older_mlflow_is_upgraded(home):
    from mlflow.store.db import utils

    home.mkdir()
    engine = sa.create_engine(uri := Settings().tracking_uri)
    utils._initialize_tables(engine)
    engine.dispose()
    command.downgrade(utils._get_alembic_config(uri), "-1")
    assert Catalogue().listing() == {}
    with closing(sqlite3.connect(home / "mlflow.db")) as upgraded:
        (revision,) = upgraded.execute("SELECT version_num FROM alembic_version").fetchone()
    assert revision == utils._get_latest_schema_revision()
    assert len([*home.glob("mlflow-before-*.db")]) == 1


def test_no_password_is_shown_while_mlflow_is_down(home, monkeypatch, capfd):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ada:s3cret@127.0.0.1:{free_port()}")
    with pytest.raises(UnavailableError) as down:
        Catalogue().load("test")
    with TestClient(create_app(), base_url="http://127.0.0.1") as service:
        answer = service.post("/v1/models/test/score?version=1", json={})
    logged = "".join(capfd.readouterr())
    assert (answer.status_code, "MLflow failed" in logged) == (503, True)
    assert "s3cret" not in f"{down.getrepr(style='native')}{answer.text}{logged}"
