"""Swagger UI, tried as it comes."""

import json

import pytest

from tests.browser.looking import PHONE, opened

pytestmark = pytest.mark.slow
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def tried(page, site, operation):
    page.goto(f"{site.address}/docs")
    route = page.locator(f"#operations-{operation}")
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    return route


def executed(page, route):
    with page.expect_response("**/v1/**") as answered:
        route.get_by_role("button", name="Execute").click()
    assert route.locator(".live-responses-table .response td").first.inner_text() == "200"
    return answered.value


def with_file(route, path):
    route.get_by_label("Request content type").select_option("multipart/form-data")
    route.locator("input[type=file]").set_input_files(path)


def accept(route, media):
    route.locator(".response-control-media-type--accept-controller select").select_option(media)


def downloaded(page, route):
    with page.expect_download() as download:
        route.get_by_role("link", name="Download file").click()
    return download.value


@pytest.mark.parametrize("name", ["mortgage", "bank"])
def test_try_it_out_works_unedited(page, site, name):
    route = tried(page, site, f"{name}-score_{name}")
    sent = json.loads(route.locator("textarea").input_value())
    here = site.client.post(f"/v1/models/{name}/score", json=sent).json()
    assert executed(page, route).json() | {"decision_id": ""} == here | {"decision_id": ""}
    assert here["warnings"] == []


@pytest.mark.parametrize("action", ["score", "batch", "stress", "scenarios", "lifetime"])
def test_the_example_for_any_model_works_too(page, site, action):
    answer = executed(page, tried(page, site, f"any_model-{action}"))
    assert '"error":"' not in answer.text()


def test_the_authorize_button_is_the_same_sign_in_and_outlasts_a_reload(stranger, site):
    page = stranger
    page.goto(f"{site.address}/docs")
    page.locator(".auth-wrapper .authorize").click()
    assert "mortgage" not in page.content()
    page.locator(".modal-ux input").fill(site.key)
    page.locator(".modal-ux .authorize").click()
    page.locator("#operations-mortgage-score_mortgage").wait_for()
    executed(page, tried(page, site, "mortgage-score_mortgage"))
    assert page.goto(f"{site.address}/models/mortgage").status == 200


@pytest.mark.parametrize(
    "media", [None, XLSX, "application/vnd.apache.parquet", "application/gzip"]
)
def test_a_file_sent_to_batch_is_a_download(page, site, book, media, tmp_path):
    with_file(route := tried(page, site, "mortgage-batch_mortgage"), book)
    if media:
        accept(route, media)
    executed(page, route)
    assert opened(downloaded(page, route), tmp_path)["pd"].between(0, 1).sum() == 3000


def test_long_json_is_a_download_too(page, site, book):
    with_file(route := tried(page, site, "mortgage-batch_mortgage"), book)
    accept(route, "application/json")
    executed(page, route)
    assert len(json.loads(downloaded(page, route).path().read_text())["results"]) == 3000


def test_a_file_is_shocked_by_the_edited_example_and_gives_a_report(page, site, book, tmp_path):
    with_file(route := tried(page, site, "mortgage-scenarios_mortgage"), book)
    assert route.locator("[data-param-name=plan]").count() == 0
    box = route.locator("[data-property-name=plan] textarea")
    plan = json.loads(box.input_value())
    plan["scenarios"][0] = {"name": "mine", "shift": {"ltv": 0.125}}
    box.fill(json.dumps(plan))
    page.wait_for_timeout(1000)  # Swagger takes what is typed only after a pause
    accept(route, "text/html")
    executed(page, route)
    page.screenshot(path=tmp_path / "swagger.png")
    downloaded(page, route).save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert "mine (ltv +0.125)" in page.locator(".box").inner_text()


def test_a_shock_that_is_edited_before_the_file_is_chosen_is_kept(page, site, book):
    route = tried(page, site, "mortgage-scenarios_mortgage")
    box = route.locator("textarea")
    box.fill(box.input_value().replace("up a fifth", "edited"))
    with_file(route, book)
    page.wait_for_timeout(1000)
    assert executed(page, route).json()["scenarios"][0]["name"] == "edited"


def test_a_decisions_id_may_be_pasted_with_a_space(page, site):
    decision = executed(page, tried(page, site, "mortgage-score_mortgage")).json()["decision_id"]
    route = tried(page, site, "audit_trail-get_decision")
    route.get_by_placeholder("decision_id").fill(f"{decision} ")
    page.wait_for_timeout(1000)
    assert executed(page, route).json()["decision_id"] == decision


def test_it_fits_a_phone(page, site, tmp_path):
    page.set_viewport_size(PHONE)
    executed(page, tried(page, site, "mortgage-score_mortgage"))
    page.screenshot(path=tmp_path / "phone.png")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
