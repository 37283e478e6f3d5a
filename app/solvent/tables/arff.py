"""Weka's ARFF files."""

import re

from solvent import limits
from solvent.errors import InputError
from solvent.tables.cells import Cells, column_names, stripped, text_frame
from solvent.tables.text import TextFile, lines_of

_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""")
_ARFF_MARKS = re.compile("['\"%]")
_ARFF_CELL = re.compile(
    r"""\s*+(?:(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")\s*+(?=,|%|$)|([^,%]*+))(,)?"""
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(text: TextFile) -> Cells:
    with text.open() as stream:
        written = []
        for line in lines_of(stream):
            if line.strip().lower().startswith("@data"):
                break
            if attribute := _ATTRIBUTE.match(line.strip()):
                written.append(attribute[attribute.lastindex or 0])
        names = column_names(written)
        rows: list[list[str | None]] = []
        lines = (line for line in map(str.strip, lines_of(stream)) if line[:1] not in ("", "%"))
        for line in lines:
            row = _arff_row(line)
            if len(row) != len(names) or line.startswith("{"):
                raise InputError(
                    f"Data row {len(rows) + 1:,} of the ARFF file is sparse, or does not have a "
                    f"value for each of the {len(names)} attributes. Save the file in full."
                )
            rows.append(row)
            limits.require(len(rows) * len(names), limits.CELLS, "The file has over {} cells")
    frame = stripped(text_frame(rows, names))
    return Cells(lambda: iter([frame]), frame.height, text.notes, strict_numbers=True)


def _arff_row(line: str) -> list[str | None]:
    """Either kind of quote holds a value, and outside quotes `%` starts a comment."""
    if not _ARFF_MARKS.search(line):
        return [None if cell.strip() == "?" else cell for cell in line.split(",")]
    row: list[str | None] = []
    at = 0
    while True:
        cell = _ARFF_CELL.match(line, at)
        assert cell  # its last branch matches anything
        single, double, bare, comma = cell.groups()
        if bare is None:
            quoted = double if single is None else single
            row.append(re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), quoted))
        else:
            row.append(None if bare.strip() == "?" else bare)
        if not comma:
            return row
        at = cell.end()
