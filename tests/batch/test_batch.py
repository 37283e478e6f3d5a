"""`solvent score`: streaming, and the same result however a file is cut."""

import json

import numpy as np
import polars as pl
import pytest

from solvent.audit.decisions import Origin
from solvent.batch import parts
from solvent.batch.audited import audited_part
from solvent.batch.files import score_file
from solvent.batch.parts import ScoreOptions
from solvent.errors import InputError
from solvent.fields.records import from_records
from solvent.samples import SAMPLES
from solvent.scoring.results import score_frame
from solvent.store.decisions import answer_in, record_in
from solvent.tables.reading import Table, read_table
from tests.support import train_on


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "_CELLS", 2_000)


@pytest.fixture(scope="module")
def loans():
    return SAMPLES["mortgage"](rows=500, seed=5).frame


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet", "xlsx", "jsonl"])
def test_parts_give_the_result_of_the_whole(mortgage, loans, tmp_path, kind):
    loans.select(loans.columns[::-1]).write_csv(tmp_path / "in.csv")
    tally, _ = score_file(mortgage.scorer, tmp_path / "in.csv", tmp_path / f"out.{kind}")
    expected, found = score_frame(mortgage.scorer, loans), read_table(tmp_path / f"out.{kind}")
    assert found.columns == expected.columns
    assert found["loan_id"].equals(expected["loan_id"])
    np.testing.assert_allclose(found["pd"].cast(float), expected["pd"], rtol=1e-15)
    assert (tally.scored, tally.warned, tally.failed) == (500, expected["warnings"].count(), 0)


def test_a_bad_row_has_an_error_and_ids_come_back(mortgage, loans, tmp_path, solvent):
    ids = ["00123", "-5", "12345678901234567890", "1.200", "NA", "=1+1"]
    field = next(f.name for f in mortgage.scorer.schema.inputs if f.kind == "number")
    frame = loans.head(6).cast(pl.String).with_columns(loan_id=pl.Series(ids), note=pl.lit("1,200"))
    frame[2, field] = "abc"
    (tmp_path / "in.csv").write_text("Loan book\n" + frame.write_csv(separator=";"))
    ran = solvent(
        "score", "mortgage", tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--carry", "NOTE"
    )
    out = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert out["loan_id"].to_list() == [*ids[:5], "'=1+1"]
    assert out["note"].to_list() == ["1,200"] * 6
    assert out["pd"].is_null().arg_true().to_list() == [2]
    assert field in out["error"][2]
    assert ran.status == 0
    assert "Scored 5 rows" in ran.out
    assert "1 failed" in ran.out
    assert "Skipped 1 row" in ran.err
    assert f"Row 3 failed: {field}" in ran.err


def test_rows_are_numbered_across_the_files_of_a_folder(mortgage, loans, tmp_path):
    (folder := tmp_path / "in").mkdir()
    loans.drop("loan_id").head(300).write_parquet(folder / "part.2.parquet")
    loans.drop("loan_id").tail(200).write_csv(folder / "part.10.csv")
    score_file(mortgage.scorer, folder, tmp_path / "out.parquet", ScoreOptions(explain=False))
    out = pl.read_parquet(tmp_path / "out.parquet")
    assert out["row"].to_list() == list(range(1, 501))
    assert out["pd"].equals(score_frame(mortgage.scorer, loans, explain=False)["pd"])
    with pytest.raises(InputError, match="among the input's files"):
        score_file(mortgage.scorer, folder, folder / "out.csv")


@pytest.fixture(scope="module")
def lagged():
    return train_on(
        SAMPLES["bank"]().frame,
        data={"id": "bank_id", "time": "year"},
        history={"lags": 2, "means": [3], "fields": ["tier1_capital"]},
        model={"learners": ["logistic"]},
    )


def test_a_decision_holds_the_history_from_other_parts(lagged):
    panel, scorer = SAMPLES["bank"](seed=3).frame.head(12), lagged.scorer
    *_, last = parts.parts_of(Table(panel.write_csv().encode()).frames(), scorer.schema, most=5)
    made = audited_part(scorer, ScoreOptions(), last, Origin("local", "r"), "b").entries[0]
    record = json.loads(record_in(made))
    assert len(record["history"]) == 2  # a mean of three periods counts the row's own
    assert (
        scorer.score(from_records(scorer.schema, [record])).pd[0]
        == json.loads(answer_in(made))["pd"]
    )


def test_history_is_found_in_other_parts(lagged, tmp_path):
    time = lagged.scorer.schema.time_column
    panel = SAMPLES["bank"](seed=3).frame.head(600)
    panel = pl.concat([panel, panel[20:21]]).sample(fraction=1, shuffle=True, seed=0)
    undated = panel.head(1).with_columns(pl.lit("soon").alias(time))
    pl.concat([panel.cast({time: pl.String}), undated]).write_parquet(tmp_path / "in.parquet")
    tally, _ = score_file(lagged.scorer, tmp_path / "in.parquet", tmp_path / "out.parquet")
    out = pl.read_parquet(tmp_path / "out.parquet")
    assert out.head(-1).equals(score_frame(lagged.scorer, panel))
    assert "is not a period" in out["error"][-1]
    assert tally.failed == 3


def test_a_row_without_its_id_is_not_scored_without_its_history(lagged):
    panel = SAMPLES["bank"](seed=3).frame.head(4)
    merged = panel.with_columns(pl.when(pl.col("bank_id").is_first_distinct()).then("bank_id"))
    errors = score_frame(lagged.scorer, merged)["error"]
    assert errors[0] is None
    assert errors[1:].str.contains("bank_id: is empty").to_list() == [True] * 3


def test_the_rows_after_a_refused_one_say_that_they_lost_it(lagged):
    panel = SAMPLES["bank"](seed=3).frame.head(4).cast({"tier1_capital": pl.String})
    panel[0, "tier1_capital"] = "see note"
    warnings = score_frame(lagged.scorer, panel)["warnings"].fill_null("")
    assert warnings.str.contains("an earlier period").to_list() == [False, True, True, False]


def test_the_output_is_whole_or_absent_and_never_the_input(mortgage, loans, tmp_path):
    (source := tmp_path / "in.csv").write_text(loans.write_csv() + "1,2\n" + loans.write_csv())
    with pytest.raises(InputError, match="Line 502"):
        score_file(mortgage.scorer, source, tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == [source]
    (tmp_path / "link.csv").symlink_to(source)
    with pytest.raises(InputError, match="overwrite the input"):
        score_file(mortgage.scorer, source, tmp_path / "link.csv")
