import numpy as np
import polars as pl
import pytest

from solvent.errors import InputError
from solvent.notes import texts
from solvent.samples.economies import switching
from solvent.systemic.regimes import episodes
from tests.systemic.panels import long, study_of

LEVEL = {"distress": {"rate": "rate", "method": "level"}}
MARKOV = {"distress": {"rate": "rate", "method": "markov"}}
RISE = {"distress": {"rate": "rate", "method": "rise"}}
HUMP = np.array([[2, 2, 2, 2, 4, 5, 9, 3, 2, 2, 2, 2, 7, 8.0], [1, 1.1] * 7])


def test_the_level_rule_and_its_episodes(tmp_path):
    study = study_of(tmp_path, long(HUMP), **LEVEL)
    found = episodes(study.grid, study.dating(), study.rates)
    assert [tuple(dict(episode).values()) for episode in found] == [
        ("E00", "1955", "1956", 2, False, 9),
        ("E00", "1962", "1963", 2, True, 8),
    ]


def test_long_and_wide_tables_agree(tmp_path):
    frame = long(HUMP).filter(pl.col("year") != 1952)
    layouts = [
        (frame.reverse(), None),
        (frame.pivot("economy", index="year"), {"time": "Year", "wide": "rate"}),
        (
            frame.pivot("year", index="economy").with_columns(code=pl.lit("x")),
            {"economy": "economy", "wide": "rate"},
        ),
    ]
    for table, panel in layouts:
        study = study_of(tmp_path, table, panel)
        assert study.grid.economies == ("E00", "E01")
        np.testing.assert_array_equal(study.rates, np.where(np.arange(14) == 2, np.nan, HUMP))


def test_constant_and_short_series_are_named_and_left_out(tmp_path):
    rates = switching(8, 60).rates.clip(0)
    rates[2], rates[5, 9:] = 0.01, np.nan
    dating = study_of(tmp_path, long(rates)).dating()
    assert tuple(texts(dating.notes)) == (
        "Not dated, for a constant series: E02.",
        "Not dated, for under 10 years of data (least_years): E05.",
    )
    assert np.flatnonzero(np.isnan(dating.probability).all(axis=1)).tolist() == [2, 5]


def _dated(months):
    dates = {"A": range(1, 13), "B": months}
    rows = [f"{e},{y}-{m:02}-28,{y % 7 + m}" for e in dates for y in (2001, 2002) for m in dates[e]]
    return "\n".join(["economy,year,rate", *rows])


NOISE = np.random.default_rng(0).normal(size=(12, 60))
JUMPY = switching(12, 60, noise=0.3).rates.clip(0)
VOLATILE = 20 + NOISE * np.where(np.arange(60) % 20 < 5, 4, 1)


@pytest.mark.parametrize(
    ("table", "sections", "cause"),
    [
        (pl.concat([long(HUMP), long(HUMP)[3]]), {}, "Rows 4 and 29 are both for E00 in 1953"),
        ("economy,year,rate\nA,2001,1\nA,2002Q1,2\n", {}, "mixes frequencies"),
        (_dated(range(3, 13, 3)), {}, "mixes frequencies.*B has values by quarter"),
        ("economy,year,rate\nA,2001-01-05,1\nA,2001-01-20,2\n", {}, "several dates in one month"),
        ("economy,year,rate\nA,2001,1\nA,2002,-2\n", {}, "'rate' is negative for A in 2002"),
        ("economy,year,rate\nA,2001,1\nA,2002,high\n", {}, "Row 2: 'rate' must be a finite"),
        ("economy,year,rate\nA,2001,1\n,2002,2\nA,2003,2\n", {}, "Row 2 has no 'economy'"),
        ("economy,year,rates\nA,2001,1\n", {}, "Did you mean 'rates'"),
        (long(np.ones((2, 20))), {}, "a constant series: E00, E01"),
        (long(20 + NOISE), {}, "no episode"),
        (long(20 + NOISE), LEVEL, "The panel has no episode"),
        (long(VOLATILE), MARKOV, "(?s)not low and high(?!.*draws).*rise rule"),
        (long(np.tile([1, 1, 5, 5.0], (2, 5))), LEVEL, "50% of the time"),
        (long(JUMPY), {"distress": {"rate": "rate", "draws": 20}}, "not converged: R-hat"),
        (long(0 * HUMP), {"distress": {"status": "rate"}}, "The panel has no episode"),
        (long(HUMP), {"distress": {"status": "rate"}}, "from 0 to 1.*E00 in 1950"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_the_cause_is_named(tmp_path, table, sections, cause):
    with pytest.raises(InputError, match=cause):
        study_of(tmp_path, table, **sections).dating()


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("economy,year,gdp\nE00,1950Q1,1\n", r"mix frequencies \(quarter and year\)"),
        ("economy,year,gdp\nGreece,1950,1\n", "has none of the economies E00, E01"),
        ("economy,year,Rate\nE00,1950,1\n", "Two columns are called 'Rate'"),
    ],
)
def test_tables_that_do_not_join(tmp_path, other, cause):
    (tmp_path / "other.csv").write_text(other)
    keys = {"economy": "economy", "time": "year"}
    panels = [{"file": tmp_path / name, **keys} for name in ("panel.csv", "other.csv")]
    with pytest.raises(InputError, match=cause):
        study_of(tmp_path, long(HUMP), panels=panels)


def test_a_table_without_economies_holds_for_all(tmp_path):
    (tmp_path / "world.csv").write_text("year,Value\n1949,7\n1951,3\n")
    panels = [
        {"file": tmp_path / "world.csv", "time": "year", "columns": {"oil": "value"}},
        {"file": tmp_path / "panel.csv", "economy": "economy", "time": "year"},
    ]
    grid = study_of(tmp_path, long(HUMP), panels=panels, history={"lags": 1}).grid
    np.testing.assert_array_equal(grid["oil"][:, :2], [[np.nan, 3]] * 2)
    np.testing.assert_array_equal(grid["oil_lag1"][:, :3], [[7, np.nan, 3]] * 2)


def test_a_yearly_table_is_known_from_each_years_end(tmp_path):
    (tmp_path / "yearly.csv").write_text("economy,year,gdp\nA,2000,5\nA,2001,7\nA,2002,9\n")
    rows = [f"A,{year}Q{q},{q}" for year in (2001, 2002) for q in (1, 2, 3, 4)]
    keys = {"economy": "economy", "time": "year"}
    panels = [{"file": tmp_path / name, **keys} for name in ("panel.csv", "yearly.csv")]
    study = study_of(tmp_path, "\n".join(["economy,year,rate", *rows]), panels=panels)
    assert study.grid["gdp"].tolist() == [[5, 5, 5, 7, 7, 7, 7, 9]]


@pytest.mark.parametrize("unit", [1, 0.01])
def test_the_rise_rule(tmp_path, unit):
    N = np.nan
    rates = np.array([[3, 2, 3, 4, 7, 8, 8, 8, N, 3], [0.2, 0.3, 0.9, 1.1, 1.3, 1, 1, 1, 1, 1]])
    dating = study_of(tmp_path, long(rates * unit), **RISE).dating()
    # The second economy's rate more than doubles, but only once by a whole point.
    expected = [[N, 0, 0, 1, 1, 1, 1, 0, N, 0], [N, 0, 0, 0, 1, 0, 0, 0, 0, 0]]
    np.testing.assert_array_equal(dating.status, expected)


def _ramps():
    """Rates that climb to five times their level over five years, and fall as slowly."""
    random = np.random.default_rng(0)
    peaks = random.integers(12, 32, (14, 1))
    height = (1 - np.abs(np.arange(40) - peaks) / 5).clip(0)
    return 2 * 5**height * np.exp(0.03 * random.normal(size=height.shape)), peaks.ravel()


def test_slow_series_get_the_rise_rule_and_are_told_so(tmp_path):
    rates, peaks = _ramps()
    study = study_of(tmp_path, long(rates))
    dating = study.dating()
    assert dating.method == study.settled(dating).recipe.distress.method == "rise"
    assert [note.code for note in dating.notes] == ["method", "rise_rule"]
    assert dating.status[np.arange(14), peaks].all()
    assert not dating.status[np.arange(14), peaks + 2].any()
    assert study_of(tmp_path, long(JUMPY)).dating().method == "markov"


def test_the_rise_rule_uses_no_later_data(tmp_path):
    study = study_of(tmp_path, long(_ramps()[0]), **RISE)
    for place in (18, 25, 33):
        early = study.until(place).dating().status
        np.testing.assert_array_equal(early, study.dating().status[:, : place + 1])
