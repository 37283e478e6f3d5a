"""A recipe's tables, joined and checked."""

from dataclasses import dataclass, replace

import numpy as np

from solvent.errors import InputError, suggestion
from solvent.fields.schema import fold
from solvent.notes import Note
from solvent.systemic.grid import Grid, listed
from solvent.systemic.indices import build_indices, scaled_so_far
from solvent.systemic.panels import Reading, read_crises, read_panel
from solvent.systemic.recipe import SystemicRecipe
from solvent.systemic.regimes import PROBABILITY, STATUS, Dating, date_regimes
from solvent.systemic.results import ALL
from solvent.values import Bools, Floats


@dataclass(frozen=True)
class Study:
    recipe: SystemicRecipe
    grid: Grid
    predictors: tuple[str, ...]
    groups: dict[str, Bools]
    """Each economy group's rows of the grid."""
    given: Floats | None
    """The user's own periods of distress."""
    notes: tuple[Note, ...]

    @property
    def horizon(self) -> int:
        return self.recipe.warning.horizon or self.grid.per_year

    @property
    def rates(self) -> Floats | None:
        return self.grid[self.recipe.distress.rate] if self.recipe.distress.rate else None

    def dating(self) -> Dating | None:
        """None where the labels are ready-made."""
        if self.given is not None:
            return Dating("given", self.given)
        rule = self.recipe.distress
        return date_regimes(self.grid, rule, self.recipe.seed) if rule.rate else None

    def until(self, place: int) -> "Study":
        """The study as it stood in that period."""
        grid = self.grid.aligned(self.grid.economies, self.grid.periods[: place + 1])
        given = None if self.given is None else self.given[:, : place + 1]
        return replace(self, grid=grid, given=given)


def load_study(recipe: SystemicRecipe) -> Study:
    rule, impact = recipe.distress, recipe.impact
    roles = [name for name in (rule.column, impact.banking_crisis) if name]
    needed = {*map(fold, (*roles, *impact.outcomes, *recipe.warning.keep))}
    readings = [build_indices(recipe.firms)] if recipe.firms else []
    ignored = {*map(fold, recipe.warning.ignore)}
    readings += [read_panel(table, needed, ignored) for table in recipe.panels]
    grid, start, notes = _joined(readings, rule.column)

    # A smoothed dating has seen the future, so it predicts nothing, whatever role it was given.
    excluded = {*map(grid.require, roles), PROBABILITY, STATUS}
    if rule.rate:
        _check_rates(grid, grid.require(rule.rate))
        scaled = scaled_so_far(grid[rule.rate], grid.per_year)
        grid = grid.adding({f"{grid.require(rule.rate)}_scaled": scaled})
    unread = {fold(name) for r in readings for name in r.headings if not grid.find(name)}
    excluded |= {grid.require(name) for name in recipe.warning.ignore if fold(name) not in unread}
    sources = [name for name in grid.columns if name not in excluded and name not in grid.derived]
    chosen = [grid.require(name) for name in recipe.history.fields]
    if barred := [name for name in chosen if name not in sources]:
        raise InputError(f"'{barred[0]}' is not a predictor as read, so it takes no history.")
    grid = grid.with_history(sources, recipe.history)
    grid = grid.aligned(grid.economies, range(start, grid.periods.stop))
    excluded |= {name for name, made in grid.derived.items() if made.source in excluded}

    for name in filter(None, (rule.status, rule.label, impact.banking_crisis)):
        _check_flags(grid, grid.require(name), whole=name != rule.status)
    given = grid[rule.status] if rule.status else None
    if rule.dates:
        given, assumed = read_crises(rule.dates, grid)
        notes += assumed
    if given is not None and not (given > 0.5).any():
        raise InputError("The panel has no episode: no economy is ever in distress.")
    predictors = tuple(name for name in grid.columns if name not in excluded)
    return Study(recipe, grid, predictors, _groups(recipe, readings, grid), given, tuple(notes))


def _joined(readings: list[Reading], anchor: str | None) -> tuple[Grid, int, list[Note]]:
    """One grid, for the economies of the table that holds `anchor`; and that table's start."""
    grids, notes = [r.grid for r in readings], [note for r in readings for note in r.notes]
    if len(frequencies := {grid.frequency for grid in grids}) > 1:
        raise InputError(
            f"The tables mix frequencies ({' and '.join(sorted(frequencies))}). Bring them to one."
        )
    main = min(grids, key=lambda grid: (not grid.economies, not (anchor and grid.find(anchor))))
    periods = range(min(g.periods.start for g in grids), max(g.periods.stop for g in grids))
    joined = Grid(main.economies, periods, main.frequency)
    for grid in grids:
        known, names = {*map(fold, grid.economies)}, listed(list(grid.columns))
        absent = [economy for economy in main.economies if known and fold(economy) not in known]
        if len(absent) == len(main.economies):
            raise InputError(
                f"The table of {names} has none of the economies {listed(absent)}. "
                f"It has {listed(grid.economies)}. Name them alike."
            )
        if absent:
            text = f"The table of {names} has no rows for {listed(absent)}."
            notes.append(Note("absent_economies", text))
        joined = joined.adding(grid.aligned(main.economies, periods).columns)
    derived = {name: rule for grid in grids for name, rule in grid.derived.items()}
    return replace(joined, derived=derived), main.periods.start, notes


def _cell(grid: Grid, wrong: Bools) -> str:
    row, place = np.argwhere(wrong)[0]
    return f"{grid.economies[row]} in {grid.labels[place]}"


def _check_rates(grid: Grid, name: str) -> None:
    if (negative := grid[name] < 0).any():
        raise InputError(
            f"'{name}' is negative for {_cell(grid, negative)}, which a PD or a rate of bad loans "
            "cannot be. Correct it, or leave the cell empty if the value is unknown."
        )
    # Dates do not state their frequency, so one economy's can differ from the others'.
    coarser = {grid.per_year: "year", grid.per_year // 4: "quarter"}
    for economy, series in zip(grid.economies, grid[name], strict=True):
        steps = np.diff(np.flatnonzero(~np.isnan(series)))
        for step in (step for step in coarser if step > 1):
            if len(steps) and np.convolve(steps == step, np.ones(4)).max() == 4:
                raise InputError(
                    f"'{name}' mixes frequencies: the periods go by {grid.frequency}, but "
                    f"{economy} has values by {coarser[step]}. Bring them to one frequency."
                )


def _check_flags(grid: Grid, name: str, whole: bool) -> None:
    values = np.nan_to_num(grid[name])
    if (wrong := ~np.isin(values, (0, 1)) if whole else (values < 0) | (values > 1)).any():
        allowed = "0 or 1" if whole else "from 0 to 1"
        raise InputError(f"'{name}' must be {allowed}, and is not for {_cell(grid, wrong)}.")


def _groups(recipe: SystemicRecipe, readings: list[Reading], grid: Grid) -> dict[str, Bools]:
    keys = [fold(economy) for economy in grid.economies]
    for group, members in recipe.economy_groups.items():
        if unknown := [name for name in members if fold(name) not in keys]:
            hint = suggestion(unknown[0], grid.economies)
            raise InputError(
                f"The group '{group}' names an unknown economy, '{unknown[0]}'. {hint}"
            )
    named = {group: members for r in readings for group, members in r.groups.items()}
    groups = {
        group: np.isin(keys, [fold(name) for name in members])
        for group, members in sorted({**named, **recipe.economy_groups}.items())
    }
    if ALL in groups:
        raise InputError(f"The name '{ALL}' stands for all economies. Give the group another.")
    return {group: rows for group, rows in groups.items() if rows.any()}
