import json
import secrets

from tests.support import browser_page, serving


def test_try_it_out_works_unedited_with_no_internet(catalogue, client):
    with serving(catalogue.settings.home) as (address, _), browser_page() as (page, outside):
        page.goto(f"{address}/docs")
        for name in ("mortgage", "bank"):
            route = page.locator(f"#operations-{name}-score_{name}")
            route.locator(".opblock-summary").click()
            route.get_by_role("button", name="Try it out").click()
            sent = json.loads(route.locator("textarea").input_value())
            with page.expect_response(f"**/{name}/score*") as answered:
                route.get_by_role("button", name="Execute").click()
            assert route.locator(".live-responses-table .response td").first.inner_text() == "200"
            # Another process, started afresh, gives the very same result.
            here = client.post(f"/v1/models/{name}/score", json=sent).json()
            assert answered.value.json() | {"decision_id": ""} == here | {"decision_id": ""}
            assert here["warnings"] == []
    assert outside == []


def test_each_model_has_typed_fields(client):
    features = client.get("/openapi.json").json()["components"]["schemas"]["mortgage_features"]
    assert features["properties"]["age"]["type"] == ["number", "null"]
    assert features["properties"]["age"]["minimum"] == 18
    assert "south" in features["properties"]["region"]["description"]
    assert set(features["required"]) == set(features["properties"])


def test_a_key_works_from_the_authorize_button(catalogue, tmp_path):
    key = secrets.token_hex(16)
    env = {"SOLVENT_API_KEY": key, "SOLVENT_DATABASE_URL": f"sqlite:///{tmp_path}/solvent.db"}
    with serving(catalogue.settings.home, env=env) as (address, _), browser_page() as (page, _):
        page.goto(f"{address}/docs")
        page.locator(".auth-wrapper .authorize").click()
        assert "mortgage" not in page.content()
        page.locator(".modal-ux input").fill(key)
        page.locator(".modal-ux .authorize").click()
        page.locator(".modal-ux .btn-done").click()
        route = page.locator("#operations-mortgage-score_mortgage")
        route.locator(".opblock-summary-control").click()
        route.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/mortgage/score*") as answered:
            route.get_by_role("button", name="Execute").click()
        assert answered.value.status == 200
