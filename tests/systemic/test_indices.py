import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.systemic.indices import build_indices, scaled_so_far
from solvent.systemic.recipe import Firms

FIRMS = """id,land,q,sector,pd,capital,debt
1,NA,2020Q1,a,0.01,100,1
2,NA,2020Q1,a,0.02,300,2
3,NA,2020Q1,a,0.03,,3
4,NA,2020Q1,b,0.04,1000,4
5,NA,2020Q1,c,0.05,,900
1,NA,2020Q2,a,0.02,,2
2,NA,2020Q2,a,0.04,,4
3,NA,2020Q2,a,0.06,,6
4,NA,2020Q2,b,,,8
5,NA,2020Q2,c,,,10
1,NA,2020Q3,a,0.5,1,1
"""


def indices(folder, text=FIRMS, **keys):
    (folder / "firms.csv").write_text(text)
    columns = {"economy": "land", "time": "q", "capital": "capital", "sector": "sector"}
    return build_indices(Firms(file=folder / "firms.csv", **columns | {"least_firms": 3} | keys))


def test_a_worked_index(tmp_path):
    grid = indices(tmp_path, ratios=["debt"]).grid
    # Firm 3 takes its sector's median capital of 200, and firm 5 its economy's of 300.
    first = (1 + 6 + 6 + 40 + 15) / 1900
    assert grid.economies == ("NA",)
    np.testing.assert_allclose(grid["pd_index"], [[first, 0.04, np.nan]])
    np.testing.assert_allclose(grid["debt"], [[3, 6, np.nan]])
    np.testing.assert_allclose(grid["debt_change1"], [[np.nan, 3, np.nan]])


def test_a_ratio_needs_three_firms_in_ten(tmp_path):
    frame = pl.DataFrame({"q": [2020] * 20 + [2021] * 20, "debt": [1] * 5 + [None] * 29 + [2] * 6})
    text = frame.with_columns(land=pl.lit("A"), pd=0.1).write_csv()
    grid = indices(tmp_path, text, ratios=["debt"], capital=None, sector=None).grid
    np.testing.assert_array_equal(grid["debt"], [[np.nan, 2]])


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (FIRMS.replace("0.03", "-0.03"), {}, r"Row 3 \(NA in 2020Q1\): 'pd' is negative"),
        (FIRMS.replace("300", "-300"), {}, "'capital' is negative"),
        (FIRMS + "2,NA,2020Q1,a,0.02,300,2\n", {}, "Rows 2 and 12 are both for the firm 2"),
        (FIRMS, {"least_firms": 20}, "No economy has 20 firms.*the most is 5"),
    ],
    ids=["pd", "capital", "repeat", "thin"],
)
def test_the_cause_is_named(tmp_path, text, keys, cause):
    with pytest.raises(InputError, match=cause):
        indices(tmp_path, text, **keys)


def test_an_index_is_scaled_by_its_own_past():
    rates = np.array([np.nan, 0.1, 0.1, 0.1, 0.4, np.nan, 0.2, 0.9])
    expected = [np.nan] * 4 + [rates[t] / np.nanstd(rates[: t + 1]) for t in range(4, 8)]
    np.testing.assert_allclose(scaled_so_far(rates[None], 1)[0], expected)
