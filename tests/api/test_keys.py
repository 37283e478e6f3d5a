"""What a key reaches, and for how long."""

import json
import time

import polars as pl
import pytest
from fastapi.testclient import TestClient

from solvent.api.access import Access
from solvent.api.application import create_app
from solvent.errors import InputError
from solvent.lifecycle.promotion import promote
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.samples import SAMPLES
from solvent.store import keys
from tests.conftest import NO_REPORT
from tests.support import train_on


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def key_of(service, name, scopes, **limits):
    services = service.app.state.services
    secret = keys.create(services.database, name, scopes, **limits)
    services.keyring.refresh()
    return bearer(secret)


@pytest.fixture
def own_service(home, database_url):
    return TestClient(create_app(), base_url="http://127.0.0.1")


def test_an_admin_may_do_all_but_approve():
    admin = Access("ada", frozenset({"admin"}))
    assert [scope for scope in keys.SCOPES if not admin.has(scope)] == ["approve"]


def test_a_key_can_be_held_to_named_models(service, bank):
    held = key_of(service, "branch", ["score", "read"], models=["bank"])
    record = {"features": bank.scorer.schema.example}
    assert service.post("/v1/models/bank/score", json=record, headers=held).status_code == 200
    refusals = {
        (answer.status_code, answer.text)
        for name in ("mortgage", "unknown")
        for answer in (
            *(service.post(f"/v1/models/{name}/{r}", headers=held) for r in ("score", "jobs")),
            *(service.get(f"/v1/models/{name}{r}", headers=held) for r in ("", "/monitoring")),
        )
    }
    assert [status for status, _ in refusals] == [403]
    for page in ("/", "/v1/models", "/openapi.json"):
        text = service.get(page, headers=held).text
        assert ("bank" in text, "mortgage" in text) == (True, False)
    assert service.get("/metrics", headers=held).status_code == 403


def test_a_mistyped_model_is_pointed_out(versions, solvent, monkeypatch):
    monkeypatch.setattr(keys, "REFRESH_SECONDS", 0)
    versions().listing()
    assert "Did you mean 'test'?" in solvent("keys", "create", "loans", "--model", "tset").err
    assert solvent("keys", "change", "loans", "--model", "test").err == ""


def test_only_an_admin_decides_with_a_version_that_was_never_champion(
    versions, own_service, rivals
):
    record = {"features": rivals[0].scorer.schema.example}

    def statuses(key, version):
        bodies = {"score": record, "stress": record, "batch": {"records": [record]}}
        return {
            service.post(f"/v1/models/test/{r}?version={version}", json=b, headers=key).status_code
            for r, b in bodies.items()
        }

    with own_service as service:
        loans, admin = key_of(service, "loans", ["score", "read"]), key_of(service, "a", ["admin"])
        promote(versions(), "test", 2, force=True, alias="challenger")
        assert (statuses(loans, 2), statuses(admin, 2), statuses(loans, 9)) == ({403}, {200}, {404})
        assert service.get("/v1/models/test/report?version=2", headers=loans).status_code == 200
        for version in (2, 1):
            promote(versions(), "test", version, force=True)
        assert statuses(loans, 2) == {200}


def test_rare_categories_are_shown_nowhere_and_fields_need_a_key(home):
    frame = SAMPLES["sme"](rows=1500, seed=1).frame
    employers = ["Lone Trader"] + ["Nine Ltd"] * 9 + ["Mill", "Mine"] * 745
    trained = train_on(
        frame.with_columns(employer=pl.Series(employers)), model={"learners": ["logistic"]}
    )
    register(Catalogue(), trained, files=NO_REPORT)
    with TestClient(create_app(), base_url="http://127.0.0.1") as service:
        key = key_of(service, "loans", ["score"])
        for page in ("/openapi.json", "/v1/models", "/v1/models/test"):
            text = service.get(page, headers=key).text
            assert [name for name in sorted({*employers}) if name in text] == ["Mill", "Mine"]
        for headers in ({}, bearer("guess")):
            document = service.get("/openapi.json", headers=headers).json()
            assert "/v1/models/{name}/score" in document["paths"]
            assert "employer" not in json.dumps(document)


def test_a_rotated_key_keeps_its_name_and_overlaps_with_the_old(
    service, solvent, bank, monkeypatch
):
    monkeypatch.setattr(keys, "REFRESH_SECONDS", 0)

    def command(*arguments):
        ran = solvent("keys", *arguments)
        assert ran.status == 0, ran.err
        service.app.state.services.keyring.refresh()
        return ran.out.strip()

    def score(secret):
        record = {"features": bank.scorer.schema.example}
        headers = bearer(secret) | {"idempotency-key": "1"}
        return service.post("/v1/models/bank/score", json=record, headers=headers)

    first = command("create", "loans", "--model", "bank", "--expires", "2999-01-01")
    answer = score(first).raise_for_status().json()
    second = command("rotate", "loans")
    assert score(first).json() == score(second).json() == answer
    third = command("rotate", "loans", "--overlap", "0")
    assert [score(secret).status_code for secret in (first, second, third)] == [401, 401, 200]
    command("revoke", "loans")
    fourth = command("rotate", "loans")
    assert [score(secret).status_code for secret in (third, fourth)] == [401, 200]
    assert "2999-01-01" in command("list")
    command("change", "loans", "--model", "mortgage")
    assert score(fourth).status_code == 403
    command("change", "loans", "--all-models", "--expires", "never")
    assert (score(fourth).status_code, "2999" in command("list")) == (200, False)
    command("change", "loans", "--scope", "audit")
    assert score(fourth).status_code == 403
    assert solvent("audit", "verify").status == 0


def test_a_key_expires_by_the_clock_with_no_word_from_the_database(service, monkeypatch):
    now = time.time()
    key = key_of(service, "trial", ["read"], expires=now + 60)
    assert service.get("/v1/models", headers=key).status_code == 200
    monkeypatch.setattr(time, "time", lambda: now + 61)
    assert service.get("/v1/models", headers=key).status_code == 401
    with pytest.raises(InputError, match="--expires"):
        keys.rotate(service.app.state.services.database, "trial", overlap=0)


@pytest.mark.parametrize(
    "command",
    [
        "decisions purge --borrower 7 --yes",
        "decisions export",
        "replay --model loans",
        "promotions",
        "promote loans 1",
        "monitor loans",
        "report loans",
        "audit verify",
        "audit head",
        "keys list",
        "keys revoke loans",
        "keys rotate loans",
        "backup backup",
    ],
)
def test_a_mistyped_home_is_an_error_and_is_not_created(home, solvent, command, monkeypatch):
    monkeypatch.chdir(home.parent)
    ran = solvent(*command.split())
    needs_no_home = command in ("promote loans 1", "report loans")  # given an MLflow server
    assert ran.status == 1
    assert ("no model 'loans'" if needs_no_home else str(home)) in ran.err
    assert [*home.parent.iterdir()] == []
