"""The sign-in and the pages, as far as they need no browser."""

import re
import subprocess
import sys
import time
from html import unescape

import numpy as np
import pytest
from fastapi.testclient import TestClient

from solvent.api import sessions
from solvent.api.application import create_app
from solvent.reports.answer import Answer
from solvent.reports.form import WhatIfForm
from solvent.reports.what_if import what_if
from solvent.store import keys
from tests.stress.models import history_model, with_history

BROWSER = {"accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
OWN = {"origin": "http://127.0.0.1"}


def worker(catalogue, folder, **options):
    settings = catalogue.settings.model_copy(update={"database_url": f"sqlite:///{folder}/db"})
    return TestClient(create_app(settings), base_url="http://127.0.0.1", **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def site(catalogue, folder):
    with worker(catalogue, folder) as site:
        site.services = site.app.state.services
        keys.create(site.services.database, "first", ["read"])
        site.services.keyring.refresh()
        yield site


def sign_in(site, name, scopes, models=None, then="/"):
    secret = keys.create(site.services.database, name, scopes, models)
    site.services.keyring.refresh()
    form = {"key": f" {secret}\n", "then": then}
    answer = site.post("/sign-in", data=form, headers=OWN, follow_redirects=False)
    assert answer.status_code == 303
    assert secret not in answer.headers["set-cookie"]
    return answer


def test_a_sign_in_holds_on_another_worker_and_ends_with_its_key(site, catalogue, folder):
    cookie = sign_in(site, "ann", ["read"]).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    with worker(catalogue, folder, cookies=dict(site.cookies), root_path="/credit") as other:
        assert 'href="/credit/models/mortgage"' in other.get("/credit/").text
        other.cookies.clear()
        asked = other.get("/credit/models/bank?version=1", headers=BROWSER).text
        assert 'action="/credit/sign-in"' in asked
        assert 'value="/models/bank?version=1"' in asked
        secret = keys.create(site.services.database, "under", ["read"])
        other.app.state.services.keyring.refresh()
        behind_tls = {"origin": "https://127.0.0.1"}
        answer = other.post(
            "/credit/sign-in", data={"key": secret}, headers=behind_tls, follow_redirects=False
        )
        assert answer.headers["location"] == "/credit/"
        assert re.search("Path=/credit;.*Secure", answer.headers["set-cookie"])
    keys.revoke(site.services.database, "ann")
    site.services.keyring.refresh()
    assert site.get("/v1/models").status_code == 401


def test_a_changed_or_old_cookie_is_no_sign_in(site, monkeypatch):
    sign_in(site, "bob", ["read"])
    ((name, value),) = site.cookies.items()
    key_hash, until, signature = value.split(".")
    for wrong in (key_hash, f"{key_hash}.{int(until) + 1}.{signature}", "", "..", "é"):
        sent = {"cookie": f"{name}={wrong}".encode()}
        assert site.get("/v1/models", headers=sent).status_code == 401
    assert site.get("/v1/models").status_code == 200
    assert int(until) == pytest.approx(time.time() + 12 * 3600, abs=600)
    monkeypatch.setattr(sessions, "SECONDS", -1)
    old = {"cookie": f"{name}={site.services.keyring.sessions.issue(key_hash)}"}
    assert site.get("/v1/models", headers=old).status_code == 401


def test_a_sign_in_serves_no_other_site(site, mortgage):
    sign_in(site, "cat", ["score"])
    record = {"features": mortgage.scorer.schema.example}
    for headers, status in (
        (OWN, 200),
        ({"origin": "https://bank.example", "sec-fetch-site": "same-origin"}, 200),
        ({"origin": "https://bank.example", "x-forwarded-host": "bank.example"}, 200),
        ({}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://127.0.0.1:9"}, 403),
        (OWN | {"sec-fetch-site": "same-site"}, 403),
    ):
        answer = site.post("/v1/models/mortgage/score", json=record, headers=headers)
        assert answer.status_code == status, headers
    other = {"sec-fetch-site": "cross-site"}
    assert site.get("/", headers=other | {"sec-fetch-dest": "document"}).status_code == 200
    assert site.get("/", headers=other | {"sec-fetch-dest": "iframe"}).status_code == 403
    site.cookies.clear()
    assert [site.post(p, headers=other).status_code for p in ("/sign-in", "/sign-out")] == [403] * 2


def test_a_sign_in_leads_only_to_this_service(site):
    for k, then in enumerate(("//bank.example", "/\\bank.example", "https://a.example", "/\t/a")):
        assert sign_in(site, f"dan{k}", ["read"], then=then).headers["location"] == "/"


def test_pages_keep_to_a_keys_scopes_and_models(site, mortgage):
    sign_in(site, "eve", ["score"])
    record = {"id": "e", "features": mortgage.scorer.schema.example}
    decision = site.post("/v1/models/mortgage/score", json=record, headers=OWN).json()
    assert "/report" not in site.get("/models/mortgage").text
    for name, scopes, models, status in (
        ("fay", ["score"], None, 404),
        ("gus", ["audit"], ["bank"], 404),
        ("hal", ["audit"], None, 200),
    ):
        sign_in(site, name, scopes, models)
        for wanted in (decision["decision_id"], "e"):
            assert site.get("/decisions", params={"id": wanted}).status_code == status
    assert "mortgage" not in site.get("/").text
    sign_in(site, "hub", ["override"])
    found = [site.get(f"/decisions?id={id}").status_code for id in (decision["decision_id"], "e")]
    assert found == [200, 404]
    sign_in(site, "ida", ["read"], ["bank"])
    assert site.get("/models/mortgage").status_code == 403
    assert "Score a file" not in site.get("/models/bank").text


def test_a_browser_gets_a_page_for_every_error_and_a_program_json(site):
    sign_in(site, "jon", ["score"])
    java = {"accept": "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"}
    for method, path, status in (
        ("GET", "/nothing", 404),
        ("GET", "/models/<b>x", 404),
        ("GET", "/models/bank?version=x", 422),
        ("GET", "/metrics", 403),
        ("GET", "/v1/models/bank/score", 405),
        ("POST", "/v1/models/bank/score", 422),
    ):
        answer = site.request(method, path, headers=BROWSER | OWN)
        assert (answer.status_code, answer.headers["content-type"][:9]) == (status, "text/html")
        assert "<b>x" not in answer.text
        assert site.request(method, path, headers=java | OWN).json()["status"] == status


@pytest.mark.parametrize("typed", ["0,62", "nan", "1e999", '"><i>'])
def test_a_box_that_holds_no_number_is_named_and_kept(client, mortgage, typed):
    form = dict(WhatIfForm.typical(mortgage.scorer.schema).typed) | {"0.dsti": typed}
    answer = client.post("/models/mortgage", data=form)
    kept = re.search(r'name="0.dsti" value="([^"]*)"[^>]* aria-invalid', answer.text)
    assert (answer.status_code, unescape(kept[1])) == (422, typed)


def test_earlier_periods_are_typed_as_they_are_sent():
    scorer = history_model()
    sent = with_history(scorer, back=[1])
    typed = {
        WhatIfForm.box(name, lag): str(value)
        for lag, row in enumerate([sent["features"], *sent["history"]])
        for name, value in row.items()
    }
    assert (
        what_if(scorer, WhatIfForm(scorer.schema, typed).record()).result
        == what_if(scorer, sent).result
    )


def test_each_change_crosses_the_cut_off_and_the_waterfall_ends_at_the_pd(mortgage):
    scorer, random, changes = mortgage.scorer, np.random.default_rng(0), 0
    for dsti, ltv in random.uniform((0.1, 0.3), (0.8, 1.2), (6, 2)).tolist():
        features = scorer.schema.example | {"dsti": dsti, "ltv": ltv}
        answer = what_if(scorer, {"features": features})
        assert answer.waterfall[-1].pd == pytest.approx(answer.result["pd"])
        assert int(answer.place(answer.result["pd"]) * 10) + 1 == answer.result["grade"]
        for change in answer.changes:
            changes += 1
            after = what_if(scorer, {"features": features | change.to}).result
            assert after["label"] != answer.result["label"]
    assert changes >= 6


def test_a_long_waterfall_gathers_the_small_fields():
    shap = {"base": -2.0, "values": {f"f{k}": k / 100 for k in range(15)}}
    steps = Answer({}, {"shap": shap}, None).waterfall
    assert (steps[0].name, steps[-1].name) == ("f14", "5 other fields")
    assert steps[-1].shap == pytest.approx(0.1)
    assert (steps[0].left, steps[-1].left + steps[-1].width) == pytest.approx((0, 1))


def test_the_pages_need_no_matplotlib():
    code = "import sys, solvent.api.pages; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
