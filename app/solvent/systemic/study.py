"""A recipe's tables, joined and checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from solvent.errors import InputError, suggestion
from solvent.fields.schema import Field, fold
from solvent.notes import Note
from solvent.systemic.countries import match
from solvent.systemic.crises import read_crises
from solvent.systemic.grid import Grid
from solvent.systemic.indices import build_indices, scaled_so_far
from solvent.systemic.joining import joined
from solvent.systemic.panels import Reading, read_panel
from solvent.systemic.predictors import build_predictors
from solvent.systemic.recipe import SystemicRecipe
from solvent.systemic.regimes import PROBABILITY, STATUS, Dating, date_regimes, least_rise
from solvent.systemic.results import ALL, BASE_RATE, LOGIT, POOL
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
    crises: dict[str, Floats]
    """Periods of other kinds of crisis."""
    notes: tuple[Note, ...]

    @property
    def directions(self) -> dict[str, Literal["increasing", "decreasing"] | None]:
        return {self.grid.require(n): rule.direction for n, rule in self.recipe.predictors.items()}

    @property
    def fields(self) -> list[Field]:
        signs, held = {"increasing": 1, "decreasing": -1, None: 0}, self.directions
        return [
            Field(name=name).replace(direction=signs[held.get(name)]) for name in self.predictors
        ]

    @property
    def benchmark(self) -> str | None:
        return (name := self.recipe.warning.benchmark) and self.grid.require(name)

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

    def settled(self, dating: Dating | None) -> "Study":
        """With the method that `auto` chose, so that distress means one thing in every refit."""
        if dating is None or self.rates is None:
            return self
        rule = self.recipe.distress
        rise = least_rise(self.rates, rule) if dating.method == "rise" else rule.least_rise
        rule = rule.replace(method=dating.method, least_rise=rise)
        return replace(self, recipe=self.recipe.replace(distress=rule))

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
    # A built predictor, or the benchmark, may read a column that is no predictor itself.
    ignored = set() if recipe.predictors else {*map(fold, recipe.warning.ignore)}
    needed |= {fold(recipe.warning.benchmark)} if recipe.warning.benchmark else set()
    readings += [read_panel(table, needed, ignored) for table in recipe.panels]
    grid, span, notes = joined(readings, rule.column, recipe)

    # A smoothed dating has seen the future, so it predicts nothing, whatever role it was given.
    excluded = {*map(grid.require, roles), PROBABILITY, STATUS}
    unknowable = {PROBABILITY, STATUS, *([grid.require(rule.label)] if rule.label else [])}
    if rule.rate:
        _check_rates(grid, grid.require(rule.rate))
        scaled = scaled_so_far(grid[rule.rate], grid.per_year)
        grid = grid.adding({f"{grid.require(rule.rate)}_scaled": scaled})
    if recipe.predictors:
        fixed = excluded | {*map(grid.require, impact.outcomes)}
        grid = build_predictors(grid, recipe.predictors, fixed, unknowable)
        built = {*map(grid.require, recipe.predictors)}
        excluded = {*grid.columns} - built
        notes = [note for note in notes if note.code != "left_out"]
    unread = {fold(name) for r in readings for name in r.headings if not grid.find(name)}
    excluded |= {grid.require(name) for name in recipe.warning.ignore if fold(name) not in unread}
    sources = [name for name in grid.columns if name not in excluded and name not in grid.derived]
    chosen = [grid.require(name) for name in recipe.history.fields]
    if barred := [name for name in chosen if name not in sources]:
        raise InputError(f"'{barred[0]}' is not a predictor as read, so it takes no history.")
    grid = grid.with_history(sources, recipe.history)
    grid = grid.aligned(grid.economies, span)
    if not recipe.predictors:
        excluded |= {name for name, made in grid.derived.items() if made.source in excluded}

    for name in filter(None, (rule.status, rule.label, impact.banking_crisis)):
        _check_flags(grid, grid.require(name), whole=name != rule.status)
    given = grid[rule.status] if rule.status else None
    if rule.dates:
        given, assumed = read_crises(rule.dates, grid, recipe)
        notes += assumed
    if given is not None and not (given > 0.5).any():
        raise InputError("The panel has no episode: no economy is ever in distress.")
    crises = {}
    for kind, dates in recipe.crises.items():
        crises[kind], assumed = read_crises(dates, grid, recipe)
        notes += assumed
    predictors = tuple(name for name in grid.columns if name not in excluded)
    groups = _groups(recipe, readings, grid)
    study = Study(recipe, grid, predictors, groups, given, crises, tuple(notes))
    if study.benchmark in unknowable:
        raise InputError(f"'{study.benchmark}' looks ahead, so it cannot be the benchmark.")
    if taken := {POOL, LOGIT, BASE_RATE} & {*predictors, study.benchmark}:
        raise InputError(f"A predictor cannot be called '{taken.pop()}'. Rename or ignore it.")
    return study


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
    def places(members: Sequence[str]) -> dict[str, int]:
        found = match([*map(recipe.known_as, members)], grid.economies)
        return {
            name: found[recipe.known_as(name)] for name in members if recipe.known_as(name) in found
        }

    for group, members in recipe.economy_groups.items():
        if unknown := sorted({*recipe.kept(members)} - {*places(members)}):
            hint = suggestion(unknown[0], grid.economies)
            raise InputError(
                f"The group '{group}' names an unknown economy, '{unknown[0]}'. {hint}"
            )
    named = {group: members for r in readings for group, members in r.groups.items()}
    groups = {
        group: np.isin(np.arange(grid.shape[0]), [*places(members).values()])
        for group, members in sorted({**named, **recipe.economy_groups}.items())
    }
    if ALL in groups:
        raise InputError(f"The name '{ALL}' stands for all economies. Give the group another.")
    return {group: rows for group, rows in groups.items() if rows.any()}
