"""A recipe's tables, and the cell of a grid that each of their rows falls in."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import require_columns
from solvent.fields.numbers import to_numbers, to_texts
from solvent.fields.periods import period_numbers
from solvent.fields.rows import LARGEST
from solvent.fields.schema import Field, Schema, fold
from solvent.notes import Note
from solvent.samples.economies import economies
from solvent.systemic.grid import Grid
from solvent.systemic.recipe import DataFile, Firms
from solvent.tables.reading import Table
from solvent.values import Floats, Ints


@contextmanager
def opened(table: DataFile, notes: list[Note], *keys: str | None) -> Iterator[pl.DataFrame]:
    """The table; what its reader assumed joins `notes`. Errors from the block name the file.

    The columns `keys` show which row is the header, even one that is mostly years.
    """
    if table.file is None:
        yield economies().firms if isinstance(table, Firms) else economies().macro
        return
    try:
        named = tuple(Field(name=key, kind="category") for key in keys if key)
        file = Table(table.file, table.read, Schema(inputs=named, fields=named))
        frame = file.read()
        notes += [replace(note, text=f"{table.file.name}: {note}") for note in file.notes]
        if not frame.height:
            raise InputError("The file has no rows.")
        yield frame
    except InputError as error:
        where = "" if table.file.name in str(error) else f"{table.file.name}: "
        raise InputError(f"{where}{error}", error.faults) from error


def checksum(*tables: DataFile | None) -> str:
    digest = hashlib.sha256()
    for table in filter(None, tables):
        digest.update(str(table.sample).encode())
        for path in sorted([table.file, *table.file.rglob("*")]) if table.file else ():
            digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    return frame[require_columns(frame, [name])[0]]


def trimmed(column: pl.Series) -> pl.Series:
    return to_texts(column).str.strip_chars()


def numbers(column: pl.Series) -> Floats:
    values, bad = to_numbers(column)
    if (rows := np.flatnonzero(bad | (np.abs(values) > LARGEST))).size:
        row = int(rows[0])
        raise InputError(
            f"Row {row + 1}: '{column.name}' must be a finite number or empty, not '{column[row]}'."
        )
    return values


@dataclass(frozen=True)
class Places:
    grid: Grid
    """With no columns yet."""
    at: Ints
    """Each row's place in the flattened grid."""

    @classmethod
    def of(cls, economy: pl.Series | None, time: pl.Series) -> "Places":
        periods, frequency = period_numbers(time)
        if frequency == "day":
            raise InputError(
                f"'{time.name}' has several dates in one month. Give one date for each month, "
                "quarter or year."
            )
        names, rows = ((), np.zeros(len(time), np.int64)) if economy is None else _named(economy)
        grid = Grid(names, range(periods.min(), periods.max() + 1), frequency)
        return cls(grid, rows * len(grid.periods) + periods - grid.periods.start)

    def spread(self, values: Floats) -> Floats:
        cells = np.full(self.grid.shape, np.nan)
        cells.flat[self.at] = values
        return cells

    def describe(self, row: int) -> str:
        economy, period = divmod(int(self.at[row]), len(self.grid.periods))
        return " in ".join([*self.grid.economies[economy:][:1], self.grid.labels[period]])

    def first_repeat(self, within: Ints | None = None) -> tuple[int, int] | None:
        """Two rows of one cell; given `within`, two that also share that number."""
        keys = self.at if within is None else within * np.prod(self.grid.shape) + self.at
        order = np.argsort(keys, kind="stable")
        twice = np.flatnonzero(np.diff(keys[order]) == 0)
        return (int(order[twice[0]]), int(order[twice[0] + 1])) if twice.size else None


def _named(column: pl.Series) -> tuple[tuple[str, ...], Ints]:
    """The economies, sorted so that the order of the rows is of no account; and each row's."""
    written = trimmed(column)
    if (blank := (written == "").arg_true()).len():
        raise InputError(f"Row {blank[0] + 1} has no '{column.name}'.")
    distinct, spellings = written.unique(maintain_order=True).to_list(), dict[str, str]()
    for text in distinct:
        spellings.setdefault(fold(text), text)
    order = {key: k for k, key in enumerate(sorted(spellings))}
    rows = written.replace_strict({t: order[fold(t)] for t in distinct}, return_dtype=pl.Int64)
    return tuple(spellings[key] for key in order), rows.to_numpy()
