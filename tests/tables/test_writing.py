import csv
import io
import zipfile

import polars as pl
import pytest

from solvent.errors import InputError
from solvent.outputs import replacing
from solvent.tables.reading import read_table
from solvent.tables.writing import table_bytes, write_table

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)"]
HARMLESS = ["00123", "-5", "+4.5", "12345678901234567890", "NA", "<script>", "http://a.example"]
FRAME = pl.DataFrame({"id": FORMULAS + HARMLESS, "=x": -1.5})


def test_a_csv_holds_no_formula_and_changes_nothing_else():
    rows = list(csv.reader(io.StringIO(table_bytes(FRAME, "csv").decode())))
    assert rows[0] == ["id", "'=x"]
    assert rows[1:] == [[text, "-1.5"] for text in [f"'{f}" for f in FORMULAS] + HARMLESS]


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "jsonl"])
def test_typed_formats_keep_text_as_it_is(kind, tmp_path):
    write_table(FRAME, path := tmp_path / f"out.{kind.upper()}")
    assert read_table(path)["id"].to_list() == FORMULAS + HARMLESS
    if kind == "xlsx":
        sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
        assert b"<f>" not in sheet
        assert b"hyperlink" not in sheet


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(InputError, match=r"\.parquet"):
        write_table(FRAME, tmp_path / "out.doc")
