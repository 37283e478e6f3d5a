"""Past a limit, a quick and clear refusal."""

import gzip
import io
import os
import subprocess
import sys
import zipfile

import polars as pl
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table
from xlsxwriter import Workbook

from solvent import limits
from solvent.errors import InputError, TooLargeError
from solvent.fields.bodies import parse_json
from solvent.tables.reading import read_table

ZEROS = b"0,0\n" * (limits.MB // 4)


def gzip_bomb():
    return gzip.compress(b"a,b\n") + gzip.compress(ZEROS) * 5_000


def zip_bomb():
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("zeros.csv", "w") as member,
    ):
        for _ in range(1_030):
            member.write(ZEROS)
    return buffer.getvalue()


def far_cell():
    with Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", 1)
    return buffer.getvalue()


def tall_parquet():
    column = pl.repeat(0, 4_000_000, dtype=pl.Int8)
    pl.select(**dict.fromkeys("abcdefgh", column)).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def wordy_parquet():
    """Small, since each text is stored once."""
    words = pa.DictionaryArray.from_arrays([0] * 1_000_000, ["x" * 30_000])
    write_table(pa.table({"a": words}), buffer := io.BytesIO(), store_schema=False)
    return buffer.getvalue()


SMALL = {
    "5,000 columns": lambda: b",".join(b"c%d" % k for k in range(6_000)) + b"\n",
    "'b' is over 32,767 characters": lambda: b"a,b\n1,2\n3," + b"x" * 40_000 + b"\n5,6\n",
    "A line is over": lambda: b"x" * 9 * limits.MB,
    "A sheet spans over": far_cell,
}
LARGE = [
    *SMALL.values(),
    *(gzip_bomb, zip_bomb, tall_parquet, wordy_parquet),
    lambda: gzip.compress(b"a,b\n") + gzip.compress(ZEROS) * 900,
    lambda: gzip.compress(b"," * 3 * limits.MB + b"\n") * 10,
]


@pytest.mark.parametrize("message", SMALL)
def test_the_refusal_names_the_limit(message):
    with pytest.raises(TooLargeError, match=message):
        read_table(SMALL[message]())


def test_json_depth():
    assert parse_json(b"[" * limits.JSON_DEPTH + b"]" * limits.JSON_DEPTH)
    deep = b"[" * 100_000 + b"]" * 100_000
    with pytest.raises(InputError, match="recursion limit"):
        parse_json(deep)
    with pytest.raises(InputError, match="recursion limit"):
        read_table(b'{"a": %s}' % deep)


CAPPED = """
import resource, sys
from solvent.tables.reading import read_table
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
read_table(sys.stdin.buffer.read())
"""


@pytest.mark.faults
@pytest.mark.parametrize("make", LARGE)
def test_a_refusal_keeps_within_a_cap_on_memory_and_time(make):
    ran = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input=make(),
        capture_output=True,
        timeout=200,
        env=os.environ | {"POLARS_MAX_THREADS": "2"},  # each thread's stack counts as data
    )
    assert b"TooLargeError" in ran.stderr.splitlines()[-1]
