from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.frames import entity_numbers
from solvent.fields.periods import period_numbers
from solvent.monitoring.file import outcomes_in
from solvent.scoring.target import Target
from solvent.stats.odds import logit, sigmoid
from solvent.training.candidate import fit_candidate
from solvent.training.data.histories import label_history
from tests.support import dataset_of, train_on
from tests.training.fitting import fit
from tests.training.simulated import LOGISTIC, field_of, loan_histories, stop_for

HISTORY = {"id": "loan", "time": "month", "target_is_status": True, "horizon": 6}
ALL = {"holdout": 0}
REPAYING = loan_histories(hazard=0.04, repayment=0.1)


def true_rate(hazard, repayment=0.0):
    return sum(hazard * ((1 - hazard) * (1 - repayment)) ** k for k in range(6))


def test_loans_that_leave_are_asked_about_and_then_give_the_true_rate():
    assert stop_for(REPAYING, data=HISTORY).answers == {"repaid": "closed"}
    vanishing = REPAYING.filter(closed=0).drop("closed")
    assert stop_for(vanishing, data=HISTORY).answers == {"early_end": "repaid"}
    for frame, answer in (
        (REPAYING, {"repaid": "closed"}),
        (REPAYING, {"early_end": "repaid", "ignore": ["closed"]}),
        (vanishing, {"early_end": "repaid"}),
    ):
        dataset = dataset_of(frame, data=HISTORY | answer, split=ALL)
        assert dataset.train.rate == pytest.approx(true_rate(0.04, 0.1), abs=0.012)
        assert dataset.schema.names == ("size",)


def test_one_column_of_statuses_shows_both_default_and_repayment():
    words = pl.Series(["Current", "Default", "Paid off"])
    status = words.gather(REPAYING["default"] + 2 * REPAYING["closed"])
    frame = REPAYING.drop("closed").with_columns(default=status)
    answers = stop_for(frame, data=HISTORY).answers
    assert answers == {"positive": ("Default",), "negative": ("Current", "Paid off")}
    flagged = dataset_of(REPAYING, data=HISTORY | {"repaid": "closed"}, split=ALL)
    lingering = frame.filter(default="Paid off", month="2020-05").with_columns(
        month=pl.lit("2020-06")
    )
    for table, more in ((frame, {"repaid": "default"}), (pl.concat([frame, lingering]), {})):
        dataset = dataset_of(table, data=HISTORY | answers | more, split=ALL)
        assert dataset.recipe.data.repaid == "default"
        np.testing.assert_array_equal(dataset.train.y, flagged.train.y)
    with pytest.raises(InputError, match="No status in 'default' is a word for repayment"):
        dataset_of(REPAYING, data=HISTORY | {"repaid": "default"})


def test_lost_loans_are_weighted_for_in_training_and_in_monitoring():
    frame = loan_histories(hazard=0.04, loss=0.1, loans=6000).drop("closed")
    dataset = dataset_of(frame, data=HISTORY | {"early_end": "unknown"}, split=ALL)
    assert dataset.train.y.mean() > true_rate(0.04) + 0.04
    assert dataset.train.rate == pytest.approx(true_rate(0.04), abs=0.015)
    periods, _ = period_numbers(frame["month"])
    seen = outcomes_in(frame, dataset.recipe.data.outcome, frame["loan"], periods, [])
    assert np.nanmean(seen) == pytest.approx(true_rate(0.04), abs=0.015)


def test_weights_in_a_worked_case():
    # Of four loans, one defaults at once, one is lost after a period, and one of the rest defaults.
    loans, periods = np.repeat(range(4), [2, 2, 3, 3]), np.array([0, 1, 0, 1, 0, 1, 2, 0, 1, 2])
    status = np.array([0.0, 1, 0, 0, 0, 0, 1, 0, 0, 0])
    target = Target(column="d", is_status=True, horizon=2, early_end="unknown")
    found = label_history(pl.DataFrame(), target, status, entity_numbers(pl.Series(loans)), periods)
    np.testing.assert_array_equal(found.y[periods == 0], [1, np.nan, 1, 0])
    np.testing.assert_allclose(found.weight[[0, 4, 7]], [1, 1.5, 1.5])


def test_a_copied_row_is_dropped_and_a_clashing_one_is_an_error():
    data = HISTORY | {"repaid": "closed"}
    clean = dataset_of(REPAYING, data=data, split=ALL)
    copied = dataset_of(pl.concat([REPAYING, REPAYING[:50]]), data=data, split=ALL)
    np.testing.assert_array_equal(copied.train.y, clean.train.y)
    with pytest.raises(InputError, match="same id and period"):
        dataset_of(pl.concat([REPAYING, REPAYING[:1].with_columns(size=9.0)]), data=data)


def panel(entities, periods):
    years = np.tile(np.arange(2000, 2000 + periods), entities)
    return pl.DataFrame({"bank": np.repeat(np.arange(entities), periods), "year": years})


def test_a_macro_field_is_a_line_that_goes_on_beyond_its_range():
    random, frame = np.random.default_rng(0), panel(800, 12)
    jobless, own = np.tile(random.uniform(4, 8, 12).round(1), 800), random.normal(size=9600)
    default = random.binomial(1, sigmoid(-4 + 0.3 * jobless + own))
    frame = frame.with_columns(jobless=jobless, own=own, default=default)
    dataset = dataset_of(frame, data={"id": "bank", "time": "year"}, split=ALL)
    assert [(f.macro, f.movable) for f in dataset.schema.fields] == [(True, False), (False, True)]
    form, x = fit_candidate(dataset).ensemble.form, dataset.train.x[:200]
    assert np.mean(form.value(x + np.array([4, 0])) - form.value(x)) == pytest.approx(1.2, abs=0.35)
    assert field_of(dataset_of(frame), "jobless").macro


def test_a_label_that_is_fixed_for_each_bank_needs_a_horizon():
    random, frame = np.random.default_rng(0), panel(400, 9)
    fails, last_two = np.repeat(np.arange(400) % 6 == 0, 9), frame["year"].to_numpy() >= 2007
    capital = random.normal(11, 2, 3600) - 4.5 * (fails & last_two)
    frame = frame.with_columns(capital=capital, default=fails.astype(int))
    data = {"id": "bank", "time": "year"}
    assert [q.code for q in stop_for(frame, data=data).questions] == ["horizon"]
    assert stop_for(frame).answers == {"horizon": 1, "time": "year"}
    as_given = dataset_of(frame, data={"id": "bank", "ignore": ["year"]})
    assert as_given.train.y.sum() + as_given.test.y.sum() == fails.sum()
    trained = train_on(frame, data=data | {"horizon": 2}, model=LOGISTIC)
    dataset = trained.candidate.dataset
    assert dataset.train.y.sum() + dataset.test.y.sum() == 2 * 67
    assert "entities" in dataset.split
    assert trained.bundle.form.value(np.zeros((1, 1)))[0] > logit(np.array(0.95))
    seen = outcomes_in(frame, trained.bundle.target, frame["bank"], frame["year"].to_numpy(), [])
    np.testing.assert_array_equal(seen, fails & last_two)


def firms(time, first):
    fails = np.repeat(np.arange(300) % 5 == 0, 8)
    columns = {
        "firm": np.repeat([f"F{k}" for k in range(300)], 8),
        time: np.tile(first + np.arange(8), 300),
        "capital": np.random.default_rng(0).normal(size=2400) - fails,
    }
    return pl.DataFrame(columns).with_columns(default=fails.astype(int))


def test_a_fixed_label_is_found_whatever_the_periods_are_called_and_despite_a_slip():
    assert stop_for(firms("Jahr", 2001)).answers == {"horizon": 1, "time": "Jahr"}
    frame = firms("t", 1)
    frame[0, "default"] = 0
    assert stop_for(frame, data={"id": "firm"}).answers == {"horizon": 1, "time": "t"}


def test_a_lag_that_is_always_missing_stops_training():
    random, frame = np.random.default_rng(0), panel(200, 8)
    frame = frame.filter((pl.col("bank") + pl.col("year")) % 2 == 0)
    frame = frame.with_columns(x=random.normal(size=800), default=random.binomial(1, 0.2, 800))
    stop = stop_for(frame, data={"id": "bank", "time": "year"}, history={"lags": 2})
    assert [(q.code, q.column) for q in stop.questions] == [("empty_history", "x_lag1")]


def through_a_cycle(loans=5000, quarters=24):
    """The economy turns within the horizon. Each quarter, a tenth of the survivors repay."""
    random, parts = np.random.default_rng(0), []
    own, starts = random.normal(size=loans).round(3), random.integers(quarters - 1, size=loans)
    open_ = np.ones(loans, bool)
    for quarter in range(quarters):
        jobless, old = round(6 + 2 * np.sin(quarter / 1.5), 2), starts < quarter
        bad = old & (random.random(loans) < quarterly_hazard(own, jobless))
        closed = old & ~bad & (random.random(loans) < 0.1)
        columns = {"loan": np.arange(loans), "own": own, "default": 1 * bad, "closed": 1 * closed}
        when = pl.lit(f"{2010 + quarter // 4}Q{quarter % 4 + 1}")
        part = pl.DataFrame(columns).with_columns(jobless=jobless, quarter=when)
        parts.append(part.filter(open_ & (starts <= quarter)))
        open_ &= ~(bad | closed)
    return pl.concat(parts)


def quarterly_hazard(own, jobless):
    return sigmoid(-3.6 + 0.7 * own + 0.25 * (jobless - 6))


CYCLE = through_a_cycle()
QUARTERS = HISTORY | {"time": "quarter", "repaid": "closed"}


def test_a_lasting_shock_raises_the_horizons_pd_by_the_true_amount():
    dataset = dataset_of(CYCLE, data=QUARTERS, split=ALL, model=LOGISTIC)
    form, x = fit_candidate(dataset).ensemble.form, dataset.train.x
    shocked = x + np.array([0, 3])
    now, then = (sigmoid(form.value(rows)).mean() for rows in (x, shocked))
    true_now, true_then = (true_rate(quarterly_hazard(*r.T), 0.1).mean() for r in (x, shocked))
    assert now == pytest.approx(dataset.train.rate, abs=0.002)
    assert then - now == pytest.approx(true_then - true_now, rel=0.2)


@pytest.mark.parametrize("split", [{"test_from": "2013Q1"}, {"method": "entity"}])
def test_no_outcome_of_the_test_set_reaches_the_macro_slope(split):
    dataset = dataset_of(CYCLE, data=QUARTERS, split=split)
    ahead, tested = dataset.next_periods, dataset.context.slice(len(dataset.train))
    if "method" in split:
        assert len(np.unique(ahead.sample.groups)) < 0.81 * CYCLE["loan"].n_unique()
    else:  # a test row's outcome starts in the period after its own
        assert ahead.periods.max() + 1 == period_numbers(tested["quarter"])[0].min()


def test_the_rows_that_one_default_labels_are_one_piece_of_evidence():
    dataset = dataset_of(CYCLE.drop("jobless"), data=QUARTERS, split=ALL)
    rows = dataset.train
    truth = logit(true_rate(quarterly_hazard(rows.x[:, 0], 6), 0.1))
    as_if_independent = replace(rows, groups=np.arange(len(rows)))
    grouped, loose = (
        np.std(fit("smooth", sample).form.value(rows.x) - truth)
        for sample in (rows, as_if_independent)
    )
    assert grouped < 0.8 * loose
