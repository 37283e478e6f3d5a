import json
import re
import shutil

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.lifecycle.demo import command_for, sample_recipes
from solvent.registry.catalogue import Catalogue
from solvent.samples import SAMPLES
from solvent.systemic.recipe import SystemicRecipe
from tests.support import ROOT, public
from tests.systemic.panels import long, small_sample

KEYS = ("--economy", "economy", "--time", "quarter")
WORLD_BANK = ("--economy", "Country Name", "--time", "Year")


def test_the_steps_in_turn(solvent, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    firms, macro, distress = small_sample()
    firms.write_csv("firms.csv")
    macro.write_csv("macro.csv")

    def step(*arguments):
        ran = solvent("systemic", *arguments, *KEYS)
        assert ran.status == 0, ran.err
        return ran.out

    step("index", "firms.csv", "--capital", "capital", "--ratio", "debt_to_assets", "-o", "i.csv")
    assert "mean_ratio" in step("regimes", "i.csv", "-o", "r.csv")
    assert np.mean(pl.read_csv("r.csv")["distress"].to_numpy() == distress.ravel()) > 0.98
    effects = step(
        "impact", "macro.csv", "r.csv", "--outcome", "gdp_growth", "--group", "income_group"
    )
    assert re.search(r"emerging +distress +-[23]\.", effects)
    trained = step(
        "train",
        "i.csv",
        "macro.csv",
        "--name",
        "warn",
        "--rate",
        "pd_index",
        "--learner",
        "logistic",
        "--ignore",
        "banking_crisis",
        "--backtest-from",
        "2015Q1",
    )
    assert "Registered 'warn' version 1 as champion." in trained
    names = Catalogue().load("warn").schema.names
    assert {"pd_index_scaled", "debt_to_assets_mean4", "credit_gap"} <= {*names}
    assert {"pd_index", "banking_crisis"}.isdisjoint(names)


def test_a_scored_file_gives_an_index(solvent, tmp_path):
    banks, scored, output = (tmp_path / name for name in ("banks.csv", "scored.csv", "index.csv"))
    frame = SAMPLES["bank"](rows=1200).frame
    frame.with_columns(region=pl.col("bank_id").str.tail(1).cast(int) % 2).write_csv(banks)
    solvent("score", "bank", banks, "-o", scored, "--carry", "region", "--carry", "year")
    solvent("systemic", "index", scored, "--economy", "region", "--time", "year", "-o", output)
    means = pl.read_csv(scored).group_by("region", "year").agg(pl.mean("pd")).sort("region", "year")
    np.testing.assert_allclose(pl.read_csv(output)["pd_index"], means["pd"])


def test_a_refused_dating_is_neither_written_nor_registered(solvent, home, tmp_path):
    file, output = tmp_path / "flat.csv", tmp_path / "dating.csv"
    long(20 + np.random.default_rng(0).normal(size=(6, 40))).write_csv(file)
    keys = (file, "--economy", "economy", "--time", "year", "--rate", "rate")
    for ran in (
        solvent("systemic", "regimes", *keys, "-o", output),
        solvent("systemic", "train", *keys, "--name", "flat"),
    ):
        assert ran.status == 1
        assert "not a dating of distress" in ran.err
    assert not output.exists()
    assert Catalogue().listing() == {}
    assert "overwrite the input" in solvent("systemic", "regimes", *keys, "-o", file).err


def test_a_model_no_better_than_chance_is_not_served(solvent, home, tmp_path):
    random = np.random.default_rng(0)
    table = long((random.random((30, 40)) < 0.1).astype(float), x=random.normal(size=(30, 40)))
    table.write_csv(tmp_path / "noise.csv")
    keys = ("--economy", "economy", "--time", "year", "--status", "rate", "--learner", "logistic")
    ran = solvent("systemic", "train", tmp_path / "noise.csv", *keys, "--name", "noise")
    assert ran.status == 3
    assert "Red: The forecasts are little better than chance" in ran.out
    assert not Catalogue().listed("noise").aliases


def test_the_recipes_for_public_data_load_and_are_not_in_the_demo():
    recipes = sorted((ROOT / "models/systemic/public").glob("*.toml"))
    assert [SystemicRecipe.load(path).name for path in recipes] == ["bis", "jst"]
    assert {"bis", "jst"}.isdisjoint(path.stem for path in sample_recipes())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "files", "economies", "gap"),
    [
        ("bis", ["bis_credit_gap.csv", "banking_crises.xlsx"], 43, 0.699),
        ("jst", ["jst_r6.xlsx"], 18, 0.759),
    ],
)
def test_from_published_files_to_a_served_forecast(
    solvent, home, tmp_path, name, files, economies, gap
):
    for path in (ROOT / f"models/systemic/public/{name}.toml", *map(public, files)):
        shutil.copy(path, tmp_path)
    assert solvent("systemic", "run", tmp_path / f"{name}.toml").status == 0
    with TestClient(create_app(Catalogue().settings), base_url="http://127.0.0.1") as served:
        assert len(served.get(f"/v1/systemic/{name}/forecasts").json()["forecasts"]) == economies
        tested = served.get(f"/v1/systemic/{name}/backtest").json()["backtest"]
    pool, benchmark, _, base_rate = tested["comparison"]["models"]
    assert benchmark["auc"] == pytest.approx(gap, abs=0.001)
    assert benchmark["lead_high"] > 0
    assert pool["log_likelihood"] > base_rate["log_likelihood"]


def test_a_borrower_recipe_is_sent_to_its_own_command(solvent):
    (recipe,) = (path for path in sample_recipes() if path.stem == "bank")
    assert "Use `solvent train`" in solvent("systemic", "run", recipe).err


@pytest.mark.slow
def test_the_sample_recipe(solvent, home):
    (recipe,) = (path for path in sample_recipes() if path.stem == "economies")
    assert solvent(*command_for(recipe)).status == 0
    results = json.loads(Catalogue().read_file("economies", 1, "systemic.json"))
    assert len(results["backtest"]["weights"]) == 5
    assert results["backtest"]["overall"]["auc"]["pool"] > 0.6


@pytest.mark.slow
def test_world_bank_bad_loans(solvent, home, tmp_path):
    dating = tmp_path / "dating.csv"
    command = ("systemic", "regimes", public("worldbank_npl.csv"), *WORLD_BANK, "--rate", "Value")
    crises = ("--crises", f"banking={public('banking_crises.xlsx')}")
    said = solvent(*command, *crises, "-o", dating).out
    assert "Dated by the rise rule" in said
    assert float(re.search(r"(?m)^ *banking .* (\S+) *$", said)[1]) >= 0.32
    flagged = pl.read_csv(dating).filter(distress=1)
    for name, years in (
        ("Ireland", range(2008, 2013)),
        ("Cyprus", range(2011, 2016)),
        ("Canada", ()),
    ):
        assert flagged.filter(pl.col("Country Name") == name)["Year"].to_list() == list(years)
    assert solvent(*command, "--method", "level", "-o", dating).status == 0
    flags = {(name, year): flag for name, year, _, flag in pl.read_csv(dating).rows()}
    for name, peak in (("Greece", 2017), ("Cyprus", 2015), ("Ireland", 2013)):
        assert [flags[name, year] for year in (2008, peak - 1, peak, 2023)] == [0, 1, 1, 0]
    growth = public("worldbank_gdp_growth.csv")
    effects = solvent("systemic", "impact", dating, growth, *WORLD_BANK, "--outcome", "Value")
    assert re.search(r"distress +-0\.72", effects.out)


@pytest.mark.slow
def test_brazilian_states(solvent, home):
    command = ("systemic", "regimes", public("brazil_delinquency.xlsx"), "--time", "Data")
    assert "not low and high" in solvent(*command, "--method", "markov").err
    assert re.search(r"MT +2005-09 +2007-02", solvent(*command, "--method", "level").out)


@pytest.mark.slow
def test_financial_crises(solvent, home):
    file = public("jst_crisis_table.tsv")
    keys = ("--economy", "iso", "--time", "year", "--label", "crisis", "--horizon", 2)
    solvent("systemic", "train", file, *keys, "--ignore", "crisis_id", "--name", "crises")
    results = json.loads(Catalogue().read_file("crises", 1, "systemic.json"))
    assert results["validation"]["overall"]["auc"]["pool"] > 0.76
    assert results["backtest"]["overall"]["auc"]["pool"] > 0.72
