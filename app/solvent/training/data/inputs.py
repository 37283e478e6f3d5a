"""The columns of a table that become a model's inputs, and why each other one does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from solvent.errors import Fault, InputError, OpenQuestionsError, Question
from solvent.fields.frames import read_cells
from solvent.fields.rows import Faults, check
from solvent.fields.schema import Field, Schema
from solvent.notes import Note
from solvent.training.data import inference, names, screening
from solvent.training.data.protected import find_protected
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import Data, Recipe
from solvent.values import Bools, Floats

_MOST_LISTED, _MANY = 10, 2000


@dataclass(frozen=True)
class Inputs:
    fields: list[Field]
    x: Floats
    id: str | None
    """The recipe's id column, or else the one that is taken for it."""
    other_ids: list[str]
    left_out: dict[str, str]
    protected: tuple[str, ...]
    """To be tested for adverse impact, whether they are held out or kept."""
    period_columns: list[str]
    """The time column, or else those that may be it."""
    notes: tuple[Note, ...] = ()


def read_inputs(recipe: Recipe, frame: pl.DataFrame, wanted: Bools) -> Inputs:
    """Rows that are not `wanted` are read, since they serve as history, but decide nothing."""
    data, used = recipe.data, frame.filter(wanted)
    left_out = {name: "it is to be ignored" for name in data.ignore if name != data.repaid}
    given = (data.target, data.id, data.time, data.weight, data.count, data.repaid, data.benchmark)
    shown = find_protected(used.drop(filter(None, {*given, *left_out})), data.entity)
    held_out = {
        name: f"it shows {attribute}, so it is only tested for adverse impact. --keep puts it back"
        for name, attribute in shown.items()
    } | dict.fromkeys(data.protected, "it is held out for the fairness check")
    left_out |= {name: why for name, why in held_out.items() if name not in data.keep}
    roles = {*given, *left_out}
    fields, screened = [], []
    for column in used.drop(filter(None, roles)):
        if column.name not in data.keep and (some := _some_of_many_texts(column)) is not None:
            field = inference.declare(some, FieldRule(type="category"))
            screened.append((field, np.arange(float(len(field.categories)))))
        else:
            rule = recipe.fields.get(column.name, FieldRule())
            fields.append(inference.declare(column, rule, data.special_codes))
    x, faults = read_cells(fields, frame)
    # A filter leaves holes in row numbers, so numbers are judged on all the rows.
    screened += [
        (field, x[:, j] if field.kind == "number" else x[wanted, j])
        for j, field in enumerate(fields)
        if field.name not in (*data.keep, *recipe.clocks)
    ]
    dated = _dated(data, used, screened)
    entity = data.id or _likely_id(data, used, screened, dated)
    entities = used[entity].n_unique() if entity else used.height
    for field, values in screened:
        padded = screening.is_padded_id(used[field.name])
        why = screening.ID if padded else screening.why_useless(field, values, entities)
        if why and field.name != entity:
            left_out[field.name] = why
    first = used.to_series(0)  # where a loan tape has its key, under whatever name
    is_id = left_out.get(first.name) in (screening.ID, screening.TEXT)
    if not entity and is_id and screening.is_reference(first):
        entity = first.name
        del left_out[entity]
    kept = [j for j, field in enumerate(fields) if field.name not in (entity, *left_out)]
    require_fields(kept, left_out)
    fields, x = [fields[j] for j in kept], x.take(kept, axis=1)
    _require_valid(fields, x, faults, frame, wanted)
    others = [name for name, why in left_out.items() if why == screening.ID]
    periods = [data.time] if data.time else dated
    if entity and not periods and 2 * entities <= used.height:
        runs = (field.name for field, column in screened if screening.counts_up(field, column))
        periods = [name for name in runs if screening.panel_key([used[entity]], [used[name]])]
    return Inputs(fields, x, entity, others, left_out, tuple(held_out), periods)


def _some_of_many_texts(column: pl.Series) -> pl.Series | None:
    """A few values of a long column of ids or free text, which would be slow to read in full."""
    if column.dtype != pl.String or inference.holds_numbers(column.drop_nulls().head(_MANY)):
        return None
    texts = column.drop_nulls().unique(maintain_order=True)
    useless = names.is_id(column.name) or len(texts) > column.count() / 2
    many = useless and len(texts) > _MANY
    return texts.head(_MANY) if many and not inference.holds_numbers(texts.head(_MANY)) else None


def require_fields(kept: Sequence[int], left_out: dict[str, str]) -> None:
    if not kept:
        listed = "".join(f"\n  {name}: {why}" for name, why in left_out.items())
        raise InputError(f"The file has no column to predict from.{listed}")


def _dated(data: Data, frame: pl.DataFrame, screened: Sequence[tuple[Field, Floats]]) -> list[str]:
    """The columns that are named like periods, or hold dates."""
    dates = {field.name for field, column in screened if screening.holds_dates(field, column)}
    dated = (name for name in frame.columns if names.is_period(name) or name in dates)
    return [name for name in dated if name != data.target and not frame[name].has_nulls()]


def _likely_id(
    data: Data, frame: pl.DataFrame, screened: Sequence[tuple[Field, Floats]], dated: list[str]
) -> str | None:
    """The column that names a panel's entities, or else the id with the most values."""
    ids = [
        field.name
        for field, column in screened
        if names.mentions_id(field.name)
        and screening.why_useless(field, column, frame.height) in screening.IDS
    ]
    ids.sort(key=lambda name: -frame[name].n_unique())
    whole = [field.name for field, column in screened if inference.are_whole(column)]
    years = (f.name for f, x in screened if 1900 < x.min() < 2100 and screening.counts_up(f, x))
    # What only looks like periods is too little to overrule a column that is named as an id.
    likely = filter(names.is_period, frame.columns) if ids else dict.fromkeys([*dated, *years])
    periods = [data.time] if data.time else likely
    candidates = (frame[name] for name in dict.fromkeys([*ids, *whole]) if name not in dated)
    found = screening.panel_key(candidates, [frame[name] for name in periods])
    return found or next(iter(ids), None)


def _require_valid(
    fields: Sequence[Field], x: Floats, faults: Faults, frame: pl.DataFrame, wanted: Bools
) -> None:
    # Gaps are expected here, and categories are all known, so only errors can come of this.
    lenient = tuple(field.replace(missing_seen=True) for field in fields)
    check(Schema(inputs=lenient, fields=lenient), x, faults)
    used, rows = {field.name for field in fields}, dict[tuple[Fault, str], list[int]]()
    for row in sorted(faults):
        for fault in faults[row]:
            if wanted[row] and fault.field in used:
                rows.setdefault((fault, frame[row, fault.field]), []).append(row + 1)
    questions = []
    for name in dict.fromkeys(fault.field for fault, _ in rows):
        cells = [(fault, text, at) for (fault, text), at in rows.items() if fault.field == name]
        lines = [
            f"row {at[0]}, {fault} ('{text}'" + (f", in {len(at):,} rows)" if len(at) > 1 else ")")
            for fault, text, at in cells[:_MOST_LISTED]
        ]
        if len(cells) > _MOST_LISTED:
            lines.append(f"and {len(cells) - _MOST_LISTED:,} other values")
        listed = "".join(f"\n     {line}" for line in lines)
        text = (
            f"Some cells cannot be used (rows count from the first data row):{listed}\n   "
            'Correct or empty them, --ignore the column, or give it type = "category" in a recipe.'
        )
        questions.append(Question("bad_cells", name, text, {"ignore": (name,)}))
    if questions:
        raise OpenQuestionsError(questions)
