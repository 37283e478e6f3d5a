"""Boosted models, against the libraries that made them."""

import io
import json
import pickle

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost as xgb
from sklearn.pipeline import make_pipeline

import solvent as interface
from solvent.errors import InputError
from solvent.exchange.exports import export
from solvent.exchange.imports.foreign import Columns
from solvent.exchange.imports.sources import ModelFile
from solvent.registry.catalogue import Catalogue
from solvent.reports.validation.page import Report
from solvent.tables.memory import from_memory
from solvent.tables.reading import read_table
from tests.exchange.owners import imported, loans, on_and_beside, scored
from tests.support import public

X, Y = loans()
NUMBERS = X.select_dtypes("number")
NEW, NEW_Y = loans(seed=1)


def xgboost(**settings):
    given = {"n_estimators": 15, "max_depth": 3, "enable_categorical": True, "n_jobs": 1}
    return xgb.XGBClassifier(**given | settings)


def lightgbm(**settings):
    return lgb.LGBMClassifier(**{"n_estimators": 15, "verbose": -1, "n_jobs": 1} | settings)


def cat(**settings):
    given = {"iterations": 15, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return catboost.CatBoostClassifier(**given | settings)


def splits_of(model, x):
    if isinstance(model, xgb.XGBClassifier):
        nodes = model.get_booster().trees_to_dataframe()[["Feature", "Split"]].dropna()
        return list(nodes.itertuples(index=False))[:80]
    if isinstance(model, lgb.LGBMClassifier):
        nodes = model.booster_.trees_to_dataframe().query("decision_type == '<='")
        names = dict(zip(model.booster_.feature_name(), x.columns, strict=True))
        cuts = zip(nodes.split_feature.map(names), nodes.threshold, strict=True)
        return [(name, cut) for name, cut in cuts if x[name].dtype != "category"][:80]
    borders = {x.columns[j]: cuts[:10] for j, cuts in model.get_borders().items()}
    return [(name, cut) for name, cuts in borders.items() if x[name].dtype != bool for cut in cuts]


ORDERED = X.assign(job=X.job.cat.as_ordered())
CODED = X.assign(job=X.job.cat.codes.replace(-1, np.nan) * 9, branch=X.branch.astype(int))


@pytest.mark.parametrize(
    ("model", "x", "fitting"),
    [
        (xgboost(max_depth=10, max_cat_to_onehot=1), X, {}),
        (xgboost(), loans(jobs=["Ärztin", "Büro", "Selbständig"])[0], {}),
        (xgboost(booster="dart", rate_drop=0.3), NUMBERS, {}),
        (xgboost(missing=0, num_parallel_tree=2, subsample=0.7), NUMBERS, {}),
        (xgboost(feature_types=[*"qqqcc"], enable_categorical=False), CODED, {}),
        (lightgbm(), X, {}),
        (lightgbm(zero_as_missing=True, sigmoid=0.7), ORDERED, {}),
        (lightgbm(use_missing=False), CODED, {"categorical_feature": ["job", "branch"]}),
        (lightgbm(boosting_type="rf", subsample=0.6, subsample_freq=1), X, {}),
        (cat(boost_from_average=True), NUMBERS.assign(flag=X.arrears > 1), {}),
        (cat(grow_policy="Lossguide", nan_mode="Max"), NUMBERS, {}),
    ],
)
def test_pds_equal_the_librarys_on_splits_and_in_new_gaps(model, x, fitting):
    model.fit(x, Y, **fitting)
    rows = on_and_beside(x, splits_of(model, x))
    rows.loc[::11, "arrears"] = np.nan
    found = scored(imported(model, x, Y), rows)
    np.testing.assert_allclose(found.pd, model.predict_proba(rows)[:, 1], atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("model", "encoding"),
    [
        (xgboost(), {"drop_first": True, "dummy_na": True}),
        (xgboost(missing=0), {"dtype": int}),
        (lightgbm(), {}),
        (cat(), {"drop_first": True}),
    ],
)
def test_a_model_of_dummies_takes_the_category_columns(model, encoding, tmp_path):
    x, y = loans(jobs=["clerk", "self employed", "Other", "other", "no job"])
    dummies = pd.get_dummies(x, **encoding)
    given = x.assign(own=model.fit(dummies, y).predict_proba(dummies)[:, 1])
    with pytest.raises(InputError, match=r"one-hot columns of 'job', 'branch'.*--check"):
        imported(model, given, y)
    known = (x.job != "no job").to_numpy()
    trained = imported(model, given[known], y[known], check="own")
    assert trained.scorer.schema.names == tuple(x.columns)
    assert scored(trained, x).pd == pytest.approx(given.own, abs=1e-6)
    dummies = dummies.assign(**{name: False for name in dummies if name.startswith("job_")})
    new = scored(trained, x.assign(job="zookeeper"))
    assert new.pd == pytest.approx(model.predict_proba(dummies)[:, 1], abs=1e-6)
    assert new.warnings[0][0].code == "new_category"
    assert export(trained.scorer, "sql", tmp_path / "out")[0].code == "checked"


def test_a_feature_that_only_looks_like_a_dummy_is_not_made_up():
    x = NUMBERS.rename(columns={"arrears": "late_1"})
    model = xgboost().fit(x, Y)
    given = x.drop(columns="late_1").assign(late=X.arrears, own=model.predict_proba(x)[:, 1])
    with pytest.raises(InputError, match=r"does not reproduce.*made from 'late'"):
        imported(model, given, Y, check="own")
    with pytest.raises(InputError, match="no column 'late_1'"):
        imported(model, given.assign(late=0.5), Y, check="own")


def test_categories_that_few_of_the_rows_have_are_not_shown():
    model = xgboost(scale_pos_weight=3).fit(X, Y)
    some = ((X.job != "007") & ((X.job != "clerk") | (X.index < 20))).to_numpy()
    bundle = imported(model, X[some], Y[some]).bundle
    assert bundle.fields.fields[3].shown_categories == ("NA", "driver, own van", "it's me")
    assert "class_weight" in [note.code for note in bundle.card.notes]


def test_what_holds_a_model_or_is_part_of_one_says_what_to_give(tmp_path):
    model = xgboost(n_estimators=1).fit(NUMBERS, Y)
    with pytest.raises(InputError, match="its last step"):
        imported(make_pipeline(model), X, Y)
    with pytest.raises(InputError, match="name of a column"):
        imported(model, X, Y, check=model.predict_proba(NUMBERS)[:, 1])
    for kind in ("text", "json"):
        model.get_booster().dump_model(tmp_path / "dump", dump_format=kind)
        with pytest.raises(InputError, match="`dump_model`, which leaves out"):
            imported(ModelFile.read(tmp_path / "dump"), X, Y)


def test_a_new_category_is_a_gap_to_lightgbm_and_an_error_to_xgboost():
    rows = X[:20].assign(job=pd.Categorical(["zookeeper"] * 20))
    model = lightgbm().fit(X, Y)
    found = scored(imported(model, X, Y), rows)
    assert found.pd == pytest.approx(model.predict_proba(rows)[:, 1], abs=1e-9)
    assert found.warnings[0][0].code == "new_category"
    model = xgboost().fit(X, Y)
    with pytest.raises(xgb.core.XGBoostError):
        model.predict_proba(rows)
    assert scored(imported(model, X, Y), rows).rows.faults[0][0].field == "job"


@pytest.mark.parametrize("model", [xgboost(), lightgbm(zero_as_missing=True)])
@pytest.mark.parametrize("kind", ["sql", "onnx"])
def test_an_imported_model_passes_the_checks_of_an_export(model, kind, tmp_path):
    export(imported(model.fit(X, Y), X, Y).scorer, kind, tmp_path / "out")
    assert (tmp_path / "out").stat().st_size


def test_early_stopping_ends_a_classifier_and_the_check_can_show_a_booster():
    model = xgboost(n_estimators=200, learning_rate=0.8, early_stopping_rounds=5)
    model.fit(X, Y, eval_set=[(NEW, NEW_Y)], verbose=False)
    booster, stopped = model.get_booster(), model.predict_proba(X)[:, 1]
    whole = booster.inplace_predict(X)
    file = ModelFile("m.json", bytes(booster.save_raw("json")))
    assert np.abs(whole - stopped).max() > 0.05
    assert scored(imported(file, X, Y), X).pd == pytest.approx(stopped, abs=1e-6)
    assert scored(imported(booster, X, Y), X).pd == pytest.approx(whole, abs=1e-6)
    checked = imported(file, X.assign(own=whole), Y, check="own")
    assert scored(checked, X).pd == pytest.approx(whole, abs=1e-6)


def test_features_without_names_are_taken_in_order_or_not_at_all():
    model = lightgbm().fit(NUMBERS.to_numpy(), Y)
    with pytest.raises(InputError, match="3 features without names"):
        imported(model, X, Y)
    found = scored(imported(model, X, Y, {"ignore": ["job", "branch"]}), X)
    assert found.pd == pytest.approx(model.booster_.predict(NUMBERS.to_numpy()), abs=1e-9)


def test_a_model_of_the_good_class_stops_until_it_is_reversed():
    model = lightgbm().fit(X, Y.map({1: "bad", 0: "good"}))
    bad, good = model.predict_proba(X).T
    with pytest.raises(InputError, match=r"backwards.*--reverse"):
        imported(model, X, Y)
    trained = imported(model, X.assign(own=good), Y, reverse=True, check="own")
    assert scored(trained, X).pd == pytest.approx(bad, abs=1e-9)


@pytest.mark.parametrize(
    ("model", "x", "named"),
    [
        (xgb.XGBRegressor(n_estimators=2), NUMBERS, "reg:squarederror"),
        (xgb.XGBClassifier(n_estimators=2, booster="gblinear"), NUMBERS, "gblinear"),
        (lgb.LGBMRegressor(n_estimators=2, verbose=-1), NUMBERS, "regression"),
        (lightgbm(linear_tree=True), NUMBERS, "linear trees"),
        (cat(loss_function="MultiClass"), NUMBERS, "MultiClass"),
        (cat(cat_features=["branch"]), X.drop(columns="job"), r"categorical features \(branch"),
    ],
)
def test_what_cannot_be_reproduced_is_refused_by_name(model, x, named):
    with pytest.raises(InputError, match=named):
        imported(model.fit(x, Y), x, Y)


def test_a_file_that_is_cut_anywhere_or_damaged_is_refused():
    booster = xgboost(n_estimators=2).fit(X, Y).get_booster()
    whole = [
        ModelFile.of(m).content for m in (booster, lightgbm().fit(X, Y), cat().fit(NUMBERS, Y))
    ]
    text = bytes(booster.save_raw("json"))
    looped = json.loads(text)
    looped["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][1] = 0
    files = [json.dumps(looped).encode(), b"{}", b"[1]", b"\0\1\2", pickle.dumps({}), b"a,b\n1,2\n"]
    for content in (*whole, text):
        files += [content[:end] for end in np.linspace(0, len(content) - 3, 40, dtype=int)]
    for content in files:
        with pytest.raises(InputError, match=r"^m\.bin "):
            ModelFile("m.bin", content).readings(Columns(from_memory(X), ()))


def test_the_report_says_what_it_cannot_know_and_finds_protected_attributes():
    random = np.random.default_rng(0)
    x = NUMBERS.assign(sex=random.integers(2, size=len(X)), age=random.integers(18, 80, len(X)))
    report = Report(imported(xgb.XGBClassifier(n_jobs=1).fit(x, Y), x, Y))
    assert "cannot know whether the model was trained on" in report.html()
    assert {f.field for f in report.findings if f.code == "protected"} == {"sex", "age"}
    (leakage,) = [finding for finding in report.findings if finding.topic == "Leakage"]
    assert (report.light, "probably trained on these" in leakage.text) == ("amber", True)


def test_a_model_with_the_outcome_among_its_fields_is_red():
    x = NUMBERS.assign(recovered=Y * X["debt ratio"].abs())
    (first, *_) = Report(imported(xgboost().fit(x, Y), x, Y)).findings
    assert (first.light, first.field) == ("red", "recovered")
    assert Report(imported(xgboost().fit(x, Y), x, Y, {"keep": "recovered"})).light != "red"


def test_the_command_checks_every_row_and_registers_nothing_on_a_mismatch(home, solvent, tmp_path):
    model, data = xgboost().fit(X, Y), tmp_path / "loans.csv"
    model.save_model(tmp_path / "own.ubj")
    own = model.predict_proba(NEW)[:, 1].astype(float)
    command = ("import", tmp_path / "own.ubj", "--data", data, "--target", "default")
    command += ("--name", "own", "--check", "old")
    NEW.assign(default=NEW_Y, old=own + 1e-4 * (NEW.index == 700)).to_csv(data, index=False)
    ran = solvent(*command)
    assert (ran.status, "In row 701" in ran.err) == (1, True)
    assert not Catalogue().listing()

    NEW.assign(default=NEW_Y, old=own.round(5)).to_csv(data, index=False)
    ran = solvent(*command)
    assert "It reproduces 'old' in all 1,500 rows" in ran.out
    assert "version 1 as champion" in ran.out
    assert interface.load("own").score(NEW)["pd"].to_numpy() == pytest.approx(own, abs=1e-6)

    other = lightgbm().fit(X, Y)
    second = interface.import_model(other, data, target="default", name="own", benchmark="old")
    assert second.score(NEW)["pd"].to_numpy() == pytest.approx(other.predict_proba(NEW)[:, 1])


@pytest.mark.slow
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("hmeq.csv", "Default"),
        ("polish_5year.arff", "class"),
        ("credit_card.csv", "default_payment_next_month"),
    ],
)
def test_public_data_gives_the_librarys_pds_and_shaps_values(file, target, library):
    x = pd.read_csv(io.StringIO(read_table(public(file))[:6000].write_csv()))
    y = x.pop(target)
    x = x.astype(dict.fromkeys(x.columns.difference(x.select_dtypes("number").columns), "category"))
    model = {
        "xgboost": xgboost(n_estimators=100, max_depth=6),
        "lightgbm": lightgbm(n_estimators=100),
        "catboost": cat(iterations=100),
    }[library]
    numbers = x.select_dtypes("number")
    x = numbers if library == "catboost" else x
    rows = on_and_beside(x, splits_of(model.fit(x, y), x))
    found = scored(imported(model, x, y), rows)
    np.testing.assert_allclose(found.pd, model.predict_proba(rows)[:, 1], atol=1e-6, rtol=0)
    total = found.shap.base + found.shap.values.sum(axis=1)
    np.testing.assert_allclose(total, found.shap.output, atol=1e-5)

    # `shap` takes no categories, and rounds values and thresholds to singles.
    singles = numbers.astype(np.float32).astype(float)
    form = imported(model.fit(singles, y), singles, y).bundle.form
    reference, explained = np.split(singles.dropna().to_numpy()[:100], [60])
    theirs = shap.TreeExplainer(model, reference, feature_perturbation="interventional")
    expected = theirs.shap_values(explained, check_additivity=False)
    np.testing.assert_allclose(form.explainer(reference)(explained).values, expected, atol=1e-5)
