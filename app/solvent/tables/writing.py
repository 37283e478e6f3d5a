"""The one writer of tables."""

from pathlib import Path

import polars as pl

from solvent.errors import InputError


def write_table(frame: pl.DataFrame, path: Path) -> None:
    try:
        frame.write_csv(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error}") from error
