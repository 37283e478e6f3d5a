"""Several tables as one grid."""

from dataclasses import replace

from solvent.errors import InputError
from solvent.fields.schema import fold
from solvent.notes import Note
from solvent.systemic.countries import match
from solvent.systemic.grid import Grid, listed
from solvent.systemic.panels import Reading
from solvent.systemic.recipe import Naming


def joined(
    readings: list[Reading], anchor: str | None, naming: Naming
) -> tuple[Grid, range, list[Note]]:
    """One grid, for the economies of the table that holds `anchor`, or else of the first.

    It spans all the tables, so that history can be derived. The range is the periods to study.
    """
    grids = [_renamed(reading.grid, naming) for reading in readings]
    notes = [note for reading in readings for note in reading.notes]
    main = min(grids, key=lambda grid: (not grid.economies, not (anchor and grid.find(anchor))))
    economies = tuple(naming.kept(main.economies))
    if not economies:
        raise InputError("Every economy is left out.")
    if unwanted := [name for name in main.economies if name not in economies]:
        notes.append(Note("unwanted_economies", f"Left out, as asked: {listed(unwanted)}."))
    stop = max(grid.periods.stop for grid in grids if grid.frequency == main.frequency)
    grids = [_at_frequency_of(main, grid, notes) for grid in grids]
    periods = range(min(grid.periods.start for grid in grids), stop)
    whole = Grid(economies, periods, main.frequency)
    for grid in grids:
        if grid.economies and grid is not main:
            notes += _unshared(grid, economies, naming)
        whole = whole.adding(grid.aligned(economies, periods).columns)
    derived = {name: rule for grid in grids for name, rule in grid.derived.items()}
    return replace(whole, derived=derived), range(main.periods.start, stop), notes


def _renamed(grid: Grid, naming: Naming) -> Grid:
    seen: dict[str, str] = {}
    for name in grid.economies:
        if (other := seen.setdefault(fold(naming.known_as(name)), name)) != name:
            raise InputError(
                f"One table has both {other} and {name}, which are said to be the same."
            )
    return replace(grid, economies=tuple(map(naming.known_as, grid.economies)))


def _at_frequency_of(main: Grid, grid: Grid, notes: list[Note]) -> Grid:
    if grid.frequency == main.frequency:
        return grid
    if main.per_year % grid.per_year:
        both = " and ".join(sorted((main.frequency, grid.frequency)))
        raise InputError(
            f"The tables mix frequencies ({both}). The table of distress, or else the first, "
            "must have the shortest periods."
        )
    text = (
        f"Each {grid.frequency}'s {listed(list(grid.columns))} holds from its last "
        f"{main.frequency} until the next value."
    )
    notes.append(Note("coarser_table", text))
    return grid.refined(main.frequency)


def _unshared(grid: Grid, economies: tuple[str, ...], naming: Naming) -> list[Note]:
    rows, table = match(economies, grid.economies), f"The table of {listed(list(grid.columns))}"
    absent = [name for name in economies if name not in rows]
    if not rows:
        raise InputError(
            f"{table} has none of the economies {listed(absent)}. "
            f"It has {listed(grid.economies)}. Name them alike."
        )
    notes = []
    if absent:
        notes.append(Note("absent_economies", f"{table} has no rows for {listed(absent)}."))
    if spare := naming.kept([n for k, n in enumerate(grid.economies) if k not in rows.values()]):
        text = f"{table} also has {listed(spare)}, which are not studied."
        notes.append(Note("unstudied_economies", text))
    return notes
