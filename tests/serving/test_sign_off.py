"""With sign-off on, no door decides with a version that nobody has approved."""

import os
import pty
import re
import select
import subprocess
import sys
import time

import polars as pl
import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.audit.decisions import Origin
from solvent.batch import job_files
from solvent.batch.jobs import work
from solvent.batch.parts import ScoreOptions
from solvent.errors import UnavailableError
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.serving.live import LiveModels
from solvent.settings import Settings
from solvent.store import approvals, jobs, keys, promotions
from solvent.store.approvals import NotApprovedError, SignOff
from solvent.store.database import Database
from solvent.store.decisions import Selection, count
from tests.conftest import NO_REPORT
from tests.monitoring.trail import breaches
from tests.servers import Postgres

MODEL = "/v1/models/test"


@pytest.fixture
def catalogue_of(versions, monkeypatch):
    monkeypatch.setenv("SOLVENT_REQUIRE_APPROVAL", "true")
    return versions


def sign(catalogue, version):
    uid = catalogue.uid("test", version)
    approvals.record(catalogue.database, "test", version, uid, "cro", SignOff(comment="Reviewed"))


def served(models):
    models.refresh()
    return models.champions["test"].version if models.champions else None


def moved(catalogue, models, version):
    """As someone would in MLflow itself."""
    catalogue.registry.set_alias("test", version)
    return served(models)


def test_every_route_refuses_a_version_until_it_is_approved(catalogue_of, database_url, rivals):
    catalogue, record = catalogue_of(), {"features": rivals[0].scorer.schema.example}
    said, file = {"version": 1, "comment": "Fit for use"}, pl.DataFrame(record["features"])
    app = create_app(Settings(poll_seconds=600, access_log=False))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        assert client.post(f"{MODEL}/approvals", json=said).status_code == 403  # no key at all
        admin, cro, other = (
            {"authorization": f"Bearer {keys.create(catalogue.database, *terms)}"}
            for terms in (("ada", ["admin"]), ("cro", ["approve"]), ("sme", ["approve"], ["sme"]))
        )
        app.state.services.keyring.refresh()
        bodies = {
            "score": {"json": record},
            "stress": {"json": record},
            "batch": {"json": {"records": [record]}},
            "jobs": {"content": file.write_csv()},
        }

        def statuses(query):
            sent = (
                client.post(f"{MODEL}/{r}{query}", headers=admin, **b) for r, b in bodies.items()
            )
            return {answer.status_code for answer in sent}

        assert statuses("") == statuses("?version=1") == statuses("?version=2") == {409}
        assert count(catalogue.database, Selection()) == 0
        assert client.get(f"{MODEL}/report?version=2", headers=cro).status_code == 200
        for body, key, status in (
            (said, admin, 403),
            (said, other, 403),
            (said | {"comment": " "}, cro, 422),
            (said | {"version": 9}, cro, 404),
            (said, cro, 201),
            (said, cro, 201),
        ):
            assert client.post(f"{MODEL}/approvals", json=body, headers=key).status_code == status
        app.state.services.models.refresh()
        assert statuses("?version=2") == {409}
        del bodies["jobs"]
        assert statuses("") == statuses("?version=1") == {200}
        (listed,) = client.get(f"{MODEL}/approvals", headers=admin).json()["approvals"]
    assert (listed["version"], listed["approver"], listed["comment"]) == (1, "cro", "Fit for use")
    assert not breaches(catalogue.database)


def test_the_home_page_and_the_log_say_which_champion_waits(catalogue_of, caplog):
    said = "Version 1 of test is not served until it is approved."
    app = create_app(Settings(poll_seconds=600, access_log=False))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        assert said in re.sub("<.*?>", "", client.get("/").text)
        app.state.services.models.refresh()
        assert caplog.messages.count(said) == 1
        sign(catalogue_of(), 1)
        app.state.services.models.refresh()
        assert "until it is approved" not in client.get("/").text


def test_the_last_approved_champion_serves_on_every_replica(catalogue_of, database_url, tmp_path):
    catalogue = catalogue_of()
    models = LiveModels(catalogue_of())
    assert served(models) is None
    sign(catalogue, 1)
    assert served(models) == moved(catalogue, models, 2) == 1
    elsewhere = Settings(home=tmp_path / "new", MLFLOW_TRACKING_URI=catalogue.settings.tracking_uri)
    assert served(LiveModels(catalogue_of())) == served(LiveModels(Catalogue(elsewhere))) == 1
    assert moved(catalogue, models, None) is None
    assert moved(catalogue, models, 2) is served(LiveModels(catalogue_of())) is None
    sign(catalogue, 2)
    assert served(models) == 2


def test_turning_it_on_does_not_keep_what_was_serving(versions):
    assert served(LiveModels(versions())) == 1
    assert served(LiveModels(Catalogue(Settings(require_approval=True)))) is None


def test_an_approval_is_not_for_another_model_with_the_same_number(catalogue_of, rivals, tmp_path):
    sign(catalogue_of(), 1)
    swapped = Catalogue(Settings(MLFLOW_TRACKING_URI=f"sqlite:///{tmp_path / 'other.db'}"))
    register(swapped, rivals[1], files=NO_REPORT)
    models = LiveModels(swapped)
    assert served(models) is None
    with pytest.raises(NotApprovedError):
        models.version("test", 1)


def test_a_restart_with_mlflow_down(catalogue_of, home):
    catalogue, models = catalogue_of(), LiveModels(catalogue_of())
    sign(catalogue, 1)
    assert served(models) == moved(catalogue, models, 2) == 1
    models.for_review("test", 2)  # so it is in the cache

    class Unreachable(Catalogue):
        def listing(self):
            raise UnavailableError("MLflow does not answer.")

    restarted = LiveModels(Unreachable())
    assert (served(restarted), restarted.registry_up) == (1, False)
    with pytest.raises(NotApprovedError):
        restarted.version("test", 2)


@pytest.mark.faults
def test_with_the_database_down(catalogue_of, monkeypatch):
    with Postgres() as server:
        monkeypatch.setenv("SOLVENT_DATABASE_URL", server.new_database())
        catalogue, models = catalogue_of(), LiveModels(catalogue_of())
        sign(catalogue, 1)
        assert served(models) == 1
        server.stop()
        assert moved(catalogue, models, 2) == models.version("test", 1).version == 1
        with pytest.raises(UnavailableError):
            models.version("test", 2)
        server.start()
        assert served(models) == 1
        assert [move.version for move in promotions.history(catalogue.database)] == [1, 2]


def test_a_job_from_before_it_was_turned_on_fails(versions, database_url):
    catalogue = versions()
    scorer = catalogue.load("test")
    upload = job_files.JobUpload(catalogue.database, scorer, ScoreOptions(), Origin("shop", "r"))
    upload.write(pl.DataFrame(scorer.schema.example).write_csv().encode())
    upload.finish()
    upload.queue()
    strict = Database(Settings(require_approval=True))
    work(strict, jobs.claim(strict, "worker", 60))
    job = jobs.find(strict, upload.job.id)
    assert (job.state, job.error) == ("failed", str(NotApprovedError.of("test", 1)))
    assert count(strict, Selection()) == 0


def test_the_command_takes_a_key_in_force(catalogue_of, database_url, solvent, monkeypatch):
    database, command = catalogue_of().database, ("approve", "test", 2, "--comment", "Minute 14")
    assert "SOLVENT_KEY" in solvent(*command).err
    assert "not served until" in solvent("promote", "test", 2).out
    revoked, brief = (keys.create(database, name, ["approve"]) for name in ("left", "brief"))
    keys.revoke(database, "left")
    keys.change(database, "brief", expires=time.time() + 0.2)
    time.sleep(0.2)
    held = keys.create(database, "sme", ["approve"], ["sme"])
    for secret in ("wrong", revoked, brief, held, keys.create(database, "ada", ["admin"])):
        monkeypatch.setenv("SOLVENT_KEY", secret)
        assert solvent(*command).status == 1
    assert solvent("approvals").out == "No approval is recorded.\n"
    monkeypatch.setenv("SOLVENT_KEY", keys.create(database, "cro", ["approve"]))
    assert solvent(*command).out == "Version 2 of 'test' is approved by cro.\n"
    assert solvent("approvals").out.split()[-5:] == ["test", "2", "cro", "Minute", "14"]
    assert served(LiveModels(catalogue_of())) == 2


@pytest.mark.slow
def test_a_key_that_is_typed_at_a_terminal_is_not_shown(catalogue_of, monkeypatch):
    secret = keys.create(catalogue_of().database, "cro", ["approve"])
    monkeypatch.delenv("SOLVENT_KEY", raising=False)
    command = [sys.executable, "-m", "solvent", "approve", "test", "2", "--comment", "Minute 14"]
    (screen, terminal), shown = pty.openpty(), b""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        try:
            for awaited, typed in ((b"Key: ", f"{secret}\n"), (b"approved by cro", "")):
                while awaited not in shown:
                    assert select.select([screen], [], [], 120)[0], shown
                    shown += os.read(screen, 4096)
                os.write(screen, typed.encode())
            assert process.wait(120) == 0
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)
    assert secret.encode() not in shown
