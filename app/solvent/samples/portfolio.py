"""A simulated portfolio, and the pieces that every simulation shares."""

from typing import NamedTuple

import numpy as np
import polars as pl

from solvent.values import Floats


class Simulated(NamedTuple):
    frame: pl.DataFrame
    true_pd: Floats


def with_outcomes(frame: pl.DataFrame, log_odds: Floats, random: np.random.Generator) -> Simulated:
    """Draw the column `default` from the true log-odds."""
    pd = 1 / (1 + np.exp(-log_odds))
    return Simulated(frame.with_columns(default=(random.random(len(pd)) < pd).astype(int)), pd)


def ids(prefix: str, count: int) -> pl.Series:
    return prefix + pl.int_range(1, count + 1, eager=True).cast(pl.String).str.zfill(5)


def with_gaps(values: Floats, gaps: np.ndarray) -> pl.Series:
    return pl.Series(np.where(gaps, np.nan, values), nan_to_null=True)
