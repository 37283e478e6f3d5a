"""The conclusions of docs/evidence/findings.md."""

import pytest

from solvent.lifecycle.comparison import compare
from solvent.training.comparison import Variations
from solvent.training.recipe import Recipe
from solvent.values import parse
from tests.support import public

pytestmark = pytest.mark.slow


def results(file, plan, model=None, **data):
    document = {"name": "test", "data": {"file": public(file), **data}, "model": model or {}}
    table = compare(parse(Recipe, document), plan).table
    return table.rows_by_key("candidate", named=True, unique=True)


@pytest.mark.parametrize(
    ("file", "data"),
    [
        ("german.data", {"target": "column_21", "positive": 2}),
        ("credit_card.csv", {"target": "default_payment_next_month"}),
        ("hmeq.csv", {"target": "Default"}),
        ("polish_5year.arff", {"target": "class"}),
        ("give_me_some_credit.csv.gz", {"target": "SeriousDlqin2yrs"}),
    ],
)
def test_the_g_mean_threshold_is_near_the_default_rate_and_raises_sensitivity(file, data):
    row = results(file, Variations(["logistic"]), **data)["logistic"]
    assert row["g_mean_threshold"] == pytest.approx(row["default_rate"], rel=0.25)
    assert row["sensitivity_at_g_mean"] > row["sensitivity_at_half"] + 0.1


def test_forest_and_xgboost_beat_logistic_on_hmeq_with_weights_and_with_smote():
    plan = Variations(
        ["logistic", "forest", "xgboost"], balancings=["weights", "smote"], holdouts=[0.3]
    )
    rows = results("hmeq.csv", plan, target="Default")
    for balancing in plan.balancings:
        for learner in ("forest", "xgboost"):
            row = rows[f"{learner}/{balancing}"]
            assert row["auc"] > rows[f"logistic/{balancing}"]["auc"] + 0.04
            assert row[f"delong_p_vs_logistic/{balancing}"] < 0.001
            assert row["mean_pd"] == pytest.approx(row["default_rate"], rel=0.1)


def test_wangs_network_beats_the_other_models_but_not_logistic():
    others = ["linear_svm", "autoencoder_svm", "autoencoder_tree"]
    rows = results(
        "qualitative_bankruptcy.txt",
        Variations(["network", "logistic", *others], holdouts=[0]),
        {"settings": {"network": {"layers": [64, 64, 64], "dropout": 0.5}}},
        target="column_7",
        positive="B",
        keep=["column_5"],
    )
    assert rows["network"]["accuracy_at_half"] > 0.97
    assert all(rows["network"]["auc"] >= rows[name]["auc"] for name in others)
    assert rows["network"]["delong_p_vs_logistic"] > 0.05
