"""Red keeps a model from being served, so a missed one and a false one are both faults."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from solvent.reports.validation.page import Report
from solvent.stats.grades import group_test
from solvent.validation.evidence import gather
from solvent.validation.verdict import findings
from tests.reports.test_validation import LOGISTIC, table
from tests.support import train_on


def finding(trained, topic):
    (found,) = [one for one in findings(gather(trained)) if one.topic == topic]
    return found


@pytest.mark.parametrize(("keep", "light"), [([], "red"), (["lent", "returned"], "green")])
def test_two_columns_that_leak_together_are_red_until_they_are_confirmed(keep, light):
    random = np.random.default_rng(0)
    x, lent = random.normal(size=1500), random.uniform(1, 50, 1500)
    frame = table(x - 1.5, x=x, lent=lent)
    share = np.where(frame["default"], random.uniform(0.3, 0.8, 1500), 1)
    trained = train_on(
        frame.with_columns(returned=lent * share), data={"keep": keep}, model=LOGISTIC
    )
    found = finding(trained, "Leakage")
    assert found.light == light
    assert ("'lent'" in found.text, "'returned'" in found.text, "'x'" in found.text) == (1, 1, 0)


def test_honest_ratios_of_which_one_is_strong_stay_usable():
    random = np.random.default_rng(0)
    failed = random.random(3000) < 0.1
    ratios = random.normal(size=(4, 3000)) - np.outer([2.5, 1.7, 1.7, 1.7], failed)
    frame = pl.DataFrame(dict(zip("abcd", ratios, strict=True)) | {"default": failed.astype(int)})
    trained = train_on(frame, model=LOGISTIC)
    assert trained.bundle.card.performance.auc > 0.99
    assert Report(trained).light == "amber"


def test_a_default_that_eight_rows_foresee_counts_once():
    random, entities, pd = (
        np.random.default_rng(0),
        np.repeat(np.arange(300), 8),
        np.full(2400, 0.05),
    )
    draws = [(random.random(300) < 0.05)[entities].astype(float) for _ in range(300)]
    assert sum(group_test(y, pd).light == "red" for y in draws) > 20
    assert sum(group_test(y, pd, entities=entities).light == "red" for y in draws) <= 1
    once = group_test(draws[0][::8], pd[::8])
    assert group_test(draws[0], pd, entities=entities).p == pytest.approx(once.p)
    tripled = (random.random(300) < 0.15)[entities].astype(float)
    assert group_test(tripled, pd, entities=entities).light == "red"


@pytest.mark.parametrize("sign", [1, -1])
def test_an_incumbent_score_is_compared_whichever_way_it_runs_and_where_it_is_known(sign):
    x, z = np.random.default_rng(0).normal(size=(2, 2500))
    score = np.where(np.arange(2500) % 7 == 0, np.nan, sign * (x + z))
    trained = train_on(table(x + z - 2, x=x, old=score), data={"benchmark": "old"}, model=LOGISTIC)
    assert trained.scorer.schema.names == ("x",)
    judged, report = trained.candidate.evaluation, Report(trained)
    theirs = sign * judged.context["old"].cast(float).to_numpy()
    known, found = ~np.isnan(theirs), report.evidence.accuracy.incumbent
    expected = [roc_auc_score(judged.sample.y[known], s[known]) for s in (judged.pd, theirs)]
    assert [found.ours.value, found.theirs.value] == pytest.approx(expected)
    (said,) = [one for one in report.findings if one.topic == "Incumbent"]
    assert (said.light, said.text[:12]) == ("amber", "Behind 'old'")
    assert "Against the incumbent, old" in report.html()


@pytest.mark.parametrize(("safest_rate", "light"), [(0.01, "amber"), (0.1, "red")])
def test_a_grade_that_fails_is_red_only_if_it_misses_many_of_the_defaults(safest_rate, light):
    x, year = np.tile([-7.0, -1.5], 6000), np.repeat([2020, 2021, 2022], 4000)
    later = np.where((year == 2022) & (x == -7), np.log(safest_rate / (1 - safest_rate)), x)
    frame = table(later, x=x, year=year)
    data = {"time": "year", "keep": ["x"]}
    trained = train_on(frame, data=data, split={"test_from": 2022}, model=LOGISTIC)
    assert finding(trained, "Grades").light == light
