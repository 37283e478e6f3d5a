"""From firms to economies: the capital-weighted PD index, and the medians of firms' ratios."""

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import entity_numbers, find_column
from solvent.fields.schema import fold
from solvent.notes import Note
from solvent.systemic.cells import Places, column_of, numbers, opened, trimmed
from solvent.systemic.panels import Reading
from solvent.systemic.recipe import INDEX, Firms
from solvent.training.recipe import History
from solvent.values import Floats

_FEWEST_FIRMS, _COVERAGE = 5, 0.3
"""What a ratio's median needs."""


def build_indices(firms: Firms) -> Reading:
    """Each value comes from its own period's rows and, for changes and means, earlier ones."""
    notes: list[Note] = []
    with opened(firms, notes, firms.economy, firms.time) as frame:
        cells = Places.of(column_of(frame, firms.economy), column_of(frame, firms.time))
        _require_distinct(firms, frame, cells)
        pd = _not_negative(column_of(frame, firms.pd), cells)
        weight, assumed = _weights(firms, frame, cells)
        notes += assumed
        known, size = ~np.isnan(pd), np.prod(cells.grid.shape)
        count, total, weighted = (
            np.bincount(cells.at[known], terms, size).reshape(cells.grid.shape)
            for terms in (None, weight[known], (weight * pd)[known])
        )
        enough = (count >= firms.least_firms) & (total > 0)
        if not enough.any():
            raise InputError(
                f"No economy has {firms.least_firms} firms with a PD and capital in one period; "
                f"the most is {count.max()}. Use wider groups, or lower least_firms."
            )
        medians = {name: _median(numbers(column_of(frame, name)), cells) for name in firms.ratios}

    if not known.all():
        notes.append(Note("no_pd", f"Left out {(~known).sum():,} rows with no PD."))
    if thin := int(((count > 0) & ~enough).sum()):
        text = f"{thin:,} periods of economies have too few firms, or no capital, for an index."
        notes.append(Note("few_firms", text))
    index = np.divide(weighted, total, out=np.full(total.shape, np.nan), where=enough)
    grid = cells.grid.adding({INDEX: index}).adding(medians)
    yearly = (grid.per_year,) if grid.per_year > 1 else ()
    return Reading(grid.with_history(list(medians), History(changes=(1,), means=yearly)), notes)


def scaled_so_far(rates: Floats, per_year: int) -> Floats:
    """Each rate over the standard deviation of its economy's rates up to then."""
    known = ~np.isnan(rates)
    # Measured from the first value, a series that has not moved yet has no variance at all.
    moved = np.nan_to_num(rates - np.take_along_axis(rates, known.argmax(axis=1)[:, None], 1))
    count = known.cumsum(axis=1).clip(1)
    variance = (moved**2).cumsum(axis=1) / count - (moved.cumsum(axis=1) / count) ** 2
    usable = (count >= max(2 * per_year, 3)) & (variance > 0)
    return rates / np.sqrt(np.where(usable, variance, np.nan))


def _require_distinct(firms: Firms, frame: pl.DataFrame, cells: Places) -> None:
    name = firms.id or find_column(frame, "id")
    if name and (rows := cells.first_repeat(entity_numbers(ids := column_of(frame, name)))):
        raise InputError(
            f"Rows {rows[0] + 1} and {rows[1] + 1} are both for the firm {ids[rows[0]]} of "
            f"{cells.describe(rows[0])}. Keep one row for each firm and period."
        )


def _not_negative(column: pl.Series, cells: Places) -> Floats:
    values = numbers(column)
    if (rows := np.flatnonzero(values < 0)).size:
        raise InputError(
            f"Row {rows[0] + 1} ({cells.describe(rows[0])}): '{column.name}' is negative. "
            "Correct it, or leave the cell empty if the value is unknown."
        )
    return values


def _weights(firms: Firms, frame: pl.DataFrame, cells: Places) -> tuple[Floats, list[Note]]:
    if firms.capital is None:
        text = "No capital column was given, so firms count equally."
        return np.ones(frame.height), [Note("equal_weights", text)]
    capital = _not_negative(column_of(frame, firms.capital), cells)
    table = pl.DataFrame({"cell": cells.at, "capital": capital}, nan_to_null=True)
    written = (
        trimmed(column_of(frame, firms.sector)) if firms.sector else pl.Series([""] * len(table))
    )
    sector = written.replace_strict({text: fold(text) for text in written.unique()})
    median = pl.median("capital")
    filled = table.with_columns(sector=sector).select(
        pl.coalesce(
            "capital",
            pl.when(pl.col("sector") != "").then(median.over("cell", "sector")),
            median.over("cell"),
            1.0,
        )
    )
    gaps = int(np.isnan(capital).sum())
    note = f"{gaps:,} rows with no capital took the median of their peers in the same period."
    return filled.to_series().to_numpy(), [Note("filled_capital", note)] if gaps else []


def _median(values: Floats, cells: Places) -> Floats:
    """Winsorising a period's values would leave their median as it is, so nothing is clipped."""
    table = pl.DataFrame({"cell": cells.at, "value": values}, nan_to_null=True)
    count = pl.count("value")
    enough = (count >= _FEWEST_FIRMS) & (count >= _COVERAGE * pl.len())
    medians = table.group_by("cell").agg(pl.when(enough).then(pl.median("value")))
    return Places(cells.grid, medians["cell"].to_numpy()).spread(medians["value"].to_numpy())
