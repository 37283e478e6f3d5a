"""Compare candidates on the same folds and record them; or register the best of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.lifecycle.leaderboard import OVERALL, Leaderboard, LeaderboardEntry
from solvent.lifecycle.registration import Registered, register
from solvent.notes import texts
from solvent.registry.catalogue import Catalogue
from solvent.registry.runs import Run
from solvent.stats.auc import auc
from solvent.tables.writing import table_bytes
from solvent.training.assembly import assemble
from solvent.training.candidate import Candidate
from solvent.training.comparison import SharedSplit, Variations
from solvent.training.crossfit import Progress, quiet
from solvent.training.data import source
from solvent.training.data.dataset import prepare
from solvent.training.members import members_of
from solvent.training.recipe import ModelSpec, Recipe
from solvent.validation.segments import segment_rows
from solvent.values import Ints

_FILE = "comparison.csv"


@dataclass(frozen=True)
class CandidateComparison:
    leaderboards: list[Leaderboard]
    notes: tuple[str, ...] = ()

    @property
    def table(self) -> pl.DataFrame:
        """A row for each candidate in each split and segment."""
        records = [record for one in self.leaderboards for record in one.records()]
        return pl.DataFrame(records, infer_schema_length=None).cast({pl.Null: pl.Float64})

    @property
    def runs(self) -> list[Run]:
        return [run for one in self.leaderboards for run in one.runs()]


def compare(recipe: Recipe, plan: Variations, progress: Progress = quiet) -> CandidateComparison:
    models, recipes = plan.models(recipe), plan.recipes(recipe)
    progress("Reading and screening the data")
    table = source.load(recipe.data)
    leaderboards, notes = list[Leaderboard](), list[str]()
    for one in recipes:
        shared = SharedSplit(prepare(one, table))
        notes += [*texts(shared.dataset.notes), *(f"Warning: {w}" for w in shared.dataset.warnings)]
        if free := [name for name, model in models.items() if shared.frees_directions(model)]:
            notes.append(f"Fitted without the fields' directions: {', '.join(free)}.")
        overall, _ = _contest(shared, models, OVERALL, progress)
        leaderboards.append(overall)
        for column in dict.fromkeys(shared.dataset.recipe.data.segments if plan.segments else ()):
            for value, inside in segment_rows(shared.dataset.context[column]).items():
                name = f"{column} = {value}"
                try:
                    part, judged = shared.segment(inside)
                    own, _ = _contest(part, models, name, progress)
                except InputError as error:
                    notes.append(f"Skipped {name}: {error}")
                else:
                    leaderboards.append(replace(own, entries=list(_beside(own, overall, judged))))
    return CandidateComparison(leaderboards, tuple(dict.fromkeys(notes)))


def record(catalogue: Catalogue, name: str, comparison: CandidateComparison) -> str:
    """Log a run that holds the table, with each candidate as its child; the run's id."""
    best = comparison.leaderboards[0].entries[0]
    files = {_FILE: table_bytes(comparison.table, "csv")}
    run = Run(name, {}, {}, {"best": best.name}, files, comparison.runs)
    return catalogue.registry.log(run)


def register_best(
    catalogue: Catalogue,
    recipe: Recipe,
    models: Mapping[str, ModelSpec],
    progress: Progress = quiet,
    table: source.TrainingTable | None = None,
) -> tuple[Leaderboard, Registered]:
    progress("Reading and screening the data")
    # Any may be served, so all get the fields that the least able of them may use.
    learners = tuple(dict.fromkeys(name for model in models.values() for name in model.learners))
    shared = SharedSplit(
        prepare(recipe.replace(model=recipe.model.replace(learners=learners)), table)
    )
    for model in models.values():
        members_of(model, shared.dataset.train)  # any may be served, so each must hold directions
    leaderboard, best = _contest(shared, models, OVERALL, progress)
    comparison = CandidateComparison([leaderboard])
    files = {_FILE: table_bytes(comparison.table, "csv")}
    trained = assemble(best, progress)
    return leaderboard, register(
        catalogue, trained, progress=progress, files=files, children=comparison.runs
    )


def _contest(
    shared: SharedSplit, models: Mapping[str, ModelSpec], segment: str, progress: Progress
) -> tuple[Leaderboard, Candidate]:
    entries = list[LeaderboardEntry]()
    for number, (name, model) in enumerate(models.items(), 1):
        progress(f"Fitting {name} on {segment} ({number} of {len(models)})")
        candidate = shared.fit(model)
        entries.append(LeaderboardEntry.of(name, candidate))
        entries.sort(key=lambda entry: entry.fold_loss)
        if entries[0].name == name:
            best = candidate
    dataset, judged = shared.dataset, best.evaluation
    holdout = dataset.recipe.split.holdout
    return Leaderboard(
        segment, holdout, dataset.split, judged.sample.y, judged.weight, entries
    ), best


def _beside(own: Leaderboard, overall: Leaderboard, judged: Ints) -> Iterator[LeaderboardEntry]:
    """A segment's entries, each with the AUC that its namesake on all rows has on the same rows."""
    pds = {entry.name: np.append(entry.fold_pd, entry.pd)[judged] for entry in overall.entries}
    for entry in own.entries:
        yield replace(entry, overall_auc=auc(own.y, pds[entry.name], own.weight).value)
