"""The steps of an import, in order: read the model, check it, judge it, and assemble a bundle."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from solvent.errors import InputError, suggestion
from solvent.exchange.imports.concerns import concerns
from solvent.exchange.imports.foreign import Columns, ForeignModel
from solvent.exchange.imports.one_hot import on_categories
from solvent.exchange.imports.rows import dataset_of, read_rows
from solvent.exchange.imports.scores import MismatchError, OwnScores, checked, in_log_odds
from solvent.exchange.imports.sources import ModelFile
from solvent.fields.frames import require_columns
from solvent.notes import Note
from solvent.scoring.forms.composite import combine
from solvent.scoring.rating import RatingScale
from solvent.stats.auc import auc
from solvent.tables.options import ReadOptions
from solvent.training.assembly import Trained, assemble
from solvent.training.candidate import judge
from solvent.training.crossfit import Ensemble, Progress, quiet
from solvent.training.data import source
from solvent.training.data.dataset import Dataset
from solvent.training.learners.contract import Fitted
from solvent.training.options import is_recipe, recipe_from
from solvent.training.recipe import ModelSpec, Recipe, Threshold
from solvent.values import parse

_ABOUT_ROWS = (
    "name",
    "target",
    "positive",
    "negative",
    "id",
    "benchmark",
    "protected",
    "ignore",
    "keep",
)


@dataclass(frozen=True)
class ImportOptions:
    check: str | None = None
    """The column of the owner's own scores."""
    reverse: bool = False
    """The model gives the probability of no default."""
    base_points: float | None = None
    base_odds: float | None = None
    pdo: float | None = None
    special_codes: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.check, str | None):
            raise InputError("`check` takes the name of a column: put the scores in the data.")

    @property
    def scale(self) -> RatingScale | None:
        given = {"base_points": self.base_points, "base_odds": self.base_odds, "pdo": self.pdo}
        if {*given.values()} == {None}:
            return None
        if None in given.values():
            raise InputError("--base-points, --base-odds and --pdo go together.")
        return parse(RatingScale, given)


def recipe_for(data: Path | None, given: Mapping[str, Any], read: ReadOptions) -> Recipe:
    """How to read the labelled rows. `data` is None for a table that the caller holds."""
    if data is not None and is_recipe(data):
        raise InputError("--data takes a file of labelled rows, not a recipe.")
    if unknown := given.keys() - {*_ABOUT_ROWS}:
        hint = suggestion(min(unknown), _ABOUT_ROWS)
        raise InputError(f"An import has no option '{min(unknown)}'. {hint}")
    return recipe_from(data, given, read)


def import_model(
    file: ModelFile,
    recipe: Recipe,
    options: ImportOptions,
    progress: Progress = quiet,
    table: source.TrainingTable | None = None,
) -> Trained:
    """`table` takes the place of the recipe's file."""
    progress("Reading the model and the data")
    table = table or source.load(recipe.data)
    recipe = source.match_columns(recipe, table.frame)
    check = options.check and require_columns(table.frame, [options.check])[0]
    data = recipe.data
    reserved = filter(None, (data.target, data.id, data.benchmark, check, *data.ignore))
    columns, mismatches = Columns(table.frame, {*reserved}), []
    for read in file.readings(columns, options.special_codes):
        reading = on_categories(read, columns, checked=bool(check))
        try:
            model, dataset = _as_served(reading, recipe, table, replace(options, check=check))
            break
        except MismatchError as mismatch:
            mismatches.append(mismatch)
    else:
        raise mismatches[0]

    model = _facing_default(model, dataset, options.reverse)
    dataset = replace(dataset, warnings=(*concerns(dataset, model.form), *dataset.warnings))
    name = f"imported {model.library}"
    recipe = dataset.recipe.replace(
        model=ModelSpec(learners=(name,)), scale=model.scale or recipe.scale
    )
    if model.threshold is not None:
        cut = parse(Threshold, {"policy": "fixed", "value": model.threshold}, "The threshold")
        recipe = recipe.replace(threshold=cut)
    said = f"Imported from {file.name} ({model.library}), with its scores unchanged."
    dataset = replace(
        dataset, recipe=recipe, notes=(Note("imported", said), *dataset.notes, *model.notes)
    )
    fitted = Fitted(model.form, model.predict or model.form.value, np.zeros(len(model.fields)))
    return assemble(judge(dataset, Ensemble.given(name, fitted, dataset.train)), progress)


def _as_served(
    read: ForeignModel, recipe: Recipe, table: source.TrainingTable, options: ImportOptions
) -> tuple[ForeignModel, Dataset]:
    """The model in log-odds, held to the owner's scores where there are any."""
    rows = read_rows(read, table.frame)
    dataset = dataset_of(recipe, table, read, rows)
    own = OwnScores.of(table.frame[options.check], rows) if options.check else None
    if read.in_points:
        model = in_log_odds(read, options.scale, own, dataset.train)
    else:
        model = replace(read, scale=options.scale)
    if own:
        return replace(model, notes=(*model.notes, checked(read, model, own, len(rows)))), dataset
    if model.doubt:
        text = f"{model.doubt}. Prove this table with --check."
        dataset = replace(dataset, warnings=(*dataset.warnings, Note("unchecked", text)))
    return model, dataset


def _facing_default(model: ForeignModel, dataset: Dataset, reverse: bool) -> ForeignModel:
    """A classifier gives the probability of its second class, which may be the good one."""
    if reverse:
        predict = model.predict or model.form.value
        note = Note(
            "reversed", "The model gives the probability of no default; the PD is the rest."
        )
        model = replace(
            model,
            form=combine([model.form], [-1.0]),
            predict=lambda x: -predict(x),
            notes=(*model.notes, note),
        )
    area = auc(dataset.train.y, model.form.value(dataset.train.x))
    if area.interval[1] < 0.5:
        other = (
            "Leave out --reverse"
            if reverse
            else "If the model gives the probability of no default, add --reverse"
        )
        data = dataset.recipe.data
        raise InputError(
            f"The model ranks these rows backwards (AUC {area.value:.3f}). {other}; or, if a "
            f"default is not {data.target} = {', '.join(data.positive)}, say what is with "
            "--positive."
        )
    return model
