"""Compare candidates on the same folds and record them; or register the best of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.lifecycle.leaderboard import OVERALL, Entry, Standings
from solvent.lifecycle.registration import Registered, register
from solvent.registry.catalogue import Catalogue
from solvent.registry.client import Run
from solvent.stats.auc import auc
from solvent.tables.writing import table_bytes
from solvent.training.comparison import Arena, Plan
from solvent.training.crossfit import Progress, quiet
from solvent.training.data import source
from solvent.training.data.dataset import prepare
from solvent.training.members import members_of
from solvent.training.pipeline import Candidate, finish
from solvent.training.recipe import Model, Recipe
from solvent.validation.groups import segment_rows
from solvent.values import Ints

_FILE = "comparison.csv"


@dataclass(frozen=True)
class Comparison:
    standings: list[Standings]
    notes: tuple[str, ...] = ()

    @property
    def table(self) -> pl.DataFrame:
        """A row for each candidate in each split and segment."""
        records = [record for one in self.standings for record in one.records()]
        return pl.DataFrame(records, infer_schema_length=None).cast({pl.Null: pl.Float64})

    @property
    def runs(self) -> list[Run]:
        return [run for one in self.standings for run in one.runs()]


def compare(recipe: Recipe, plan: Plan, progress: Progress = quiet) -> Comparison:
    models, recipes = plan.models(recipe), plan.recipes(recipe)
    progress("Reading and screening the data")
    table = source.load(recipe.data)
    standings, notes = list[Standings](), list[str]()
    for one in recipes:
        arena = Arena(prepare(one, table))
        notes += [*arena.dataset.notes, *(f"Warning: {w}" for w in arena.dataset.warnings)]
        if free := [name for name, model in models.items() if arena.frees_directions(model)]:
            notes.append(f"Fitted without the recipe's directions: {', '.join(free)}.")
        overall, _ = _contest(arena, models, OVERALL, progress)
        standings.append(overall)
        for column in dict.fromkeys(arena.dataset.recipe.data.segments if plan.segments else ()):
            for value, inside in segment_rows(arena.dataset.context[column]).items():
                name = f"{column} = {value}"
                try:
                    part, judged = arena.segment(inside)
                    own, _ = _contest(part, models, name, progress)
                except InputError as error:
                    notes.append(f"Skipped {name}: {error}")
                else:
                    standings.append(replace(own, entries=list(_beside(own, overall, judged))))
    return Comparison(standings, tuple(dict.fromkeys(notes)))


def record(catalogue: Catalogue, name: str, comparison: Comparison) -> str:
    """Log a run that holds the table, with each candidate as its child; the run's id."""
    best = comparison.standings[0].entries[0]
    files = {_FILE: table_bytes(comparison.table, "csv")}
    run = Run(name, {}, {}, {"best": best.name}, files, comparison.runs)
    return catalogue.registry.log(run)


def register_best(
    catalogue: Catalogue,
    recipe: Recipe,
    models: Mapping[str, Model],
    progress: Progress = quiet,
) -> tuple[Standings, Registered]:
    catalogue.registry.aliases()  # find out now, not after the training, that MLflow is down
    progress("Reading and screening the data")
    arena = Arena(prepare(recipe))
    for model in models.values():
        members_of(model, arena.dataset.train)  # any may be served, so each must hold directions
    standings, best = _contest(arena, models, OVERALL, progress)
    comparison = Comparison([standings])
    files = {_FILE: table_bytes(comparison.table, "csv")}
    trained = finish(best, progress)
    return standings, register(
        catalogue, trained, progress=progress, files=files, children=comparison.runs
    )


def _contest(
    arena: Arena, models: Mapping[str, Model], segment: str, progress: Progress
) -> tuple[Standings, Candidate]:
    entries = list[Entry]()
    for number, (name, model) in enumerate(models.items(), 1):
        progress(f"Fitting {name} on {segment} ({number} of {len(models)})")
        candidate = arena.fit(model)
        entries.append(Entry.of(name, candidate))
        entries.sort(key=lambda entry: entry.fold_loss)
        if entries[0].name == name:
            best = candidate
    dataset, judged = arena.dataset, best.evaluation
    holdout = dataset.recipe.split.holdout
    return Standings(segment, holdout, dataset.split, judged.sample.y, judged.weight, entries), best


def _beside(own: Standings, overall: Standings, judged: Ints) -> Iterator[Entry]:
    """A segment's entries, each with the AUC that its namesake on all rows has on the same rows."""
    pds = {entry.name: np.append(entry.fold_pd, entry.pd)[judged] for entry in overall.entries}
    for entry in own.entries:
        yield replace(entry, overall_auc=auc(own.y, pds[entry.name], own.weight).value)
