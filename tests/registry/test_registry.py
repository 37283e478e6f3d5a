import pickle

import numpy as np
import pandas as pd
import pytest

from solvent.errors import BundleError, ConflictError
from solvent.lifecycle.promotion import promote
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.training.recipe import Recipe
from tests.support import train_on


@pytest.fixture
def mlflow(monkeypatch):
    """MLflow as a user has it, on the registry that `MLFLOW_TRACKING_URI` names."""
    import mlflow  # after Solvent, which turns its telemetry off

    def on(catalogue):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", catalogue.settings.tracking_uri)
        return mlflow

    return on


def test_pyfunc_equals_the_scorer(catalogue, mortgage, mlflow, tmp_path):
    frame = SAMPLES["mortgage"](rows=200, seed=2).frame
    frame.write_csv(tmp_path / "new.csv")
    model = mlflow(catalogue).pyfunc.load_model("models:/mortgage@champion")
    found = model.predict(pd.read_csv(tmp_path / "new.csv"))
    expected = score_frame(mortgage.scorer, frame)
    for column in ("pd", "stress_score", "shap_income", "grade"):
        np.testing.assert_array_equal(found[column], expected[column])
    one = model.predict(pd.DataFrame([mortgage.scorer.schema.example | {"income": None}]))
    assert 0 < one["pd"][0] < 1


def test_a_version_has_its_parameters_metrics_hash_recipe_and_signature(
    catalogue, mortgage, mlflow, tmp_path
):
    client = mlflow(catalogue).MlflowClient()
    run = client.get_run(client.get_model_version_by_alias("mortgage", "champion").run_id).data
    assert run.metrics["auc"] == mortgage.bundle.card.performance.auc
    assert run.params["data.target"] == "default"
    assert run.params["data_sha256"] == mortgage.bundle.card.data_sha256
    signature = mlflow(catalogue).models.get_model_info("models:/mortgage/1").signature
    assert "dsti" in signature.inputs.input_names()
    (tmp_path / "r.toml").write_bytes(catalogue.read_file("mortgage", 1, "recipe.toml"))
    assert Recipe.load(tmp_path / "r.toml") == mortgage.candidate.dataset.recipe


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_under_the_name_is_refused_and_never_run(home, bank, mlflow, tmp_path):
    catalogue = Catalogue()
    register(catalogue, bank)
    client = mlflow(catalogue).MlflowClient()
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.pkl").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    (tmp_path / "model" / "MLmodel").write_text(
        "flavors:\n  python_function:\n    loader_module: mlflow.sklearn\n"
        "    model_path: model.pkl\n"
    )
    run = client.get_run(client.get_model_version("bank", "1").run_id).info
    client.log_artifacts(run.run_id, str(tmp_path / "model"), "other")
    client.create_model_version("bank", f"{run.artifact_uri}/other", run.run_id)
    with pytest.raises(BundleError, match="not a Solvent model"):
        promote(catalogue, "bank", 2)
    assert catalogue.load("bank").version == 1
    assert not (tmp_path / "ran").exists()


def test_later_versions_wait_and_new_fields_need_force(home):
    catalogue, frame = Catalogue(), SAMPLES["sme"](rows=1500).frame
    model = {"learners": ["logistic"]}
    assert register(catalogue, train_on(frame.drop("region"), model=model)).champion
    assert not register(catalogue, train_on(frame, model=model)).champion
    with pytest.raises(ConflictError, match="region"):
        promote(catalogue, "test", 2)
    promote(catalogue, "test", 2, force=True)
    assert catalogue.load("test").version == 2
