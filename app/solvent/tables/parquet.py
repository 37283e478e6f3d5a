"""Parquet files, a batch of rows at a time."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

from solvent.tables.cells import (
    CELLS_AT_ONCE,
    Cells,
    column_names,
    numbers_and_text,
)
from solvent.tables.sources import Source, require_size


def read_parquet(source: Source) -> Cells:
    from pyarrow.parquet import ParquetFile

    with source.open() as stream:
        packed = not isinstance(stream, io.BufferedReader | io.BytesIO)
    if packed:  # Parquet is read by seeking
        source = Source(partial(io.BytesIO, source.whole()), source.limit)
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
            for batch in file.iter_batches(CELLS_AT_ONCE // max(len(names), 1)):
                batch.validate(full=True)  # Polars trusts what it is handed
                yield numbers_and_text(map(_series, batch.columns), names)

    return Cells(frames, about.num_rows, points=True)


def _series(array: Any) -> pl.Series:
    """A text that the file stores once is held once, however many rows have it."""
    if hasattr(array, "dictionary"):
        return pl.Series(array.dictionary).gather(pl.Series(array.indices))
    return pl.Series(array)
