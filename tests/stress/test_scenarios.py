import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.notes import texts
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.stats.auc import auc
from solvent.stress.entities import first_crossing
from solvent.stress.plan import Plan
from solvent.stress.portfolio import Portfolio
from solvent.stress.results import document, table
from solvent.stress.scenarios import StressTest
from solvent.tables.reading import read_table
from solvent.training.pipeline import train
from solvent.training.recipe import Recipe
from solvent.values import parse
from tests.stress.models import history_model
from tests.support import public

PANEL = SAMPLES["bank"](rows=2400, seed=2).frame
LATEST = PANEL.filter(year=2024)
SLUMP = {"shift": {"tier1_capital": -2}, "scale": {"provisions": 2, "bad_loans": 1.5}}


def run(scorer, frame, *scenarios, **keys):
    plan = Plan(scenarios=[{"name": f"s{k}", **s} for k, s in enumerate(scenarios)], **keys)
    return StressTest.run(Portfolio.of_frame(scorer, frame, plan), plan)


@pytest.mark.parametrize("lagged", [False, True])
def test_a_scenario_equals_scoring_the_shocked_file(bank, lagged):
    scorer = history_model() if lagged else bank.scorer
    gaps = pl.when(pl.int_range(pl.len()) % 7 > 0).then("return_on_assets")
    frame = PANEL.with_columns(gaps.name.keep())
    test = run(scorer, frame, SLUMP | {"set": {"return_on_assets": -1}})
    shocked = frame.filter(year=2024).with_columns(
        pl.col("tier1_capital") - 2,
        pl.col("provisions") * 2,
        pl.col("bad_loans") * 1.5,
        pl.col("return_on_assets") * 0 - 1,
    )
    whole = pl.concat([frame.filter(pl.col("year") < 2024), shocked])
    scored = score_frame(scorer, whole, explain=False).tail(shocked.height)
    (outcome,) = test.outcomes
    assert outcome.after.pd == pytest.approx(scored["pd"].to_numpy())
    assert outcome.after.distance == pytest.approx(scored["stress_distance"].to_numpy())
    assert any("return_on_assets is missing" in note for note in texts(outcome.notes))
    assert any("only the history of bad_loans" in note for note in texts(outcome.notes)) == lagged


def test_an_adverse_shock_never_raises_a_distance(bank, mortgage):
    for trained, sample in ((bank, "bank"), (mortgage, "mortgage")):
        held = [field for field in trained.scorer.schema.inputs if field.direction]
        shocks = [{"shift": {field.name: field.direction * 0.5}} for field in held]
        test = run(trained.scorer, SAMPLES[sample](rows=600, seed=4).frame, *shocks)
        assert len(test.outcomes) > 1
        assert all((o.after.distance <= test.before.distance).all() for o in test.outcomes)


def test_a_uniform_shock_takes_across_exactly_those_within_it(bank):
    for scorer in (bank.scorer, history_model()):
        test = run(scorer, PANEL, {"uniform": 0.4})
        before = test.before.distance
        assert test.outcomes[0].after.distance == pytest.approx(before - 0.4)
        within = LATEST["bank_id"].filter((before > 0) & (before < 0.4)).to_list()
        assert sorted(document(test)["scenarios"][0]["to_distressed"]) == within != []


def test_the_reverse_multiple_is_where_that_share_crosses(bank):
    shock = {"shift": {"tier1_capital": -2}}
    (found,) = document(run(bank.scorer, PANEL, shock, shares=[0.25, 1]))["scenarios"]
    first, quarter, everyone = found["reverse"]
    for point in (first, quarter):
        sizes = [-2 * point["multiple"] * nudge for nudge in (1 - 1e-6, 1 + 1e-6)]
        test = run(bank.scorer, PANEL, *({"shift": {"tier1_capital": size}} for size in sizes))
        counts = [len(s["to_distressed"]) for s in document(test)["scenarios"]]
        assert counts == [point["entities"] - 1, point["entities"]]
    assert everyone["multiple"] is None


def test_a_crossing_allows_for_fields_that_stop():
    rates = np.array([[1.0, 1], [1, 1], [1, -2]])
    stops = np.array([[1, np.inf], [1, 1], [np.inf, 1]])
    assert first_crossing(np.full(3, 5.0), rates, stops) == pytest.approx(
        [4, np.nan, 7], nan_ok=True
    )


def test_losses_migration_and_ranking(bank):
    frame = PANEL.with_columns(assets=100.0 + pl.int_range(pl.len()))
    test = run(bank.scorer, frame, SLUMP, exposure="assets", lgd=0.45)
    found, scored = document(test), score_frame(bank.scorer, LATEST, explain=False)
    loss = 0.45 * (scored["pd"] * frame.filter(year=2024)["assets"]).sum()
    assert found["before"]["expected_loss"] == pytest.approx(loss)
    assert found["scenarios"][0]["after"]["expected_loss"] > loss
    migration = np.array(found["scenarios"][0]["migration"])
    assert (migration.sum(axis=1) == np.bincount(scored["grade"], minlength=11)[1:]).all()
    assert np.triu(migration, 1).sum() == found["scenarios"][0]["downgraded"] > 0
    assert table(test)["id"].to_list() == scored.sort("stress_distance")["bank_id"].to_list()
    assert found["agreement"] == 1
    with pytest.raises(InputError, match="assets: every entity needs a number of 0 or more"):
        run(bank.scorer, frame.with_columns(assets=None), exposure="assets", lgd=0.45)


def test_periods_and_bad_rows(bank):
    assert len(run(bank.scorer, PANEL, period="all").ranking) == PANEL.height
    assert len(run(bank.scorer, PANEL, period=2015).ranking) == PANEL.filter(year=2015).height
    once = PANEL.unique("bank_id", keep="last")
    assert len(run(bank.scorer, once).ranking) == once.height
    broken = LATEST.with_columns(pl.col("provisions").cast(str))
    broken[3, "provisions"] = "abc"
    rows = table(run(bank.scorer, broken, SLUMP))
    assert (rows[-1, "id"], rows[-1, "pd"]) == (LATEST[3, "bank_id"], None)
    assert "provisions" in rows[-1, "error"]


@pytest.mark.slow
def test_the_us_watch_list_holds_next_years_failures():
    file, target = public("us_banks_panel.csv.gz"), "fails_next_year"
    data = {"file": file, "target": target, "id": "fdic", "time": "year"}
    data |= {"ignore": ["name", "fail_year"], "filter": "year between 1984 and 1992"}
    recipe = {"name": "us", "data": data, "split": {"test_from": 1989}}
    scorer = train(parse(Recipe, recipe | {"model": {"learners": ["linear_svm"]}})).scorer
    frame = read_table(file).filter(pl.col("year").cast(int).is_between(1989, 1992))
    labels = frame.select(id="fdic", period="year", y=pl.col(target).cast(float))
    ranked = table(run(scorer, frame, period="all")).drop_nulls("rank")
    ranked = ranked.join(labels, on=["id", "period"]).sort("rank")
    assert auc(ranked["y"].to_numpy(), -ranked["distance"].to_numpy()).value >= 0.975
    assert ranked.head(ranked.height // 20)["y"].sum() >= 0.9 * ranked["y"].sum()
