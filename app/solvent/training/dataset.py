"""From a recipe's table to training and test samples."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import entity_numbers, read_cells
from solvent.fields.history import Panel, derive
from solvent.fields.numbers import to_numbers
from solvent.fields.periods import period_numbers
from solvent.fields.rows import check
from solvent.fields.schema import Field, Schema
from solvent.training import inference, labels, screening, source, splits
from solvent.training.recipe import Data, FieldRule, Recipe
from solvent.training.sample import Sample
from solvent.values import Bools, Floats, Ints


@dataclass(frozen=True)
class Dataset:
    recipe: Recipe
    """With everything that was assumed written out."""
    schema: Schema
    train: Sample
    test: Sample | None
    context: pl.DataFrame
    """The id, time, segment and protected columns: training rows, then test rows."""
    split: str
    sha256: str
    left_out: dict[str, str]
    """Columns, and why."""
    notes: tuple[str, ...]
    """What was assumed or dropped."""
    warnings: tuple[str, ...]


def prepare(
    recipe: Recipe, table: source.Source | tuple[pl.DataFrame, str] | None = None
) -> Dataset:
    """`table` is what `source.load` gives, for a caller that has it already."""
    frame, sha256, assumed = source.Source(*table) if table else source.load(recipe.data)
    if not frame.height:
        raise InputError("The file has no rows.")
    recipe = source.match_columns(recipe, frame)
    data, notes = recipe.data, list(assumed)
    wanted = source.passes(frame, data.filter) if data.filter else np.ones(frame.height, bool)
    # A filter may remove a third value of the target, but not the later periods of a history.
    labelled = pl.when(pl.Series(wanted | data.target_is_status)).then(frame[data.target])
    y, positive, negative = labels.read_target(pl.select(labelled).to_series(), data.positive)
    notes.append(f"A default is {data.target} = {positive}.")

    inputs, x, left_out = _read_inputs(recipe, frame, wanted)
    ids = [n for n, why in left_out.items() if why in screening.IDS and screening.is_id_name(n)]
    if ids and data.id is None:
        data = data.replace(id=ids[0])
        del left_out[ids[0]]
        notes.append(f"'{data.id}' is taken as the id, and left out of the model.")
    entities = entity_numbers(frame[data.id]) if data.id else None
    periods, frequency = period_numbers(frame[data.time]) if data.time else (None, None)

    fields = inference.derived_fields(inputs, recipe.history)
    empty, raw = np.isnan(x).all(axis=1), x
    if len(fields) > len(inputs) or data.target_is_status:
        panel = _panel(entities, periods)
        x = derive(inputs, fields, x, panel)
        if data.target_is_status:
            y = labels.forward_labels(y, panel, data.horizon)
    weight = _weights(frame, data, wanted)
    used = np.ones(frame.height, bool)
    for dropped, why in (
        (~wanted, "that the filter excludes"),
        (empty, "in which every field is empty"),
        (np.isnan(y), "with no label"),
        (weight == 0, "with a weight of 0"),
    ):
        if count := int((used & dropped).sum()):
            notes.append(f"Dropped {count:,} rows {why}.")
        used &= ~dropped

    at = np.flatnonzero(used)
    splits.require_defaults(y[at], "The data")
    entities, periods = (None if a is None else a[at] for a in (entities, periods))
    groups = splits.row_groups(raw[at], entities)
    recipe = recipe.updated({"split": {"folds": recipe.split.folds or splits.fold_count(y[at])}})
    parts = splits.partition(recipe, y[at], groups, entities, periods, frequency)
    train = at[parts.train]
    described = [inference.describe(field, x[train, j]) for j, field in enumerate(fields)]
    for j, (before, after) in enumerate(zip(fields, described, strict=True)):
        x[:, j] = inference.recode(before, after, x[:, j])
    rows = Sample(tuple(described), x[at], y[at], weight[at] / weight[at].mean(), groups)
    training = rows.rows(parts.train)

    folds = splits.fold_numbers(training.y, training.groups, recipe.split.folds, recipe.seed)
    warnings = screening.screen(training, data.keep, folds)
    notes += [f"Left out '{name}': {why}." for name, why in left_out.items()]
    context = dict.fromkeys(filter(None, (data.id, data.time, *data.segments, *data.protected)))
    rules = {f.name: recipe.fields.get(f.name, FieldRule()).replace(type=f.kind) for f in inputs}
    return Dataset(
        recipe=recipe.replace(
            data=data.replace(positive=positive, negative=negative), fields=recipe.fields | rules
        ),
        schema=Schema(
            inputs=tuple(field for field in described if not field.derived),
            fields=tuple(described),
            id_column=data.id,
            time_column=data.time,
            frequency=frequency,
            latest_period=0 if periods is None else int(periods.max()),
        ),
        train=training,
        test=rows.rows(parts.test) if len(parts.test) else None,
        context=pl.DataFrame(
            [frame[name].gather(np.r_[train, at[parts.test]]) for name in context]
        ),
        split=parts.description,
        sha256=sha256,
        left_out=left_out,
        notes=(*notes, *parts.notes),
        warnings=tuple(warnings),
    )


def _read_inputs(
    recipe: Recipe, frame: pl.DataFrame, wanted: Bools
) -> tuple[list[Field], Floats, dict[str, str]]:
    """The columns that can be fields, their matrix, and why each other column is left out."""
    data = recipe.data
    left_out = dict.fromkeys(data.ignore, "it is to be ignored")
    left_out |= dict.fromkeys(data.protected, "it is held out for the fairness check")
    roles = {data.target, data.id, data.time, data.weight, *left_out}
    fields = [
        inference.declare(frame[name], recipe.fields.get(name, FieldRule()))
        for name in frame.columns
        if name not in roles
    ]
    x, faults = read_cells(fields, frame)
    entities = frame[data.id].n_unique() if data.id else frame.height
    for j, field in enumerate(fields):
        why = screening.why_useless(field, x[:, j], entities)
        if why and field.name not in data.keep:
            left_out[field.name] = why
    kept = [j for j, field in enumerate(fields) if field.name not in left_out]
    if not kept:
        raise InputError("The file has no column to predict from.")
    fields, x = [fields[j] for j in kept], x.take(kept, axis=1)

    # Gaps are expected here, and categories are all known, so only errors can come of this.
    lenient = tuple(field.replace(missing_seen=True) for field in fields)
    check(Schema(inputs=lenient, fields=lenient), x, faults)
    names = {field.name for field in fields}
    bad = [
        (row, f) for row in sorted(faults) if wanted[row] for f in faults[row] if f.field in names
    ]
    if bad:
        listed = "".join(f"\n  row {row + 1}, {f} ('{frame[row, f.field]}')" for row, f in bad[:10])
        more = f"\n  and {len(bad) - 10:,} more" if len(bad) > 10 else ""
        raise InputError(
            f"Some cells cannot be used (rows count from the first data row):{listed}{more}\n"
            'Correct or empty them, --ignore the column, or give it type = "category" in a recipe.',
            [fault for _, fault in bad[:10]],
        )
    return fields, x, left_out


def _panel(entities: Ints | None, periods: Ints | None) -> Panel:
    if entities is None or periods is None:
        raise InputError("Fields from history need an id column and a time column.")
    panel = Panel(entities, periods)
    if (twice := np.flatnonzero(panel.repeated())).size:
        raise InputError(f"Row {twice[0] + 1} has the same id and period as a later row.")
    return panel


def _weights(frame: pl.DataFrame, data: Data, wanted: Bools) -> Floats:
    if data.weight is None:
        return np.ones(frame.height)
    weight, _ = to_numbers(frame[data.weight])
    if (bad := np.flatnonzero(wanted & ~(np.isfinite(weight) & (weight >= 0)))).size:
        raise InputError(
            f"Row {bad[0] + 1}: the weight '{data.weight}' must be a number, 0 or more."
        )
    return weight
