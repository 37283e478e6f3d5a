"""JSON Lines: an object a line, flat or as the service takes it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl
from pydantic_core import from_json

from solvent import limits
from solvent.errors import InputError
from solvent.fields.names import name_key
from solvent.fields.schema import Schema
from solvent.tables.cells import CELLS_AT_ONCE, Cells, cell_text, column_names, text_frame
from solvent.tables.options import ReadOptions, option
from solvent.tables.text import TextFile, lines_of


def read_json_lines(text: TextFile, options: ReadOptions, schema: Schema | None) -> Cells:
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
        while some := list(islice(cells, CELLS_AT_ONCE // 4 // max(len(names), 1))):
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
