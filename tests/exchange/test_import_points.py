"""Points tables, against the tools that wrote them."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from solvent.errors import InputError
from solvent.exchange.exports import export
from solvent.exchange.imports.sources import ModelFile
from solvent.reports.validation.page import Report
from solvent.tables.memory import from_memory
from tests.exchange.owners import JOBS, imported, loans, on_and_beside, scored
from tests.support import train_on

X, Y = loans(jobs=[*JOBS, "=1+1"])
X = X.drop(columns="branch").astype({"job": object})
X.loc[::9, "arrears"] = -9
SCORECARDPY = b""""","variable","bin","points"
0,basepoints,,448.0
1,debt ratio,"[-inf,0.0)",40.0
2,debt ratio,"[0.0,1.5)",-10.0
3,debt ratio,"[1.5,inf)%,%missing",-70.0
4,arrears,-9,5.0
5,arrears,"[-inf,2.0)",12.0
6,arrears,"[2.0,inf)",-30.0
7,job,"clerk%,%driver, own van%,%007",7.0
8,job,"NA%,%it's me%,%=1+1",-3.0
9,job,missing,1.0
"""


@pytest.mark.parametrize(("shape", "suffix"), [("binned", "csv"), ("linear", "xlsx")])
def test_a_table_that_goes_out_and_comes_back_gives_the_same_scores(shape, suffix, tmp_path):
    ours = train_on(
        from_memory(X.assign(default=Y)),
        model={"learners": ["scorecard"], "settings": {"scorecard": {"shape": shape}}},
        fields={"arrears": {"special_codes": [-9]}},
        scale={"base_points": 500, "pdo": 35},
    )
    export(ours.scorer, "points", path := tmp_path / f"card.{suffix}")
    back = imported(ModelFile.read(path), X, Y)
    rows = on_and_beside(X, [("arrears", k) for k in range(4)] + [("income", 0), ("income", -0.5)])
    rows.loc[::13, "job"] = "astronaut"
    before, after = scored(ours, rows), scored(back, rows)
    assert after.pd == pytest.approx(before.pd, abs=1e-12)
    assert after.points == pytest.approx(before.points, abs=1e-9)
    assert back.bundle.threshold == pytest.approx(ours.bundle.threshold, abs=1e-15)


def test_scorecardpys_table_gives_the_points_worked_by_hand():
    card = ModelFile("card.csv", SCORECARDPY)
    rows = pd.DataFrame(
        {
            "debt ratio": [0.0, np.nan, -0.1, 1.5],
            "arrears": [2, -9, np.nan, 1],
            "job": ["007", None, "NA", "astronaut"],
        }
    )
    points = np.array([448 - 10 - 30 + 7, 448 - 70 + 5 + 1, 448 + 40 - 3, 448 - 70 + 12])
    found = scored(imported(card, X, Y, base_points=600, base_odds=19, pdo=50), rows)
    assert found.points == pytest.approx(points)
    assert found.pd == pytest.approx(1 / (1 + 19 * 2 ** ((points - 600) / 50)))

    unscaled = imported(card, X, Y)
    assert scored(unscaled, rows).points == pytest.approx(points)
    assert scored(unscaled, X).pd.mean() == pytest.approx(Y.mean(), abs=0.005)
    assert {f.topic: f.light for f in Report(unscaled).findings}["Calibration"] == "grey"


def test_scorecardpys_card_will_do_as_it_is_or_as_pandas_saves_it():
    table = pd.read_csv(io.BytesIO(SCORECARDPY), index_col=0)
    card = dict(list(table.groupby("variable", sort=False)))
    expected = scored(imported(ModelFile("card.csv", SCORECARDPY), X, Y), X).points
    for given in (card, ModelFile("card.csv", pd.concat(card).to_csv().encode())):
        assert scored(imported(given, X, Y), X).points == pytest.approx(expected)


def test_a_table_with_a_lost_line_is_refused():
    lost = SCORECARDPY.replace(b'2,debt ratio,"[0.0,1.5)",-10.0\n', b"")
    with pytest.raises(InputError, match="'debt ratio' in the points table must cover"):
        imported(ModelFile("card.csv", lost), X, Y)


@pytest.fixture(scope="module")
def card():
    from optbinning import BinningProcess, Scorecard

    process = BinningProcess(list(X), categorical_variables=["job"], special_codes=[-9])
    scale = {"pdo": 25, "odds": 30, "scorecard_points": 550}
    card = Scorecard(process, LogisticRegression(), "pdo_odds", scale)
    return card.fit(X, Y, metric_special="empirical", metric_missing="empirical", show_digits=8)


def test_a_fitted_optbinning_scorecard_keeps_its_pds_and_points(card):
    splits = card.binning_process_.get_binned_variable("debt ratio").splits
    rows = on_and_beside(X, [("debt ratio", cut) for cut in splits])
    found = scored(imported(card, X, Y), rows)
    assert found.points == pytest.approx(card.score(rows), abs=1e-8)
    rows.loc[::13, "job"] = "astronaut"
    found = scored(imported(card, X, Y), rows)
    assert found.pd == pytest.approx(card.predict_proba(rows)[:, 1], abs=1e-10)


def test_optbinnings_table_needs_its_codes_and_takes_its_scale_from_the_check(card):
    file = ModelFile("card.csv", card.table("detailed").to_csv().encode())
    with pytest.raises(InputError, match=r"'Special' of 'arrears'.*--special-code"):
        imported(file, X, Y)
    unchecked = imported(card.table(), X, Y, special_codes=(-9,))
    assert "unchecked" in [warning.code for warning in unchecked.candidate.dataset.warnings]
    own = card.predict_proba(X)[:, 1]
    trained = imported(file, X.assign(own=own), Y, special_codes=(-9,), check="own")
    assert scored(trained, X).pd == pytest.approx(own, abs=1e-9)
    assert scored(trained, X).points == pytest.approx(card.score(X), abs=1e-6)
    assert trained.bundle.scale.pdo == pytest.approx(25)
