"""What a model's fields settle about a file."""

import polars as pl
import pytest

from solvent.errors import InputError
from solvent.fields.frames import from_frame, require_columns
from solvent.fields.schema import Field, Schema
from solvent.tables.reading import Table
from solvent.tables.writing import table_bytes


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
        (0.3, (0, 5000), "40%\n0.5%\n20%", []),
        (0.8, (0.01, 1.5), "5%", []),
    ],
)
def test_a_percent_sign_never_shrinks_percentage_points(typical, seen, cells, refused):
    rows = rows_of(f"x\n{cells}\n", Field(name="x", typical=typical, seen=seen))
    assert sorted(rows.faults) == refused


def test_a_sheet_of_percentages_is_not_scored_as_a_hundredth_of_itself():
    fields = (Field(name="x", typical=0.8, seen=(-2, 3)),)

    def read(*values):
        book = table_bytes(pl.DataFrame({"x": values}), "xlsx")
        return Table(book, schema=Schema(inputs=fields, fields=fields)).read()["x"].to_list()

    with pytest.raises(InputError, match=r"shows 0\.80%"):
        read(0.008, 0.012, -0.004, 0.007, 0.009)
    assert read(0.008) == [0.008]
    assert read(0.008, 1.2, -0.4, 0.7, 0.9) == [0.008, 1.2, -0.4, 0.7, 0.9]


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
