"""One made-up table, written by xlwt (under a cover sheet and a title) and by pyreadstat."""

from pathlib import Path

import pytest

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
