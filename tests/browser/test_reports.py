"""Every report, on a desktop, on a phone and on paper."""

import tomllib

import polars as pl
import pytest

from solvent.reports.html import render
from solvent.reports.systemic import systemic_report
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.systemic.pipeline import analyse
from tests.browser.looking import faults_at_each_width
from tests.browser.test_pages import example
from tests.systemic.panels import quick_recipe, small_panel

pytestmark = pytest.mark.slow
HTML = {"accept": "text/html"}


@pytest.mark.parametrize("name", ["mortgage", "loans"])
def test_the_validation_report(page, site, name, tmp_path):
    page.goto(f"{site.address}/v1/models/{name}/report")
    assert page.locator("svg").count() >= 5
    assert faults_at_each_width(page, tmp_path) == []


def test_the_monitoring_page(page, site, tmp_path):
    sample = SAMPLES["mortgage"](rows=1500, seed=9).frame
    scored = site.client.post("/v1/models/mortgage/batch", content=sample.write_csv())
    ids = pl.read_csv(scored.content)["decision_id"]
    outcomes = pl.DataFrame([ids, sample["default"]]).write_csv()
    site.client.post("/v1/models/mortgage/outcomes", content=outcomes).raise_for_status()
    page.goto(f"{site.address}/v1/models/mortgage/monitoring")
    assert "Back-test of the grades" in page.locator("h3").all_inner_texts()
    assert {"PSI", "Herfindahl index", "Jeffreys p"} <= {*page.locator("dt").all_inner_texts()}
    findings = page.locator(".findings b").all_inner_texts()
    assert len(findings) == len(set(findings)) > 3
    assert faults_at_each_width(page, tmp_path) == []


def test_one_borrower_is_counted_in_the_singular(page, site):
    site.client.post("/v1/models/loans/score", json=example(site, "loans")).raise_for_status()
    page.goto(f"{site.address}/v1/models/loans/monitoring")
    assert page.locator(".period summary").inner_text().endswith("on 1 borrower")


def test_the_systemic_report(stranger, tmp_path):
    analysis = analyse(quick_recipe(tmp_path, small_panel()))
    stranger.set_content(systemic_report(analysis.results))
    assert faults_at_each_width(stranger, tmp_path) == []


def test_the_stress_report(stranger, site, book, tmp_path):
    plan = '{"scenarios": [{"name": "rates", "scale": {"dsti": 1.2}}], "critical": "ltv"}'
    route, text = "/v1/models/mortgage/scenarios", book.read_text()
    answer = site.client.post(route, content=text, params={"plan": plan}, headers=HTML)
    stranger.set_content(answer.raise_for_status().text)
    assert faults_at_each_width(stranger, tmp_path) == []


def test_the_report_on_expected_loss(stranger, site, tmp_path):
    plan = tomllib.loads((resource("models") / "plans/loans_plan.toml").read_text())
    typical = example(site, "loans")["features"]
    own = {"balance": 9000, "interest_rate": 0.07, "bureau_score_at_origination": 700}
    records = [
        {"features": typical | own | {"days_past_due": days, "channel": channel}}
        for days in (0, 0, 0, 0, 45, 120)
        for channel in ("branch", "broker")
    ]
    sent = plan | {"records": records}
    answer = site.client.post("/v1/models/loans/lifetime", json=sent, headers=HTML)
    stranger.set_content(answer.raise_for_status().text)
    assert faults_at_each_width(stranger, tmp_path) == []


@pytest.mark.parametrize("columns", [7, 8, 10, 12, 13, 16, 26])
def test_a_table_of_any_width_is_printed_whole(stranger, columns, tmp_path):
    stranger.set_content(render("page.html"))
    row = f"<tr><td>{'a_long_name' * 8}</td>{'<td>−12,345.67</td>' * (columns - 1)}</tr>"
    table = f'<div class="wide"><table>{row}</table></div>'
    stranger.evaluate("table => document.body.innerHTML = table", table)
    assert faults_at_each_width(stranger, tmp_path) == []
