import json
import re
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from solvent.api.access import rule_of
from solvent.api.application import create_app
from solvent.errors import InputError
from solvent.settings import Settings
from solvent.store import keys
from tests.api.test_keys import bearer
from tests.servers import eventually
from tests.support import serving

SCORE = "/v1/models/mortgage/score"
OPEN = {"/healthz", "/readyz", "/docs", "/openapi.json", "/sign-in"}


def test_every_route_refuses_a_missing_revoked_or_under_scoped_key(service):
    database = service.app.state.services.database
    secrets = {scope: keys.create(database, scope, [scope]) for scope in keys.SCOPES}
    revoked = keys.create(database, "former", ["admin"])
    keys.revoke(database, "former")
    eventually(lambda: service.get("/", headers=bearer(revoked)).status_code == 401)
    walked = 0
    for route in iter_route_contexts(service.app.routes):
        if route.path in OPEN:
            assert service.get(route.path).status_code == 200
        elif route.methods and not route.path.startswith(("/docs/", "/sign-out")):
            scopes, path = rule_of(route.endpoint).scopes, re.sub("{.*?}", "x", route.path)
            assert hasattr(route.endpoint, "rule"), f"{route.path} states no scope"
            for method in route.methods - {"HEAD"}:
                for headers in ({}, bearer(revoked), bearer("guess")):
                    assert service.request(method, path, headers=headers).status_code == 401, path
                for scope, secret in secrets.items():
                    status = service.request(method, path, headers=bearer(secret)).status_code
                    allowed = scope in scopes or (scope == "admin" and scopes != {"approve"})
                    assert (status != 403) == allowed, (path, scope)
                    assert status not in (401, 500), path
                walked += 1
    assert walked >= 15


def test_keys_are_made_and_revoked_without_a_restart(service, solvent, mortgage):
    record = {"features": mortgage.scorer.schema.example}
    secret = solvent("keys", "create", "loans", "--scope", "score,read").out.strip()
    eventually(lambda: service.post(SCORE, json=record).status_code == 401)
    decided = service.post(SCORE, json=record, headers=bearer(secret)).json()["decision_id"]
    assert service.get(f"/v1/decisions/{decided}", auth=("", secret)).json()["caller"] == "loans"
    assert service.post(SCORE, json=record, auth=("", secret)).status_code == 401
    assert (
        secret
        not in repr(keys.every(service.app.state.services.database)) + solvent("keys", "list").out
    )
    assert "There is a key" in solvent("keys", "create", "loans").err
    assert solvent("keys", "revoke", "loans").status == 0
    eventually(lambda: service.get("/", headers=bearer(secret)).status_code == 401)
    assert service.get("/").status_code == 401


def test_the_environment_s_key_can_be_replaced_and_stays_revoked(database):
    keys.adopt(database, "a" * 24)
    keys.revoke(database, "environment")
    keys.adopt(database, "a" * 24)
    assert keys.every(database)[0].revoked
    keys.adopt(database, "b" * 24)
    assert [(k.hash, k.revoked) for k in keys.every(database)] == [(keys.hashed(b"b" * 24), None)]
    with pytest.raises(InputError, match="api_key") as refusal:
        Settings(api_key="hunter2")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "bank.example"}, 403),
        ({"host": "127.0.0.1.bank.example"}, 403),
        ({"origin": "https://bank.example"}, 403),
        ({"origin": "null"}, 403),
        ({"x-forwarded-for": "192.0.2.1"}, 403),
    ],
)
def test_without_a_key_only_this_machine_is_served(client, headers, status):
    assert client.get("/v1/models", headers=headers).status_code == status


def test_another_address_needs_a_key(client, home, solvent, monkeypatch):
    """No socket is opened: the test client only tells the application which address was called."""
    assert client.get("http://192.0.2.1/", headers={"host": "localhost"}).status_code == 403
    monkeypatch.setattr("uvicorn.run", lambda *_, **__: pytest.fail("it started"))
    assert "needs a key" in solvent("serve", "--host", "0.0.0.0").err
    monkeypatch.setattr(sys, "argv", ["/bin/uvicorn", "solvent.api:app", "--host=0.0.0.0"])
    with pytest.raises(InputError, match="needs a key"), TestClient(create_app()):
        pass


def test_a_body_past_the_limit_is_refused_with_or_without_its_length(client):
    for content in (b" " * 2**21, iter([b" " * 2**21])):
        assert client.post(SCORE, content=content).status_code == 413


def test_an_upload_that_stalls_gives_up_its_place(catalogue):
    env = {"SOLVENT_READ_TIMEOUT": "0.5", "SOLVENT_MAX_UPLOADS": "1"}
    with serving(catalogue.settings.home, env=env) as (address, _):
        for _ in range(2):  # the second would get 503 if the first had kept the only place
            with closing(HTTPConnection(address.removeprefix("http://"), timeout=60)) as caller:
                caller.request("POST", "/v1/models/bank/batch", b"a", {"Content-Length": 2**21})
                assert caller.getresponse().status == 408


def test_logs_are_json_with_the_request_s_id_and_no_borrower(
    catalogue, mortgage, capfd, monkeypatch
):
    def fail(*_):
        raise ValueError("secret")

    record = {"id": "secret", "features": mortgage.scorer.schema.example | {"region": "secret"}}
    app = create_app(Settings(home=catalogue.settings.home))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        sent = [client.post(SCORE, json=record), client.get("/v1/decisions?borrower=secret")]
        sent.append(client.get("/secret"))
        monkeypatch.setattr("solvent.serving.microbatch.documents", fail)
        sent.append(client.post(SCORE, json=record))
    text = capfd.readouterr().err
    lines = [json.loads(line) for line in text.splitlines()]
    assert [(line["request_id"], line["status"]) for line in lines if "status" in line] == [
        (r.headers["x-request-id"], status)
        for r, status in zip(sent, (200, 200, 404, 500), strict=True)
    ]
    assert "ValueError" in text
    assert "secret" not in text
