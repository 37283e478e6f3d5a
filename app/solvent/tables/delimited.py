"""CSV and its relatives.

Polars reads each regular block. It pads short lines in silence and stumbles over stray quotes, so
any other block goes through the `csv` module, which is slower and can name the line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

import polars as pl

from solvent import limits
from solvent.errors import InputError
from solvent.fields.schema import Schema
from solvent.tables.cells import Cells, stripped, text_frame
from solvent.tables.footer import is_remark, is_total, names_a_category
from solvent.tables.header import HEAD_ROWS, Header, find_header, matches
from solvent.tables.options import ReadOptions, option
from solvent.tables.text import TextFile, lines_of, next_block
from solvent.wording import counted

_SEPARATORS = "\t;|,"
"""In order of preference: commas that fit as well as semicolons do are decimal marks."""
_DECLARED = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
_NO_SEPARATOR = "\x1f"


def read_delimited(text: TextFile, options: ReadOptions, schema: Schema | None) -> Cells:
    lines = text.head(HEAD_ROWS + (options.header or 0))
    if declared := _DECLARED.fullmatch(lines[0] if lines else ""):
        lines[0] = "\n"
    stated = options.separator or (declared[1] if declared and declared[1].isascii() else None)
    separator = stated or _separator(lines, schema)
    head, ends = _split(lines, separator)
    if len(lines) == 1:
        advice = "It has no line breaks. With curl, send it by --data-binary, which keeps them."
        limits.require(len(head[0]), limits.COLUMNS, "The file has more than {} columns", advice)
    header = find_header(head, options, schema)
    body = _Body(text, separator, header, ends[header.start], options, schema)
    return Cells(
        body.frames,
        rows=round(text.size * len(lines) / sum(map(len, lines))),
        notes=(*text.notes, *header.notes),
        typed_by_hand=True,
        commas=text.commas and (separator != "," or text.quotes),
        points=separator == ",",
    )


def _split(lines: Iterable[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and how many lines stand above each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row[: limits.COLUMNS + 1]])
            ends.append(reader.line_num)
            if len(row) > limits.COLUMNS:
                break
    except csv.Error:  # a cell without end: reading the body will say where
        rows.append(["…"])
        ends.append(ends[-1])
    return rows, ends


def _separator(lines: list[str], schema: Schema | None) -> str:
    """The one that finds the model's fields, or else gives the most rows of one width."""

    def fit(separator: str) -> tuple[int, int]:
        rows = [row for row in _split(lines, separator)[0] if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        named = max((matches(row, schema) for row in rows[:50] if len(row) > 1), default=0)
        alike = max(widths.values(), default=0)
        return named, alike if 3 * alike >= len(rows) or alike > 1 else 0

    fits = {s: fit(s) for s in _SEPARATORS if any(s in line for line in lines)}
    best = max(fits, key=fits.__getitem__, default=_NO_SEPARATOR)
    if not any(fits.get(best, ())):
        best = _NO_SEPARATOR
    elif best != "," or re.search(r"(?<!\d),|,(?!\d)", "".join(lines)):
        return best
    # There is no separator, or only commas between digits, which may all be inside numbers.
    filled = [line for line in lines if line.strip()]
    if (spaces := fit(" ")) >= fits.get(best, (0, 0)) and 2 * spaces[1] > len(filled):
        return " "
    lone = filled and "," not in filled[0] and all(line.count(",") < 2 for line in filled)
    return _NO_SEPARATOR if lone else best


@dataclass(frozen=True)
class _Body:
    text: TextFile
    separator: str
    header: Header
    lines_above: int
    options: ReadOptions
    schema: Schema | None

    def frames(self) -> Iterator[pl.DataFrame]:
        yield text_frame([], self.header.names)
        misfits: list[tuple[int, list[str]]] = []
        with self.text.open() as stream:
            line = sum(1 for _ in islice(lines_of(stream), self.lines_above))
            while block := next_block(stream):
                if not misfits and (frame := self._regular(block)) is not None:
                    line += block.count("\n") if self.text.quotes else frame.height
                else:
                    frame, line = self._irregular(block, stream, line, misfits)
                yield frame
        for line, row in misfits[: max(len(misfits) - (self.options.footer or 0), 0)]:
            if not self._may_be_footer(row):
                raise self._ragged(line, row)

    def _may_be_footer(self, row: list[str]) -> bool:
        named = is_remark(row) or is_total(row)
        return named and not names_a_category(row, self.header.names, self.schema)

    def _regular(self, block: str) -> pl.DataFrame | None:
        separator, names = self.separator, self.header.names
        quoted, spaced = '"' in block, " " in block
        unsure = quoted and (block.count('"') % 2 or f'{separator} "' in block or '\n "' in block)
        # Padding many short lines to the width of a wide table could take all memory.
        sparse = len(names) > 10 and block.count("\n") * len(names) > 2 * len(block)
        if separator == " " or unsure or sparse:
            return None
        try:
            frame = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=separator,
                schema=dict.fromkeys(names, pl.String),
            )
        except pl.exceptions.PolarsError:
            return None
        if frame[names[-1]].has_nulls():
            inside = pl.all().str.count_matches(separator, literal=True).sum()
            between = block.count(separator) - (sum(frame.select(inside).row(0)) if quoted else 0)
            if between != frame.height * (frame.width - 1):
                return None
        padded = quoted or spaced or not block.isascii() or "\0" in block or "\x1a" in block
        return stripped(frame) if padded or (separator != "\t" and "\t" in block) else frame

    def _irregular(
        self, block: str, rest: TextIO, line: int, misfits: list[tuple[int, list[str]]]
    ) -> tuple[pl.DataFrame, int]:
        """A quoted cell may run on into `rest`. Rows of another width may only end the file."""
        lines, width = io.StringIO(block).readlines(), len(self.header.names)
        reader = csv.reader(
            chain(lines, lines_of(rest)),
            delimiter=self.separator,
            skipinitialspace=True,
            strict=True,
        )
        needed = 0 if self.options.short_rows == "pad" else self.header.needed
        rows = []
        while (done := reader.line_num) < len(lines):
            try:
                row = next(reader)
            except csv.Error as error:
                raise InputError(
                    f"Line {line + done + 1:,} has a quote that is not closed at the end of its "
                    f"cell, or a cell of over {limits.CELL_CHARACTERS:,} characters. "
                    'Inside quotes, write a quote as "".'
                ) from error
            if not "".join(row).strip(" \t\x1a"):
                continue
            cells = len(row) - (self.separator == " " and not row[-1])
            if cells < needed or any(map(str.strip, row[width:])):
                misfits.append((line + done + 1, row))
                if len(misfits) > 20 + (self.options.footer or 0):
                    raise self._ragged(*misfits[0])
            elif misfits and not self._may_be_footer(row):
                raise self._ragged(*misfits[0])
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
            limits.require(len(rows) * width, limits.CELLS, "Short lines need over {} cells")
        return stripped(text_frame(rows, self.header.names)), line + reader.line_num

    def _ragged(self, line: int, row: list[str]) -> InputError:
        width = len(self.header.names)
        advice = (
            f"If only empty cells at its end were left out, give {option('short_rows', 'pad')}."
            if len(row) < width
            else "Put quotes around a cell that holds the separator, such as a decimal comma."
        )
        return InputError(
            f"Line {line:,} has {counted(len(row), 'cell')}, but the table has {width} "
            f"columns. {advice} If the table's form was misjudged, give --separator, --header or "
            "--footer."
        )
