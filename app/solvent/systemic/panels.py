"""Tables of economies, long or wide, and lists of crises."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import find_column, require_columns
from solvent.fields.periods import read_periods
from solvent.fields.schema import Field, fold
from solvent.notes import Note
from solvent.systemic.cells import Places, column_of, numbers, opened, texts
from solvent.systemic.grid import Grid, listed
from solvent.systemic.recipe import Dates, PanelTable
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
    with opened(table, notes, table.economy, table.time) as frame:
        if table.wide:
            cells, values, skipped = _wide(table, frame, ignored)
        else:
            economy = column_of(frame, table.economy) if table.economy else None
            cells = Places.of(economy, column_of(frame, str(table.time)))
            _require_distinct(cells, table)
            values, skipped = _long(table, frame, needed, ignored)
        grid = cells.grid.adding({name: cells.spread(v) for name, v in values.items()})
        groups = _groups(table, frame) if table.group else {}
        return Reading(grid, notes + skipped, groups, tuple(frame.columns))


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
    headings = pl.Series("headings", names).gather(np.arange(len(names)).repeat(frame.height))
    cells = Places.of(headings, keys) if table.time else Places.of(keys, headings)
    if rows := cells.first_repeat():
        raise InputError(f"The table has two values for {cells.describe(rows[0])}. Keep one.")
    skipped = [c for c in others if c not in names]
    notes = [Note("left_out", f"Left out the columns {listed(skipped)}.")] if skipped else []
    return cells, {str(table.wide): np.concatenate([numbers(frame[c]) for c in names])}, notes


def _is_period(heading: str) -> bool:
    try:
        read_periods([heading], "heading")
    except InputError:
        return False
    return True


def _groups(table: PanelTable, frame: pl.DataFrame) -> dict[str, list[str]]:
    groups, seen, spellings = defaultdict(list), dict[str, str](), dict[str, str]()
    economies, names = (texts(column_of(frame, str(c))) for c in (table.economy, table.group))
    for economy, written in dict.fromkeys(zip(economies, names, strict=True)):
        if not (group := spellings.setdefault(fold(written), written)):
            continue
        if seen.setdefault(fold(economy), group) != group:
            raise InputError(
                f"'{table.group}' puts {economy} in both '{seen[fold(economy)]}' and '{group}'."
            )
        groups[group].append(economy)
    return dict(groups)


def read_crises(dates: Dates, grid: Grid) -> tuple[Floats, list[Note]]:
    """1 from each crisis's start to its end, and 0 elsewhere; and what was assumed."""
    status, rows = np.zeros(grid.shape), {fold(name): k for k, name in enumerate(grid.economies)}
    calm = f"Periods outside the listed crises count as calm, to {dates.until or 'the end'}."
    notes = [Note("calm_outside_crises", calm)]
    with opened(dates, notes, dates.economy, dates.start) as frame:
        economies = texts(column_of(frame, dates.economy)).to_list()
        starts = texts(column_of(frame, dates.start)).to_list()
        has_ends = dates.end != "end" or find_column(frame, dates.end)
        ends = texts(column_of(frame, dates.end)).to_list() if has_ends else starts
        if not has_ends:
            text = "The crises have no column 'end', so each lasts one period."
            notes.append(Note("no_crisis_ends", text))
        # One reading of both columns, so that they agree on whether the day comes first.
        written = list(dict.fromkeys([*starts, *filter(None, ends)]))
        periods, _ = read_periods(written, f"{dates.start} or {dates.end}", grid.frequency)
        place = {text: p - grid.periods.start for text, p in zip(written, periods, strict=True)}
        for row, (economy, start, end) in enumerate(zip(economies, starts, ends, strict=True)):
            if end and place[end] < place[start]:
                raise InputError(f"Row {row + 1}: the crisis ends before it starts.")
            if fold(economy) in rows:
                stop = max(place[end] + 1, 0) if end else None
                status[rows[fold(economy)], max(place[start], 0) : stop] = 1
    if dates.until:
        status[:, max(grid.position(dates.until, "until") + 1, 0) :] = np.nan
    unknown = sorted({economy for economy in economies if fold(economy) not in rows})
    if unknown:
        notes.append(Note("unmatched_crises", f"No data matches the crises of {listed(unknown)}."))
    return status, notes
