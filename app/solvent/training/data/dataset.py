"""From a recipe's table to training and test samples."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.frames import entity_numbers
from solvent.fields.history import Panel, derive
from solvent.fields.numbers import to_numbers
from solvent.fields.periods import Frequency, period_label, period_numbers
from solvent.fields.schema import Schema
from solvent.notes import Note
from solvent.training.data import inference, labels, leaks, names, screening, source, splits
from solvent.training.data.derived import DerivedFields
from solvent.training.data.inputs import Inputs, read_inputs, require_fields
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import Data, Recipe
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
    periods: tuple[str, ...]
    """The span of the training rows and of any test rows, where there is a time column."""
    sha256: str
    simulated: bool
    left_out: dict[str, str]
    """Columns, and why."""
    notes: tuple[Note, ...]
    """What was assumed or dropped."""
    warnings: tuple[Note, ...]


@dataclass(frozen=True)
class _Labelled:
    """The rows of a table that have a label and are to be used."""

    at: Ints
    """Their places in the table."""
    sample: Sample
    """With fields as they are declared, before training has seen their values."""
    entities: Ints | None
    periods: Ints | None
    frequency: Frequency | None
    notes: list[Note]

    def span(self, rows: Ints) -> str | None:
        if self.periods is None or self.frequency is None or not len(rows):
            return None
        ends = np.unique(self.periods[rows])[[0, -1]].tolist()
        return " to ".join(period_label(end, self.frequency) for end in dict.fromkeys(ends))


def prepare(recipe: Recipe, table: source.TrainingTable | None = None) -> Dataset:
    """`table` is what `source.load` gives, for a caller that has it already."""
    table = table or source.load(recipe.data)
    frame = table.frame
    if not frame.height:
        raise InputError("The file has no rows.")
    given, derived = recipe, DerivedFields.of(recipe, frame)
    recipe = source.match_columns(derived.without(recipe, frame), frame)
    data = recipe.data
    wanted = source.passes(frame, data.filter) if data.filter else np.ones(frame.height, bool)
    # A filter may remove a third value of the target, but not the later periods of a history.
    target = pl.select(pl.when(pl.Series(wanted | data.target_is_status)).then(frame[data.target]))
    y, positive, negative = labels.read_target(target.to_series(), data.positive)
    inputs = read_inputs(recipe, frame, wanted)
    notes = [*table.notes, Note("target", f"A default is {data.target} = {positive}.", data.target)]
    if inputs.id != data.id:
        text = f"'{inputs.id}' is taken as the id, and left out of the model."
        notes.append(Note("id", text, inputs.id))
    data = data.replace(id=inputs.id, positive=positive, negative=negative)
    types = {
        f.name: recipe.fields.get(f.name, FieldRule()).replace(type=f.kind) for f in inputs.fields
    }
    recipe = recipe.replace(data=data, fields=recipe.fields | types)

    used = _labelled(recipe, frame, inputs, y, wanted)
    rows, count = used.sample, recipe.split.folds or splits.fold_count(used.sample.y)
    recipe = recipe.replace(split=recipe.split.replace(folds=count))
    parts = splits.partition(
        recipe, rows.y, rows.groups, used.entities, used.periods, used.frequency
    )
    rows, left_out = _as_trained(rows, parts.train, data, inputs.left_out)
    rows, sent = derived.added(rows, parts.train, left_out)
    recipe = derived.restored(recipe, given)
    data = recipe.data
    train = rows.rows(parts.train)
    folds = splits.fold_numbers(train.y, train.groups, count, recipe.seed)
    carried = (data.id, data.time, data.benchmark, *data.segments, *data.protected)
    context = dict.fromkeys(filter(None, carried))
    notes += used.notes
    notes += [Note("left_out", f"Left out '{n}': {why}.", n) for n, why in left_out.items()]
    return Dataset(
        recipe=recipe,
        schema=Schema(
            inputs=sent,
            fields=rows.fields,
            id_column=data.id,
            time_column=data.time,
            frequency=used.frequency,
            latest_period=0 if used.periods is None else int(used.periods.max()),
        ),
        train=train,
        test=rows.rows(parts.test) if len(parts.test) else None,
        context=pl.DataFrame(
            [frame[name].gather(used.at[np.r_[parts.train, parts.test]]) for name in context]
        ),
        split=parts.description,
        periods=tuple(filter(None, (used.span(parts.train), used.span(parts.test)))),
        sha256=table.sha256,
        simulated=table.simulated,
        left_out=left_out,
        notes=(*notes, *parts.notes),
        warnings=tuple(leaks.screen(train, data.keep, folds)),
    )


def _labelled(
    recipe: Recipe, frame: pl.DataFrame, inputs: Inputs, y: Floats, wanted: Bools
) -> _Labelled:
    data, x = recipe.data, inputs.x
    entities = entity_numbers(frame[data.id]) if data.id else None
    periods, frequency = period_numbers(frame[data.time]) if data.time else (None, None)
    fields = inference.derived_fields(inputs.fields, recipe.history)
    unfinished = np.zeros(frame.height, bool)
    if len(fields) > len(inputs.fields) or data.target_is_status:
        panel = _panel(entities, periods)
        x = derive(inputs.fields, fields, x, panel)
        if data.target_is_status and periods is not None:
            unfinished = labels.unfinished(periods, data.horizon, periods[~np.isnan(y)].max())
            y = labels.forward_labels(y, panel, data.horizon)

    weight, used, notes = _weights(frame, data, wanted), np.ones(frame.height, bool), []
    for dropped, why in (
        (~wanted, "that the filter excludes"),
        (np.isnan(inputs.x).all(axis=1), "in which every field is empty"),
        (unfinished, "whose horizon reaches past the end of the data"),
        (np.isnan(y), "with no label"),
        (weight == 0, "with a weight of 0"),
    ):
        if count := int((used & dropped).sum()):
            notes.append(Note("dropped_rows", f"Dropped {count:,} rows {why}."))
        used &= ~dropped
    at = np.flatnonzero(used)
    splits.require_defaults(y[at], "The data")

    entities, periods = (None if a is None else a[at] for a in (entities, periods))
    if entities is not None and periods is None and len(np.unique(entities)) < len(at) / 2:
        named = [
            c.name for c in frame.drop(data.target) if names.is_period(c.name) and not c.has_nulls()
        ]
        if named:
            text = f"To test on the latest periods, give '{named[0]}' as --time."
            notes.append(Note("time_column", text, named[0]))
    ids = [entity_numbers(frame[name].gather(at)) for name in (data.id, *inputs.other_ids) if name]
    groups = splits.row_groups(inputs.x[at], ids)
    sample = Sample(tuple(fields), x[at], y[at], weight[at] / weight[at].mean(), groups)
    return _Labelled(at, sample, entities, periods, frequency, notes)


def _as_trained(
    rows: Sample, train: Ints, data: Data, left_out: dict[str, str]
) -> tuple[Sample, dict[str, str]]:
    """The rows with their fields as the training rows show them, less those that show nothing."""
    fields, left_out = [], dict(left_out)
    for j, declared in enumerate(rows.fields):
        column, name = rows.x[train, j], declared.name
        if not declared.derived and name not in data.keep and (why := screening.why_flat(column)):
            left_out[name] = f"{why} in the training rows"
        fields.append(inference.describe(declared, column))
        rows.x[:, j] = inference.recode(declared, fields[j], rows.x[:, j])
    kept = [j for j, field in enumerate(fields) if field.source not in left_out]
    require_fields(kept, left_out)
    return replace(rows, fields=tuple(fields)).columns(kept), left_out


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
