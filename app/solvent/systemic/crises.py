"""Lists of crises, as they are published."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import find_column
from solvent.fields.numbers import MISSING
from solvent.fields.schema import fold
from solvent.notes import Note
from solvent.systemic.cells import column_of, opened, trimmed
from solvent.systemic.countries import country_code, match
from solvent.systemic.grid import Grid, listed
from solvent.systemic.recipe import Dates, Naming
from solvent.values import Floats

_MARKS = re.compile(r"(\s+\d\d?/|\s*(\[\w\]|[*†‡¹²³⁴⁵⁶⁷⁸⁹]))+$")
"""Footnote marks, as in `1994 5/`."""
_OPEN = {*MISSING, "...", "-", "–", "ongoing", "present"}


@dataclass(frozen=True)
class _Crisis:
    row: int
    economy: str
    start: str
    end: str
    """Empty if it has not ended."""


def read_crises(dates: Dates, grid: Grid, naming: Naming) -> tuple[Floats, list[Note]]:
    """1 from each crisis's start to its end, 0 elsewhere in the list's span; what was assumed."""
    status, notes = np.zeros(grid.shape), list[Note]()
    with opened(dates, notes, dates.economy, dates.start) as frame:
        crises = _listed(dates, frame, notes)
        # One reading of both columns, so that they agree on whether the day comes first.
        written = list(dict.fromkeys(text for c in crises for text in (c.start, c.end) if text))
        spans = dict(
            zip(written, grid.spans(written, f"{dates.start} or {dates.end}"), strict=True)
        )
        rows = _rows([crisis.economy for crisis in crises], grid, naming)
        for crisis in crises:
            start, stop = spans[crisis.start].start, spans[crisis.end].stop if crisis.end else None
            if stop is not None and stop <= start:
                raise InputError(f"Row {crisis.row + 1}: the crisis ends before it starts.")
            if crisis.economy in rows:
                status[rows[crisis.economy], max(start, 0) : stop and max(stop, 0)] = 1
    if dates.since:
        status[:, : max(grid.span(dates.since, "since").start, 0)] = np.nan
    if dates.until:
        status[:, max(grid.span(dates.until, "until").stop, 0) :] = np.nan
    if any(len(span) > 1 for span in spans.values()):
        text = f"A crisis runs from the first {grid.frequency} of its start to the last of its end."
        notes.append(Note("coarse_crises", text))
    return status, [*notes, *_account(dates, grid, crises, rows)]


def _listed(dates: Dates, frame: pl.DataFrame, notes: list[Note]) -> list[_Crisis]:
    def cells(name: str) -> list[str]:
        return [_MARKS.sub("", text) for text in trimmed(column_of(frame, name))]

    named = (name for name in (dates.economy, "economy", "country") if find_column(frame, name))
    economies, starts = cells(next(named, dates.economy)), cells(dates.start)
    if dates.end != "end" or find_column(frame, dates.end):
        ends = ["" if fold(text) in _OPEN else text for text in cells(dates.end)]
    else:
        ends, text = starts, "The crises have no column 'end', so each ends where it starts."
        notes.append(Note("no_crisis_ends", text))
    crises = [
        _Crisis(row, *one) for row, one in enumerate(zip(economies, starts, ends, strict=True))
    ]
    # Below the list are its footnotes. A country with no dates is a fault, wherever it stands.
    while crises and not (crises[-1].start or crises[-1].end or country_code(crises[-1].economy)):
        if remark := crises.pop().economy:
            notes.append(Note("remark", f"Skipped the remark '{remark[:30]}…'."))
    for crisis in crises:
        if not (crisis.economy and crisis.start):
            raise InputError(f"Row {crisis.row + 1} needs both an economy and a start.")
    return crises


def _rows(written: list[str], grid: Grid, naming: Naming) -> dict[str, int]:
    """Each name's row of the grid. A crisis is dropped only if it is surely no economy's there."""
    names = {name: naming.known_as(name) for name in written}
    wanted = naming.kept(list(dict.fromkeys(names.values())))
    rows = match(wanted, grid.economies)
    calm = [name for k, name in enumerate(grid.economies) if k not in rows.values()]
    struck = [grid.economies[k] for k in rows.values()]
    for name, k in match(calm, struck).items():
        raise InputError(
            f"The data has both '{name}' and '{struck[k]}', which are one country, and only one "
            "would get its crises. Write it one way."
        )
    spare = [name for name in wanted if name not in rows]
    if spare and (strange := [name for name in (*spare, *calm) if not country_code(name)]):
        quoted = listed([f"'{name}'" for name in strange])
        raise InputError(
            f"{quoted} cannot be matched between the crises and the data, by name or as a "
            "country, so crises could be lost. Give each its other name or ISO code with "
            f'--same-as "{strange[0]}=NAME" ([same_as] in a recipe), or drop it with '
            f'--leave-out "{strange[0]}" (leave_out).'
        )
    return {name: rows[known] for name, known in names.items() if known in rows}


def _account(dates: Dates, grid: Grid, crises: list[_Crisis], rows: dict[str, int]) -> list[Note]:
    source = dates.file.name if dates.file else "The list"
    text = f"{source}: {sum(c.economy in rows for c in crises)} of {len(crises)} crises are used."
    if spare := sorted({crisis.economy for crisis in crises} - {*rows}):
        text += f" The others are of economies that are not studied: {listed(spare)}."
    span = f"from {dates.since or 'the start'} to {dates.until or 'the end'}"
    calm = f"Periods outside the listed crises count as calm, {span}."
    if never := [name for k, name in enumerate(grid.economies) if k not in rows.values()]:
        calm += f" None is listed for {listed(never)}."
    return [Note("matched_crises", text), Note("calm_outside_crises", calm)]
