"""A backup restores whole: elsewhere, onto other servers, and after an upgrade."""

import shutil
import sqlite3
import stat
import zipfile
from contextlib import closing, contextmanager

import polars as pl
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.backup import tables
from solvent.backup.restoring import restore
from solvent.backup.saving import back_up
from solvent.errors import ConflictError, InputError
from solvent.lifecycle.promotion import promote
from solvent.lifecycle.registration import register
from solvent.registry import transfer
from solvent.registry.catalogue import Catalogue
from solvent.registry.runs import Run
from solvent.settings import Settings
from solvent.store import keys
from solvent.store.database import Database
from tests.conftest import NO_REPORT
from tests.faults.load import QUIET, Load, assert_stored
from tests.servers import mlflow_server
from tests.support import ROOT, serving

KEY = "k" * 24


@contextmanager
def client_of(settings):
    headers = {"authorization": f"Bearer {KEY}"}
    with TestClient(create_app(settings), base_url="http://127.0.0.1", headers=headers) as client:
        yield client


def rows_of(settings):
    found = sa.MetaData()
    with closing(Database(settings)) as database, database.reading() as connection:
        found.reflect(connection)
        return {
            name: sorted(map(tuple, connection.execute(table.select())), key=repr)
            for name, table in found.tables.items()
        }


def models_of(settings):
    return {
        name: (listed.aliases, {n: (v.uid, v.created) for n, v in listed.versions.items()})
        for name, listed in Catalogue(settings).listing().items()
    }


def score(client, trained, version):
    record = {"id": "Łukasz", "features": trained.scorer.schema.example}
    headers = {"idempotency-key": str(version)}
    return client.post(f"/v1/models/test/score?version={version}", json=record, headers=headers)


@pytest.fixture(scope="module")
def pilot(tmp_path_factory, rivals):
    """A backup of a home that is gone. Version 2 decided, and was then deleted from MLflow."""
    folder = tmp_path_factory.mktemp("pilot")
    settings = Settings(home=folder / "home", database_url=None, access_log=False)
    catalogue = Catalogue(settings)
    for trained in (rivals[0], rivals[1]):
        register(catalogue, trained, files=NO_REPORT)
    register(catalogue, rivals[1], files=NO_REPORT, children=[Run("rival", {"c": 1}, {"auc": 0.7})])
    promote(catalogue, "test", 3, force=True)
    promote(catalogue, "test", 1, force=True, alias="challenger")
    keys.adopt(catalogue.database, KEY)
    with client_of(settings) as client:
        answers = {n: score(client, rivals[0], n).raise_for_status().json() for n in (1, 2, 3)}
        file = pl.DataFrame([rivals[0].scorer.schema.example] * 20).write_csv()
        client.post("/v1/models/test/batch", content=file).raise_for_status()
        outcomes = {"outcomes": [{"id": "Łukasz", "default": True}]}
        client.post("/v1/models/test/outcomes", json=outcomes).raise_for_status()
    catalogue.registry.mlflow.delete_model_version("test", "2")
    back_up(settings, folder / "backup")
    made = folder / "backup", rows_of(settings), models_of(settings), answers
    settings.home.rename(folder / "moved")
    return made


def assert_works_as_before(pilot, solvent, rivals):
    _, rows, models, answers = pilot
    assert (rows_of(Settings()), models_of(Settings())) == (rows, models)
    assert solvent("audit", "verify").status == 0
    assert solvent("replay", *(answer["decision_id"] for answer in answers.values())).status == 0
    with client_of(Settings(access_log=False)) as client:
        assert client.get("/v1/models", headers={"authorization": ""}).status_code == 401
        retried = score(client, rivals[0], 3)
        assert (retried.json(), retried.headers["idempotent-replayed"]) == (answers[3], "true")
        assert client.get("/v1/models/test/report?version=1").text == NO_REPORT["report.html"]
    assert register(Catalogue(), rivals[0], files=NO_REPORT).version == 4


def test_a_restore_elsewhere_keeps_everything(pilot, home, database_url, solvent, rivals):
    ran = solvent("restore", pilot[0])
    assert "2 versions of 1 model" in ran.out, ran.err
    assert_works_as_before(pilot, solvent, rivals)
    assert not (pilot[0].parent / "home").exists()
    assert {stat.S_IMODE(p.stat().st_mode) for p in (pilot[0], home / "seal.key")} == {0o600}

    mlflow = Catalogue().registry.mlflow
    (child,) = mlflow.search_runs([Catalogue().registry.experiment()], "params.c = '1'")
    assert child.data.tags["mlflow.parentRunId"] == mlflow.get_model_version("test", "3").run_id
    assert "not empty" in solvent("restore", pilot[0]).err


def test_a_home_can_be_moved(pilot, home, solvent, rivals):
    shutil.copytree(pilot[0].parent / "moved", home)
    for uid, _ in pilot[2]["test"][1].values():
        Catalogue().cache.discard(uid)
    assert_works_as_before(pilot, solvent, rivals)
    assert not (pilot[0].parent / "home").exists()
    assert back_up(Settings(), home.parent / "again").without_files == ()
    assert not (pilot[0].parent / "home").exists()


@pytest.mark.parametrize("step", [(transfer, "_restore_version"), (tables, "_copy")])
def test_a_restore_that_was_cut_short_can_be_run_again(pilot, home, monkeypatch, step):
    whole = getattr(*step)

    def interrupted(*arguments):
        whole(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr(*step, interrupted)
        restore(Settings(), pilot[0])
    restore(Settings(), pilot[0])
    assert (rows_of(Settings()), models_of(Settings())) == pilot[1:3]
    registry = Catalogue().registry
    assert len(registry.mlflow.search_runs([registry.experiment()])) == 4


def test_another_model_of_that_name_or_another_secret_stops_a_restore(pilot, versions, home):
    before = models_of(Settings())
    with pytest.raises(ConflictError, match="another model named 'test'"):
        restore(Settings(), pilot[0])
    assert not (home / "seal.key").exists()
    (home / "seal.key").write_text("x" * 24)
    with pytest.raises(ConflictError, match="another secret"):
        restore(Settings(), pilot[0])
    assert (models_of(Settings()), (home / "seal.key").read_text()) == (before, "x" * 24)


def test_a_secret_from_the_environment_stays_out_of_the_backup(
    home, tmp_path, monkeypatch, solvent
):
    monkeypatch.setenv("SOLVENT_SEAL_SECRET", secret := "s3cret" * 4)
    keys.create(Database(Settings()), "loans", ["score"])
    file = tmp_path / "backup"
    assert "SOLVENT_SEAL_SECRET" in solvent("backup", file).out
    with zipfile.ZipFile(file) as archive:
        assert not any(secret.encode() in archive.read(name) for name in archive.namelist())
    monkeypatch.setenv("SOLVENT_HOME", str(tmp_path / "other"))
    monkeypatch.delenv("SOLVENT_SEAL_SECRET")
    assert "Set SOLVENT_SEAL_SECRET" in solvent("restore", file).err
    assert solvent("audit", "verify").status == 1
    monkeypatch.setenv("SOLVENT_SEAL_SECRET", secret)
    assert solvent("audit", "verify").status == 0


def test_a_damaged_file_restores_nothing_and_no_other_file_is_overwritten(pilot, home, tmp_path):
    whole, file = pilot[0].read_bytes(), tmp_path / "damaged"
    middle = len(whole) // 2
    for content in (
        b"",
        b"a,b\n",
        whole[:-50],
        whole[:middle] + bytes(200) + whole[middle + 200 :],
    ):
        file.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            restore(Settings(), file)
        assert [*home.glob("*")] == []
    restore(Settings(), pilot[0])
    with pytest.raises(InputError, match="not a backup"):
        back_up(Settings(), home / "solvent.db")


def test_a_database_of_the_first_release_is_saved_unchanged_and_restored_upgraded(
    home, tmp_path, solvent, monkeypatch
):
    home.mkdir()
    shutil.copy(ROOT / "tests/formats/1/solvent.db", home)
    assert solvent("backup", tmp_path / "backup").status == 0
    with closing(sqlite3.connect(home / "solvent.db")) as old:
        assert old.execute("SELECT * FROM alembic_version").fetchall() == [("0001_tables",)]
        ids = [id for (id,) in old.execute("SELECT id FROM decisions")]
    monkeypatch.setenv("SOLVENT_HOME", str(tmp_path / "new"))
    assert solvent("restore", tmp_path / "backup").status == solvent("audit", "verify").status == 0
    exported = solvent("decisions", "export").out
    assert ids
    assert [id for id in ids if id not in exported] == []


@pytest.mark.faults
def test_a_pilot_moves_to_postgresql_and_an_mlflow_server_and_back(
    pilot, home, postgres, tmp_path, monkeypatch, solvent, rivals
):
    with mlflow_server(tmp_path / "mlflow") as (address, _), monkeypatch.context() as production:
        production.setenv("SOLVENT_DATABASE_URL", postgres.new_database())
        production.setenv("MLFLOW_TRACKING_URI", address)
        assert solvent("restore", pilot[0]).status == 0
        assert solvent("backup", tmp_path / "second").status == 0
        assert_works_as_before(pilot, solvent, rivals)
    monkeypatch.setenv("SOLVENT_HOME", str(tmp_path / "third"))
    assert solvent("restore", tmp_path / "second").status == 0
    assert_works_as_before(pilot, solvent, rivals)


@pytest.mark.faults
def test_a_backup_under_load_holds_all_that_was_answered_before_it(
    database_url, versions, home, rivals, tmp_path, monkeypatch, solvent
):
    with serving(home, env=QUIET) as (address, _), Load(address, rivals[0], pause=0.005) as load:
        load.until(200, count=500)
        before = load.answered
        assert solvent("backup", tmp_path / "backup").status == 0
        load.until(200)
    assert load.statuses == {200}
    monkeypatch.delenv("SOLVENT_DATABASE_URL")
    monkeypatch.setenv("SOLVENT_HOME", str(tmp_path / "restored"))
    assert solvent("restore", tmp_path / "backup").status == solvent("audit", "verify").status == 0
    assert_stored(before)
