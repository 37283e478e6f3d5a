"""Excel workbooks."""

import io
import re
import zipfile
from dataclasses import dataclass
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl
import xlrd

from solvent import limits
from solvent.errors import InputError, suggestion
from solvent.fields.frames import may_be_points
from solvent.fields.names import name_key
from solvent.fields.numbers import EITHER
from solvent.fields.schema import Schema, fold
from solvent.notes import Note
from solvent.tables.cells import Cells, narrowed, stripped
from solvent.tables.header import HEAD_ROWS, find_header, matches
from solvent.tables.options import ReadOptions, option
from solvent.tables.percentages import as_shown, column_number, percent_rows
from solvent.tables.sources import BLOCK, ZIP, require_size

_DAMAGE = (ParseError, fastexcel.FastExcelError, xlrd.XLRDError, xlrd.compdoc.CompDocError)
_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>]*(?<!/)>')
_FILLED_ROW = re.compile(rb'<row r="(\d+)"[^>]*(?<!/)>(?:<c [^>]*/>)*+<c ')


@dataclass(frozen=True)
class _Sheet:
    name: str
    text: pl.DataFrame
    """Every cell as text, in which numbers are rounded."""
    places: list[int]
    """Each column's place in the sheet, from 0."""

    def head(self, count: int = HEAD_ROWS) -> list[list[str]]:
        return [[cell or "" for cell in row] for row in self.text.head(count).rows()]

    @property
    def size(self) -> int:
        """Its cells, of which words count for little: a cover sheet is mostly words."""
        return sum(c.count() + 9 * c.cast(pl.Float64, strict=False).count() for c in self.text)


def read_workbook(content: bytes, options: ReadOptions, schema: Schema | None) -> Cells:
    try:
        return _read(content, options, schema)
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"The workbook cannot be read: {cause}.") from error


def _read(content: bytes, options: ReadOptions, schema: Schema | None) -> Cells:
    if content.startswith(ZIP):
        _require_within_limits(content)
    book = fastexcel.read_excel(content)
    sheet = _choose(book, options, schema)
    header = find_header(sheet.head(HEAD_ROWS + (options.header or 0)), options, schema)
    kinds: tuple[fastexcel.DType, ...] = ("float", "boolean")
    layers = [sheet.text, *(_load(book, sheet.name, kind).to_polars() for kind in kinds)]
    percent = percent_rows(content, sheet.name)
    columns = {}
    for name, place, text, values, flags in zip(header.names, sheet.places, *layers, strict=True):
        cells = [layer.slice(header.start) for layer in (text, values, flags)]
        rows = pl.Series(percent.get(place, []), dtype=pl.Int64) - header.start
        columns[name] = _with_signs(_column(*cells).rename(name), rows, schema)
    frame = pl.DataFrame(columns)
    chosen = [Note("sheet", f"Read the sheet '{sheet.name}'.")] if len(book.sheet_names) > 1 else []
    return Cells(lambda: iter([frame]), frame.height, (*chosen, *header.notes), typed_by_hand=True)


def _with_signs(column: pl.Series, rows: pl.Series, schema: Schema | None) -> pl.Series:
    """Percentages as they show, so that the rule for `12.5%` in any file applies to them.

    With a model, only those that it must refuse: the others stay numbers, in case they are carried.
    """
    rows = rows.filter(rows.is_between(0, len(column) - 1))
    values = column.gather(rows).cast(pl.Float64, strict=False)
    wanted = values.is_finite().fill_null(False)
    if schema and wanted.any():
        inputs = {name_key(f.name): f for f in schema.inputs if f.kind == "number"}
        if (field := inputs.get(name_key(column.name))) is None:
            return column
        wanted &= pl.Series(may_be_points(field, values.to_numpy()))
    if not wanted.any():
        return column
    text = column if column.dtype == pl.String else _exact(column)
    return text.scatter(rows.filter(wanted), as_shown(values.filter(wanted)))


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _column(text: pl.Series, values: pl.Series, flags: pl.Series) -> pl.Series:
    """Numbers at full precision and text as it stands. Only text has no truth value."""
    numeric = flags.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
    if numeric.sum() == text.count():
        return narrowed(values)
    return _exact(values).zip_with(numeric, text.str.strip_suffix(" 00:00:00"))


def _exact(values: pl.Series) -> pl.Series:
    exact = values.cast(pl.String).str.strip_suffix(".0")
    # A last zero keeps the number 1.234 from being taken for text that may mean 1234.
    return exact.zip_with(~exact.str.strip_prefix("-").str.contains(EITHER), exact + "0")


def _choose(book: fastexcel.ExcelReader, options: ReadOptions, schema: Schema | None) -> _Sheet:
    names = book.sheet_names
    if options.sheet is not None:
        names = [name for name in names if fold(name) == fold(options.sheet)]
        if not names:
            hint = suggestion(options.sheet, book.sheet_names)
            raise InputError(f"The workbook has no sheet '{options.sheet}'. {hint}")
    sheets = []
    for name in names:
        loaded = _load(book, name, "string")
        if loaded.width and (loaded.visible == "visible" or len(names) == 1):
            places = [column.absolute_index for column in loaded.selected_columns]
            sheets.append(_Sheet(name, stripped(loaded.to_polars()), places))
    if not sheets:
        raise InputError("The file is empty.")
    if len(sheets) == 1:
        return sheets[0]
    named = [max((matches(row, schema) for row in s.head()), default=0) for s in sheets]
    if schema and 2 * max(named) > len(schema.inputs):
        rivals = [sheet for sheet, count in zip(sheets, named, strict=True) if count == max(named)]
    else:
        largest = max(sheets, key=lambda sheet: sheet.size)
        top = [row for row in largest.head(5) if 2 * sum(map(bool, row)) > max(len(row), 2)][:1]
        rivals = [
            sheet
            for sheet in sheets
            if 4 * sheet.size >= largest.size or any(row in top for row in sheet.head(5))
        ]
    if len(rivals) > 1:
        listed = ", ".join(f"'{sheet.name}'" for sheet in rivals)
        choice = option("sheet", f'"{rivals[0].name}"')
        raise InputError(f"The sheets {listed} each hold a table. Choose one, as in {choice}.")
    return rivals[0]


def _require_within_limits(content: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could take all memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("The file is not an Excel workbook. Save it as .xlsx or as CSV.")
        require_size(sum(m.file_size for m in archive.infolist()), limits.UNPACKED_BYTES)
        for name in archive.namelist():
            if "worksheets/" not in name:
                continue
            rows, letters, block = 0, {b"Z"}, b""
            with archive.open(name) as stream:
                while more := stream.read(BLOCK):
                    block = block[-4096:] + more
                    rows = max([rows, *map(int, _FILLED_ROW.findall(block))])
                    letters.update(_FAR_CELL.findall(block))
            width = max(map(column_number, letters))
            advice = "Delete stray cells beyond the table, or save it as CSV."
            limits.require(rows * width, limits.CELLS, "A sheet spans over {} cells", advice)
