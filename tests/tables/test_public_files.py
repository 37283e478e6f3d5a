"""Public files train as they are, and then score."""

import polars as pl
import pytest

from solvent.fields.numbers import to_numbers
from solvent.tables.reading import read_table
from tests.support import public

LEAKS = ["--ignore", "MIS_Status", "--ignore", "ChgOffDate", "--ignore", "ChgOffPrinGr"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "flags", "rows"),
    [
        ("bankloan_semicolons.csv", ["Incumprimento"], 500),
        ("credit_card_titled.xlsx", ["default payment next month"], 30_000),
        ("german.data", ["column_21", "--positive", "2"], 1_000),
        ("hmeq.sas7bdat", ["BAD"], 5_960),
        ("polish_5year.arff", ["class"], 5_910),
        ("sba_loans.csv", ["Default", *LEAKS], 2_102),
    ],
)
def test_a_public_file_trains_and_scores(home, solvent, tmp_path, file, flags, rows):
    ran = solvent("train", public(file), "--name", "m", "--learner", "logistic", "--target", *flags)
    assert ran.status == 0, ran.err
    ran = solvent("score", "m", public(file), "--output", tmp_path / "out.parquet")
    assert ran.status == 0, ran.err
    assert pl.read_parquet(tmp_path / "out.parquet")["pd"].count() == rows


@pytest.mark.slow
def test_a_workbook_and_its_csv_hold_the_same_numbers():
    sheet, text = (read_table(public(f"credit_card{end}")) for end in ("_titled.xlsx", ".csv"))
    for ours, theirs in zip(sheet, text, strict=True):
        assert (to_numbers(ours)[0] == to_numbers(theirs)[0]).all()
