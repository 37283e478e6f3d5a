import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from solvent.errors import NotFoundError
from solvent.fields.frames import from_frame
from solvent.lifecycle.registration import register
from solvent.monitoring.cohorts import CohortBuilder
from solvent.monitoring.review import review
from solvent.monitoring.stored import Window, monitor_store
from solvent.registry.catalogue import Catalogue
from solvent.samples import SAMPLES
from solvent.scoring.scorer import Scorer
from solvent.serving import monitoring as served
from solvent.stats.auc import delong
from solvent.stats.drift import Bins, stability
from solvent.stats.grades import jeffreys
from solvent.stats.migration import Migration
from solvent.store import marks
from solvent.store.outcomes import save
from tests.conftest import NO_REPORT
from tests.monitoring.trail import loans, store
from tests.support import browser_page, train_on

URL = "/v1/models/mortgage/monitoring"


def downturn(frame):
    return frame.with_columns(dsti=pl.col("dsti") * 1.5, gdp_growth=pl.col("gdp_growth") - 3)


def pd_of(scorer, frame):
    return scorer.pd(from_frame(scorer.schema, frame).values)


def reviewed(scorer, *frames):
    """A period for each table, whose `default` is the outcome."""

    def cohort(frame):
        tally, x = CohortBuilder(scorer), from_frame(scorer.schema, frame).values
        nothing = [None] * len(frame)
        tally.add(frame["loan_id"].to_list(), scorer.pd(x), frame["default"], nothing, nothing, x)
        return tally.cohort()

    return review(scorer, [(str(k), [cohort(frame)]) for k, frame in enumerate(frames)], [])


def lights(found):
    return {finding.topic: finding.light for finding in found.findings}


def tell(database, made, y):
    save(database, {d.id: int(value) for d, value in zip(made, y, strict=False)}, "test")


@pytest.mark.parametrize(("rows", "months"), [(30, 100), (100, 100), (1000, 40), (20_000, 20)])
def test_unchanged_data_is_not_flagged(mortgage, rows, months):
    frames = loans(rows * months, rows).iter_slices(rows)
    seen = [period.light for period in reviewed(mortgage.scorer, *frames).periods]
    assert seen.count("red") <= months / 50
    assert seen.count("green") >= 0.8 * months


@pytest.mark.slow
@pytest.mark.parametrize("rows", [30, 100, 1000, 5000])
def test_false_alarms_on_a_model_that_is_right(mortgage, rows):
    """The monitoring guide's figures. The same ids come back each month, with new values."""
    random, pool = np.random.default_rng(rows), loans(200_000, 7)
    pd, ids = pd_of(mortgage.scorer, pool), pool["loan_id"].head(rows)
    months = [
        pool[at].with_columns(loan_id=ids, default=1 * (random.random(rows) < pd[at]))
        for at in random.integers(len(pool), size=(1000, rows))
    ]
    seen = [period.light for period in reviewed(mortgage.scorer, *months).periods]
    amber, red = (seen.count(light) / len(seen) for light in ("amber", "red"))
    print(f"{rows} borrowers: {amber:.1%} amber, {red:.1%} red")
    assert (amber < 0.09, red < 0.015) == (True, True)


def test_what_chance_gives_once_in_twenty_periods_is_no_alarm():
    even = np.full(10, 1000.0)
    common = stability(even, np.array([14.0, 6] * 4 + [16, 4]))
    assert (common.psi > common.noise > 0.1, common.light()) == (True, "green")
    assert stability(even, np.array([28.0, 12] * 5)).light() == "amber"

    def moved(down, up):
        after = np.repeat([3, 1, 2], [down, up, 30 - down - up])
        return Migration.of(np.full(30, 2), after, 3).light

    # The sign test gives p = 0.018 and 0.006.
    assert (moved(12, 3), moved(11, 1)) == ("green", "amber")


def test_a_weighted_baseline_counts_by_its_effective_size():
    bins = Bins.of(np.arange(1000.0), weight=np.tile([0.1, 1.9], 500))
    assert sum(bins.expected) == pytest.approx(1000 / 1.81)


@pytest.mark.parametrize(
    ("luck", "shuffled", "light"),
    [(0.035, 0, "green"), (0.08, 0, "amber"), (0, 0.12, "amber"), (0, 0.3, "red")],
)
def test_a_fall_to_what_the_pds_imply_is_judged_more_gently(mortgage, luck, shuffled, light):
    frame = loans(60_000, 1)
    pd, random = pd_of(mortgage.scorer, frame), np.random.default_rng(0)
    implied = roc_auc_score(
        np.repeat([1, 0], len(pd)), np.tile(pd, 2), sample_weight=np.r_[pd, 1 - pd]
    )
    card = mortgage.bundle.card
    initial = card.performance.replace(auc=implied + luck, auc_low=implied + luck - 0.005)
    scorer = Scorer(mortgage.bundle.replace(card=card.replace(performance=initial)), "mortgage", 1)
    truth = np.where(random.random(len(pd)) < shuffled, pd.mean(), pd)
    found = reviewed(scorer, frame.with_columns(default=1 * (random.random(len(pd)) < truth)))
    assert found.periods[0].ranking.implied == pytest.approx(implied)
    assert lights(found)["Ranking"] == light


def test_each_kind_of_shift_is_flagged_under_its_own_topic(mortgage):
    scorer, frame = mortgage.scorer, loans(4000, 1)
    found = reviewed(scorer, frame, downturn(frame))
    moved = {field.name for field in found.periods[1].fields if field.light != "green"}
    assert (found.periods[0].light, found.light, moved) == ("green", "red", {"dsti", "gdp_growth"})
    assert (lights(found)["Score drift"], lights(found)["Migration"]) == ("red", "amber")

    struck = np.random.default_rng(0).random(4000) < 0.06
    found = lights(
        reviewed(
            scorer, frame.with_columns(default=np.maximum(frame["default"].to_numpy(), struck))
        )
    )
    assert (found["Ranking"], found["Calibration"], found["Grades"]) == ("red", "red", "red")
    assert (found["Score drift"], found["Field drift"]) == ("green", "green")


def test_a_month_with_empty_bins_has_a_finite_psi(mortgage):
    alike = loans(300, 1).with_columns(
        loans(1, 2).drop("loan_id", "default").select(pl.all().repeat_by(300).explode())
    )
    found = reviewed(mortgage.scorer, loans(300, 1), alike)
    month = found.periods[1]
    assert all(0.25 < drift.psi < 20 for drift in (month.score, *month.fields))
    assert (month.concentration, lights(found)["Concentration"]) == (pytest.approx(1), "amber")


def test_unknown_outcomes_never_count_as_good(mortgage):
    scorer, frame = mortgage.scorer, loans(6000, 1)
    half = frame.with_columns(default=pl.when(pl.int_range(6000) < 3000).then("default"))
    (period,), known = reviewed(scorer, half).periods, frame.head(3000)
    y, pd = known["default"].to_numpy(), pd_of(scorer, known)
    assert (period.borrowers, period.outcomes, period.defaults) == (6000, 3000, y.sum())
    assert period.calibration.default_rate == pytest.approx(y.mean())
    assert period.ranking.auc == pytest.approx(roc_auc_score(y, pd))
    worst = pd > 0.4
    expected = jeffreys(worst.sum(), y[worst].sum(), pd[worst].mean())
    assert period.grades[-1].p == pytest.approx(expected)

    only_defaults = frame.with_columns(default=pl.when(pl.col("default") == 1).then(1))
    found = lights(reviewed(scorer, only_defaults))
    assert [found[topic] for topic in ("Ranking", "Calibration", "Grades")] == ["grey"] * 3


def test_outcomes_of_the_approved_alone_do_not_fail_the_ranking(mortgage):
    frame = loans(20_000, 1)
    approved = pl.Series(pd_of(mortgage.scorer, frame) <= mortgage.bundle.threshold)
    found = reviewed(mortgage.scorer, frame.with_columns(default=pl.when(approved).then("default")))
    assert (found.light, lights(found)["Ranking"]) == ("amber", "amber")


def test_an_old_alarm_clears_but_not_on_a_period_that_has_only_begun(mortgage):
    shifted = downturn(loans(1000, 1, "a"))
    assert reviewed(mortgage.scorer, shifted, loans(100, 2)).light == "red"
    assert lights(reviewed(mortgage.scorer, shifted, loans(900, 2)))["Score drift"] == "green"


def test_stored_decisions_by_borrower_version_and_period(mortgage, database):
    one, two = (Scorer(mortgage.bundle, "mortgage", version) for version in (1, 2))
    frame = loans(600, 1)
    y = frame["default"].to_numpy()
    tell(database, store(database, one, downturn(frame), "2025-01-03"), 1 - y)
    tell(database, made := store(database, one, frame, "2025-01-31T23:59:59"), y)
    better = np.random.default_rng(0).normal(3 * y) / 100 + 0.1
    shadows = {d.id: float(p) for d, p in zip(made[:500], better, strict=False)}
    marks.add(database, marks.SHADOW, shadows, version=2)
    store(database, one, downturn(frame.head(200)), "2025-03-01")
    odd = frame.tail(400).with_columns(region=pl.lit("moon"), ltv=None, loan_id=None)
    store(database, two, odd, "2025-03-20")
    store(database, Scorer(mortgage.bundle, "mortgage", 9), frame.head(5), "2025-03-21")
    store(
        database, Scorer(mortgage.bundle, "mortgage", 2, "a namesake"), frame.head(7), "2025-03-21"
    )
    store(database, Scorer(mortgage.bundle, "other", 1), frame.head(5), "2025-03-21")

    def load(name, version):
        if version == 9:
            raise NotFoundError("gone")
        return {1: one, 2: two}[version]

    found = monitor_store(database, two, load, Window())
    assert [(p.period, p.version, p.decisions, p.borrowers) for p in found.periods] == [
        ("2025-01", 1, 1200, 600),
        ("2025-03", 1, 200, 200),
        ("2025-03", 2, 400, 400),
    ]
    assert "7 decisions of a version 2" in found.notes[0]
    assert "5 decisions of a version 9" in found.notes[1]
    january, march, latest = found.periods
    pd = pd_of(one, frame)
    assert (january.score.light, january.defaults) == ("green", y.sum())
    assert january.mean_pd == pytest.approx(pd.mean())
    (challenge,) = january.challengers
    assert (challenge.version, challenge.outcomes, lights(january)["Challenger"]) == (
        2,
        500,
        "amber",
    )
    assert challenge.p == pytest.approx(delong(y[:500] * 1.0, better[:500], pd[:500]).p)

    grade = mortgage.bundle.scale.grade
    moves = grade(pd[:200]), grade(pd_of(one, downturn(frame.head(200))))
    assert march.migration.counts == np.histogram2d(*moves, np.arange(1, 12))[0].tolist()
    assert (march.outcomes, march.ranking, latest.migration) == (0, None, None)
    fields = {field.name: field for field in latest.fields}
    assert (fields["region"].unseen, fields["ltv"].missing, fields["age"].missing) == (1, 1, 0)
    assert (found.light, lights(found)["Calibration"]) == ("red", "grey")
    yearly = monitor_store(database, one, load, Window(by="year")).periods[0]
    assert (yearly.period, yearly.borrowers, yearly.outcomes) == ("2025", 600, 600)
    assert len(monitor_store(database, one, load, Window(last=1)).periods) == 2


def test_a_year_is_back_tested_on_its_first_decisions(mortgage, database):
    scorer, frame = Scorer(mortgage.bundle, "mortgage", 1), loans(500, 1)
    tell(database, store(database, scorer, frame, "2025-01-03"), frame["default"])
    sound = frame.filter(default=0)
    tell(database, store(database, scorer, sound, "2025-12-03"), [1] * 50 + [0] * 500)
    (year,) = monitor_store(database, scorer, None, Window(by="year")).periods
    assert (year.outcomes, year.defaults) == (500, frame["default"].sum())


def test_the_service_and_the_command_agree(service, solvent, tmp_path, monkeypatch):
    state = service.app.state.services
    assert (service.get(URL).json()["light"], solvent("monitor", "mortgage").status) == ("grey", 0)
    scorer, frame = state.models.champion("mortgage"), loans(500, 4)
    tell(state.database, store(state.database, scorer, frame, "2025-01-03"), frame["default"])
    assert (service.get(URL).json()["light"], solvent("monitor", "mortgage").status) == ("green", 0)

    store(state.database, scorer, downturn(frame), "2025-02-03")
    ran = solvent("monitor", "mortgage", "-o", tmp_path / "found.json")
    assert (ran.status, "gdp_growth (PSI" in ran.out) == (3, True)
    found = service.get(URL).json()
    assert found == json.loads((tmp_path / "found.json").read_text())
    monkeypatch.setattr(served, "MOST_IN_WORKER", 100)
    assert service.get(URL).json() == found
    monkeypatch.undo()

    assert "Migration</h3>" in service.get(URL, headers={"Accept": "text/html,*/*"}).text
    assert "2025Q1" in service.get(f"{URL}?format=html&by=quarter").text
    for query in ("by=week", "last=0", "last=x", "format=pdf"):
        answer = service.get(f"{URL}?{query}")
        assert (answer.status_code, answer.json()["errors"][0]["field"]) == (
            422,
            query.split("=")[0],
        )


def test_a_file_with_dates_outcomes_and_a_challenger(home, solvent, mortgage, tmp_path):
    catalogue, weak = Catalogue(), loans(3000, 5).select("loan_id", "ltv", "region", "default")
    weak = weak.rename({"ltv": "<script>ltv"})
    register(catalogue, train_on(weak, name="mortgage", data={"id": "loan_id"}), files=NO_REPORT)
    register(catalogue, mortgage, files=NO_REPORT)
    catalogue.registry.set_alias("mortgage", 2, "challenger")
    frame = loans(4000, 6).with_columns(
        pl.col("ltv").alias("<script>ltv"),
        booked=pl.Series(["2025-01-15", "2025-01-20", "2025-02-01", "2025-02-27"] * 1000),
    )
    frame.write_csv(file := tmp_path / "new.csv")
    page = tmp_path / "found.html"
    ran = solvent("monitor", "mortgage", file, "--time", "booked", "--fail-on", "amber", "-o", page)
    assert (ran.status, "Version 2 ranks better" in ran.out, "2025-02" in ran.out) == (
        3,
        True,
        True,
    )
    with browser_page() as (browser, outside):
        browser.goto(page.as_uri())
        assert (outside, "<script>ltv" in browser.inner_text("body")) == ([], True)

    frame.drop("default", "dsti").write_csv(file)
    ran = solvent("monitor", "mortgage", file)
    assert (ran.status, "no back-tests" in ran.out, "not compared" in ran.out) == (0, True, True)
    frame.with_columns(age=pl.int_range(4000) // 10).write_csv(file)
    ran = solvent("monitor", "mortgage", file, "--version", 2)
    assert (ran.status, "such as row 1, age: must be between" in ran.out) == (3, True)
    assert "give --time" in solvent("monitor", "mortgage", file, "--by", "year").err


@pytest.mark.slow
@pytest.mark.parametrize("key", ["count", "weight"])
def test_rows_that_stand_for_several_loans_give_the_portfolios_default_rate(
    home, solvent, tmp_path, key
):
    def table(seed):
        """Cells of like loans; or every default, and one in five of the others."""
        frame = loans(10_000, seed).select(pl.col("dsti", "ltv").round(1), "default")
        if key == "count":
            cells = frame.group_by(pl.all(), maintain_order=True).len("n")
        else:
            cells = frame.filter((pl.col("default") == 1) | (pl.int_range(10_000) % 5 == 0))
            cells = cells.with_columns(n=5 - 4 * pl.col("default"))
        return cells.with_row_index("loan_id")

    data, model = {"id": "loan_id", key: "n"}, {"learners": ["logistic"]}
    register(Catalogue(), train_on(table(1), data=data, model=model), files=NO_REPORT)
    (new := table(2)).write_csv(tmp_path / "new.csv")
    solvent("monitor", "test", tmp_path / "new.csv", "-o", tmp_path / "found.json")
    (period,) = json.loads((tmp_path / "found.json").read_text())["periods"]
    assert period["outcomes"] == pytest.approx(
        new["n"].sum() / {"count": 1, "weight": 5}[key], abs=1
    )
    rate = (new["default"] * new["n"]).sum() / new["n"].sum()
    assert period["calibration"]["default_rate"] == pytest.approx(rate, abs=1e-3)
    assert period["light"] != "red"


def test_a_panel_goes_by_its_own_periods(solvent, tmp_path):
    frame = SAMPLES["bank"]().frame
    frame.write_csv(tmp_path / "banks.csv")
    ran = solvent(
        "monitor", "bank", tmp_path / "banks.csv", "--last", 3, "-o", tmp_path / "found.json"
    )
    periods = json.loads((tmp_path / "found.json").read_text())["periods"]
    assert "This is the training file" in ran.out
    years = frame.group_by("year").agg(pl.len(), pl.sum("default")).sort("year").tail(3)
    assert [(int(p["period"]), p["borrowers"], p["defaults"]) for p in periods] == years.rows()
    assert all(p["migration"]["borrowers"] > 0.9 * p["borrowers"] for p in periods[1:])


def test_a_history_is_labelled_as_in_training_and_its_last_period_stays_unknown(
    home, solvent, tmp_path
):
    frame = SAMPLES["bank"]().frame.with_columns(default=pl.col("default") + 1)
    frame = frame.rename({"default": "status"})
    data = {"id": "bank_id", "time": "year", "target_is_status": True}
    trained = train_on(
        frame,
        data=data | {"target": "status", "positive": "2"},
        history={"lags": 1},
        model={"learners": ["logistic"]},
    )
    register(Catalogue(), trained, files=NO_REPORT)
    frame.write_csv(tmp_path / "banks.csv")
    solvent("monitor", "test", tmp_path / "banks.csv", "-o", tmp_path / "found.json")
    first, *_, before, last = json.loads((tmp_path / "found.json").read_text())["periods"]
    failures = frame.filter(year=int(last["period"]), status=2).height
    assert (before["defaults"], last["outcomes"]) == (failures, 0)
    lags = [field for field in first["fields"] if field["name"].endswith("_lag1")]
    assert {(field["missing"], field["light"]) for field in lags} == {(1, "grey")}
