"""The one reader of users' files."""

import csv
import gzip
from collections import Counter
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from solvent.errors import InputError
from solvent.fields.schema import Schema
from solvent.tables.options import ReadOptions


def read_table(
    source: Path | bytes, options: ReadOptions | None = None, schema: Schema | None = None
) -> pl.DataFrame:
    """A file's table. A column is text unless the file types it; `to_numbers` reads either."""
    try:
        data = source if isinstance(source, bytes) else source.read_bytes()
        text = str(from_bytes(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).best())
        line = text.partition("\n")[0]
        separator = (options and options.separator) or max(",;\t", key=line.count)
        names = [name.strip() for name in next(csv.reader([line], delimiter=separator), [])]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"The file has two columns named '{twice[0]}'. Rename one.")
        return pl.read_csv(text.encode(), separator=separator, infer_schema=False)
    except (OSError, EOFError, csv.Error, pl.exceptions.PolarsError) as error:
        raise InputError(f"The file cannot be read: {str(error).splitlines()[0]}") from error
