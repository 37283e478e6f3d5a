"""From a recipe's table to training and test samples."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError, OpenQuestionsError, Question
from solvent.fields.schema import Schema
from solvent.notes import Note
from solvent.tables.text import naming_the_encoding
from solvent.training.data import counts, inference, labels, leaks, screening, source, splits
from solvent.training.data.derived import DerivedFields
from solvent.training.data.inputs import Inputs, read_inputs, require_fields
from solvent.training.data.next_periods import NextPeriods
from solvent.training.data.questions import asking_once
from solvent.training.data.rows import LabelledRows, label_rows
from solvent.training.data.rules import settle_fields
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import Data, Recipe
from solvent.training.sample import Sample
from solvent.values import Bools, Floats, Ints
from solvent.wording import first_few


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
    next_periods: NextPeriods | None = None
    """In a status history, the rows that the slopes of macro fields come from."""


def prepare(recipe: Recipe, table: source.TrainingTable | None = None) -> Dataset:
    """`table` is what `source.load` gives, for a caller that has it already."""
    loaded = table or source.load(recipe.data)
    if not loaded.frame.height:
        raise InputError("The file has no rows.")
    return asking_once(lambda answered: _prepare(answered, loaded), recipe)


def _prepare(given: Recipe, table: source.TrainingTable) -> Dataset:
    frame = table.frame
    with naming_the_encoding(table.notes):
        derived = DerivedFields.of(given, frame)
        recipe = source.match_columns(derived.without(given, frame), frame)
    condition = recipe.data.filter
    wanted = source.passes(frame, condition) if condition else np.ones(frame.height, bool)
    y, data = _read_target(recipe.data, frame, wanted)
    inputs = settle_fields(recipe, frame, read_inputs(recipe, frame, wanted), wanted)
    text = f"A default is {data.target} = {' or '.join(data.positive)}."
    notes = [*table.notes, Note("target", text, data.target), *inputs.notes]
    if inputs.id != data.id:
        text = f"'{inputs.id}' is taken as the id, and left out of the model."
        notes.append(Note("id", text, inputs.id))
    recipe = _written_out(recipe.replace(data=data), inputs)

    used = label_rows(recipe, frame, inputs, y, wanted)
    rows, count = used.sample, recipe.split.folds or splits.fold_count(used.sample.y)
    recipe = recipe.replace(data=used.data, split=recipe.split.replace(folds=count))
    parts = splits.partition(
        recipe, rows.y, rows.groups, used.entities, used.periods, used.frequency
    )
    periods = used.periods
    if used.next_periods and periods is not None:  # they need the same fields worked out
        rows = rows.followed_by(used.next_periods.sample)
        periods = np.r_[periods, used.next_periods.periods]
    rows, left_out = _as_trained(rows, parts.train, recipe.data, inputs.left_out)
    derived, rows = derived.with_time(rows, recipe.data.time, periods, used.frequency)
    rows, sent = derived.added(rows, parts.train, left_out)
    recipe = derived.restored(recipe, given)
    data, train = recipe.data, rows.rows(parts.train)
    folds = splits.fold_numbers(train.y, train.groups, count, recipe.seed)
    questions, warnings = leaks.screen(train, recipe, folds)
    if questions := [*_empty_history(train, used), *questions]:
        raise OpenQuestionsError(questions)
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
        warnings=tuple(warnings),
        next_periods=_next_periods(used, rows, parts),
    )


def _next_periods(used: LabelledRows, rows: Sample, parts: splits.Partition) -> NextPeriods | None:
    """`rows` are the labelled ones, followed by those of `used.next_periods`."""
    if used.next_periods is None or used.periods is None or used.entities is None:
        return None
    ahead = replace(used.next_periods, sample=rows.rows(np.arange(len(used.at), len(rows))))
    last = int(used.periods[parts.train].max())
    # A test set of later periods is out of the labels' reach already.
    by_entity = (used.periods[parts.test] <= last).any()
    return ahead.for_training(last, used.entities[parts.train] if by_entity else None)


def _read_target(data: Data, frame: pl.DataFrame, wanted: Bools) -> tuple[Floats, Data]:
    # A filter may remove a third value of the target, but not the later periods of a history.
    shown = wanted | data.target_is_status
    column = pl.select(pl.when(pl.Series(shown)).then(frame[data.target])).to_series()
    if (loans := counts.read_counts(frame, data, wanted)) is None:
        loans = shown.astype(float)
    y, positive, negative = labels.read_target(
        column, data.positive, data.negative, loans, data.target_is_status
    )
    undecided = labels.undecided_values(column, y)
    return y, data.replace(positive=positive, negative=negative, undecided=undecided)


def _written_out(recipe: Recipe, inputs: Inputs) -> Recipe:
    """With what was inferred about the columns, so that the stored recipe gives the same model."""
    rules = dict(recipe.fields)
    for field in inputs.fields:
        rule = rules.get(field.name, FieldRule())
        rules[field.name] = rule.replace(
            type=field.kind,
            special_codes=field.special_codes or rule.special_codes,
            macro=field.macro or rule.macro,
        )
    data = recipe.data.replace(id=inputs.id, protected=inputs.protected)
    return recipe.replace(data=data, fields=rules)


def _empty_history(train: Sample, used: LabelledRows) -> list[Question]:
    empty = [
        f.name for j, f in enumerate(train.fields) if f.derived and np.isnan(train.x[:, j]).all()
    ]
    if not empty:
        return []
    text = (
        f"{first_few(empty, 3)} would be missing in every training row: '{used.data.time}' goes "
        f"by {used.frequency}, and no '{used.data.id}' has values that many periods apart. Check "
        "the time column, or change [history] in the recipe."
    )
    return [Question("empty_history", empty[0], text, {})]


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
