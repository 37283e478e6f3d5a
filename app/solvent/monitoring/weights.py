"""Rows that stand for more or less than one loan. The tests count loans, and take no weights."""

import numpy as np
import polars as pl

from solvent.errors import NotFoundError
from solvent.fields.frames import find_column
from solvent.notes import Note
from solvent.registry.catalogue import Catalogue
from solvent.scoring.scorer import Scorer
from solvent.training.data.counts import read_counts, read_weights
from solvent.training.recipe import Data
from solvent.values import Bools, Floats, Ints


def weighing_columns(catalogue: Catalogue, scorer: Scorer, frame: pl.DataFrame) -> Data:
    """The recipe's `count` and `weight`, where this table has them."""
    try:
        recipe = catalogue.recipe(scorer.name, scorer.version)
    except NotFoundError:
        recipe = {}
    named = recipe.get("data", {})
    found = {key: find_column(frame, named[key]) for key in ("count", "weight") if key in named}
    return Data(target=scorer.bundle.target.column).replace(**found)


def loans_in(
    frame: pl.DataFrame, data: Data, usable: Bools, y: Floats, periods: Ints
) -> tuple[Ints, list[Note]]:
    """For each loan to test, its row."""
    at, notes = np.flatnonzero(usable), []
    if (counts := read_counts(frame, data, usable)) is not None:
        at = np.repeat(at, counts[at].astype(np.int64))
        text = f"By '{data.count}', {usable.sum():,} rows stand for {len(at):,} loans."
        notes.append(Note("count", text, data.count))
    if data.weight:
        kept = thinned(y[at], read_weights(frame, data, usable)[at], periods[at])
        text = (
            f"The tests use {kept.sum():,} of {len(at):,} loans, taken in proportion to "
            f"'{data.weight}'. To count each once, leave that column out."
        )
        at = at[kept]
        notes.append(Note("weight", text, data.weight))
    return at, notes


def thinned(y: Floats, weight: Floats, periods: Ints) -> Bools:
    """The rows to keep: each with a chance in proportion to its weight, within its period."""
    rows = pl.DataFrame({"y": y, "weight": weight, "period": periods})
    chance = (pl.col("weight") / pl.max("weight").over("period")).fill_nan(0)
    rows = rows.with_columns(chance=chance)
    # Evenly spaced within each outcome, so the result is exact to a row and needs no seed.
    so_far = pl.col("chance").cum_sum().over("period", "y") + 0.5
    return rows.select(so_far.floor() > (so_far - pl.col("chance")).floor()).to_series().to_numpy()
