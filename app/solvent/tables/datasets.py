"""Formats that programs write, and that name their own columns."""

import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from math import ceil
from typing import Any

import polars as pl
from pydantic_core import from_json

from solvent import limits
from solvent.errors import InputError
from solvent.fields.names import name_key
from solvent.fields.schema import Schema
from solvent.tables.cells import Cells, column_names, narrowed, stripped, text_frame
from solvent.tables.options import ReadOptions, option
from solvent.tables.sources import Source, require_size
from solvent.tables.text import Text, lines_of

_CELLS_AT_ONCE = 1_000_000
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""")
_ARFF_MARKS = re.compile("['\"%]")
_ARFF_CELL = re.compile(
    r"""\s*+(?:(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")\s*+(?=,|%|$)|([^,%]*+))(,)?"""
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_parquet(source: Source) -> Cells:
    from pyarrow.parquet import ParquetFile

    with source.open() as stream:
        file = ParquetFile(stream)
        names, about = column_names(file.schema_arrow.names), file.metadata
        texts = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
    groups = map(about.row_group, range(about.num_row_groups))
    require_size(sum(group.total_byte_size for group in groups), source.limit)

    def frames() -> Iterator[pl.DataFrame]:
        with source.open() as stream:
            file = ParquetFile(stream, read_dictionary=texts, pre_buffer=False, buffer_size=1 << 18)
            yield numbers_and_text(pl.DataFrame(file.schema_arrow.empty_table()), names)
            for batch in file.iter_batches(_CELLS_AT_ONCE // max(len(names), 1)):
                batch.validate(full=True)  # Polars trusts what it is handed
                yield numbers_and_text(map(_series, batch.columns), names)

    return Cells(frames, about.num_rows, points=True)


def _series(array: Any) -> pl.Series:
    """A text that the file stores once is held once, however many rows have it."""
    if hasattr(array, "dictionary"):
        return pl.Series(array.dictionary).gather(pl.Series(array.indices))
    return pl.Series(array)


def numbers_and_text(frame: Iterable[pl.Series], names: list[str]) -> pl.DataFrame:
    columns = {}
    for name, column in zip(names, frame, strict=True):
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
            column = pl.Series([cell_text(cell) for cell in column.to_list()], dtype=pl.String)
        elif column.dtype == pl.Datetime:
            column = column.dt.to_string("%F %T").str.strip_suffix(" 00:00:00")
        columns[name] = column if column.dtype.is_numeric() else column.cast(pl.String)
    return pl.DataFrame(columns)


def read_statistical(content: bytes, stata: bool, encoding: str | None) -> Cells:
    """A SAS or Stata file. Stata's value labels are not applied: a code stays a number."""
    import pandas as pd

    stream = io.BytesIO(content)
    try:
        with warnings.catch_warnings(action="ignore"):
            if stata:
                table = pd.read_stata(stream, convert_categoricals=False)
                if encoding and not re.search(rb"<release>11[89]", content[:64]):
                    table = _recoded(table, encoding)
            elif content.startswith(b"HEADER RECORD"):
                table = _transport(content, encoding or "utf-8")
            else:
                table = pd.read_sas(stream, format="sas7bdat", encoding=encoding or "infer")
    except UnicodeError as error:
        advice = f"Give it, as in {option('encoding', 'cp1252')}."
        raise InputError(f"The file's text is in another encoding. {advice}") from error
    except Exception as error:  # pandas has no one class for a damaged file
        kind = "Stata" if stata else "SAS"
        raise InputError(f"The {kind} file is damaged or cannot be read: {error}") from error
    plain = numbers_and_text(pl.from_pandas(table), column_names(list(table.columns)))
    frame = stripped(pl.DataFrame([narrowed(column) for column in plain]))
    return Cells(lambda: iter([frame]), frame.height, points=True)


def _recoded(table: Any, encoding: str) -> Any:
    """Before Stata 14 a file does not state its encoding, and pandas takes it for Latin-1."""

    def recoded(cell: Any) -> Any:
        return cell.encode("latin-1").decode(encoding) if isinstance(cell, str) else cell

    for name in table.select_dtypes(["object", "string"]):
        table[name] = table[name].map(recoded)
    return table.rename(columns=recoded)


def _transport(content: bytes, encoding: str) -> Any:
    """A SAS transport file. Left alone, pandas reads 0 as 16⁻⁶⁵, and blank cells as the end."""
    from pandas.io.sas.sas_xport import XportReader

    if b"LIBV8" in content[:80]:
        raise ValueError("it is a transport file of version 8; save it as version 5")
    with XportReader(io.BytesIO(content), encoding=encoding) as reader:
        reader.nobs = ceil((len(content.rstrip(b" ")) - reader.record_start) / reader.record_length)
        return reader.read().replace(16.0**-65, 0.0)


def read_arff(text: Text) -> Cells:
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


def read_json_lines(text: Text, options: ReadOptions, schema: Schema | None) -> Cells:
    """An object a line, flat or as the service takes it."""
    inputs = schema.input_names if schema and options.short_rows != "pad" else ()
    needed = {name_key(name): name for name in inputs}

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        with text.open() as stream:
            for number, line in enumerate(lines_of(stream), 1):
                if line.strip():
                    yield number, _record(line, number)

    keys: dict[str, Any] = {}
    rows, seen = 0, set[tuple[str, ...]]()
    for number, record in records():
        rows += 1
        if (shape := tuple(record)) in seen:
            continue
        seen = {shape} if len(seen) > 1000 else seen | {shape}
        # An absent key may be a typo, which must not pass for a missing value.
        if absent := needed.keys() - map(name_key, record):
            raise InputError(
                f"Line {number:,} has no '{needed[min(absent)]}'. Write null for a missing value "
                f"or, if such keys were left out on purpose, give {option('short_rows', 'pad')}."
            )
        if schema and schema.needs_history and isinstance(record.get("history"), list):
            raise InputError(f"Line {number:,} has a history. In a file, give each period a line.")
        keys |= record
        limits.require(len(keys), limits.COLUMNS, "The file has more than {} columns")
    names = column_names([*keys])
    spelt: dict[str, str] = {}
    # One key in two spellings would leave gaps in both.
    column_names([spelt.setdefault(name_key(key), key) for key in keys])

    def frames() -> Iterator[pl.DataFrame]:
        yield text_frame([], names)
        cells = ([cell_text(record.get(key)) for key in keys] for _, record in records())
        while some := list(islice(cells, _CELLS_AT_ONCE // 4 // max(len(names), 1))):
            yield text_frame(some, names)

    return Cells(frames, rows, text.notes, strict_numbers=True)


def _record(line: str, number: int) -> dict[str, Any]:
    if line.lstrip().startswith("["):
        raise InputError(
            f"Line {number:,} starts a JSON array. JSON Lines has one object on each line; over "
            'HTTP, a list goes in {"records": [...]}.'
        )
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


def cell_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if type(value) is bytes:
        return value.decode(errors="replace")
    return repr(value) if type(value) in (int, float) else json.dumps(value, default=str)
