import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.frames import from_frame
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.training import parallel
from solvent.training.candidate import fit_candidate
from solvent.training.learners import LEARNERS
from tests.support import dataset_of, mixed_sample, train_on
from tests.training.simulated import LOGISTIC

LOANS = SAMPLES["mortgage"](rows=3000).frame
NEW = SAMPLES["mortgage"](rows=20_000, seed=1)


def pds(trained, frame=NEW.frame):
    return trained.scorer.pd(from_frame(trained.scorer.schema, frame).values)


@pytest.mark.parametrize("learner", ["tree", "xgboost"])
def test_trees_see_fields_that_are_tiny_or_far_from_zero(learner):
    odd = LOANS.with_columns(pl.col("dsti") * 1e-9, pl.col("age") + 1e10)
    settings = {"tree": {"max_depth": 4, "min_samples_leaf": 60}, "xgboost": {"rounds": 15}}
    model = {"learners": [learner], "settings": settings}
    plain, moved = (fit_candidate(dataset_of(frame, model=model)) for frame in (LOANS, odd))
    assert moved.performance.auc == pytest.approx(plain.performance.auc, abs=0.002)


def test_the_same_recipe_data_and_seed_give_the_same_bytes_on_any_number_of_cores(monkeypatch):
    first = train_on(LOANS, model={})
    monkeypatch.setattr(parallel, "_cores", lambda: 1)
    assert train_on(LOANS, model={}).bundle.pack() == first.bundle.pack()
    assert not np.array_equal(pds(train_on(LOANS, model={}, seed=1)), pds(first))


@pytest.mark.parametrize(
    "name", [name for name, learner in LEARNERS.items() if learner.monotone] + ["auto"]
)
def test_a_direction_holds_in_the_served_pd_even_against_the_data(name):
    # The truth rises with ltv and falls with income; it is U-shaped in age, and falls with growth.
    directions = {"ltv": 1, "income": -1, "age": 1, "gdp_growth": 1}
    rules = {
        n: {"direction": "increasing" if d > 0 else "decreasing"} for n, d in directions.items()
    }
    confirmed = {"fields": rules, "data": {"keep": ["age", "gdp_growth"]}}
    scorer = train_on(LOANS, model={"learners": [name]}, split={"folds": 2}, **confirmed).scorer
    for field, direction in directions.items():
        j = scorer.schema.names.index(field)
        x = np.repeat(scorer.bundle.reference, 60, axis=0)
        low, high = scorer.schema.fields[j].seen
        x[:, j] = np.tile(np.linspace(low - 1, high + 1, 60), len(scorer.bundle.reference))
        assert (direction * np.diff(scorer.log_odds(x).reshape(-1, 60))).min() >= -1e-7


def test_a_learner_that_cannot_hold_a_direction_is_refused():
    with pytest.raises(InputError, match="cannot hold 'ltv'"):
        train_on(LOANS, model={"learners": ["knn"]}, fields={"ltv": {"direction": "increasing"}})


@pytest.mark.parametrize("name", ["logistic", "auto"])
def test_each_special_code_is_a_state_and_never_a_magnitude(name):
    random = np.random.default_rng(0)
    value = random.choice([*range(20), *[-9, 98, 999999] * 3], 6000)
    risk = np.select(
        [value == -9, value == 98, value == 999999], [0.6, 0.03, 0.3], 0.05 + value / 100
    )
    frame = pl.DataFrame(
        {"v": value, "w": random.random(6000), "default": random.random(6000) < risk}
    )
    rule = {"special_codes": [-9, 98, 999999], "valid": [0, 50], "direction": "increasing"}
    trained = train_on(frame, model={"learners": [name]}, fields={"v": rule})
    scored = score_frame(trained.scorer, pl.DataFrame({"v": [-9, 98, 999999, 10], "w": 0.5}))
    np.testing.assert_allclose(scored["pd"], [0.6, 0.03, 0.3, 0.15], atol=0.06)
    assert scored["reason_1"][0] == "v was given as a special code"
    assert scored["warnings"].null_count() == 4
    assert abs(scored["stress_distance"][2]) < 20


def test_a_case_control_sample_is_moved_to_the_population_rate_by_rate_or_by_weights():
    everyone = SAMPLES["mortgage"](rows=30_000).frame
    sampled = everyone.filter((pl.col("default") == 1) | (pl.int_range(pl.len()) % 8 == 0))
    stated = {"population_default_rate": everyone["default"].mean()}
    weighted = sampled.with_columns(w=8 - 7 * pl.col("default"))
    assert pds(train_on(sampled, model=LOGISTIC)).mean() > 3 * NEW.true_pd.mean()
    for frame, data in ((sampled, stated), (weighted, {"weight": "w"})):
        trained = train_on(frame, model=LOGISTIC, data=data)
        assert pds(trained).mean() == pytest.approx(NEW.true_pd.mean(), rel=0.08)
        result = trained.bundle.card.performance
        assert result.mean_pd == pytest.approx(result.default_rate, rel=0.1)


def test_threshold_policies_and_the_floor():
    def threshold(**rule):
        return fit_candidate(dataset_of(NEW.frame, model=LOGISTIC, threshold=rule)).threshold

    assert threshold(policy="fixed", value=0.3) == 0.3
    assert threshold(policy="cost", cost_ratio=4) == pytest.approx(1 / 5, abs=0.06)
    assert threshold() == pytest.approx(NEW.true_pd.mean(), abs=0.02)
    scored = score_frame(train_on(LOANS, model=LOGISTIC, scale={"pd_floor": 0.02}).scorer, LOANS)
    assert scored["pd"].min() < 0.02
    np.testing.assert_array_equal(scored["pd_floored"], np.maximum(scored["pd"], 0.02))


def test_fences_drop_training_rows_but_every_row_is_still_judged_and_calibrated():
    fenced = train_on(LOANS, model=LOGISTIC | {"outlier_fences": 1.5})
    plain = train_on(LOANS, model=LOGISTIC)
    assert fenced.bundle.card.performance.rows == plain.bundle.card.performance.rows
    assert 0 < np.abs(pds(fenced) - pds(plain)).mean() < 0.02


def test_the_test_rows_have_no_say_in_the_model():
    banks, late = SAMPLES["bank"]().frame, pl.col("year") >= 2021
    changed = banks.with_columns(provisions=pl.when(late).then(99.0).otherwise("provisions"))
    sections = {"data": {"id": "bank_id", "time": "year"}, "split": {"test_from": 2021}}
    one, other = (train_on(frame, **sections) for frame in (banks, changed))
    assert one.bundle.threshold == other.bundle.threshold
    np.testing.assert_array_equal(pds(one, banks), pds(other, banks))


def test_many_categories_that_mean_nothing_do_not_flatter_the_model():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "zip": [f"z{k}" for k in random.integers(600, size=4000)],
            "w": random.random(4000),
            "default": random.random(4000) < 0.2,
        }
    )
    trained = train_on(frame, model={}, split={"holdout": 0})
    assert trained.bundle.card.performance.auc < 0.54
    assert pds(trained, frame).std() < 0.03


def test_a_symmetric_stump_is_one_newton_step_at_the_best_cut():
    sample, learner = mixed_sample().columns([0]), LEARNERS["symmetric"]
    sample.x[:] = sample.x.round(1)
    settings = {"rounds": 1, "max_depth": 1, "learning_rate": 1.0, "noise": 0.0, "max_bin": 126}
    found = learner.fit(sample, learner.settings(**settings), 0).form.value(sample.x)

    p, x = sample.rate, sample.x[:, 0]

    def step(side):
        return (sample.y[side] - p).sum() / (side.sum() * p * (1 - p) + 1)

    cut = max(
        np.unique(x), key=lambda c: sum(step(s) * (sample.y[s] - p).sum() for s in (x <= c, x > c))
    )
    expected = np.log(p / (1 - p)) + np.where(x <= cut, step(x <= cut), step(x > cut))
    np.testing.assert_allclose(found, expected, atol=1e-5)
