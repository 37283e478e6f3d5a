"""Capital advice for a supervisor: critical values, floors, and a summary in plain words."""

import numpy as np
import polars as pl
import pytest

from solvent.fields.frames import from_frame
from solvent.samples import SAMPLES
from solvent.stress import results
from solvent.stress.advice import advise
from solvent.stress.limits import Limit
from solvent.stress.plan import Plan
from solvent.stress.portfolio import Portfolio
from solvent.stress.scenarios import StressTest
from tests.support import train_on

BANKS = SAMPLES["bank"](rows=1200, seed=1).frame.filter(year=2024)
RATIO = "tier1_capital"


@pytest.fixture(scope="module")
def boosted():
    """Trained on a panel in which one new bank has a capital ratio of 900%."""
    frame = SAMPLES["bank"](rows=4800).frame
    odd = pl.when(pl.int_range(pl.len()) == 7).then(900.0).otherwise(RATIO).alias(RATIO)
    return train_on(
        frame.with_columns(odd), data={"id": "bank_id", "time": "year"}, split={"holdout": 0}
    ).scorer


def stressed(scorer, frame=BANKS, **keys):
    plan = Plan(**keys)
    return StressTest.run(Portfolio.of_frame(scorer, frame, plan), plan)


def beside(test, frame=BANKS):
    return results.table(test).join(frame, left_on="id", right_on="bank_id")


def test_each_critical_value_changes_what_it_says_and_a_step_short_does_not(boosted):
    rows = beside(stressed(boosted, critical=RATIO))
    for column, was, judge in (
        ("critical_model", pl.col("label") == "default", lambda s: s.default),
        ("critical_svm", pl.col("side") == "distressed", lambda s: s.distance < 0),
    ):
        found = rows.drop_nulls(column)
        before = found.select(was).to_series().to_numpy()
        assert 0 < before.sum() < len(before)
        assert ((found[column] > found[RATIO]).to_numpy() == before).all()
        for share, changed in ((1, True), (1 - 1e-5, False)):
            step = share * (pl.col(column) - pl.col(RATIO))
            moved = found.with_columns(
                (pl.col(column) if changed else pl.col(RATIO) + step).alias(RATIO)
            )
            after = judge(boosted.score(from_frame(boosted.schema, moved), explain=False))
            assert ((after != before) == changed).all()


def test_the_svm_s_critical_value_is_the_formula_s(bank):
    rows = beside(stressed(bank.scorer, critical=RATIO)).drop_nulls("critical_svm")
    boundary = bank.bundle.boundary
    slope = boundary.equation(bank.scorer.schema).slopes[RATIO]
    expected = rows[RATIO] - rows["distance"] * boundary.norm / slope
    assert rows["critical_svm"].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-8)
    assert rows["critical_model"].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-8)


def test_an_outlier_in_training_makes_no_absurd_value_advice(boosted):
    hopeless = BANKS.with_columns(bad_loans=60.0, provisions=20.0)
    assert boosted.schema.fields[boosted.schema.names.index(RATIO)].seen[1] == 900
    rows = results.table(stressed(boosted, hopeless, critical=RATIO))
    assert not (rows["critical_svm"] > 30).any()
    assert not (rows["critical_model"] > 30).any()
    record = {"features": hopeless.drop("default").row(0, named=True)}
    assert advise(boosted, record)["critical_values"][RATIO]["to"] is None
    assert advise(boosted, record, {RATIO: Limit(max=900)})["smallest_change"]["to"][RATIO] > 30


def test_under_a_floor_a_bank_is_distressed_whatever_the_model_says(bank):
    floor = BANKS[RATIO].median()
    shock = [{"name": "thin", "shift": {RATIO: -1}}]
    free = beside(stressed(bank.scorer, scenarios=shock)).sort("id")
    rows = beside(
        stressed(bank.scorer, floor={RATIO: floor}, critical=RATIO, scenarios=shock)
    ).sort("id")
    under = rows[RATIO] < floor
    assert (under & (free["side"] == "solvent")).any()
    assert ((rows["side"] == "distressed") == (under | (free["side"] == "distressed"))).all()
    assert rows["pd"].equals(free["pd"])
    for column in ("critical_svm", "critical_model"):
        assert rows[column].min() == pytest.approx(floor, abs=1e-8)
    safe = (rows["side"] == "solvent").to_numpy()
    expected = np.fmin(free["thin:crosses_at"].to_numpy(), rows[RATIO].to_numpy() - floor)
    assert rows["thin:crosses_at"].to_numpy()[safe] == pytest.approx(expected[safe])


def test_advice_respects_a_floor(bank):
    floor = BANKS[RATIO].median()
    scorer = Plan(floor={RATIO: floor}).with_floors(bank.scorer)
    for row in BANKS.drop("default").head(40).to_dicts():
        advice = advise(scorer, {"features": row})
        shares, distance, move = (
            advice["shares"],
            advice["stress"]["distance"],
            advice["nearest_point"],
        )
        assert shares["base"] + sum(shares["values"].values()) == pytest.approx(distance)
        assert (move["distance"] < 0) != (distance < 0)
        assert move["distance"] == pytest.approx(0, abs=1e-6)


def test_a_scenario_leads_with_pd_and_expected_loss(bank):
    frame = BANKS.with_columns(lent=100)
    test = stressed(
        bank.scorer,
        frame,
        exposure="lent",
        lgd=0.5,
        scenarios=[{"name": "thin", "shift": {RATIO: -2}}],
    )
    before, after = (s.pd.mean() for s in (test.before, test.outcomes[0].after))
    count = BANKS.height
    assert results.document(test)["scenarios"][0]["summary"].startswith(
        f"The mean PD rises from {before:.2%} to {after:.2%}, and the expected loss rises from "
        f"{before * 50 * count:,.2f} to {after * 50 * count:,.2f}. Of {count}, the number"
    )


def test_a_large_portfolio_gets_the_same_answer_from_a_worker_process(client, bank):
    many = pl.concat([BANKS.with_columns(pl.col("bank_id") + f"-{k}") for k in range(80)])
    answer = client.post(
        "/v1/models/bank/scenarios",
        content=many.write_csv(),
        params={"plan": '{"critical": "tier1_capital"}'},
    ).json()
    expected = results.document(stressed(bank.scorer, many, critical=RATIO))
    assert len(many.write_csv()) > 256_000
    assert (answer["before"], answer["watch_list"]) == (expected["before"], expected["watch_list"])
