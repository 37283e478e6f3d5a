"""One made-up table, written by xlwt (under a cover sheet and a title) and by pyreadstat."""

from pathlib import Path

import pytest

from solvent.fields.frames import read_cells
from solvent.fields.schema import Field, Schema
from solvent.tables.reading import read_table

FILES = Path(__file__).parent / "files"


@pytest.mark.parametrize("name", ["loans.xls", "loans.xpt"])
def test_every_row_and_value_comes_back(name):
    assert read_table(FILES / name).drop("date").rows() == [
        ("007", 1200, 0.5, "Süd"),
        ("008", 0, None, "north"),
        ("009", -50, 1.234, None),
    ]


def test_blank_cells_do_not_end_a_transport_file():
    assert read_table(FILES / "blanks.xpt").rows() == [(1, "a remark"), (2, None), (3, None)]


def test_a_percentage_is_refused_by_a_model_that_knows_percentage_points():
    # The cells show 12.5, 12.50%, 12.5%, and 12.5 with a % that is only printed.
    def read(**seen):
        fields = (Field(name="rate", **seen),)
        table = read_table(FILES / "percent.xls", schema=Schema(inputs=fields, fields=fields))
        x, faults = read_cells(fields, table)
        return x[:, 0].tolist(), sorted(faults)

    assert read(seen=(3, 30), typical=11)[1] == [1, 2]
    assert read(seen=(0, 1), typical=0.11) == ([12.5, 0.125, 0.125, 12.5], [])
