"""Where a table starts, among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import polars as pl

from solvent import limits
from solvent.errors import InputError
from solvent.fields.names import name_key
from solvent.fields.numbers import MISSING, digits
from solvent.fields.schema import Schema, fold
from solvent.notes import Note
from solvent.tables.cells import column_names
from solvent.tables.options import ReadOptions, option
from solvent.values import Bools
from solvent.wording import counted

HEAD_ROWS = 200
Head = Sequence[Sequence[str]]
"""A file's first rows, empty ones too, with their cells stripped."""

_POSITIONAL = re.compile(r"column_\d+")
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_DIGIT = re.compile(r"\d")
_UNIT = re.compile(
    r"(?i)-|[(\[].*[)\]]"
    r"|(in )?(%|[$€£]|usd|eur|gbp|percent|years?|months?|days?|ratio|count|units?)"
)


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int
    """How many rows stand above the data."""
    needed: int
    """How many cells a row must have: up to the last named column."""
    notes: tuple[Note, ...]


def matches(row: Sequence[str], schema: Schema | None) -> int:
    """How many of a model's fields a row names."""
    if schema is None:
        return 0
    return len(_keys(schema.input_names) & {name_key(c) for c in row if not _DECIMAL.fullmatch(c)})


@lru_cache(16)
def _keys(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(name_key, names))


def find_header(head: Head, options: ReadOptions, schema: Schema | None) -> Header:
    filled = [i for i, row in enumerate(head) if any(row)]
    if not filled:
        raise InputError("The file is empty.")
    limits.require(max(map(len, head)), limits.COLUMNS, "The file has more than {} columns")
    rows = [head[i] for i in filled]
    if options.header and options.header - 1 not in filled:
        raise InputError(f"Row {options.header} is empty, so it cannot be the header.")
    if options.header is not None:
        at = filled.index(options.header - 1) if options.header else None
    else:
        at = _by_schema(rows, schema) if schema else _by_content(rows)

    first = _first_full(rows) if at is None else at
    notes = (
        [Note("title_rows", f"Skipped {counted(first, 'row')} above the table.")] if first else []
    )
    if at is None:
        width = Counter(map(len, rows[first:])).most_common(1)[0][0]
        margin = min(next(j for j, cell in enumerate(row) if cell) for row in rows[first:])
        names = [""] * margin + [f"column_{j + 1}" for j in range(width - margin)]
        text = f"The file has no header, so its columns are column_1 to {names[-1]}."
        notes.append(Note("no_header", text))
        return Header(column_names(names), filled[first], width, tuple(notes))
    last = at
    if at + 2 < len(rows) and _is_subheading(rows[at + 1 : at + 3], schema):
        last += 1
        notes.append(Note("units_row", "Skipped a row of units below the header."))
    needed = max(j for j, cell in enumerate(rows[at], 1) if cell)
    return Header(column_names(rows[at]), filled[last] + 1, needed, tuple(notes))


def _is_subheading(pair: Head, schema: Schema | None) -> bool:
    """Whether the first of two rows gives units or descriptions, and is no entity with gaps."""
    if schema and _has_category(pair[0], schema):
        return False
    others = [cell for cell in pair[0] if cell not in ("", "-")]
    if "-" in pair[0] and others and not any(map(_UNIT.fullmatch, others)):
        return False
    return _are_units(pair[0]) or _only_words(pair)


def _has_category(row: Sequence[str], schema: Schema) -> bool:
    known = {fold(category) for field in schema.inputs for category in field.categories}
    return not known.isdisjoint(fold(cell) for cell in row if cell != "-")


def _are_units(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell]
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return 2 * units > len(cells) and not any(_DIGIT.search(cell) for cell in cells)


def _only_words(pair: Head) -> bool:
    """Whether a row has no digit, and words above most of the next row's numbers."""
    numbers, words = _kinds(pair)
    above = words[0, numbers[1]].sum()
    return not _DIGIT.search("".join(pair[0])) and bool(2 * above > max(numbers[1].sum(), 2))


def _by_schema(rows: Head, schema: Schema) -> int | None:
    counts = []
    for row in rows:
        counts.append(matches(row, schema))
        if counts[-1] == len(schema.inputs):
            break
    if 2 * max(counts) > len(schema.inputs):
        return counts.index(max(counts))
    if all(_POSITIONAL.fullmatch(name) for name in schema.input_names):
        # A short file cannot show by itself that its first row is data; the model can.
        first = rows[_first_full(rows)]
        numbers, _ = _kinds([first])
        if numbers.any() or _has_category(first, schema):
            return None
    return _by_content(rows)


def _first_full(rows: Head) -> int:
    """The first row that is more than a title."""
    counts = [sum(map(bool, row)) for row in rows]
    return next(i for i, count in enumerate(counts) if count >= min(2, max(counts)))


def _kinds(rows: Head) -> tuple[Bools, Bools]:
    """Which cells are numbers, and which are words. The rest are missing."""
    width = max(map(len, rows))
    cells = pl.Series([cell for row in rows for cell in (*row, *[""] * (width - len(row)))])
    missing = cells.str.to_lowercase().is_in(MISSING).to_numpy().reshape(-1, width)
    numbers = digits(cells).is_not_null().to_numpy().reshape(-1, width) & ~missing
    return numbers, ~numbers & ~missing


def _by_content(rows: Head) -> int | None:
    """A header has words above the columns of numbers, and none of a column's own values."""
    numbers, words = _kinds(rows)
    lower = slice(len(rows) // 2, None)
    numeric = numbers[lower].sum(axis=0) > words[lower].sum(axis=0)
    counts = np.array([sum(map(bool, row)) for row in rows])
    full = 2 * counts > np.median(counts[lower])
    above = words[:, numeric].sum(axis=1)
    if numeric.any():
        data = full & (numbers[:, numeric].sum(axis=1) >= np.maximum(above, 1))
    else:
        data = np.array([full[i] and _recurs(rows, i, words[i]) for i in range(len(rows))])
    # Details of an export can look like data for a row or two, but are not as wide.
    body = data & (np.array([*map(len, rows)]) >= len(rows[len(rows) // 2]))
    end = next((i for i in range(len(rows)) if body[i : i + 3].all()), len(rows))
    first = int(full.argmax())
    if not numeric.any():
        widest = int(counts[: max(end, 1)].argmax())
        return None if data[widest] else widest
    candidates = [
        i
        for i in range(end)
        if full[i] and not data[i] and above[i] and not _recurs(rows, i, words[i] & ~numeric)
    ]
    if candidates:
        return max(candidates, key=lambda i: _likeness(rows[i]))
    if _counts_up(rows[first]):
        return first
    if above[first]:
        raise InputError(
            "The table's first row has both words and numbers above columns of numbers. "
            f"If it is the header, give its row, as in {option('header', 1)}; if not, give 0."
        )
    return None


def _likeness(row: Sequence[str]) -> tuple[bool, int, bool]:
    """To a header. Group names repeat or leave gaps, and codes such as X1 all have digits.

    Of rows that are alike the first is taken, so a row of data is never skipped for a bad cell.
    """
    cells = {*row} - {""}
    plain = not (_are_units(row) or any(cell.endswith(":") for cell in cells))
    return plain, len(cells), not all(_DIGIT.search(cell) for cell in cells)


def _recurs(rows: Head, at: int, among: Bools) -> bool:
    """Whether most of these cells of a row come again below, as categories do and names do not."""
    columns = np.flatnonzero(among).tolist()
    below = [row for row in rows[at + 1 :] if row != rows[at]]
    again = sum(any(row[j : j + 1] == rows[at][j : j + 1] for row in below) for j in columns)
    return 2 * again > len(columns)


def _counts_up(row: Sequence[str]) -> bool:
    """Whether a row's numbers are names: years in order, or the 0, 1, 2, … that pandas writes."""
    whole = [int(cell) for cell in row if re.fullmatch(r"\d{1,4}", cell)]
    if len(whole) < 2 or any(b != a + 1 for a, b in pairwise(whole)):
        return False
    return 1800 < whole[0] < 2200 or (whole[0] == 0 and len(whole) >= max(len(row) - 1, 4))
