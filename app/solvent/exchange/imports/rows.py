"""The labelled table, read as the service will read it. No column is screened out of the model."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.exchange.imports.foreign import ForeignModel
from solvent.fields.frames import entity_numbers, from_frame
from solvent.fields.rows import NEW_CATEGORY, Rows
from solvent.fields.schema import UNSEEN, Field, Schema
from solvent.notes import Note
from solvent.training.data import ages, inference, labels, protected, splits
from solvent.training.data.dataset import Dataset
from solvent.training.data.source import TrainingTable
from solvent.training.recipe import Recipe
from solvent.training.sample import Sample
from solvent.values import Floats
from solvent.wording import counted

_MOST_LISTED = 10


def read_rows(model: ForeignModel, frame: pl.DataFrame) -> Rows:
    """Every row. One with nothing in it has a fault; any other fault stops the import."""
    fields = tuple(field.replace(missing_seen=True) for field in model.fields)
    rows = from_frame(Schema(inputs=fields, fields=fields), frame)
    names = {field.name for field in fields}
    faults = [(row, f) for row in sorted(rows.faults) for f in rows.faults[row] if f.field in names]
    if faults:
        shown = faults[:_MOST_LISTED]
        listed = "".join(f"\n  row {row + 1}, {f} ('{frame[row, f.field]}')" for row, f in shown)
        raise InputError(
            f"The model cannot score {counted(len(faults), 'cell')} (rows count from the first "
            f"data row):{listed}\nCorrect or empty them.",
            [fault for _, fault in shown],
        )
    return rows


def dataset_of(recipe: Recipe, table: TrainingTable, model: ForeignModel, rows: Rows) -> Dataset:
    """All the labelled rows, with no test set: nothing but the threshold is chosen on them."""
    frame, data, x = table.frame, recipe.data, rows.values
    y, positive, negative = labels.read_target(frame[data.target], data.positive, data.negative)
    text = f"A default is {data.target} = {' or '.join(positive)}."
    notes = [*table.notes, Note("target", text, data.target)]
    categories = [field.kind == "category" for field in model.fields]
    used = np.ones(len(x), bool)
    for dropped, why in (
        (np.isin(np.arange(len(x)), list(rows.faults)), "in which every field is empty"),
        (np.isnan(y), "with no label"),
        ((x[:, categories] == UNSEEN).any(axis=1), "with a category that the model does not list"),
    ):
        if count := int((used & dropped).sum()):
            notes.append(Note("dropped_rows", f"Dropped {counted(count, 'row')} {why}."))
        used &= ~dropped
    at = np.flatnonzero(used)
    splits.require_defaults(y[at], "The data")

    fields = tuple(_described(field, x[at, j]) for j, field in enumerate(model.fields))
    names = [field.name for field in fields]
    others = frame.drop(filter(None, (data.target, data.id, data.benchmark)))
    aged = [f.name for j, f in enumerate(fields) if ages.is_persons_age(f, x[at, j], data.entity)]
    found = [*protected.find_protected(others, data.entity), *aged]
    data = data.replace(
        positive=positive,
        negative=negative,
        undecided=labels.undecided_values(frame[data.target], y),
        protected=tuple(dict.fromkeys([*data.protected, *found])),
    )
    ids = [entity_numbers(frame[data.id].gather(at))] if data.id else []
    groups = splits.row_groups(x[at], ids, y[at])
    sample = Sample(fields, x[at], y[at], np.ones(len(at)), groups)
    carried = dict.fromkeys(filter(None, (data.id, data.benchmark, *data.protected)))
    split = recipe.split.replace(holdout=0, folds=splits.fold_count(sample.y))
    roles = (*names, data.target, data.id)
    return Dataset(
        recipe=recipe.replace(data=data, split=split),
        schema=Schema(inputs=fields, fields=fields, id_column=data.id),
        train=sample,
        test=None,
        context=pl.DataFrame([frame[name].gather(at) for name in carried]),
        split="all the labelled rows",
        periods=(),
        sha256=table.sha256,
        simulated=table.simulated,
        left_out={name: "the model does not use it" for name in frame.columns if name not in roles},
        notes=tuple(notes),
        warnings=tuple(_new_categories(fields, rows)),
    )


def _described(field: Field, column: Floats) -> Field:
    """It keeps all of the model's categories, in the model's order."""
    seen = inference.describe(field, column)
    if field.kind == "number":
        return seen
    common = {*seen.shown_categories} if field.ordinary(column).any() else set()
    return seen.replace(
        categories=field.categories,
        typical=field.code(seen.categories[int(seen.typical)]),
        rare=tuple(k for k, category in enumerate(field.categories) if category not in common),
    )


def _new_categories(fields: tuple[Field, ...], rows: Rows) -> Iterator[Note]:
    """A few are to be expected. Many mean that the column is not written as the model had it."""
    for field, share in zip(fields, (rows.states == NEW_CATEGORY).mean(axis=0), strict=True):
        if share > 0.05:
            text = f"In {share:.0%} of rows, '{field.name}' has a category that the model lacks."
            yield Note("new_categories", text, field.name)
