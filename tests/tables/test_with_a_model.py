"""What a model's fields settle about a file."""

import io

import polars as pl
import pytest
from xlsxwriter import Workbook

from solvent.errors import InputError
from solvent.fields.frames import from_frame, require_columns
from solvent.fields.numbers import has_percent_signs, to_numbers
from solvent.fields.schema import Field, Schema
from solvent.tables.reading import Table


def rows_of(text, *fields):
    schema = Schema(inputs=fields, fields=fields)
    return from_frame(schema, Table(text.encode(), schema=schema, inputs_only=True).read())


@pytest.mark.parametrize(
    "text",
    [
        "Returns\nTier 1 Capital;Bad-Loans\n1.200;2,5\n",
        "Tier1.Capital,BadLoans\n1200,2.5\n",
        '{"Tier1 Capital": 1200, "badLoans": 2.5}\n',
    ],
)
def test_a_name_may_be_written_as_words(text):
    rows = rows_of(text, Field(name="tier1_capital"), Field(name="bad_loans"))
    assert rows.values.tolist() == [[1200, 2.5]]


@pytest.mark.parametrize(
    ("columns", "names", "cause"),
    [
        (["x_12"], ["x_1_2"], "no column 'x_1_2'"),
        (["rating-"], ["rating"], "no column 'rating'"),
        (["a_b"], ["a_b", "ab"], "no column 'ab'"),
        (["A B", "a-b"], ["a_b"], "could be any"),
    ],
)
def test_another_column_is_never_taken_for_a_name(columns, names, cause):
    with pytest.raises(InputError, match=cause):
        require_columns(pl.DataFrame(schema=columns), names)


@pytest.mark.parametrize(
    ("typical", "seen", "cells", "refused"),
    [
        (0.8, (-2, 3), "0.9%\n-0.4%\n0.7", [0, 1]),
        (0.8, (0.1, 1.5), "90%\n5%\n70%", []),
        (0.3, (0, 5000), "40%\n0.5%\n20%", [1]),
        (0.3, (0, 1.2), "40%\n0.5%\n20%", []),
        (12.5, (0, 200), "12%\n150%\n0%\n12", [0, 1]),
        (0.8, (0.01, 1.5), "5%", []),
    ],
)
def test_a_percent_sign_never_shrinks_percentage_points(typical, seen, cells, refused):
    rows = rows_of(f"x\n{cells}\n", Field(name="x", typical=typical, seen=seen))
    assert sorted(rows.faults) == refused


def test_a_sheets_percentages_follow_the_same_rule_cell_by_cell():
    with Workbook(file := io.BytesIO()) as book:
        book.add_worksheet("Cover").write("A1", "Loans")
        sheet = book.add_worksheet("Data")
        signed, custom, printed = (book.add_format({"num_format": f}) for f in (10, "0.0%", '0"%"'))
        sheet.write_row("C3", ["x", "carried"])
        for row, (value, shown) in enumerate(
            [(0.008, signed), (0.008, None), (-0.012345, custom), (0.008, printed), (0.9, signed)],
            3,
        ):
            sheet.write_row(row, 2, [value, value], shown)
    fields = (Field(name="x", typical=0.8, seen=(-2, 3)),)
    schema = Schema(inputs=fields, fields=fields)
    frame = Table(file.getvalue(), schema=schema, inputs_only=True).read()
    rows, held = from_frame(schema, frame), [0.008, 0.008, -0.012345, 0.008, 0.9]
    assert sorted(rows.faults) == [0, 2]
    assert rows.values[:, 0].tolist() == frame["carried"].to_list() == held
    trained_on = Table(file.getvalue()).read()["x"]
    assert has_percent_signs(trained_on)
    assert to_numbers(trained_on)[0].tolist() == held


@pytest.mark.parametrize(
    ("first", "count"), [("nd,nd,nd,north", 3), ("-,-,-,east", 3), ("-,-,-,", 2), ("%,EUR,-,-", 2)]
)
def test_a_first_row_without_numbers_is_kept_unless_it_gives_units(first, count):
    region = Field(name="region", kind="category", categories=("north", "south"))
    text = f"a,b,c,region\n{first}\n1,2,3,south\n4,5,6,north\n"
    assert len(rows_of(text, *(Field(name=name) for name in "abc"), region)) == count


@pytest.mark.parametrize(
    ("text", "cause"),
    [('# export\n{"x": 1}\n', "Line 1 is not JSON"), ('[\n {"x": 1}\n]', "starts a JSON array")],
)
def test_json_that_is_not_json_lines_is_called_so(text, cause):
    with pytest.raises(InputError, match=cause):
        rows_of(text, Field(name="x"))
