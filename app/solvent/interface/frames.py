"""Results in the kind of frame that the caller gave."""

from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from solvent.tables.memory import is_pandas
from solvent.values import Ints

if TYPE_CHECKING:
    import pandas as pd

Frame = TypeVar("Frame", pl.DataFrame, "pd.DataFrame")


def like(given: Any, results: pl.DataFrame, places: Ints | None = None) -> Any:
    """`places` says which of the given rows each result is about, if not all in their order."""
    if not is_pandas(given):
        return results
    table = results.to_pandas(split_blocks=True)
    table.index = given.index if places is None else given.index[places]
    return table
