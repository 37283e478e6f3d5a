import hashlib
import re

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from solvent.api.application import create_app
from solvent.fields.frames import from_frame
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.reports.validation.page import Report
from solvent.samples.mortgage import mortgage as mortgages
from solvent.training.candidate import fit_candidate
from solvent.training.learners import LEARNERS
from solvent.validation import benchmark
from solvent.validation.evidence import gather
from solvent.validation.verdict import findings
from tests.support import browser_page, dataset_of, public, train_on

LOGISTIC = {"learners": ["logistic"]}
UNPENALISED = LOGISTIC | {"settings": {"logistic": {"penalty": 0}}}
HOSTILE = "<script>document.title='run'</script>$x$ 中"


def loans(rows=3000, seed=0):
    return mortgages(rows, seed).frame


def table(log_odds, seed=0, **columns):
    y = np.random.default_rng(seed + 99).logistic(size=len(log_odds)) < log_odds
    return pl.DataFrame({**columns, "default": y.astype(int)}, nan_to_null=True)


def lights(trained):
    """The gravest light of each topic."""
    return {finding.topic: finding.light for finding in reversed(findings(gather(trained)))}


@pytest.fixture(scope="module")
def report(mortgage):
    return Report(mortgage)


def test_each_version_keeps_its_report_for_the_command_and_the_service(
    home, solvent, mortgage, tmp_path, monkeypatch
):
    catalogue = Catalogue()
    register(catalogue, mortgage)
    register(catalogue, mortgage, files={"report.html": "<p>Its own</p>"})
    monkeypatch.chdir(tmp_path)
    assert "mortgage-v1-report.html" in solvent("report", "mortgage").out
    page = (tmp_path / "mortgage-v1-report.html").read_bytes()
    assert b"Validation report: mortgage, version 1" in page
    manifest = catalogue.cache.folder(catalogue.load("mortgage", 1).uid) / "bundle/manifest.json"
    assert hashlib.sha256(manifest.read_bytes()).hexdigest().encode() in page

    assert solvent("report", "mortgage", "--version", 2, "-o", "own.html").status == 0
    assert (tmp_path / "own.html").read_text() == "<p>Its own</p>"
    assert "no version 3" in solvent("report", "mortgage", "--version", 3).err
    assert "Did you mean 'mortgage'?" in solvent("report", "mortage").err

    with TestClient(create_app(catalogue.settings), base_url="http://127.0.0.1") as client:
        served = client.get("/v1/models/mortgage/report")
        assert (served.content, served.headers["content-type"][:9]) == (page, "text/html")
        assert "default-src 'none'" in served.headers["content-security-policy"]
        assert client.get("/v1/models/mortgage/report?version=2").text == "<p>Its own</p>"
        assert client.get("/v1/models/mortgage/report?version=3").status_code == 404
        assert 'href="/v1/models/mortgage/report?version=1"' in client.get("/").text

    catalogue.registry.set_alias("mortgage", None)
    assert "mortgage-v2-report.html" in solvent("report", "mortgage").out


def test_the_figures_equal_outside_ones(report, mortgage):
    evidence, judged = report.evidence, mortgage.candidate.evaluation
    y, approved = judged.sample.y, judged.pd <= mortgage.bundle.threshold
    for group in evidence.segments[0].groups:
        at = (judged.context["region"] == group.name).to_numpy()
        assert group.auc.value == pytest.approx(roc_auc_score(y[at], judged.pd[at]))
    female = (judged.context["sex"] == "female").to_numpy()
    rates = sorted([approved[female].mean(), approved[~female].mean()])
    (impact,) = [group.impact for group in evidence.protected[0].groups if group.impact]
    assert impact.value == pytest.approx(rates[0] / rates[1])
    assert evidence.protected[0].groups[0].approved == approved[female].sum()

    scores = mortgage.scorer.score(from_frame(mortgage.scorer.schema, loans(5000, 7)))
    agreement = np.mean((scores.distance < 0) == scores.default)
    assert evidence.stress.agreement == pytest.approx(agreement, abs=0.02)
    assert evidence.effects.mean_shap == pytest.approx(abs(scores.shap.values).mean(0), abs=0.04)
    found, frame = evidence.profile.correlations, loans(12_000)
    ours = found.matrix[found.names.index("ltv"), found.names.index("rate")]
    assert ours == pytest.approx(spearmanr(frame["ltv"], frame["rate"])[0], abs=0.04)


def test_partial_dependence_is_the_mean_pd_at_a_value(report, mortgage):
    panel = next(p for p in report.evidence.effects.dependence if p.field.name == "dsti")
    for value, pd in list(zip(panel.values, panel.pd, strict=True))[::7]:
        rows = from_frame(mortgage.scorer.schema, loans().with_columns(dsti=value))
        assert pd == pytest.approx(mortgage.scorer.pd(rows.values).mean(), rel=0.15)


@pytest.mark.parametrize("holdout", [0.3, 0])
def test_the_benchmark_is_the_logistic_learner_on_the_same_rows(holdout, monkeypatch):
    sections = {"split": {"holdout": holdout}, "data": {"id": "loan_id"}}
    candidate = fit_candidate(dataset_of(loans(), **sections))
    theirs = fit_candidate(dataset_of(loans(), model=LOGISTIC, **sections)).evaluation.pd
    assert spearmanr(benchmark.benchmark_pd(candidate), theirs)[0] == pytest.approx(1)
    monkeypatch.setattr(benchmark, "MOST_ROWS", 1000)
    thinned = benchmark.benchmark_pd(candidate)
    assert spearmanr(thinned, theirs)[0] > 0.95
    assert thinned.mean() == pytest.approx(theirs.mean(), rel=0.1)


@pytest.mark.parametrize("shape", ["binned", "linear"])
def test_the_printed_points_add_up_to_the_served_ones(shape):
    frame = loans().drop("loan_id", "sex")
    frame = frame.with_columns(
        age=pl.when(pl.int_range(pl.len()) % 9 == 0).then(-9).otherwise("age")
    )
    model = {"learners": ["scorecard"], "settings": {"scorecard": {"shape": shape, "penalty": 5}}}
    trained = train_on(frame, model=model, fields={"age": {"special_codes": [-9]}})
    page = Report(trained).html().replace("−", "-")
    printed = {
        name: re.findall(r"<tr><td>(.*?)</td><td>(.*?)</td>", body)
        for name, body in re.findall(r"<th>(\w+)</th><th>Points(.*?)</table>", page, re.DOTALL)
    }

    def points(lines, value):
        label = "(missing)" if value is None else "code -9" if value == -9 else value
        for text, formula in lines:
            limits = [float(n) for n in re.findall(r"-?[\d.]+", text) if "code" not in text]
            low = limits[0] if limits and not text.startswith("under") else -np.inf
            high = limits[-1] if "under" in text else np.inf
            if text == label or (limits and not isinstance(label, str) and low <= value < high):
                level, *slope = formula.replace(",", "").split(" ", 1)
                return float(level) + sum(float(s[:-8].replace(" ", "")) * value for s in slope)
        raise AssertionError(f"No line holds {value}")

    base = float(re.search(r"Start from <b>(.*?)<", page)[1])
    some = frame.head(200)
    by_hand = [
        base + sum(points(lines, row[name]) for name, lines in printed.items())
        for row in some.iter_rows(named=True)
    ]
    served = trained.scorer.score(from_frame(trained.scorer.schema, some)).points
    assert by_hand == pytest.approx(served, abs=0.05)


def test_a_sound_model_passes_and_only_additive_ones_have_points(report):
    assert report.evidence.points is None
    sound = train_on(loans(8000), data={"protected": ["sex"]}, model=LOGISTIC)
    assert set(lights(sound).values()) == {"green"}


def test_noise_fails():
    x = np.random.default_rng(0).normal(size=2000)
    found = Report(train_on(table(np.full(2000, -2.0), x=x), model=LOGISTIC))
    assert (found.findings[0].topic, found.light) == ("Ranking", "red")
    assert "should not be used" in found.html()


def test_a_later_crisis_fails_calibration_and_stability():
    x, year = np.random.default_rng(0).normal(size=6000), np.repeat(np.arange(2018, 2024), 1000)
    frame = table(np.where(year < 2023, 2 * x - 3, 0.8 * x - 1), x=x, year=year)
    found = lights(train_on(frame, data={"time": "year"}, model=LOGISTIC))
    assert (found["Calibration"], found["Grades"], found["Stability"]) == ("red", "red", "amber")


def test_a_field_that_shifts_in_the_test_periods_is_named_with_its_index():
    year = np.repeat(np.arange(2019, 2024), 1000)
    steady, flag = (
        np.tile(np.linspace(-2, 2, 1000), 5),
        np.arange(5000) % np.where(year < 2023, 2, 5) == 0,
    )
    growth = np.repeat([2.0, 1.0, 3.0, 2.5, -1.0], 1000)
    frame = table(steady - 2, steady=steady, flag=flag.astype(int), growth=growth, year=year)
    evidence = gather(train_on(frame, data={"time": "year"}, model=LOGISTIC))
    assert [field.macro for field in evidence.trained.bundle.fields.fields] == [False, False, True]
    assert evidence.trained.candidate.dataset.periods == ("2019 to 2022", "2023")
    assert evidence.profile.shifts["flag"].psi == pytest.approx(0.3 * np.log(0.8 / 0.2))
    (found,) = [finding for finding in findings(evidence) if finding.topic == "Population"]
    assert (found.light, found.text.partition(" in ")[2]) == ("amber", "flag (PSI 0.42).")


def test_a_proxy_a_mispriced_segment_and_a_beaten_model_are_found():
    random = np.random.default_rng(0)
    minority, x = random.random(6000) < 0.3, random.normal(size=(3, 6000))
    x[0] += minority
    groups = {
        "group": np.where(minority, "b", "a"),
        "area": np.where(x[2] > 0.8, "coast", "inland"),
    }
    frame = table(x[0] + x[1] - 2.5 + 2 * (x[2] > 0.8), x=x[0], z=x[1], **groups)
    trained = train_on(
        frame,
        data={"protected": ["group"], "segments": ["area"], "ignore": ["area"]},
        model={"learners": ["xgboost"], "settings": {"xgboost": {"rounds": 1, "max_depth": 1}}},
    )
    found = lights(trained)
    assert (found["Segments"], found["Benchmark"]) == ("amber", "amber")
    trained = train_on(frame, data={"protected": ["group"], "ignore": ["area"]}, model=LOGISTIC)
    (impact,) = [f for f in findings(gather(trained)) if f.topic == "Adverse impact"]
    assert (impact.light, "'b' is approved" in impact.text) == ("amber", True)


def test_weights_and_a_population_rate_reach_the_figures():
    frame = loans().with_columns(weight=pl.col("age") / 10)
    data = {"weight": "weight", "population_default_rate": 0.01, "segments": ["region"]}
    trained = train_on(frame, data=data, model=LOGISTIC, split={"holdout": 0})
    found = Report(trained)
    assert found.evidence.accuracy.overall.default_rate == pytest.approx(0.01)
    assert all(group.calibration.high < 0.04 for group in found.evidence.segments[0].groups)
    assert {f.topic: f.light for f in found.findings}["Calibration"] == "grey"
    assert "weighted by 'weight'" in found.html()


def test_a_lone_category_and_groups_that_cannot_be_judged():
    kind = np.arange(400) % 2
    frame = table(2.0 * kind - 2, kind=np.array(["a", "b"])[kind], one=["x"] * 400, n=range(400))
    frame = frame.with_columns(own="name " + pl.col("n").cast(str), empty=None).drop("n")
    data = {"protected": ["one", "own", "empty"], "segments": ["one", "own", "empty"]}
    found = Report(train_on(frame, data=data, scale={"grades": []}))
    untested = [f.topic for f in found.findings if f.light == "grey"]
    assert sorted(untested) == ["Adverse impact"] * 3 + ["Segments"] * 3
    assert "at least two grades" in found.html()
    assert not re.search(r"name \d|\bnan\b", re.sub(r"base64,[^\"]*", "", found.html()))


def test_no_borrower_is_named_and_markup_stays_text(tmp_path):
    frame = loans().with_columns(
        loan_id="borrower-" + pl.col("loan_id"),
        region=pl.col("region").replace("south", HOSTILE),
        employment=pl.when(pl.int_range(pl.len()) < 4)
        .then(pl.lit("rare job"))
        .otherwise("employment"),
    )
    data = {"id": "loan_id", "segments": ["region", "employment", "loan_id"], "protected": ["age"]}
    trained = train_on(
        frame.rename({"dsti": HOSTILE}), data=data, model=UNPENALISED, description=HOSTILE
    )
    page = Report(trained).html()
    assert not any(text in page for text in ("borrower-", "rare job", "<script"))
    assert "Coefficients of logistic" in page
    assert "employment is temporary" in page
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    with browser_page() as (browser, outside):
        browser.goto((tmp_path / "report.html").as_uri())
        assert (browser.title(), outside) == ("test: validation report", [])
        assert HOSTILE in browser.inner_text("body")
        assert browser.locator("body svg").count() == 6
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_has_a_report(learner):
    trained = train_on(loans(700).drop("loan_id"), model={"learners": [learner]})
    page = Report(trained).html()
    assert f"<th>{learner}</th>" in page
    assert "Coefficients of" not in page  # under a penalty, standard errors would mislead


def test_an_unpenalised_logistic_model_shows_each_coefficient():
    model = {"learners": ["logistic"], "settings": {"logistic": {"penalty": 0}}}
    trained = train_on(loans(700).drop("loan_id"), model=model)
    table = Report(trained).html().partition("Coefficients of logistic")[2].partition("</table>")[0]
    for term in ("intercept", *(f.name for f in trained.scorer.schema.fields if not f.categories)):
        assert f">{term}</td>" in table


@pytest.mark.slow
def test_five_hundred_fields_and_many_categories_stay_small():
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 2500)) + random.normal(size=2500) * 2
    columns = {f"a rather long name for ratio {j}": column for j, column in enumerate(x)}
    town = [f"town {k}" for k in random.integers(400, size=2500)]
    frame = table(x[0] - x[1] - 2, town=town, **columns)
    page = Report(train_on(frame, model=LOGISTIC, data={"segments": ["town"]})).html()
    assert len(page.encode()) < 1_000_000
    assert "least important fields are not listed" in page


@pytest.mark.slow
def test_hmeq_warns_of_its_missing_values():
    frame = pl.read_csv(public("hmeq.csv"), infer_schema=False).rename({"Default": "default"})
    found = Report(train_on(frame))
    assert found.light == "amber"
    assert "'DEBTINC' is missing" in found.findings[0].text
    assert found.evidence.accuracy.benchmark.performance.auc == pytest.approx(0.9, abs=0.02)
