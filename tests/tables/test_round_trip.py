"""Write a table in any form, and read the same table back."""

import csv
import gzip
import io
import json
import zipfile
from dataclasses import dataclass

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from solvent.errors import InputError
from solvent.tables.options import ReadOptions
from solvent.tables.reading import read_table
from solvent.tables.writing import table_bytes
from tests.tables.test_reading import numbers, workbook

SEEDED = settings(derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
NAMES = ["id", "loan amount", "rate", "região"]
WORDS = ["north", "NA", "None", "São Paulo", "a,b", "a;b", 'say "no"', "two\nlines", "€uro", "1st"]

amounts = st.integers(-(10**9), 10**9) | st.integers(1000, 99_999)
rates = st.builds(lambda n, k: n / 10**k, st.integers(-(10**7), 10**7), st.integers(0, 4))
rows = st.tuples(
    st.from_regex(r"[0-9]{3,20}", fullmatch=True),
    amounts,
    st.none() | rates,
    st.sampled_from(WORDS),
)
tables = st.lists(rows, min_size=1, max_size=12)


@dataclass(frozen=True)
class Style:
    decimal: str
    thousands: bool
    brackets: bool
    currency: str
    missing: str

    def __call__(self, value):
        if value is None:
            return self.missing
        text = f"{abs(value):,}" if self.thousands else str(abs(value))
        text = self.currency.format(text.translate(_SWAP) if self.decimal == "," else text)
        return text if value >= 0 else f"({text})" if self.brackets else f"-{text}"


_SWAP = str.maketrans(".,", ",.")
styles = st.builds(
    Style,
    st.sampled_from(".,"),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["{}", "€{}", "{} €"]),
    st.sampled_from(["", "NA", "n/a", "?", ".", "#DIV/0!"]),
)


def dressed(draw, body):
    """With some of a title, an empty row, an empty column and totals."""
    grid = [NAMES, *body]
    if draw(st.booleans()):
        grid.insert(draw(st.integers(1, len(grid))), [""] * 4)
    if draw(st.booleans()):
        grid.append(["Total", 12, "", ""])
    if draw(st.booleans()):
        grid = [["Loan book"], [], *grid]
    return [[*row[:2], "", *row[2:]] for row in grid] if draw(st.booleans()) else grid


def packed(draw, content):
    how = draw(st.sampled_from(["plain", "gzip", "zip"]))
    if how == "zip":
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("loans", content)
        return buffer.getvalue()
    return gzip.compress(content) if how == "gzip" else content


def assert_same(frame, table):
    assert frame.columns == NAMES
    ids, amount, rate, region = frame
    assert list(zip(ids, numbers(amount), numbers(rate), region, strict=True)) == table


@settings(SEEDED, max_examples=150)
@given(tables, styles, st.data())
def test_text(table, style, data):
    draw, separator = data.draw, data.draw(st.sampled_from(",;\t|"))
    buffer = io.StringIO()
    if draw(st.booleans()):
        buffer.write(f"sep={separator}\n")
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    body = [[key, style(amount), style(rate), region] for key, amount, rate, region in table]
    writer = csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows(dressed(draw, body))
    text = buffer.getvalue().replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = packed(draw, text.encode(encoding))
    assert_same(read_table(content, ReadOptions(decimal=style.decimal)), table)
    try:
        frame = read_table(content)
    except InputError as error:
        assert "--decimal" in str(error)  # noqa: PT017 (a refusal is allowed, not expected)
    else:
        # Commas between cells speak for decimal points, unless some number shows otherwise.
        if separator != "," or style.decimal == ".":
            assert_same(frame, table)


@settings(SEEDED, max_examples=40)
@given(tables, st.data())
def test_workbooks(table, data):
    cover = {"Cover": [["Loan book"], ["Confidential"]]} if data.draw(st.booleans()) else {}
    assert_same(read_table(workbook(**cover, Data=dressed(data.draw, table))), table)


@settings(SEEDED, max_examples=60)
@given(tables, st.sampled_from(["csv", "tsv", "csv.gz", "parquet", "xlsx", "jsonl"]), st.data())
def test_what_solvent_writes(table, kind, data):
    frame = pl.DataFrame(table, NAMES, orient="row", schema_overrides={"rate": pl.Float64})
    content = table_bytes(frame, kind)
    content = content if kind == "csv.gz" else packed(data.draw, content)
    assert_same(read_table(content, ReadOptions(decimal=".")), table)


@settings(SEEDED, max_examples=100)
@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=32), min_size=1), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(texts):
    lines = "".join(json.dumps({"a": text}, ensure_ascii=False) + "\n" for text in texts)
    assert read_table(lines.encode())["a"].to_list() == texts


@settings(SEEDED, max_examples=300)
@given(st.binary(max_size=60) | st.text('ab1.,; \t"\n\r{}%@\0é', max_size=40).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(content):
    try:
        frame = read_table(content)
    except InputError as error:
        assert str(error)  # noqa: PT017
    else:
        assert frame.height <= len(content)
