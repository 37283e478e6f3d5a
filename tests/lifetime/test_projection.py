"""A fitted model against the simulation's truth, and a plan against a plain loop."""

import numpy as np
import polars as pl
import pytest

from solvent.batch.lifetime import projected_parts
from solvent.errors import InputError
from solvent.fields.frames import from_frame
from solvent.lifetime.plan import LifetimePlan
from solvent.lifetime.results import Projector
from solvent.lifetime.training import train_lifetime
from solvent.resources import resource
from solvent.samples import history as simulation
from solvent.scoring.bundle import Bundle
from solvent.scoring.forms.base import RESCALED
from solvent.scoring.scorer import Scorer
from solvent.stats.odds import logit
from solvent.training.data.source import TrainingTable
from solvent.training.recipe import Recipe

BOOK = simulation.loan_book(600)
RECIPE = Recipe.load(resource("models") / "loans.toml")
PLAN = LifetimePlan.of(resource("models") / "plans" / "loans_plan.toml")
ADVERSE = np.r_[np.linspace(7, 10, 12), np.full(12, 10.0), np.linspace(10, 6, 96)]


def projected(scorer, plan=None, frame=BOOK, curves=False):
    plan = plan if isinstance(plan, LifetimePlan) else LifetimePlan.of(plan)
    (part,) = projected_parts(Projector(scorer, plan), [frame], curves=curves)
    return part


def along(path):
    return {
        "scenarios": [{"name": "only", "paths": {"unemployment": np.asarray(path, float).tolist()}}]
    }


@pytest.mark.slow
@pytest.mark.parametrize(("learner", "seed"), [("auto", 1), ("smooth", 2)])
def test_portfolio_pds_are_within_five_percent_of_the_truth(learner, seed):
    """The history is large, since its own sampling error is part of the 5%."""
    history = simulation.loans(1_500_000, seed).frame
    recipe = RECIPE.updated({"model": {"learners": [learner]}, "split": {"holdout": 0}})
    scorer, book = (
        train_lifetime(recipe, table=TrainingTable(history, "")).trained.scorer,
        simulation.loan_book(5000),
    )
    assert ADVERSE.max() > history["unemployment"].max() + 1
    for path in (np.full(120, 6.0), ADVERSE):
        found = projected(scorer, along(path), book).table
        assert found["pd_12m"].mean() == pytest.approx(
            simulation.true_pd(book, path[:12]).mean(), rel=0.05
        )
        assert found["pd_lifetime"].mean() == pytest.approx(
            simulation.true_pd(book, path).mean(), rel=0.05
        )


def test_a_small_history_comes_near_the_truth(loans):
    found = projected(loans.trained.scorer, along(path := np.full(120, 6.0))).table
    truth = simulation.true_pd(BOOK, path)
    assert found["pd_lifetime"].mean() == pytest.approx(truth.mean(), rel=0.15)
    assert np.corrcoef(found["pd_lifetime"], truth)[0, 1] > 0.9


def test_score_agrees_with_the_curve_and_its_attributions_add_up(loans):
    scorer = Scorer(Bundle.unpack(loans.trained.bundle.pack()))
    scorer.verify()
    book = BOOK.with_columns(
        unemployment=np.resize([4.0, 6.5, 12.0], BOOK.height),
        channel=np.resize(["broker", "post"], BOOK.height),
    )
    scores = scorer.score(from_frame(scorer.schema, book))
    assert projected(scorer, frame=book).table["pd_12m"].to_numpy() == pytest.approx(
        scores.pd, rel=1e-9
    )
    assert scores.shap.base + scores.shap.values.sum(axis=1) == pytest.approx(
        logit(scores.pd), abs=1e-5
    )
    assert np.all(scores.shap.method == RESCALED)
    macro = scores.shap.values[:, scorer.schema.names.index("unemployment")]
    assert macro[0::3].max() < 0 < macro[2::3].min()
    assert scorer.score(from_frame(scorer.schema, book[7])).pd[0] == scores.pd[7]


@pytest.mark.parametrize("seed", range(4))
def test_cumulative_pds_never_fall_never_pass_one_and_rise_under_a_worse_path(loans, seed):
    random = np.random.default_rng(seed)
    path = random.uniform(0, 10 * (seed + 1) ** 2, random.integers(1, 60))
    mild, worse = (
        projected(loans.trained.scorer, along(p), curves=True).table
        for p in (path, path + random.random(len(path)))
    )
    assert mild.height == BOOK["months_left"].sum()
    assert (mild.select(pl.col("cumulative_pd").diff().over("loan_id").min()).item()) >= 0
    assert 0 < mild["cumulative_pd"].min() <= worse["cumulative_pd"].max() <= 1
    assert (worse["cumulative_pd"] >= mild["cumulative_pd"] - 1e-12).all()


@pytest.mark.parametrize("standard", ["ifrs9", "cecl"])
def test_expected_loss_equals_a_plain_loop_over_the_curves(loans, standard):
    scorer, book = loans.trained.scorer, BOOK.head(150)
    part = projected(scorer, PLAN.replace(standard=standard), book)
    expected = np.zeros(book.height)
    for scenario in PLAN.scenarios:
        curves = projected(
            scorer, {"scenarios": [scenario.replace(weight=1.0, lgd=None)]}, book, True
        ).table
        by_loan = curves.partition_by("loan_id", as_dict=True)
        for k, (loan, stage) in enumerate(zip(book.to_dicts(), part.table["stage"], strict=True)):
            i, n, loss = loan["interest_rate"] / 12, loan["months_left"], 0.0
            for t, pd in enumerate(by_loan[loan["loan_id"],]["marginal_pd"], 1):
                if t <= 12 or stage == 2 or standard == "cecl":
                    owed = ((1 + i) ** n - (1 + i) ** (t - 1)) / ((1 + i) ** n - 1)
                    loss += pd * owed * (1 + loan["interest_rate"]) ** (-t / 12)
            expected[k] += (
                scenario.weight
                * (scenario.lgd or 0.35)
                * loan["balance"]
                * (1 if stage == 3 else loss)
            )
    assert part.table["ecl"].to_numpy() == pytest.approx(expected, rel=1e-9)
    long = projected(scorer, PLAN.replace(standard=standard), book, curves=True).table
    by_loan = long.group_by("loan_id", maintain_order=True).agg(pl.sum("ecl"), pl.first("exposure"))
    assert by_loan["ecl"].to_numpy() == pytest.approx(expected, rel=1e-9)
    assert by_loan["exposure"].to_list() == book["balance"].to_list()
    totals = part.totals.table(PLAN)
    for by in ("all", "stage", "channel"):
        assert totals.filter(by=by)["ecl"].sum() == pytest.approx(expected.sum())
    assert totals.filter(by="scenario")["ecl"].to_numpy() @ [0.5, 0.2, 0.3] == pytest.approx(
        expected.sum()
    )


def test_each_staging_rule(loans):
    cases = [
        (680, 680, 0, 1, "no significant"),
        (680, 680, 30, 1, "no significant"),
        (680, 680, 31, 2, "over 30 days"),
        (680, 680, 90, 3, "90 days or more"),
        (560, 760, 0, 2, "3 times what was expected"),
    ]
    now, then, days, stages, reasons = zip(*cases, strict=True)
    book = pl.concat([BOOK.head(1)] * 5).with_columns(
        bureau_score=pl.Series(now),
        bureau_score_at_origination=pl.Series(then),
        days_past_due=pl.Series(days),
        unemployment=6.0,
    )
    found = projected(loans.trained.scorer, PLAN, book).table
    assert tuple(found["stage"]) == stages
    assert all(part in reason for part, reason in zip(reasons, found["stage_reason"], strict=True))
    assert found[3, "pd_12m"] == found[3, "pd_lifetime"] == 1
    lenient = PLAN.replace(staging=PLAN.staging.replace(low_risk=0.9))
    assert projected(loans.trained.scorer, lenient, book).table[4, "stage"] == 1


def test_a_field_that_is_worked_out_goes_back_to_origination_with_its_input():
    history = simulation.loans(30_000).frame
    history = history.with_columns(pl.col("bureau_score").alias("raw")).drop("bureau_score")
    recipe = RECIPE.updated({"fields": {"bureau_score": {"expression": "raw / 100"}}})
    scorer = train_lifetime(recipe, table=TrainingTable(history, "")).trained.scorer
    book = pl.concat([BOOK.head(1)] * 3).with_columns(raw=560, was=pl.Series([560, 760, None]))
    for origination in ({"raw": "was"}, {"bureau_score": "was / 100"}):
        plan = {"exposure": "balance", "lgd": 0.4, "staging": {"origination": origination}}
        found = projected(scorer, plan, book.with_columns(unemployment=6.0)).table
        assert found["stage"].to_list()[:2] == [1, 2]
        assert "counts as missing then" in found[2, "warnings"]


def test_a_defaulted_loan_past_its_maturity_is_provided_for(loans):
    book = BOOK.head(2).with_columns(months_left=pl.Series([-4, None]), days_past_due=120)
    found = projected(loans.trained.scorer, PLAN, book).table
    assert found["ecl"].to_numpy() == pytest.approx((0.7 * 0.35 + 0.3 * 0.45) * book["balance"])


def test_totals_by_the_books_own_stage_stay_apart_and_repeated_ids_are_told(loans):
    book = pl.concat([BOOK.head(20), BOOK.head(2)]).with_columns(stage=1)
    part = projected(loans.trained.scorer, plan := PLAN.replace(segments=["stage"]), book)
    for by in ("stage", "stage (in the file)"):
        assert part.totals.table(plan).filter(by=by)["loans"].sum() == 22
    assert [note.text[-4:] for note in part.totals.notes] == [": 2."]


def test_a_bad_cell_refuses_its_loan_alone(loans):
    book = BOOK.head(4).with_columns(
        months_left=pl.Series([24, -3, None, 24]), interest_rate=pl.Series([0.05, 0.05, 0.05, 4.5])
    )
    part = projected(loans.trained.scorer, PLAN, book)
    assert [error and error.split(",")[0] for error in part.table["error"]] == [
        None,
        "months_left: is negative",
        "months_left: is missing",
        "interest_rate: must be a number from 0 to 1",
    ]
    assert part.table[0].equals(projected(loans.trained.scorer, PLAN, book.head(1)).table)
    assert (part.totals.loans, part.totals.refused, part.table["ecl"].null_count()) == (1, 3, 3)


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (
            {"scenarios": [{"name": "a", "weight": 0.5}, {"name": "b", "weight": 0.4}]},
            "add up to 0.9",
        ),
        (
            {"scenarios": [{"name": "a", "paths": {"unemploymint": [5]}}]},
            "Did you mean 'unemployment'",
        ),
        ({"scenarios": [{"name": "a", "paths": {"ltv": [0.5]}}]}, "no macro field"),
        ({"exposure": "balance"}, "needs lgd"),
        ({"exposure": "balanse", "lgd": 0.4}, "Did you mean 'balance'"),
        ({"exposure": "balance", "lgd": 45}, "less than or equal to 1"),
        ({"reversion": -1}, "reversion"),
    ],
)
def test_a_faulty_plan_names_the_cause(loans, plan, cause):
    with pytest.raises(InputError, match=cause):
        projected(loans.trained.scorer, plan)


def test_a_history_is_not_taken_for_a_book(loans):
    with pytest.raises(InputError, match="several periods"):
        projected(
            loans.trained.scorer, {"exposure": "ltv", "lgd": 0.4}, simulation.loans(3000).frame
        )


def test_a_recipe_with_lags_is_refused():
    with pytest.raises(InputError, match=r"takes no \[history"):
        train_lifetime(RECIPE.updated({"history": {"lags": 1}}))


def test_a_hazard_that_no_field_of_the_loan_tells_is_the_same_for_all():
    history = simulation.loans(20_000).frame.drop("bureau_score", "ltv")
    history = history.with_columns(channel=(pl.col("loan_id").rank("dense") % 7).cast(pl.String))
    recipe = RECIPE.replace(fields={"channel": {"type": "category"}})
    trained = train_lifetime(recipe, table=TrainingTable(history, "")).trained
    scorer = Scorer(Bundle.unpack(trained.bundle.pack()))
    scorer.verify()
    rows = from_frame(scorer.schema, history.head(500))
    assert 0 in np.ptp(scorer.bundle.form.own(rows.values), axis=0)
    assert np.isfinite(scorer.score(rows).shap.values).all()


@pytest.mark.slow
def test_a_macro_field_takes_its_sign_beside_the_others_unless_one_is_declared():
    """By itself, `growth` goes with defaults. Beside `mixed`, it must be taken out of that."""
    history = simulation.loans(40_000).frame
    rate, wave = pl.col("unemployment"), pl.col("month").rank("dense").sin()
    growth = 0.5 * rate + 2 * wave
    history = history.with_columns(growth=growth, mixed=rate + growth).drop("unemployment")
    plan = LifetimePlan(scenarios=[{"name": "boom", "paths": {"growth": [9.0]}}])
    for rule, sign in (({}, -1), ({"direction": "increasing"}, 0)):
        recipe = RECIPE.replace(fields={"growth": rule})
        scorer = train_lifetime(recipe, table=TrainingTable(history, "")).trained.scorer
        assert np.sign(scorer.bundle.form.default.macro_slopes).tolist() == [sign, 1]
        assert ("no_effect" in [note.code for note in Projector(scorer, plan).notes]) == (not sign)


@pytest.mark.slow
def test_loans_that_mature_unmarked_do_not_raise_the_observed_curve():
    history = simulation.loans(30_000).frame
    term = 6 + 30 * (pl.col("loan_id").rank("dense") % 2).cast(int)
    history = history.with_columns(months_left=term - pl.col("months_on_book"))
    history = history.filter(pl.col("months_left") >= 0)
    matures = (pl.col("months_left") == 0) & (pl.col("default") == 0)
    marked = history.with_columns(repaid=pl.when(matures).then(1).otherwise("repaid"))
    recipe = RECIPE.updated({"split": {"holdout": 0}, "model": {"learners": ["logistic"]}})
    observed = [
        train_lifetime(recipe, table=TrainingTable(frame, "")).backtest.horizons[-1].observed
        for frame in (history, marked)
    ]
    assert observed[0] == pytest.approx(observed[1], rel=0.06)


def test_a_panel_as_lenders_keep_it(loans):
    """Numbered periods, dates in place of ages, repeated rows, and outcome columns left in."""
    history = simulation.loans().frame
    time = pl.col("month").rank("dense").cast(pl.Int64)
    panel = history.select(
        "bureau_score",
        "ltv",
        "channel",
        "unemployment",
        id="loan_id",
        time=time,
        orig_time=time - pl.col("months_on_book"),
        mat_time=time + pl.col("months_left"),
        default_time="default",
        payoff_time="repaid",
        status_time=pl.col("default") + 2 * pl.col("repaid"),
    )
    panel = pl.concat([panel, panel.sample(50, seed=0)]).sample(fraction=1, shuffle=True, seed=0)
    changes = {
        "data": {
            "id": "id",
            "time": "time",
            "target": "default_time",
            "repaid": "payoff_time",
            "ignore": ["orig_time", "mat_time"],
        },
        "lifetime": {"age": "age", "remaining": "left"},
        "fields": {
            "age": {"expression": "time - orig_time"},
            "left": {"expression": "mat_time - time"},
        },
    }
    with pytest.raises(InputError, match="periods_per_year"):
        train_lifetime(RECIPE.updated(changes), table=TrainingTable(panel, ""))
    changes["lifetime"]["periods_per_year"] = 12
    scorer = train_lifetime(RECIPE.updated(changes), table=TrainingTable(panel, "")).trained.scorer
    assert "status_time" not in scorer.schema.names
    book = BOOK.with_columns(
        time=96, orig_time=96 - pl.col("months_on_book"), mat_time=96 + pl.col("months_left")
    )
    ours, clean = projected(scorer, frame=book).table, projected(loans.trained.scorer).table
    assert ours["pd_lifetime"].mean() == pytest.approx(clean["pd_lifetime"].mean(), rel=0.03)
