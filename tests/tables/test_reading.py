"""Files as people save them: the right table, or a message that names the cause."""

import gzip
import io
import subprocess
import sys
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from xlsxwriter import Workbook

from solvent.errors import InputError
from solvent.fields.frames import from_frame, require_columns
from solvent.fields.numbers import to_numbers
from solvent.fields.schema import Field, Schema
from solvent.notes import texts
from solvent.tables import sources, text
from solvent.tables.options import ReadOptions
from solvent.tables.reading import Table, read_table
from solvent.tables.writing import table_bytes

LOANS = "id,amount,rate,region\n007,1200,0.5,north\n008,300,0.25,NA\n009,50,,south\n010,7,2,north\n"


def read(content, schema=None, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_table(content, ReadOptions(**options), schema)


def numbers(column):
    values, bad = to_numbers(column)
    assert not bad.any()
    return [None if np.isnan(value) else value for value in values]


def workbook(**sheets):
    buffer = io.BytesIO()
    with Workbook(buffer, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return buffer.getvalue()


def schema_of(*names):
    fields = tuple(Field(name=name) for name in names)
    return Schema(inputs=fields, fields=fields)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 20_000)
    monkeypatch.setattr(sources, "BLOCK", 20_000)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[("12.5%", 0.125), ("12,5 %", 0.125), ("(1,200.50)", -1200.5), ("$1,234,567", 1234567)],
        *[("1.234,5 €", 1234.5), ("1\u202f234,5", 1234.5), ("1'234.5", 1234.5), ("-$5", -5)],
        *[("5-", -5), ("−3", -3), ("EUR 7", 7), ("1,23,456", 123456), ("１２", 12), (" 7 ", 7)],
        *[("1,5E+03", 1500), ("NA", None), ("n/a", None), ("?", None), (".", None)],
        *[("#DIV/0!", None), (" £-   ", 0), ("$    -", 0), ("-   €", 0)],
    ],
)
def test_ways_to_write_a_number(written, value):
    assert numbers(pl.Series([written, "1"])) == [value, 1]


@pytest.mark.parametrize(
    "written", ["A11", "-", "1,234", "1.2.3", "(5", "--5", "31.03.2008", "true"]
)
def test_what_is_no_number(written):
    assert to_numbers(pl.Series([written, "1"]))[1].tolist() == [True, False]


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\n" + LOANS.replace(",", ";"),
        "Loan book\nExported:,2024-01-31\nRows:,4\n\n" + LOANS,
        ",X1,X2,X3\n" + LOANS,
        "X0,X1,X2,X3\n" + LOANS,
        LOANS.replace("region\n", "region\n,EUR,%,\n"),
        LOANS + "Total,1557,,\n\nSource: the loan system\n",
        LOANS + ",1557,2.75,\n",
        LOANS.replace("\n008", "\n  \n,,,\n008") + ",,,\n",
        LOANS.replace("\n", ",\n"),
        LOANS.replace(",", ", ").replace("north", '"north"'),
        "".join(f",{line}\n" for line in LOANS.splitlines()),
        "```csv\n" + LOANS + "```\n",
    ],
)
def test_what_stands_around_a_table_is_skipped(content):
    assert read(content).equals(read(LOANS))
    assert read(LOANS).row(1) == ("008", "300", "0.25", "NA")


def test_notes_say_what_was_skipped():
    table = Table(f"Crédito à habitação\n{LOANS}Total,1557,,\n".encode("cp1252"))
    table.read()
    assert texts(table.notes) == [
        "Read the text as Windows-1252.",
        "Skipped 1 row above the table.",
        "Skipped a row of totals below the table.",
    ]


@pytest.mark.parametrize(
    ("content", "message", "options", "last"),
    [
        ("a;b\n5;1.234\n", "1.234 may have.*--decimal", {"decimal": "comma"}, 1234),
        ("a;b\n5;1.234\n", "column 'b'", {"decimal": "point"}, 1.234),
        ('a,b\n5,"1,234"\n', "1,234 may have", {"decimal": "point"}, 1234),
        ("a;b\n1;0,5\n2;0.5\n5;1,234\n", "both decimal marks", {"decimal": "comma"}, 1.234),
        ('a,b\n"1,2",4.125\n', "both decimal marks", {"decimal": "point"}, 4.125),
        (
            "a,b,c\n1,2,3\n4,5\n6,7,8\n",
            "Line 3 has 2 cells.*--short-rows",
            {"short_rows": "pad"},
            7,
        ),
        ("a,b,c\n1,2,3\n6,7,8\n4", "Line 4 has 1 cell", {"footer": 1}, 7),
        ("a,b\nx,1\ny,2\nTotal,9\n", "totals.*--footer", {"footer": 0}, 9),
        ("a,b\nx,1\ny,2\nTotal,9\n", "totals.*--footer", {"footer": 1}, 2),
        ("7,b,9\n1,2,3\n4,5,6\n", "--header", {"header": 1}, 5),
        ("a,b\nx,2\n".encode("utf-16-be"), "--encoding", {"encoding": "utf-16-be"}, 2),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(content, message, options, last):
    with pytest.raises(InputError, match=message):
        read(content)
    assert numbers(read(content, **options)["b"])[-1] == last


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ('a,b\n1,2\n3,"4\n5,6\n', "Line 3 has a quote"),
        ("a,b,a\n1,2,3\n", "two columns named 'a'"),
        ("\n\n", "empty"),
        (LOANS.replace("\n", "") * 400, "no line breaks.*--data-binary"),
        (b"\xd0\xcf\x11\xe0 and no more", "cannot be read"),
        (gzip.compress(LOANS.encode(), mtime=0)[:-9], "cannot be read"),
        (b"PK\x03\x04 and no more", "cannot be read"),
        (b"PAR1\x15 and no more", "cannot be read"),
        (b"<stata_dta> and no more", "damaged"),
        (bytes(range(256)), "not a table"),
        ('{"a": 1}\n{"a": \n', "Line 2 is not JSON"),
    ],
)
def test_a_broken_file_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_stray_quotes_are_text():
    assert read('a,b\n5" pipe,1\nx,2\n3" nail,3\n')["a"].to_list() == ['5" pipe', "x", '3" nail']


def test_a_bad_first_cell_does_not_move_the_header():
    assert read(LOANS.replace("1200", "about 1200")).columns == ["id", "amount", "rate", "region"]
    assert read("loan,default\nAda,unknown\nBo,0\nCy,1\nDi,0\n").shape == (4, 2)


def test_a_file_without_a_header():
    frame = read("A11 6 1169 1\nA12  48 5951 2\n A11 12 2096 1 \n")
    assert frame.row(2, named=True) == {
        "column_1": "A11",
        "column_2": "12",
        "column_3": "2096",
        "column_4": "1",
    }
    with pytest.raises(InputError, match="no header, so its columns are column_1 to column_4"):
        require_columns(frame, ["class"])
    assert read("P,N,B\nN,N,B\nP,A,NB\n").height == 3
    assert read("bank,2019,2020\nx,1,2\ny,3,4\n").columns == ["bank", "2019", "2020"]


def test_the_models_fields_find_the_header_and_the_sheet():
    content = workbook(
        Other=[["x", "y"], *[[1, 2]] * 50], Book=[["a", "b", "c"], [" RATE", "Amount"], [1, 2]]
    )
    assert read(content, schema_of("amount", "rate")).row(0, named=True) == {"RATE": 1, "Amount": 2}


@pytest.mark.usefixtures("small_blocks")
def test_what_a_late_row_shows_holds_for_every_part():
    lines = ["id;amount;name", *(f'{k};1.200;"two\nlines"' for k in range(9000)), "x;0,5;é"]
    table = Table("\n".join([*lines, "Total;10.800.000,5;"]).encode("cp1252"))
    frames = list(table.frames())
    whole = pl.concat(frames)
    assert numbers(whole["amount"]) == [1200] * 9000 + [0.5]
    assert whole["name"].unique().sort().to_list() == ["two\nlines", "é"]


@pytest.mark.usefixtures("small_blocks")
def test_a_late_short_line_is_named():
    with pytest.raises(InputError, match="Line 20,002 has 2 cells"):
        read("a,b,c\n" + "1,2,\n" * 20_000 + "1,2\n1,2,3\n")


def test_a_workbook_keeps_precision_text_and_late_cells():
    rows = [[k, 0.12345678901234, 1.234, date(2008, 3, 31)] for k in range(1500)]
    rows.append(["00123", "oops", "2,5", date(2008, 6, 30)])
    frame = read(workbook(Cover=[["Loans"], ["Year", 2024]], Data=[["id", "a", "b", "t"], *rows]))
    assert frame["id"].gather([7, -1]).to_list() == ["7", "00123"]
    values, bad = to_numbers(frame["a"])
    assert values[0] == 0.12345678901234
    assert np.flatnonzero(bad).tolist() == [1500]
    assert numbers(frame["b"])[-2:] == [1.234, 2.5]
    assert frame["t"][0] == "2008-03-31"


def test_two_sheets_of_data_need_a_choice():
    content = workbook(A=[["x", "y"], [1, 2], [3, 4]], B=[["x", "y"], [5, 6]])
    with pytest.raises(InputError, match=r"'A', 'B'.*--sheet"):
        read(content)
    assert read(content, sheet="b").rows() == [(5, 6)]


def test_formats_that_programs_write():
    stata, zipped = io.BytesIO(), io.BytesIO()
    pd.DataFrame({"id": ["007", "8"], "x y": [1.5, None]}).rename(columns={"x y": "x"}).to_stata(
        stata, write_index=False
    )
    arff = (
        "% a comment\n@RELATION r\n@attribute id string\n@attribute 'x' real\n@data\n'007',1.5\n8,?"
    )
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("loans.arff", arff)
        archive.writestr("__MACOSX/._loans.arff", "")
    lines = '{"id": "007", "features": {"x": 1.5}}\n\n{"id": 8}\n'
    for content in (stata.getvalue(), arff, zipped.getvalue(), lines):
        frame = read(content)
        assert (frame["id"].to_list(), numbers(frame["x"])) == (["007", "8"], [1.5, None])


def test_an_absent_key_does_not_pass_for_a_missing_value():
    lines, schema = '{"a": 1.234, "b": 2}\n{"a": 1, "bb": 2}\n', schema_of("a", "b")
    with pytest.raises(InputError, match=r"Line 2 has no 'b'.*--short-rows"):
        read(lines, schema)
    frame = read(lines, schema, short_rows="pad", decimal="comma")
    assert (numbers(frame["a"]), numbers(frame["b"])) == ([1.234, 1], [2, None])


def test_text_in_parquet_is_settled_too():
    content = table_bytes(pl.DataFrame({"a": ["1.200", "1.200,5"]}), "parquet")
    with pytest.raises(InputError, match="--decimal"):
        read(content)
    assert numbers(read(content, decimal="comma")["a"]) == [1200, 1200.5]


def test_a_last_row_with_only_a_name_is_kept():
    assert read("bank,a,b\nFirst Bank,1,2\nSecond Bank,3,4\nThird Bank,,\n").height == 3


def test_a_folder_is_one_table_in_natural_order(tmp_path):
    for k in (2, 10):
        (folder := tmp_path / f"region=r{k}").mkdir()
        pl.DataFrame({"x": [k]}).write_parquet(folder / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    (unfinished := tmp_path / "_temporary" / "0" / "region=r2").mkdir(parents=True)
    pl.DataFrame({"x": [2]}).write_parquet(unfinished / "part.parquet")
    assert read_table(tmp_path).rows() == [(2, "r2"), (10, "r10")]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        read_table(tmp_path)


def test_binary_ids_stay_distinct():
    content = table_bytes(pl.DataFrame({"id": [b"\xfe1", b"\xff1", "é".encode()]}), "parquet")
    assert read(content)["id"].to_list() == [r"\xfe1", r"\xff1", "é"]


def test_a_percentage_is_not_taken_for_a_fraction_where_the_model_knows_points():
    fields = (Field(name="points", typical=11.0), Field(name="share", typical=0.11))
    frame = pl.DataFrame({"points": ["12.5", "12.5%"], "share": ["12.5%", "12.5%"]})
    rows = from_frame(Schema(inputs=fields, fields=fields), frame)
    assert rows.values[0].tolist() == [12.5, 0.125]
    assert {row: [f.field for f in found] for row, found in rows.faults.items()} == {1: ["points"]}


def test_a_plain_csv_loads_no_other_reader():
    code = (
        "import sys, solvent.tables.queries, solvent.tables.reading as reading;"
        f"reading.read_table({LOANS.encode()}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"fastexcel", "xlrd", "pyarrow", "pandas", "chardet", "sqlalchemy"}.isdisjoint(loaded)
