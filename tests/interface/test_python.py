"""`import solvent`, as a modeller uses it."""

import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pytest
from nbclient import NotebookClient
from polars.testing import assert_frame_equal

import solvent as package
from solvent.samples import SAMPLES

NEW = SAMPLES["mortgage"](rows=300, seed=3).frame


@pytest.fixture
def model(catalogue, monkeypatch):
    monkeypatch.setenv("SOLVENT_HOME", str(catalogue.settings.home))
    return package.load("mortgage")


def test_the_public_names():
    errors = ["BundleError", "ConflictError", "InputError", "NotFoundError", "UnavailableError"]
    errors.append("OpenQuestionsError")
    assert {*package.__all__} == {
        *errors,
        "SolventError",
        "Model",
        "Note",
        "Page",
        "Question",
        "import_model",
        "load",
        "train",
    }
    assert all(issubclass(getattr(package, name), package.SolventError) for name in errors)
    assert {name for name in vars(package.Model) if name[0] != "_"} == {
        *("name", "version", "fields", "threshold", "notes"),
        *("score", "stress", "lifetime", "export", "revise", "preview", "report"),
    }


def test_importing_it_loads_no_library(solvent):
    code = "import sys, solvent; print({'numpy', 'polars', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert solvent("--version").out == f"solvent {package.__version__}\n"


def test_scores_equal_the_command_line_s(model, solvent, tmp_path):
    NEW.write_csv(tmp_path / "new.csv")
    solvent("score", "mortgage", tmp_path / "new.csv", "-o", tmp_path / "out.parquet")
    assert_frame_equal(
        model.score(NEW), pl.read_parquet(tmp_path / "out.parquet"), check_exact=True
    )


def test_pandas_keeps_its_index_and_a_bad_row_its_place(model):
    frame = (
        NEW.to_pandas()
        .astype({"ltv": object, "region": "category"})
        .set_axis([7, 7, *range(298, 0, -1)])
    )
    frame.iloc[2, frame.columns.get_loc("ltv")] = "abc"
    scored, expected = model.score(frame, carry="region"), model.score(NEW)["pd"].to_numpy().copy()
    expected[2] = np.nan
    assert scored.index.equals(frame.index)
    np.testing.assert_array_equal(scored["pd"], expected)
    assert scored["error"].dropna().tolist() == ["ltv: must be a number or empty"]
    assert scored["region"].tolist() == frame["region"].tolist()
    by_id = model.score(NEW.to_pandas().set_index("loan_id"), explain=False)
    assert by_id["loan_id"].tolist() == by_id.index.tolist() == NEW["loan_id"].to_list()
    assert model.score(frame.head(0)).shape[0] == 0


def test_stress_equals_the_command_line_s(model, solvent, tmp_path):
    NEW.write_csv(tmp_path / "new.csv")
    solvent(
        "stress",
        "mortgage",
        tmp_path / "new.csv",
        "--shift",
        "dsti=0.1",
        "-o",
        tmp_path / "out.parquet",
    )
    assert_frame_equal(
        model.stress(NEW, shift={"dsti": 0.1}), pl.read_parquet(tmp_path / "out.parquet")
    )
    frame = NEW.to_pandas().set_index("loan_id")
    frame.iloc[5] = None
    table = model.stress(frame, [{"name": "mild", "uniform": 0.5}])
    assert table.index.tolist() == table["id"].tolist()
    assert (table.index[-1], "mild:pd" in table) == (frame.index[5], True)


def test_a_frame_trains_the_model_that_its_file_does(home, solvent, tmp_path):
    frame = SAMPLES["sme"](rows=1500).frame
    frame.write_csv(tmp_path / "firms.csv")
    solvent(
        "train",
        tmp_path / "firms.csv",
        "--target",
        "default",
        "--name",
        "firms",
        "--learner",
        "logistic",
        "--ignore",
        "region",
    )
    options = {"target": "default", "name": "firms", "learner": "logistic", "ignore": "region"}
    trained = package.train(frame.to_pandas(), **options)
    assert (trained.version, package.load("firms").version) == (2, 1)
    assert_frame_equal(
        trained.score(frame).drop("model_version"),
        package.load("firms").score(frame).drop("model_version"),
    )
    assert ("left_out", "region") in [(note.code, note.field) for note in trained.notes]
    (tmp_path / "again.toml").write_text(solvent("recipe", "firms", "--version", 2).out)
    again = package.train(frame, recipe=tmp_path / "again.toml", promote=True)
    assert (package.load("firms").version, again.threshold) == (3, trained.threshold)


def test_a_path_may_start_at_the_users_home(model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.chdir(tmp_path)
    model.report().save("~/report.html")
    (tmp_path / "me" / "shocks.toml").write_text('[[scenarios]]\nname = "mild"\nuniform = 0.5')
    assert "mild:pd" in model.stress(NEW.head(5), "~/shocks.toml")
    assert [path.name for path in tmp_path.iterdir()] == ["me"]


def test_errors_say_what_to_do(model):
    for call, kind, cause in (
        (lambda: package.load("mortage"), package.NotFoundError, "Did you mean 'mortgage'"),
        (lambda: package.load("mortgage", 9), package.NotFoundError, "no version 9"),
        (lambda: package.load("mortgage", "1"), package.InputError, "a whole number"),
        (lambda: model.score(NEW.drop("ltv")), package.InputError, "no column 'ltv'"),
        (lambda: model.score([{"ltv": 1}]), package.InputError, "not a list"),
        (
            lambda: model.score(pd.DataFrame([[1, 2]], columns=["a", "a"])),
            package.InputError,
            "two columns",
        ),
        (lambda: package.train(NEW, taget="default"), package.InputError, "Did you mean 'target'"),
    ):
        with pytest.raises(kind, match=cause):
            call()


@pytest.mark.slow
def test_a_notebook_shows_the_report(home):
    code = """import solvent
from solvent.samples import SAMPLES
frame = SAMPLES["sme"](rows=1500).frame.to_pandas()
solvent.train(frame, target="default", name="firms", learner="logistic").report()"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook, timeout=600).execute()
    assert "Validation report: firms, version 1" in notebook.cells[0].outputs[-1].data["text/html"]
