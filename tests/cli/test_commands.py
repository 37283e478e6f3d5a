import re
import subprocess
import sys
import tomllib

import numpy as np
import polars as pl
import pytest

from solvent.samples import SAMPLES

FAST = ("--name", "firms", "--learner", "logistic")


@pytest.fixture
def firms(tmp_path):
    """Writes the simulated firms with some columns changed, and gives the path."""

    def write(rows=1500, **columns):
        SAMPLES["sme"](rows=rows).frame.with_columns(**columns).write_csv(tmp_path / "firms.csv")
        return tmp_path / "firms.csv"

    return write


def test_train_list_promote_and_score(home, solvent, firms, tmp_path):
    country = pl.col("region").replace({"north": "NA", "south": "None"})
    ids = pl.col("firm_id").str.replace("F", "").replace({"00002": "12345678901234567890"})
    file = firms(region=country, firm_id=ids)
    first = solvent("train", file, "--target", "default", *FAST)
    for words in (
        "A default is default = 1",
        "'firm_id' is taken as the id",
        "95% interval",
        "G-mean",
        "Threshold",
        "mean PD",
        "version 1 as champion",
    ):
        assert words in first.out
    assert "solvent promote firms 2" in solvent("train", file, "--target", "default", *FAST).out
    assert solvent("promote", "firms", 2).status == 0
    assert solvent("models").out.splitlines()[2].split()[:3] == ["firms", "2", "champion"]

    assert (
        solvent("score", "firms", file, "-o", tmp_path / "out.csv", "--carry", "region").status == 0
    )
    scored, given = (pl.read_csv(f, infer_schema=False) for f in (tmp_path / "out.csv", file))
    assert scored.select("firm_id", "region").equals(given.select("firm_id", "region"))
    assert scored.columns[:8] == [
        "firm_id",
        "pd",
        "label",
        "grade",
        "points",
        "stress_distance",
        "stress_score",
        "reason_1",
    ]
    assert scored.columns[-4:] == ["warnings", "error", "model_version", "region"]
    assert {"region is NA", "region is None"} & {*scored["reason_1"], *scored["reason_2"]}


def test_the_command_line_agrees_with_the_service(solvent, client, tmp_path):
    SAMPLES["mortgage"](rows=100, seed=4).frame.write_csv(tmp_path / "in.csv")
    solvent("score", "mortgage", tmp_path / "in.csv", "--output", tmp_path / "out.csv")
    served = client.post(
        "/v1/models/mortgage/batch",
        content=(tmp_path / "in.csv").read_bytes(),
        headers={"accept": "application/json"},
    )
    table = pl.read_csv(tmp_path / "out.csv")
    np.testing.assert_array_equal(table["pd"], [r["pd"] for r in served.json()["results"]])


@pytest.mark.parametrize(
    ("columns", "flags", "cause"),
    [
        ({}, ["--target", "defualt"], "Did you mean 'default'?"),
        ({}, ["--target", "region"], "has 3 statuses"),
        ({"default": pl.col("default") + 1}, ["--target", "default"], "--positive"),
        ({}, ["--target", "default", "--learner", "magic"], "no learner 'magic'"),
        ({}, ["--target", "default", "--holdout", "2"], "holdout"),
        ({}, [], "needs --target"),
        ({"rows": 100}, ["--target", "default"], "at least 20"),
        (
            {
                "employees": pl.when(pl.int_range(pl.len()) == 6)
                .then(pl.lit("ten"))
                .otherwise(pl.col("employees").cast(str))
            },
            ["--target", "default"],
            "row 7, employees",
        ),
    ],
)
def test_a_failed_run_names_the_cause_and_registers_nothing(
    solvent, firms, columns, flags, cause, tmp_path_factory, monkeypatch
):
    # The cases share a home, since MLflow takes a second to make its store.
    monkeypatch.setenv("SOLVENT_HOME", str(tmp_path_factory.getbasetemp() / "never trained"))
    ran = solvent("train", firms(**columns), *flags, *FAST[: 2 if "--learner" in flags else 4])
    assert ran.status == 1
    assert cause in ran.err
    assert "no models yet" in solvent("models").out


def test_flags_add_to_a_recipe_and_a_refused_promotion_still_reports(home, solvent, firms):
    recipe = firms().with_name("firms.toml")
    data = 'file = "firms.csv"\ntarget = "default"\nignore = ["Region"]'
    recipe.write_text(f'name = "firms"\n[data]\n{data}\n[model]\nlearners = ["logistic"]')
    first = solvent("train", recipe, "--ignore", "employees").out
    assert "Left out 'region'" in first
    assert "Left out 'employees'" in first
    second = solvent("train", recipe, "--keep", "region", "--promote")
    assert "Registered 'firms' version 2." in second.out
    assert "needs fields that the champion does not: employees, region" in second.err
    assert second.status == 1


def test_a_printed_recipe_trains_the_same_model(home, solvent, firms, tmp_path):
    first = solvent("train", firms(), "--target", "default", "--protected", "Region", *FAST).out
    (tmp_path / "again.toml").write_text(printed := solvent("recipe", "firms").out)
    assert tomllib.loads(printed)["data"]["protected"] == ["region"]
    second = solvent("train", tmp_path / "again.toml").out
    assert (
        re.findall("  AUC.*Brier", first, re.DOTALL)
        == re.findall("  AUC.*Brier", second, re.DOTALL)
        != []
    )


def test_samples_keep_a_file_that_was_edited(solvent, tmp_path):
    (tmp_path / "sme.toml").write_text("mine")
    assert solvent("samples", tmp_path).status == 0
    assert (tmp_path / "sme.toml").read_text() == "mine"
    assert tomllib.loads((tmp_path / "economies.toml").read_text())["name"] == "economies"
    assert "solvent systemic run" in solvent("train", tmp_path / "economies.toml").err
    assert pl.read_csv(tmp_path / "mortgage_simulated.csv").height == 1200


def test_scoring_errors(solvent, firms, tmp_path):
    file, out = firms(), tmp_path / "out.csv"
    assert "no model 'nobody'" in solvent("score", "nobody", file, "-o", out).err
    assert "'dsti'" in solvent("score", "mortgage", file, "-o", out).err
    assert solvent("score", "mortgage", tmp_path / "absent.csv", "-o", out).status == 1
    assert "overwrite" in solvent("score", "mortgage", file, "-o", file).err
    assert not out.exists()


def test_help_imports_nothing_heavy():
    code = (
        "import sys, solvent.cli; print({'numpy', 'polars', 'mlflow', 'pydantic'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
