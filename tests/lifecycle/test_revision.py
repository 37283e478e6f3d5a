"""Revising a version and previewing one, from Python and the command line, in a real registry."""

import json
import tomllib

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from solvent import InputError, Model
from solvent.api.application import create_app
from solvent.fields.frames import from_frame
from solvent.lifecycle.registration import register
from solvent.registry.catalogue import Catalogue
from solvent.registry.runs import Run
from solvent.samples import SAMPLES
from solvent.scoring.bundle import Bundle
from solvent.scoring.fingerprints import fingerprints, shares_rows
from solvent.scoring.results import score_frame
from solvent.scoring.scorer import Scorer
from solvent.settings import Settings
from solvent.stats.odds import logit, sigmoid
from solvent.store import outcomes
from solvent.tables.memory import from_memory
from solvent.training.changes import Changes
from solvent.training.recalibration import Recalibration
from solvent.training.recipe import Recipe
from solvent.training.revising import revised
from solvent.values import parse
from tests.exchange import owners
from tests.support import ROOT, train_on

RULE = {"code": "R1", "when": "arrears >= 2", "action": "decline", "reason": "<b>Arrears</b>"}
POLICY = {"approve": {"approval_rate": 0.6}, "refer": 0.15, "gain": 100, "loss": 900}
POLICY |= {"rules": [RULE]}
DATA = {"id": "loan_id", "protected": ["sex"]}


def loans(rows=2000, seed=0):
    return SAMPLES["mortgage"](rows=rows, seed=seed).frame.drop("age")


@pytest.fixture(scope="module")
def fitted():
    return [train_on(loans(seed=s), data=DATA, model={"learners": ["logistic"]}) for s in (0, 1)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory, fitted):
    """Versions 1 and 2 were trained on different rows, and 3 is 1 with a policy."""
    home = tmp_path_factory.mktemp("revised")
    made = Catalogue(Settings(home=home, database_url=None, MLFLOW_TRACKING_URI=None))
    for trained in fitted:
        register(made, trained, files={"report.html": ""}, tags={"verdict": "amber"})
    version(made, 1).revise(policy=POLICY)
    return made


@pytest.fixture
def home(shop, monkeypatch):
    monkeypatch.setenv("SOLVENT_HOME", str(shop.settings.home))
    for name in ("SOLVENT_DATABASE_URL", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)


def version(catalogue, number, name="test"):
    return Model(catalogue, catalogue.load(name, number))


def changed(trained, **given):
    recipe = tomllib.loads(trained.candidate.dataset.recipe.to_toml())
    return revised(trained.bundle, Changes.of(given, trained.bundle, recipe))


def shifted(model, rows, seed):
    frame = loans(rows, seed)
    truth = sigmoid(0.3 + 0.8 * logit(model.score(frame)["pd"].to_numpy()))
    return frame.with_columns(default=1 * (np.random.default_rng(seed).random(rows) < truth))


def test_a_policy_changes_no_pd_or_shap_value_and_is_recorded(shop):
    before, after = (version(shop, n).score(loans(500, 7)) for n in (1, 3))
    numbers = [name for name in before.columns if name == "pd" or name.startswith("shap_")]
    assert after[numbers].equals(before[numbers])
    revision = shop.load("test", 3).bundle.revision
    assert (revision.parent, revision.fitted) == (1, 1)
    assert any("rule R1: none → decline when arrears >= 2" in c for c in revision.changes)
    listed = shop.listed("test")
    assert (listed.aliases["champion"], listed.versions[3].tags["verdict"]) == (1, "amber")
    recipe = parse(Recipe, tomllib.loads(shop.read_file("test", 3, "recipe.toml").decode()))
    assert recipe.policy == shop.load("test", 3).bundle.policy.terms
    page = version(shop, 3).report().html
    assert "&lt;b&gt;Arrears" in page
    assert "Approves up to here" in page
    assert "<svg" in page


def test_a_revision_of_a_revision_keeps_what_it_does_not_name(shop):
    again = version(shop, 3).revise(policy={"refer": False}, fields={"LTV": {"reason": "Deposit"}})
    bundle = shop.load("test", again.version).bundle
    assert (bundle.revision.parent, bundle.revision.fitted) == (3, 1)
    assert bundle.policy.refer == bundle.policy.approve
    assert len(bundle.policy.terms.rules) == 1
    scored = again.score(loans(300, 7)).filter(pl.col("reason_code_1") == "ltv:high")
    assert {*scored["reason_1"]} == {"Deposit"}
    assert "action" not in again.revise(policy=False).score(loans(50, 7))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"model": {"learners": ["xgboost"]}}, "model.learners.*needs a refit"),
        ({"fields": {"ltv": {"bins": [0.5]}}}, "fields.ltv.bins.*needs a refit"),
        ({"scale": {"whole_points": True}}, "scale.whole_points.*needs a refit"),
        ({"seed": 4}, "seed.*needs a refit"),
        ({"polcy": {}}, "no such key.*policy"),
        ({"policy": {"rules": [RULE | {"when": "fico < 600"}]}}, "R1: there is no column 'fico'"),
        ({"fields": {"ltw": {"reason": "x"}}}, "fields.ltw.*ltv"),
        ({"fields": {"region": {"reasons": {"categories": {"x": "y"}}}}}, "no such category"),
        ({"policy": "strict"}, "policy"),
        ({"fields": {"ltv": 3}}, "fields.ltv"),
        ({}, "changes nothing"),
    ],
)
def test_what_cannot_be_revised_is_refused_by_name(shop, given, said):
    count = len(shop.listed("test").versions)
    with pytest.raises(InputError, match=said):
        version(shop, 1).revise(given)
    assert len(shop.listed("test").versions) == count


def test_an_edited_copy_of_the_recipe_will_do(fitted):
    recipe = tomllib.loads(fitted[0].candidate.dataset.recipe.to_toml())
    recipe["scale"] |= {"grades": [0.05], "names": ["Prime", "Other"]}
    bundle = changed(fitted[0], **recipe)
    assert (bundle.scale.names, bundle.threshold) == (
        ("Prime", "Other"),
        fitted[0].bundle.threshold,
    )


def test_a_threshold_by_cost_is_the_cheapest_of_the_steps(fitted):
    ensemble, steps = fitted[0].candidate.ensemble, fitted[0].bundle.baseline.out_of_fold
    y, pd = fitted[0].candidate.dataset.train.y[ensemble.scored], ensemble.out_of_fold

    def cost(threshold):
        return 6 * y[pd <= threshold].sum() + (1 - y)[pd > threshold].sum()

    bundle = changed(fitted[0], threshold={"cost_ratio": 6})
    assert cost(bundle.threshold) == min(map(cost, steps.cut_offs))
    judged = fitted[0].candidate.evaluation
    passed = np.mean(judged.pd[judged.sample.y == 0] <= bundle.threshold)
    assert bundle.card.performance.specificity == pytest.approx(passed, abs=0.006)


def test_a_threshold_can_be_set_with_applicants_of_whom_none_has_defaulted(shop):
    new = version(shop, 1).revise(threshold=0.2, data=loans(300, 7).with_columns(default=0))
    before, after = (shop.load("test", n).bundle.card.performance for n in (1, new.version))
    assert 0 < after.sensitivity < before.sensitivity


def test_a_served_svms_side_follows_a_new_threshold():
    trained = train_on(loans(1200), data=DATA, model={"learners": ["linear_svm"]})
    scored = score_frame(Scorer(changed(trained, threshold=0.2)), loans(800, 7))
    assert (scored["stress_distance"] < 0).equals(scored["pd"] > 0.2)

    higher = Recalibration(0.7, 0.9, 0, 0, 0, 0).applied(trained.bundle, keep_labels=False)
    scored = score_frame(Scorer(higher), loans(800, 7))
    assert (scored["stress_distance"] < 0).equals(scored["pd"] > trained.bundle.threshold)
    assert higher.card.performance.sensitivity > trained.bundle.card.performance.sensitivity


def test_recalibration_meets_the_outcomes_and_keeps_the_ranking(shop):
    old = version(shop, 3)
    frame = shifted(old, 4000, 8)
    before, after = old.score(frame), old.revise(recalibrate=True, data=frame).score(frame)
    assert after["pd"].mean() == pytest.approx(frame["default"].mean(), abs=1e-9)
    assert after["pd"].rank().equals(before["pd"].rank())
    assert after["label"].equals(before["label"])
    total = after.select(pl.sum_horizontal("^shap_.*$")).to_series().to_numpy()
    assert total == pytest.approx(logit(after["pd"].to_numpy()), abs=1e-9)
    x = logit(before["pd"].to_numpy())[:, None]
    oracle = LogisticRegression(C=np.inf, tol=1e-10).fit(x, frame["default"])
    assert after["pd"].to_numpy() == pytest.approx(oracle.predict_proba(x)[:, 1], abs=1e-6)
    assert (after["action"] == "approve").sum() == (before["action"] == "approve").sum()


def test_few_defaults_move_only_the_intercept_and_a_reversed_ranking_is_refused():
    random, ones = np.random.default_rng(0), np.ones(600)
    log_odds = random.normal(-3, 1, 600)
    y = 1.0 * (random.random(600) < sigmoid(log_odds))
    assert Recalibration.fit(y, log_odds, ones).slope == 1
    with pytest.raises(InputError, match="does not mean more defaults"):
        Recalibration.fit(1 - y, log_odds, ones)
    with pytest.raises(InputError, match="10 known defaults"):
        Recalibration.fit(ones, log_odds, ones)


def test_whole_points_stay_as_they_were_after_a_recalibration():
    sections = {"model": {"learners": ["scorecard"]}, "scale": {"whole_points": True}}
    bundle = train_on(loans(1500), data=DATA, **sections).bundle
    moved = Recalibration(0.4, 0.8, 0, 0, 0, 0).applied(bundle, keep_labels=True)
    before, after = (score_frame(Scorer(b), loans(300, 7)) for b in (bundle, moved))
    assert after["points"].equals(before["points"])
    assert (after["pd"] > before["pd"]).all()


def test_a_preview_equals_a_count(shop, home, solvent, tmp_path):
    frame = loans(1500, 9)
    old, new = (version(shop, n).score(frame) for n in (1, 3))
    was = old["label"].replace({"default": "decline", "non_default": "approve"})
    frame = frame.with_columns(pl.when(was == "approve").then("default"))
    frame.write_csv(tmp_path / "new.csv")
    ran = solvent("preview", "test", 3, tmp_path / "new.csv", "-o", tmp_path / "found.json")
    assert ran.status == 0
    assert "(estimate)" in ran.out
    found = json.loads((tmp_path / "found.json").read_text())
    bad = frame["default"].cast(pl.Float64).fill_null(new["pd"])
    assert sum(swap["applicants"] for swap in found["swaps"]) == 1500
    for swap in found["swaps"]:
        these = bad.filter((was == swap["old"]) & (new["action"] == swap["new"]))
        assert (swap["applicants"], swap["estimated"]) == (len(these), swap["old"] == "decline")
        assert swap["bad_rate"] == pytest.approx(these.mean())
        assert swap["profit"] == pytest.approx(sum(100 * (1 - p) - 900 * p for p in these))
    assert found["rules"][0]["decides"] == (frame["arrears"] >= 2).sum()
    for impact in found["impacts"]:
        approved = (new["action"] == "approve").filter(frame["sex"] == impact["group"])
        assert impact["approved"][1] == pytest.approx(approved.mean())
    assert len(found["impacts"]) == 2


def test_two_models_are_not_ranked_on_rows_that_one_was_trained_on(shop, home, solvent, tmp_path):
    mixed = pl.concat([loans(seed=1).head(100), loans(900, 9)])
    found = version(shop, 2).preview(mixed)
    assert (found.ranking, found.calibration, found.approved[1].bad_rate) == (None, (), None)
    assert version(shop, 2).preview(loans(900, 9)).ranking
    assert version(shop, 3).preview(loans(seed=0)).ranking  # the same fitted model as the champion
    mixed.write_csv(tmp_path / "mixed.csv")
    solvent("promote", "test", 2, "--challenger")
    said = solvent("monitor", "test", tmp_path / "mixed.csv").out
    solvent("promote", "test", 2, "--withdraw")
    assert "version 2 was trained on some of these rows" in said
    assert "DeLong" not in said


@pytest.mark.parametrize("levels", [2, 4, 6, 10, 1000])
def test_strangers_with_coarse_fields_are_not_taken_for_training_rows(levels):
    random = np.random.default_rng(levels)
    for rows in (200, 2000, 20_000):
        own, other = (random.integers(levels, size=(n, 6)) * 1.0 for n in (5000, rows))
        assert not shares_rows(fingerprints(own), other)


def test_past_decisions_can_be_previewed_recalibrated_on_and_replayed(shop, home, solvent):
    frame = shifted(version(shop, 3), 900, 10)
    records = [{"id": row["loan_id"], "features": row} for row in frame.drop("default").to_dicts()]
    with TestClient(create_app(shop.settings), base_url="http://127.0.0.1") as client:
        results = client.post("/v1/models/test/batch?version=3", json={"records": records})
        results = results.json()["results"]
        one = client.post("/v1/models/test/score?version=3", json=records[0]).json()
    expected = version(shop, 3).score(frame)
    assert [result["action"] for result in results] == expected["action"].to_list()
    assert (one["action"], one["rules"]) == (results[0]["action"], results[0]["rules"])
    assert solvent("replay", "--model", "test").status == 0
    known = zip(results[:600], frame["default"], strict=False)
    outcomes.save(shop.database, {result["decision_id"]: y for result, y in known}, "test")
    frame = frame.with_columns(pl.when(pl.int_range(900) < 600).then("default"))
    assert version(shop, 3).preview() == version(shop, 3).preview(frame)
    ran = solvent("revise", "test", "--recalibrate")
    assert "600 of 900" in ran.out
    after = version(shop, max(shop.listed("test").versions)).score(frame.head(600))
    assert after["pd"].mean() == pytest.approx(frame["default"].mean(), abs=1e-9)


def test_a_version_of_format_1_is_revised_and_needs_data_for_an_approval_rate(shop):
    stored = ROOT / "tests" / "formats" / "1"
    recipe = (stored / "recipe.toml").read_text()
    bundle = Bundle.load(stored / "bundles" / "auto", recipe)
    tags = {"learners": "auto", "data_sha256": "0", "verdict": "red"}
    shop.registry.register("old", bundle, Run("old", {}, {}, tags, {"recipe.toml": recipe}))
    old, schema = version(shop, 1, "old"), bundle.fields
    frame = SAMPLES["sme"](rows=400, seed=3).frame.drop("default")
    given = {
        "policy": {"approve": {"approval_rate": 0.5}},
        "fields": {"employees": {"reason": "Size"}},
    }
    with pytest.raises(InputError, match="Give --data"):
        old.revise(given)
    new = shop.load("old", old.revise(given, data=frame).version)
    rows = from_frame(schema, frame)
    assert (new.pd(rows.values) == Scorer(bundle).pd(rows.values)).all()
    assert (new.pd(rows.values) <= new.bundle.policy.approve).sum() == 200
    for before, after in zip(Scorer(bundle).wordings, new.wordings, strict=False):
        assert after["text"] == ("Size" if after["field"] == "employees" else before["text"])
    assert shop.listed("old").versions[2].tags["verdict"] == "red"


def test_an_imported_model_is_recalibrated_on_the_rows_that_it_came_with(shop):
    x, y = owners.loans()
    theirs = LGBMClassifier(n_estimators=10, class_weight="balanced", verbose=-1, n_jobs=1)
    register(shop, owners.imported(theirs.fit(x, y), x, y), files={"report.html": ""})
    rules = [RULE | {"when": '"debt ratio" > 1'}]
    new = version(shop, 1, "own").revise(
        policy={"rules": rules}, recalibrate=True, data=x.assign(default=y)
    )
    scored = new.score(x)
    assert scored["pd"].mean() == pytest.approx(y.mean(), abs=1e-9)
    assert ((scored["reason_code_1"] == "R1").fillna(False) == (x["debt ratio"] > 1)).all()


def test_an_imported_model_is_ranked_against_another_on_the_rows_that_it_came_with(shop):
    (x, y), (held, held_y) = owners.loans(), owners.loans(seed=1)
    theirs = LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1).fit(x, y)
    ours = train_on(from_memory(x.assign(default=y)), name="rival", model={"learners": ["lda"]})
    for trained in (owners.imported(theirs, held, held_y, {"name": "rival"}), ours):
        register(shop, trained, files={"report.html": ""})
    found = version(shop, 2, "rival").preview(held.assign(default=held_y))
    expected = roc_auc_score(held_y, theirs.predict_proba(held)[:, 1])
    assert found.ranking.auc[0] == pytest.approx(expected)
    assert "imported_rows" in [note.code for note in found.notes]
