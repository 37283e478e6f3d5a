"""Tables of economies, long or wide."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from solvent.errors import InputError, suggestion
from solvent.fields.frames import require_columns
from solvent.fields.periods import read_periods
from solvent.fields.schema import Field, fold
from solvent.notes import Note
from solvent.systemic.cells import Places, column_of, numbers, opened, trimmed
from solvent.systemic.grid import Grid, listed
from solvent.systemic.recipe import PanelTable
from solvent.training.data import screening
from solvent.training.data.inference import holds_numbers
from solvent.values import Floats


@dataclass(frozen=True)
class Reading:
    grid: Grid
    notes: list[Note]
    groups: dict[str, list[str]] = field(default_factory=dict)
    headings: tuple[str, ...] = ()


def read_panel(table: PanelTable, needed: set[str], ignored: set[str]) -> Reading:
    """Columns whose folded names are `needed` are read, even if they are `ignored` too."""
    notes: list[Note] = []
    with opened(table, notes, table.economy, table.time, table.series) as frame:
        if table.series:
            grid = _by_series(table, frame)
        else:
            if table.wide:
                cells, values, skipped = _wide(table, frame, ignored)
            else:
                economy = column_of(frame, table.economy) if table.economy else None
                cells = Places.of(economy, column_of(frame, str(table.time)))
                _require_distinct(cells, table)
                values, skipped = _long(table, frame, needed, ignored)
            grid = cells.grid.adding({name: cells.spread(v) for name, v in values.items()})
            notes += skipped
        groups = _groups(table, frame) if table.group else {}
        return Reading(grid, notes, groups, tuple(frame.columns))


def _require_distinct(cells: Places, table: PanelTable) -> None:
    if rows := cells.first_repeat():
        remedy = "" if table.economy else " If a column names the economy, give it as the economy."
        raise InputError(
            f"Rows {rows[0] + 1} and {rows[1] + 1} are both for {cells.describe(rows[0])}. "
            f"Keep one row for each economy and period.{remedy}"
        )


def _long(
    table: PanelTable, frame: pl.DataFrame, needed: set[str], ignored: set[str]
) -> tuple[dict[str, Floats], list[Note]]:
    if table.columns:
        return {name: numbers(column_of(frame, c)) for name, c in table.columns.items()}, []
    keys = require_columns(frame, filter(None, (table.economy, table.time, table.group)))
    values, notes = {}, []
    for column in frame.drop(set(keys)):
        name = column.name
        if fold(name) in needed:
            values[name] = numbers(column)
        elif fold(name) in ignored:
            continue
        elif not holds_numbers(column):
            notes.append(Note("left_out", f"Left out '{name}': it is text.", name))
        else:
            values[name] = numbers(column)
            why = screening.why_useless(Field(name=name), values[name], frame.height)
            if why in screening.IDS or np.isnan(values[name]).all():
                notes.append(Note("left_out", f"Left out '{name}': {why}.", name))
                del values[name]
    return values, notes


def _wide(
    table: PanelTable, frame: pl.DataFrame, ignored: set[str]
) -> tuple[Places, dict[str, Floats], list[Note]]:
    key = column_of(frame, str(table.time or table.economy))
    if table.time:
        _require_distinct(Places.of(None, key), table)
    others = [c for c in frame.columns if c != key.name and fold(c) not in ignored]
    names = [c for c in others if (holds_numbers(frame[c]) if table.time else _is_period(c))]
    if not names:
        wanted = "numbers for each economy" if table.time else "each period, headed like 2008"
        raise InputError(
            f"A wide table needs a column of {wanted}. For a long one, name both the economy "
            "column and the time column."
        )
    keys = key.gather(np.tile(np.arange(frame.height), len(names)))
    headings = pl.Series("headings", names if table.time else [*map(_period_of, names)]).gather(
        np.arange(len(names)).repeat(frame.height)
    )
    cells = Places.of(headings, keys) if table.time else Places.of(keys, headings)
    if rows := cells.first_repeat():
        raise InputError(
            f"The table has two values for {cells.describe(rows[0])}. Keep one or, if it holds "
            "several series, name the column that tells them apart with --series (series in a "
            "recipe)."
        )
    skipped = [c for c in others if c not in names]
    notes = [Note("left_out", f"Left out the columns {listed(skipped)}.")] if skipped else []
    return cells, {str(table.wide): np.concatenate([numbers(frame[c]) for c in names])}, notes


def _by_series(table: PanelTable, frame: pl.DataFrame) -> Grid:
    """A table that stacks its variables, with a column for each period or a row for each."""
    written = trimmed(column_of(frame, str(table.series)))
    known = {fold(name): name for name in written.unique(maintain_order=True) if name}
    kinds = written.replace_strict({name: fold(name) for name in written.unique()})
    economy = column_of(frame, str(table.economy))
    if table.time:
        time, values = column_of(frame, table.time), numbers(column_of(frame, table.value))
    elif headings := [heading for heading in frame.columns if _is_period(heading)]:
        rows = np.tile(np.arange(frame.height), len(headings))
        time = pl.Series("headings", np.repeat([*map(_period_of, headings)], frame.height))
        economy, kinds = economy.gather(rows), kinds.gather(rows)
        values = np.concatenate([numbers(frame[heading]) for heading in headings])
    else:
        raise InputError("Name the time column, or head a column for each period, like 2008.")
    cells, columns = Places.of(economy, time), {}
    for name, series in (table.columns or {name: name for name in known.values()}).items():
        if fold(series) not in known:
            hint = suggestion(series, known.values())
            raise InputError(f"'{table.series}' has no series '{series}'. {hint}")
        own = (kinds == fold(series)).to_numpy()
        part = Places(cells.grid, cells.at[own])
        if twice := part.first_repeat():
            raise InputError(f"'{series}' has two values for {part.describe(twice[0])}. Keep one.")
        columns[name] = part.spread(values[own])
    return cells.grid.adding(columns)


def _period_of(heading: str) -> str:
    """The World Bank's DataBank heads a year `2007 [YR2007]`."""
    return re.sub(r"\s*\[\w+\]$", "", heading)


def _is_period(heading: str) -> bool:
    try:
        read_periods([_period_of(heading)], "heading")
    except InputError:
        return False
    return True


def _groups(table: PanelTable, frame: pl.DataFrame) -> dict[str, list[str]]:
    groups, seen, spellings = defaultdict(list), dict[str, str](), dict[str, str]()
    economies, names = (trimmed(column_of(frame, str(c))) for c in (table.economy, table.group))
    for economy, written in dict.fromkeys(zip(economies, names, strict=True)):
        if not (group := spellings.setdefault(fold(written), written)):
            continue
        if seen.setdefault(fold(economy), group) != group:
            raise InputError(
                f"'{table.group}' puts {economy} in both '{seen[fold(economy)]}' and '{group}'."
            )
        groups[group].append(economy)
    return dict(groups)
