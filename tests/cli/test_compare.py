import numpy as np
import polars as pl
import pytest
from mlflow import MlflowClient
from sklearn import metrics

from solvent.lifecycle.comparison import compare, register_best
from solvent.registry.catalogue import Catalogue
from solvent.resources import resource
from solvent.samples import SAMPLES
from solvent.settings import Settings
from solvent.stats.auc import delong
from solvent.training.candidate import fit_candidate
from solvent.training.comparison import Variations
from solvent.training.data.dataset import prepare
from solvent.training.recipe import Recipe
from solvent.values import parse

TWO = ("--target", "default", "--learner", "logistic", "--learner", "lda")


@pytest.fixture
def file(tmp_path):
    """Simulated firms, a few of them on an island, with one region spelled in two ways."""
    row = pl.int_range(pl.len())
    region = pl.when(row < 60).then(pl.lit("island")).otherwise("region")
    region = pl.when(row % 2 == 0).then(region.replace("south", " South")).otherwise(region)
    SAMPLES["sme"](rows=4000).frame.with_columns(region=region).write_csv(tmp_path / "firms.csv")
    return tmp_path / "firms.csv"


def recipe_of(file, **data):
    return parse(Recipe, {"name": "firms", "data": {"file": file, "target": "default", **data}})


def children():
    client = MlflowClient(Settings().tracking_uri)
    runs = client.search_runs([client.get_experiment_by_name("solvent").experiment_id])
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    return [r for r in runs if r.data.tags.get("mlflow.parentRunId") == parent.info.run_id]


def test_every_combination_is_printed_saved_and_logged(home, solvent, file, tmp_path):
    ran = solvent(
        *("compare", file, *TWO, "--selector", "none", "--selector", "chi_squared"),
        *("--balancing", "weights", "--balancing", "smote", "-o", tmp_path / "out.csv"),
        *("--holdout", "0.2", "--holdout", "0.33"),
    )
    table = pl.read_csv(tmp_path / "out.csv")
    assert (
        table.select("holdout", "learner", "selector", "balancing").n_unique() == len(table) == 16
    )
    assert table["rows"].unique().sort().to_list() == pytest.approx([800, 1320], abs=2)
    for words in ("lda/chi_squared/smote", "threshold of 0.5", "G-mean threshold", "DeLong"):
        assert words in ran.out
    assert all(f"{area:.4f}" in ran.out for area in table["auc"])
    assert sorted(run.data.metrics["auc"] for run in children()) == sorted(table["auc"])
    assert "no models yet" in solvent("models").out


def test_the_figures_are_those_of_each_candidate_trained_alone(file):
    recipe = recipe_of(file)
    rows = compare(recipe, Variations(["logistic", "tree"])).table.rows_by_key(
        "learner", named=True
    )
    alone = {
        name: fit_candidate(prepare(recipe.updated({"model": {"learners": [name]}})))
        for name in rows
    }
    y = alone["tree"].dataset.test.y
    for name, (row,) in rows.items():
        pd = alone[name].evaluation.pd
        assert row["auc"] == pytest.approx(metrics.roc_auc_score(y, pd))
        for suffix, cut in (("half", 0.5), ("g_mean", alone[name].threshold)):
            label = pd > cut
            recalls = metrics.recall_score(y, label, average=None)
            expected = {
                "accuracy": metrics.accuracy_score(y, label),
                "specificity": recalls[0],
                "sensitivity": recalls[1],
                "precision": metrics.precision_score(y, label) if label.any() else None,
                "f1": metrics.f1_score(y, label),
                "g_mean": np.sqrt(recalls.prod()),
            }
            assert {key: row[f"{key}_at_{suffix}"] for key in expected} == pytest.approx(expected)
    test = delong(y, *(candidate.evaluation.pd for candidate in alone.values()))
    assert rows["tree"][0]["delong_p_vs_logistic"] == pytest.approx(test.p)


def test_segments_are_refitted_and_set_beside_the_overall_model(file):
    recipe = recipe_of(file, population_default_rate=0.02)
    found = compare(recipe, Variations(["logistic"], segments=["Region"]))
    overall, centre, north, south = found.leaderboards
    assert south.segment.casefold() == "region = south"
    assert any("Skipped region = island" in note for note in found.notes)
    assert "out of fold" in centre.judged_on
    rates = [one.entries[0].performance.default_rate for one in (north, overall, south)]
    assert rates == sorted(rates)

    recipe = recipe.updated({"model": {"learners": ["logistic"]}, "data": {"segments": ["region"]}})
    judged = fit_candidate(prepare(recipe)).evaluation
    at = (judged.context["region"] == "north").to_numpy()
    (entry,) = north.entries
    np.testing.assert_array_equal(north.y, judged.sample.y[at])
    assert entry.overall_auc == pytest.approx(metrics.roc_auc_score(north.y, judged.pd[at]))
    assert entry.overall_auc != entry.performance.auc


def test_training_registers_the_best_with_a_child_run_for_each(home, solvent, file):
    ran = solvent("train", file, "--name", "firms", *TWO, "--learner", "lasso+lda")
    runs = {run.info.run_name: run.data.metrics["out_of_fold_log_loss"] for run in children()}
    best = min(runs, key=runs.get)
    assert {*runs} == {"logistic", "lda", "lasso+lda"}
    assert f"Chose {best}," in ran.out
    assert "+".join(Catalogue().load("firms").bundle.card.learners) == best


def test_the_test_set_has_no_say_in_the_choice(home, tmp_path):
    """The effect of `x` reverses in the test year, where the worse learner therefore wins."""
    random = np.random.default_rng(0)
    x, year = random.normal(size=(3, 2000)), np.repeat([2020, 2021, 2022, 2023], 500)
    y = random.logistic(size=2000) < np.where(year < 2023, 1, -1) * x.sum(axis=0) - 1
    pl.DataFrame({"a": x[0], "b": x[1], "c": x[2], "year": year, "default": y * 1}).write_csv(
        tmp_path / "in.csv"
    )
    recipe = recipe_of(tmp_path / "in.csv", time="year")
    models = Variations(["tree", "logistic"]).models(recipe)
    leaderboard, registered = register_best(Catalogue(), recipe, models)
    first, second = leaderboard.entries
    assert first.performance.auc < second.performance.auc
    assert [*registered.trained.bundle.card.learners] == [first.name] == ["logistic"]


def test_a_learner_that_cannot_hold_directions_is_compared_but_not_served(home, solvent, file):
    recipe = recipe_of(file).updated({"fields": {"equity_ratio": {"direction": "decreasing"}}})
    (path := file.with_suffix(".toml")).write_text(recipe.to_toml())
    assert "without the fields' directions: lda." in solvent("compare", path, *TWO).out
    assert "cannot hold 'equity_ratio'" in solvent("train", path, *TWO).err


@pytest.mark.slow
def test_the_bank_recipes_two_svms(home, solvent):
    learners = ("--learner", "linear_svm", "--learner", "rbf_svm")
    assert solvent("compare", resource("models") / "bank.toml", *learners).status == 0
    assert min(run.data.metrics["auc"] for run in children()) > 0.8


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--learner", "forrest"], "Did you mean 'forest'?"),
        (["--selector", "magic"], "no selector 'magic'"),
        (["--balancing", "up"], "'none', 'weights' or 'smote'"),
        (["--segment", "regoin"], "Did you mean 'region'?"),
        (["--holdout", "0.2", "--holdout", "20"], "holdout"),
        (["--holdout", "0.2", "--test-from", "2020"], "either"),
        (["--output", "out.docx"], ".csv"),
    ],
)
def test_a_bad_flag_is_named_before_anything_is_fitted(solvent, file, flags, cause):
    ran = solvent("compare", file, *TWO, *flags)
    assert ran.status == 1
    assert cause in ran.err
    assert "Fitting" not in ran.err


def test_the_output_never_replaces_the_data(solvent, file):
    assert "overwrite" in solvent("compare", file, *TWO, "-o", file).err
