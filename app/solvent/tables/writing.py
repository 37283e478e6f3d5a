"""The one writer of tables: CSV, Parquet, xlsx and JSON Lines."""

import gzip
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal

import polars as pl

from solvent import limits
from solvent.errors import InputError
from solvent.outputs import write_file

Format = Literal["csv", "tsv", "csv.gz", "parquet", "xlsx", "jsonl"]
MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "csv.gz": "application/gzip",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/x-ndjson",
}
_SHEET_ROWS = 1_048_575
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_HARMLESS = r"^[-+]?[\d.,]*([eE][-+]?\d+)?%?$"
"""A spreadsheet takes `-5` for a number, not a formula."""


def format_of(path: Path) -> Format:
    name = path.name.lower().replace(".ndjson", ".jsonl")
    for kind in MEDIA_TYPES:
        if name.endswith(f".{kind}"):
            return kind
    endings = ", ".join(f".{kind}" for kind in MEDIA_TYPES)
    raise InputError(
        f"The name {path.name} does not say what to write. End it in one of {endings}."
    )


def require_fits(rows: int, kind: Format) -> None:
    if kind == "xlsx":
        limits.require(rows, _SHEET_ROWS, "A sheet would pass {} rows", "Use CSV or Parquet.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write in the format that the name's ending gives. The file appears whole or not at all."""
    write_file(path, table_bytes(frame, format_of(path)))


def table_bytes(frame: pl.DataFrame, kind: Format) -> bytes:
    return b"".join(assemble([encode(frame, kind)], kind))


def encode(frame: pl.DataFrame, kind: Format, first: bool = True) -> bytes:
    """A piece of a file, for `assemble`. Most of the work is here, where it can be shared out."""
    buffer = io.BytesIO()
    if kind in ("parquet", "xlsx"):
        frame.write_ipc(buffer, compression="lz4")
    elif kind == "jsonl":
        frame.write_ndjson(buffer)
    else:
        names = _defused(pl.Series(frame.columns, dtype=pl.String))
        safe = pl.DataFrame({n: _defused(column) for n, column in zip(names, frame, strict=True)})
        safe.write_csv(buffer, include_header=first, separator="\t" if kind == "tsv" else ",")
    return gzip.compress(buffer.getvalue(), 1, mtime=0) if kind == "csv.gz" else buffer.getvalue()


def assemble(pieces: Iterable[bytes], kind: Format) -> Iterator[bytes]:
    """A file's content, as its pieces come."""
    if kind == "parquet":
        yield from _parquet(map(pl.read_ipc, pieces))
    elif kind == "xlsx":
        yield _workbook(map(pl.read_ipc, pieces))
    else:
        yield from pieces


def _defused(column: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if column.dtype != pl.String or not (risky := column.str.contains(_FORMULA)).any():
        return column
    return ("'" + column).zip_with(risky & ~column.str.contains(_HARMLESS), column)


def _parquet(frames: Iterator[pl.DataFrame]) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter

    first, buffer = next(frames), io.BytesIO()
    repeating = [column.name for column in first if not column.dtype.is_float()]
    with ParquetWriter(buffer, first.to_arrow().schema, use_dictionary=repeating) as writer:
        for frame in chain([first], frames):
            if changed := [c.name for c in frame if c.dtype != first[c.name].dtype]:
                raise InputError(f"The column '{changed[0]}' changes its type between files.")
            writer.write_table(frame.to_arrow())
            yield buffer.getvalue()
            buffer.truncate(buffer.seek(0))
    yield buffer.getvalue()


def _workbook(frames: Iterator[pl.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    file = io.BytesIO()
    # A full sheet of 30 columns is over the 2 GB that a plain zip file can hold.
    options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    with Workbook(file, options) as book:
        sheet, row = book.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        for frame in frames:
            require_fits(row + frame.height, "xlsx")
            if not row:
                for j, name in enumerate(frame.columns):
                    sheet.write_string(0, j, name)
            # Written by type, since `write` would make formulas and links of some text.
            numeric = [dtype.is_numeric() for dtype in frame.dtypes]
            for cells in frame.fill_nan(None).iter_rows():
                row += 1
                for j, cell in enumerate(cells):
                    if cell is not None and numeric[j]:
                        sheet.write_number(row, j, cell)
                    elif cell is not None:
                        sheet.write_string(row, j, str(cell))
    return file.getvalue()
