"""Tables in the shapes that the BIS, the World Bank and the IMF publish. The values are made up."""

import numpy as np
import pytest

from solvent.errors import InputError
from solvent.notes import texts
from solvent.systemic.countries import country_code
from solvent.systemic.overlap import overlap
from solvent.systemic.regimes import episodes
from tests.systemic.panels import long, study_of

N = np.nan


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("KOR", ["Korea", "Korea, Rep.", "South Korea", "KR", "kor"]),
        ("PRK", ["Korea, Dem. People's Rep.", "North Korea"]),
        ("RUS", ["Russia", "Russian Federation"]),
        ("TUR", ["Türkiye", "Turkiye", "Turkey"]),
        ("COD", ["Congo, Dem. Rep.", "Democratic Republic of Congo"]),
        ("COG", ["Congo, Rep.", "Republic of Congo"]),
        ("CIV", ["Cote d'Ivoire", "Côte d’Ivoire"]),
        ("HKG", ["Hong Kong SAR", "Hong Kong SAR, China"]),
        ("VEN", ["Venezuela, RB"]),
        ("NER", ["Niger"]),
        ("GIN", ["Guinea"]),
        ("AND", ["AND"]),
        (None, ["Euro area", "World", "Argentna", "Sub-Saharan Africa", "E01", ""]),
    ],
)
def test_countries(code, names):
    assert [country_code(name) for name in names] == [code] * len(names)


def test_stacked_series_wide_and_long(tmp_path):
    wide = (
        "Country Name,Series Code,2006 [YR2006],2007 [YR2007]\n"
        "Chile,NPL,1,2\nChile,GDP,..,4\nPeru,NPL,5,6\nPeru,Other,0,0\n"
    )
    rows = "Chile,NPL,2006,1\nChile,NPL,2007,2\nChile,GDP,2007,4\nPeru,NPL,2006,5\nPeru,NPL,2007,6"
    panel = {"economy": "Country Name", "series": "Series Code"}
    chosen = {"columns": {"rate": "npl", "gdp": "GDP"}}
    for table, keys in (
        (wide, {}),
        (f"Country Name,Series Code,Year,Value\n{rows}", {"time": "year"}),
    ):
        grid = study_of(tmp_path, table, panel | chosen | keys).grid
        assert (grid.labels, grid["rate"].tolist()) == (["2006", "2007"], [[1, 2], [5, 6]])
        np.testing.assert_array_equal(grid["gdp"], [[N, 4], [N, N]])
    with pytest.raises(InputError, match=r"has no series 'NPLs'. Did you mean 'NPL'"):
        study_of(tmp_path, wide, panel | {"columns": {"rate": "NPLs"}})
    with pytest.raises(InputError, match=r"two values for Chile in 2006.*--series"):
        study_of(tmp_path, wide, {"economy": "Country Name", "wide": "rate"})


def _with_crises(folder, crises, dates=(), **sections):
    (folder / "crises.csv").write_text(crises)
    names = ('"Korea, Rep."', "Russian Federation", "Canada", "Euro area")
    quarters = [f"{year}Q{q}" for year in range(1995, 2001) for q in (1, 2, 3, 4)]
    table = "\n".join(["economy,year,x", *(f"{n},{q},{q[-1]}" for n in names for q in quarters)])
    rule = {"dates": {"file": folder / "crises.csv", **dict(dates)}}
    return study_of(folder, table, distress=rule, **sections)


CRISES = (
    "Country,Start,End\nKorea,1997,1998 5/\nRussia 5/,1980,1995\nRussia,1999*,…\n"
    "Albania,1994,1994\n1/ A footnote,,\n"
)


def test_a_list_of_years_with_footnotes_and_its_own_names(tmp_path):
    study = _with_crises(tmp_path, CRISES, {"until": 1999}, leave_out=["euro area"])
    assert [
        (e.economy, e.start, e.end, e.ongoing) for e in episodes(study.grid, study.dating(), None)
    ] == [
        ("Korea, Rep.", "1997Q1", "1998Q4", False),
        ("Russian Federation", "1995Q1", "1995Q4", False),
        ("Russian Federation", "1999Q1", "1999Q4", True),
    ]
    assert any(
        "3 of 4 crises are used" in text and "Albania" in text for text in texts(study.notes)
    )
    late = _with_crises(tmp_path, CRISES, {"since": 1996}, leave_out=["Euro area"]).given
    assert np.isnan(late).all(axis=0).tolist() == [True] * 4 + [False] * 20


def test_a_name_that_could_hide_a_crisis_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="'Euro area' cannot be matched"):
        _with_crises(tmp_path, CRISES)
    typo = "Country,Start\nKorea,1997\nRusia,1998\n"
    with pytest.raises(InputError, match=r'--same-as "Rusia=NAME"'):
        _with_crises(tmp_path, typo)
    assert _with_crises(tmp_path, typo, same_as={"Rusia": "RUS"}).given.sum() == 8
    with pytest.raises(InputError, match="Row 2 needs both"):
        _with_crises(tmp_path, "Country,Start\nKorea,1997\nRussia,\n")


def test_a_country_under_two_names_is_not_half_calm(tmp_path):
    (tmp_path / "crises.csv").write_text("economy,start\nTUR,2000\n")
    table = "economy,year,x\nTurkey,2000,1\nTürkiye,2001,2\n"
    with pytest.raises(InputError, match="both 'Turkey' and 'Türkiye'"):
        study_of(tmp_path, table, distress={"dates": {"file": tmp_path / "crises.csv"}})


def test_tables_join_on_names_and_codes(tmp_path):
    (tmp_path / "other.csv").write_text("economy,year,gdp\nKOR,2000,3\nWLD,2000,4\n")
    keys = {"economy": "economy", "time": "year"}
    panels = [{"file": tmp_path / name, **keys} for name in ("panel.csv", "other.csv")]
    table = "economy,year,rate\nKorea,2000,1\nPeru,2000,2\n"
    study = study_of(tmp_path, table, panels=panels, economy_groups={"Asia": ["KR"]})
    np.testing.assert_array_equal(study.grid["gdp"], [[3], [N]])
    assert study.groups["Asia"].tolist() == [True, False]
    assert {"absent_economies", "unstudied_economies"} <= {note.code for note in study.notes}


def test_worked_overlap():
    distress = np.array([[0, 1, 1, 0, 0, 0, 0, 0, 0, 1], [N, N, 0, 1, 1, 0, 0, 0, 0, 0]])
    crisis = np.array([[0, 0, 1, 1, 0, 0, 0, 0, 1, 0], [1, 0, 0, 1, 0, 0, 0, 0, 0, 1.0]])
    found = overlap("currency", distress, crisis, reach=2)
    assert (found.crises, found.distress_first, found.together, found.crisis_first) == (4, 1, 1, 1)
    assert (found.precision, found.recall, found.f1) == (0.4, 0.4, 0.4)


def test_impact_beside_another_kind_of_crisis(solvent, tmp_path):
    random = np.random.default_rng(0)
    distress, currency = (random.random((2, 12, 30)) < 0.2).astype(float)
    growth = 3 - 2 * distress * (1 - currency) - 5 * currency
    long(distress, growth=growth).write_csv(tmp_path / "panel.csv")
    rows = [f"E{k:02},{1950 + t}" for k, t in np.argwhere(currency)]
    (tmp_path / "list.csv").write_text("\n".join(["economy,start", *rows]))
    keys = ("--economy", "economy", "--time", "year", "--status", "rate", "--outcome", "growth")
    ran = solvent(
        "systemic",
        "impact",
        tmp_path / "panel.csv",
        *keys,
        "--crises",
        f"currency={tmp_path}/list.csv",
    )
    said = " ".join(ran.out.split())
    assert "distress without a currency crisis -2 " in said
    assert "all currency crisis -5 " in said
