"""Formats that programs write, and that name their own columns."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl
from pydantic_core import from_json

from solvent import limits
from solvent.errors import InputError
from solvent.tables.grid import Grid, column_names, narrowed, stripped, text_frame
from solvent.tables.sources import Source
from solvent.tables.text import Text, lines_of

_CELLS_AT_ONCE = 1_000_000
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""")


def read_parquet(source: Source) -> Grid:
    from pyarrow.parquet import ParquetFile

    with source.open() as stream:
        file = ParquetFile(stream)
        names, rows = column_names(file.schema_arrow.names), file.metadata.num_rows

    def frames() -> Iterator[pl.DataFrame]:
        with source.open() as stream:
            file = ParquetFile(stream, pre_buffer=False, buffer_size=1 << 18)
            yield _plain(pl.DataFrame(file.schema_arrow.empty_table()), names)
            for batch in file.iter_batches(_CELLS_AT_ONCE // max(len(names), 1)):
                yield _plain(pl.DataFrame(batch), names)

    return Grid(frames, rows)


def _plain(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Only numbers and text."""
    columns = {}
    for name, column in zip(names, frame, strict=True):
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object):
            column = pl.Series([_text(cell) for cell in column.to_list()], dtype=pl.String)
        elif column.dtype == pl.Datetime:
            column = column.dt.to_string("%F %T").str.strip_suffix(" 00:00:00")
        columns[name] = column if column.dtype.is_numeric() else column.cast(pl.String)
    return pl.DataFrame(columns)


def read_statistical(content: bytes, stata: bool, encoding: str | None) -> Grid:
    """A SAS or Stata file. Stata's value labels are not applied: a code stays a number."""
    import pandas as pd

    stream = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"):
            if stata:
                table = pd.read_stata(stream, convert_categoricals=False)
            else:
                kind = "xport" if content.startswith(b"HEADER RECORD") else "sas7bdat"
                default = "cp1252" if kind == "xport" else "infer"
                table = pd.read_sas(stream, format=kind, encoding=encoding or default)
    except Exception as error:  # pandas has no one class for a damaged file
        raise InputError(f"The {'Stata' if stata else 'SAS'} file is damaged: {error}") from error
    plain = _plain(pl.from_pandas(table), column_names(list(table.columns)))
    frame = stripped(pl.DataFrame([narrowed(column) for column in plain]))
    return Grid(lambda: iter([frame]), frame.height)


def read_arff(text: Text) -> Grid:
    with text.open() as stream:
        written = []
        for line in lines_of(stream):
            if line.strip().lower().startswith("@data"):
                break
            if attribute := _ATTRIBUTE.match(line.strip()):
                written.append(attribute[attribute.lastindex or 0])
        names, rows = column_names(written), []
        lines = (line for line in map(str.strip, lines_of(stream)) if line[:1] not in ("", "%"))
        for row in csv.reader(lines, quotechar="'", escapechar="\\", skipinitialspace=True):
            if len(row) != len(names) or row[0].startswith("{"):
                raise InputError(
                    f"Data row {len(rows) + 1:,} of the ARFF file is sparse, or does not have a "
                    f"value for each of the {len(names)} attributes. Save the file in full."
                )
            rows.append([None if cell.strip() == "?" else cell.strip('"') for cell in row])
            limits.require(len(rows) * len(names), limits.CELLS, "The file has over {} cells")
    frame = stripped(text_frame(rows, names))
    return Grid(lambda: iter([frame]), frame.height, text.notes)


def read_json_lines(text: Text) -> Grid:
    """An object a line, flat or as the service takes it. A key that a line lacks is missing."""

    def records() -> Iterator[dict[str, Any]]:
        with text.open() as stream:
            for number, line in enumerate(lines_of(stream), 1):
                if line.strip():
                    yield _record(line, number)

    keys: dict[str, Any] = {}
    rows = 0
    for record in records():
        keys |= record
        rows += 1
        limits.require(len(keys), limits.COLUMNS, "The file has more than {} columns")
    names = column_names(list(keys))

    def frames() -> Iterator[pl.DataFrame]:
        yield text_frame([], names)
        cells = ([_text(record.get(key)) for key in keys] for record in records())
        while some := list(islice(cells, _CELLS_AT_ONCE // 4 // max(len(names), 1))):
            yield text_frame(some, names)

    return Grid(frames, rows, text.notes)


def _record(line: str, number: int) -> dict[str, Any]:
    try:
        record = from_json(line)
    except ValueError as error:
        cause = str(error).partition(" at line")[0]
        raise InputError(
            f"Line {number:,} is not JSON ({cause}). JSON Lines has one whole object on each line."
        ) from error
    if not isinstance(record, dict) or isinstance(record.get("records"), list):
        raise InputError(f"Line {number:,} is not one record. JSON Lines has one on each line.")
    if isinstance(record.get("features"), dict):
        record |= record.pop("features")
    return record


def _text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if type(value) is bytes:
        return value.decode(errors="replace")
    return repr(value) if type(value) in (int, float) else json.dumps(value, default=str)
