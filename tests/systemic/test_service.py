import json
import subprocess
import sys

import numpy as np
import pytest
from fastapi.testclient import TestClient

from solvent.api.application import create_app
from solvent.reports.systemic import systemic_report
from solvent.systemic.results import Results

ROOT = "/v1/systemic/small"


@pytest.fixture(scope="module")
def served(published):
    with TestClient(create_app(published.settings), base_url="http://127.0.0.1") as client:
        yield client


def test_each_route_gives_the_stored_results(served, analysis):
    stored = json.loads(analysis.results.pack())
    for path, key, expected in [
        ("", "economy_groups", stored["economy_groups"]),
        ("/indices", "values", stored["indices"]["values"]),
        ("/regimes", "parameters", stored["regimes"]["parameters"]),
        (
            "/regimes?economy=e02",
            "probabilities",
            {"E02": stored["regimes"]["probabilities"]["E02"]},
        ),
        ("/episodes?version=1", "episodes", stored["episodes"]),
        (
            "/episodes?economy=E02",
            "episodes",
            [e for e in stored["episodes"] if e["economy"] == "E02"],
        ),
        ("/forecasts", "forecasts", stored["forecasts"]),
        ("/risk", "groups", stored["risk"]),
        ("/backtest", "backtest", stored["backtest"]),
        ("/impact", "effects", stored["impact"]),
    ]:
        answer = served.get(ROOT + path).json()
        assert answer["model"] == {"name": "small", "version": 1}
        assert answer[key] == expected
        assert expected
    assert "Risk index by predictor group" in served.get("/v1/models/small/report").text


def test_a_forecast_adds_up_and_is_the_models_own_score(served):
    (forecast,) = served.get(f"{ROOT}/forecasts?economy=E05").json()["forecasts"]
    p, shap = forecast["probability"], forecast["shap"]
    for values in (shap, forecast["shap_by_group"]):
        assert forecast["shap_base"] + sum(values.values()) == pytest.approx(
            np.log(p / (1 - p)), abs=1e-5
        )
    world = shap["world_interest_rate"] + shap["dollar_appreciation"]
    assert forecast["shap_by_group"]["World"] == pytest.approx(world)
    scored = served.post("/v1/models/small/score", json={"features": forecast["predictors"]})
    assert scored.json()["pd"] == p


def test_a_what_if_moves_changes_and_means_but_not_lags(served):
    def ask(**predictors):
        return served.post(
            f"{ROOT}/what-if", json={"economy": "E05", "predictors": predictors}
        ).json()

    same = ask()
    assert same["what_if"] == same["baseline"]
    assert same["caution"] == served.get(f"{ROOT}/forecasts").json()["caution"]
    old = same["baseline"]["predictors"]
    boom = ask(credit_gap=old["credit_gap"] + 8)["what_if"]
    moved = {k: v - old[k] for k, v in boom["predictors"].items() if v != old[k]}
    assert moved == pytest.approx({"credit_gap": 8, "credit_gap_change1": 8, "credit_gap_mean4": 2})
    assert boom["probability"] > same["baseline"]["probability"]
    assert ask(credit_gap=None)["what_if"]["predictors"]["credit_gap_mean4"] is None


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"economy": "E055", "predictors": {}}', 404, "Did you mean 'E05'"),
        ('{"economy": "E05", "predictors": {"credit_gp": 1}}', 422, "Did you mean 'credit_gap'"),
        ('{"economy": "E05", "predictors": {"credit_gap": "x"}}', 422, "credit_gap: must be"),
        ('{"economy": "E05", "predictors": {"credit_gap": NaN}}', 422, "credit_gap: must be"),
        ('{"economy": "E05", "predictors": {}, "period": "2001Q1"}', 422, "period: there"),
        ("[]", 422, "should be a valid dictionary"),
    ],
)
def test_a_bad_what_if(served, body, status, cause):
    answer = served.post(
        f"{ROOT}/what-if", content=body, headers={"content-type": "application/json"}
    )
    assert answer.status_code == status
    assert cause in answer.json()["detail"]


def test_a_borrower_model_has_no_systemic_results(client):
    answer = client.get("/v1/systemic/bank/regimes")
    assert answer.status_code == 404
    assert "not a systemic model" in answer.json()["detail"]


def test_the_routes_need_no_training_library():
    check = (
        "import sys, solvent.api.systemic; "
        "print(*{'solvent.training.crossfit', 'sklearn', 'xgboost', 'matplotlib'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == ""


def test_names_stay_text_in_the_report(analysis):
    packed = analysis.results.pack().replace("E02", "<script>$x$").replace("advanced", "<script>")
    page = systemic_report(Results.unpack(packed.encode()))
    assert "<script" not in page
    assert "&lt;script&gt;$x$" in page
    assert page.count("<svg") == 6


def test_an_economy_that_is_not_dated_does_not_pass_for_calm(analysis):
    first, *others = analysis.results.forecasts
    unsure = analysis.results.replace(forecasts=[first.replace(in_distress=None), *others])
    assert systemic_report(unsure).count("may be in distress already") == 1


def test_a_report_with_no_dating_and_no_back_test(analysis):
    absent = dict.fromkeys(("indices", "regimes", "backtest"))
    page = systemic_report(analysis.results.replace(**absent, episodes=[], impact=[]))
    assert [page.count(tag) for tag in ("<svg", "<h2>Regimes", "<h2>Back-test")] == [3, 0, 0]
