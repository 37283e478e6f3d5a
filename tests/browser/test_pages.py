"""The analyst's pages."""

import io
import re

import pandas as pd
import pytest

from tests.browser.looking import faults_at_each_width, opened

pytestmark = pytest.mark.slow


def score(page, **values):
    for name, value in values.items():
        page.locator(f"[name='0.{name}']").fill(str(value))
    page.get_by_role("button", name="Score", exact=True).focus()
    with page.expect_navigation():
        page.keyboard.press("Enter")


def example(site, name):
    spec = site.client.get("/openapi.json").json()
    body = spec["paths"][f"/v1/models/{name}/score"]["post"]["requestBody"]
    return body["content"]["application/json"]["example"]


def last_decision(site):
    page = {"next": None}
    while True:
        asked = {"limit": 1000} | ({"after": page["next"]} if page["next"] else {})
        if not (page := site.client.get("/v1/decisions", params=asked).json())["next"]:
            return page["cursor"]


def test_one_sign_in_by_keyboard_serves_every_page(stranger, site, tmp_path):
    page = stranger
    page.goto(f"{site.address}/")
    assert faults_at_each_width(page, tmp_path / "sign-in") == []
    for key in ("wrong", site.key):
        page.wait_for_function("() => document.activeElement.id === 'key'")
        page.keyboard.type(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert page.get_by_role("alert").count() == (key == "wrong")
    assert page.locator("article h2 a").all_inner_texts() == ["bank", "loans", "mortgage", "small"]
    page.locator("article:last-child [data-health] .light").wait_for()
    assert faults_at_each_width(page, tmp_path) == []
    page.locator("article", has_text="mortgage").get_by_role("link", name="Validation").click()
    assert "Validation report: mortgage" in page.locator("h1").inner_text()
    page.goto(f"{site.address}/v1/models/mortage/report")
    assert "Did you mean 'mortgage'?" in page.get_by_role("alert").inner_text()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Your key").wait_for()
    assert page.goto(f"{site.address}/models/mortgage").status == 401


def test_a_form_on_another_site_cannot_use_the_sign_in(page, site):
    """Another port is the hard case: the browser does send the cookie."""
    form = f'<form method="post" action="{site.address}/v1/models/mortgage/batch"><button>'
    other = "http://127.0.0.1:8088/made-by-the-test"
    page.route(other, lambda route: route.fulfill(body=form, content_type="text/html"))
    page.goto(other)
    page.get_by_role("button").click()
    assert "only this service's own pages" in page.get_by_role("alert").inner_text()


def test_a_what_if_draws_the_services_answer_and_records_nothing(page, site, tmp_path):
    record, typed = example(site, "mortgage"), {"dsti": 0.62, "ltv": 0.95}
    record["features"] |= typed | {"income": None}
    expected = site.client.post("/v1/models/mortgage/score", json=record).json()
    signed = {"version": 1, "comment": "Read <b>all</b> of the report."}
    site.client.post("/v1/models/mortgage/approvals", json=signed).raise_for_status()
    before = last_decision(site)
    page.goto(f"{site.address}/models/mortgage")
    said = page.locator(".approval").inner_text()
    assert re.fullmatch(rf"Approved by analyst on [\d-]+: {signed['comment']}", said)
    score(page, **typed, income="")
    assert page.locator("#pd").inner_text() == f"{expected['pd']:.2%}"
    assert page.locator("#outcome").inner_text().lower() == expected["action"] != "approve"
    assert page.locator("#reasons li").all_inner_texts() == [r["text"] for r in expected["reasons"]]
    grade, mark = page.locator(".scale [aria-current]"), page.locator(".scale b").bounding_box()
    assert grade.inner_text() == str(expected["grade"])
    assert abs(grade.bounding_box()["x"] - mark["x"]) < mark["width"]
    assert page.locator(".track span").count() == len(expected["shap"]["values"])
    assert faults_at_each_width(page, tmp_path) == []

    advised = page.locator("#changes tr:last-child b").all()
    promised = page.locator("#changes tr:last-child td").all_inner_texts()[1:]
    score(page, **{value.get_attribute("data-field"): value.inner_text() for value in advised})
    assert [page.locator(part).inner_text() for part in ("#pd", "#outcome")] == promised
    assert promised[1] in ("Approve", "Refer")
    assert promised[1].lower() != expected["action"]
    score(page, arrears=3)
    assert page.locator("#outcome").inner_text() == "Decline"
    assert page.locator("#reasons li").first.inner_text() == "<i>Arrears</i>"
    assert last_decision(site) == before


def test_a_loan_gets_its_lifetime_curve(page, site, tmp_path):
    sent = {"records": [example(site, "loans")]}
    curve = site.client.post("/v1/models/loans/lifetime?curves=true", json=sent).json()["loans"]
    page.goto(f"{site.address}/models/loans")
    score(page)
    assert page.locator("#lifetime").inner_text() == f"{curve[-1]['cumulative_pd']:.2%}"
    assert len(page.locator("polyline").get_attribute("points").split()) == len(curve) + 1
    assert faults_at_each_width(page, tmp_path) == []


def test_a_systemic_model_s_page_scores_an_economy_and_leads_to_its_forecasts(page, site, tmp_path):
    expected = site.client.post("/v1/models/small/score", json=example(site, "small")).json()
    page.goto(f"{site.address}/models/small")
    assert "were followed by distress" in page.locator(".status").first.inner_text()
    score(page)
    assert page.locator("#pd").inner_text() == f"{expected['pd']:.2%}"
    assert faults_at_each_width(page, tmp_path) == []
    page.get_by_role("link", name="Forecasts and validation").click()
    page.get_by_text("Risk index by predictor group").first.wait_for()


def test_a_model_with_lags_takes_earlier_periods(page, site, tmp_path):
    record = example(site, "bank")
    page.goto(f"{site.address}/models/bank")
    page.get_by_text("1 year earlier").click()
    for name, value in record["history"][-1].items():
        if isinstance(value, float):
            record["history"][-1][name] = value * 0.7
            page.locator(f"[name='1.{name}']").fill(str(value * 0.7))
    score(page)
    expected = site.client.post("/v1/models/bank/score", json=record).json()
    assert f"{expected['points']:,.0f} points" in page.locator(".tiles").inner_text()
    assert faults_at_each_width(page, tmp_path) == []


def drop(page, name, text):
    make = "([n, t]) => { const d = new DataTransfer(); d.items.add(new File([t], n)); return d }"
    page.dispatch_event("h1", "drop", {"dataTransfer": page.evaluate_handle(make, [name, text])})


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "csv.gz"])
def test_a_file_that_is_dropped_comes_back_scored(page, site, book, kind, tmp_path):
    text = "".join(book.read_text().splitlines(keepends=True)[:41])
    expected = pd.read_csv(
        io.BytesIO(site.client.post("/v1/models/mortgage/batch", content=text).content)
    )
    page.goto(f"{site.address}/models/mortgage")
    page.get_by_label("Answer in").select_option(kind)
    with page.expect_download() as download:
        drop(page, "march.csv", text)
    assert download.value.suggested_filename == f"march_scored.{kind}"
    assert list(opened(download.value, tmp_path)["pd"]) == pytest.approx(list(expected["pd"]))


def test_a_file_that_is_refused_says_why(page, site):
    page.goto(f"{site.address}/models/mortgage")
    drop(page, "<b>.csv", "a,b\n1,2\n")
    said = page.locator("[role=status].red").inner_text()
    assert "<b>.csv was not scored" in said
    assert "dsti" in said


def test_a_decision_is_looked_up_by_its_id_or_its_borrowers(page, site, tmp_path):
    record = example(site, "mortgage") | {"id": "<b>7</b>"}
    made = [site.client.post("/v1/models/mortgage/score", json=record).json() for _ in range(2)]
    page.goto(f"{site.address}/models/mortgage")
    for wanted, found in ((f"{made[0]['decision_id']} ", "#pd"), ("<b>7</b>", "td a")):
        page.get_by_label("A decision's or a borrower's id").fill(wanted)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert page.locator(found).count() == (1 if found == "#pd" else 2)
    ruling = {"action": "decline", "reason": "<i>Fraud</i>"}
    site.client.post(f"/v1/decisions/{made[1]['decision_id']}/overrides", json=ruling)
    page.locator("td a").last.click()
    assert re.match("Overridden to decline .*<i>Fraud", page.locator(".override").inner_text())
    assert page.locator("#pd").inner_text() == f"{made[1]['pd']:.2%}"
    assert page.locator("dd").all_inner_texts()[:2] == [made[1]["decision_id"], "<b>7</b>"]
    assert faults_at_each_width(page, tmp_path) == []
    page.get_by_role("link", name="The applicant's notice").click()
    page.get_by_role("heading", name="Decision on your application").wait_for()
    assert faults_at_each_width(page, tmp_path / "notice") == []
