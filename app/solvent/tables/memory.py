"""pandas and Polars frames, read by the same rules as a Parquet file."""

import sys
from typing import Any

import polars as pl

from solvent.errors import InputError
from solvent.tables.cells import column_names, numbers_and_text


def is_pandas(frame: object) -> bool:
    pandas = sys.modules.get("pandas")  # whoever holds such a frame has imported it
    return pandas is not None and isinstance(frame, pandas.DataFrame)


def from_memory(frame: Any) -> pl.DataFrame:
    """Every row, in order. A pandas index with a name counts as a column."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns: list[tuple[Any, Any]] = [(column.name, column) for column in frame]
    elif is_pandas(frame):
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        columns = [(name, frame.index.get_level_values(name)) for name in levels]
        columns += frame.items()
    else:
        raise InputError(f"Give a pandas or Polars DataFrame, not a {type(frame).__name__}.")
    names = column_names([str(name) for name, _ in columns])
    return numbers_and_text((_series(column) for _, column in columns), names)


def _series(column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
    if column.dtype.kind == "O":  # any mixture of Python's values, or categories of any kind
        column = column.astype("string")
    series = pl.from_pandas(column)
    assert isinstance(series, pl.Series)
    return series
