"""A workbook's cells that show 12.5% and hold 0.125. The sheet reader gives no formats."""

import io
import re
import zipfile
from collections import defaultdict
from decimal import Decimal
from xml.etree import ElementTree

import polars as pl
import xlrd

from solvent.tables.sources import BLOCK, ZIP

_BUILT_IN = {"9", "10"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
"""In a format, a % in one of these is only printed."""


def percent_rows(content: bytes, sheet: str) -> dict[int, list[int]]:
    """By column, the rows of a sheet that are shown as percentages. Both count from 0."""
    return _in_xlsx(content, sheet) if content.startswith(ZIP) else _in_xls(content, sheet)


def _in_xls(content: bytes, sheet: str) -> dict[int, list[int]]:
    with xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
    ) as book:
        formats = {key for key, f in book.format_map.items() if _is_percent(f.format_str or "")}
        styles = {style.xf_index for style in book.xf_list if style.format_key in formats}
        if not styles:
            return {}
        cells = book.sheet_by_name(sheet)
        return {
            j: [i for i in range(cells.nrows) if cells.cell_xf_index(i, j) in styles]
            for j in range(cells.ncols)
        }


def _is_percent(number_format: str) -> bool:
    return "%" in _LITERAL.sub("", number_format)


def _in_xlsx(content: bytes, sheet: str) -> dict[int, list[int]]:
    found: defaultdict[bytes, list[int]] = defaultdict(list)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if not (styles := _percent_styles(archive)):
            return {}
        cell = re.compile(rb'c r="([A-Z]+)(\d+)"[^>]*? s="(?:%b)"' % b"|".join(styles))
        with archive.open(_path(archive, sheet)) as stream:
            rest = b""
            while more := stream.read(BLOCK):
                block, _, rest = (rest + more).rpartition(b">")
                for letters, row in cell.findall(block):
                    found[letters].append(int(row) - 1)
    return {column_number(letters) - 1: rows for letters, rows in found.items()}


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))


def as_shown(values: pl.Series) -> pl.Series:
    """With a leading zero, which keeps the text from being evidence of the file's decimal mark."""
    distinct = values.unique()
    shown = [f"{'-' if v < 0 else ''}0{Decimal(repr(abs(v))).scaleb(2):f}%" for v in distinct]
    return values.replace_strict(distinct, shown, return_dtype=pl.String)


def _percent_styles(archive: zipfile.ZipFile) -> list[bytes]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN | {
        custom.get("numFmtId")
        for custom in styles.iterfind("{*}numFmts/{*}numFmt")
        if _is_percent(custom.get("formatCode", ""))
    }
    listed = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return [b"%d" % k for k, style in listed if style.get("numFmtId") in formats]


def _path(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    (entry,) = (e for e in book.iterfind("{*}sheets/{*}sheet") if e.get("name") == sheet)
    (key,) = (value for name, value in entry.items() if name.endswith("}id"))
    (target,) = (link.get("Target", "") for link in links if link.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"
