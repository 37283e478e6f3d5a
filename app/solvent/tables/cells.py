"""What the reader of each format gives."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from solvent import limits
from solvent.errors import Fault, InputError
from solvent.notes import Note

CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Cells:
    frames: Callable[[], Iterator[pl.DataFrame]]
    """The rows below the header, from the start: at least one frame, and all of the same types."""
    rows: int
    """For text, an estimate."""
    notes: tuple[Note, ...] = ()
    typed_by_hand: bool = False
    """It may end in totals and remarks."""
    strict_numbers: bool = False
    """The format says how a number is written."""
    commas: bool = True
    """Whether any cell can hold a comma."""
    points: bool = False
    """Whether the format itself speaks for decimal points."""


def column_names(written: Sequence[str]) -> list[str]:
    limits.require(len(written), limits.COLUMNS, "The file has more than {} columns")
    longest = max(map(len, written), default=0)
    limits.require(longest, limits.CELL_CHARACTERS, "A column's name is over {} characters")
    names = [" ".join(name.split()) or f"unnamed_{j}" for j, name in enumerate(written, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        message = f"The file has two columns named '{twice[0]}'. Rename one."
        raise InputError(message, [Fault(twice[0], "the file has two such columns")])
    return names


def text_frame(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame(
        {n: pl.Series(cells, dtype=pl.String) for n, cells in zip(names, columns, strict=True)}
    )


def texts(frame: pl.DataFrame) -> pl.Series:
    """Every cell of text. One question to all of them costs far less than one to each column."""
    columns = [column for column in frame.get_columns() if column.dtype == pl.String]
    return pl.concat([pl.Series(dtype=pl.String), *columns], rechunk=False)


def stripped(frame: pl.DataFrame) -> pl.DataFrame:
    """Text without the padding around it, and null where nothing is left."""
    text = pl.col(pl.String).str.strip_chars(" \t\n\0\xa0\ufeff\u200b\x1a")
    return frame.with_columns(pl.when(text != "").then(text))


def narrowed(column: pl.Series) -> pl.Series:
    """Whole numbers as integers, for formats that have only floats: the id 7 is not `7.0`."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.round()) & (column.abs() < 2.0**63)).all():
            return column.cast(pl.Int64)
    return column


def cell_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if type(value) is bytes:
        return value.decode(errors="backslashreplace")  # binary ids must stay distinct
    return repr(value) if type(value) in (int, float) else json.dumps(value, default=str)


def numbers_and_text(frame: Iterable[pl.Series], names: list[str]) -> pl.DataFrame:
    columns = {}
    for name, column in zip(names, frame, strict=True):
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
            column = pl.Series([cell_text(cell) for cell in column.to_list()], dtype=pl.String)
        elif column.dtype == pl.Datetime:
            column = column.dt.to_string("%F %T").str.strip_suffix(" 00:00:00")
        columns[name] = column if column.dtype.is_numeric() else column.cast(pl.String)
    return pl.DataFrame(columns)
