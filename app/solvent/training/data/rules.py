"""What training settles about each field: special codes, the economy, and a person's age."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from solvent.errors import OpenQuestionsError, Question
from solvent.fields.frames import entity_numbers, find_column
from solvent.fields.schema import Field
from solvent.fields.wording import code_text
from solvent.notes import Note
from solvent.training.data import ages, inference, macro, special_codes
from solvent.training.data.inputs import Inputs, require_fields
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import MONOTONE_LEARNERS, Recipe
from solvent.values import Bools, Floats, Ints


def settle_fields(recipe: Recipe, frame: pl.DataFrame, inputs: Inputs, wanted: Bools) -> Inputs:
    """None of this looks at the target, so it may use the test rows too."""
    data, used = recipe.data, frame.filter(wanted)
    if data.entity == "economy":
        return inputs
    entities = entity_numbers(used[inputs.id]) if inputs.id else None
    periods = {name: entity_numbers(used[name]) for name in inputs.period_columns}
    clocks = [find_column(frame, name) for name in recipe.clocks]  # None if it is derived
    fields, notes, held_out = list[Field](), list[Note](), dict[str, str]()
    for j, field in enumerate(inputs.fields):
        column, rule = inputs.x[wanted, j], recipe.fields.get(field.name, FieldRule())
        if field.name in clocks:
            fields.append(field.replace(special_codes=(), movable=False))
            continue
        if field.kind == "number" and rule.macro is None:
            others = [numbers for name, numbers in periods.items() if name != field.name]
            field = _with_macro(field, column, others, notes)
        if field.kind == "number" and rule.special_codes is None:
            field = _with_codes(field, column, data.special_codes, entities, notes)
        if field.macro or field.name in inputs.protected or ages.names_an_age(field.name):
            field = field.replace(movable=False)
        if field.name not in data.keep and ages.is_persons_age(field, column, data.entity):
            if why := _why_age_is_held_out(field, column, recipe.model.learners):
                held_out[field.name] = why
            else:
                field = _held_to_age(field, column, notes)
        inference.require_worded_cases(field)
        fields.append(field)
    kept = [j for j, field in enumerate(fields) if field.name not in held_out]
    require_fields(kept, inputs.left_out | held_out)
    return replace(
        inputs,
        fields=[fields[j] for j in kept],
        x=inputs.x.take(kept, axis=1) if held_out else inputs.x,
        left_out=inputs.left_out | held_out,
        protected=(*inputs.protected, *held_out),
        notes=tuple(notes),
    )


def _with_macro(field: Field, column: Floats, periods: Sequence[Ints], notes: list[Note]) -> Field:
    if not any(macro.is_macro(column, numbers) for numbers in periods):
        return field
    text = (
        f"'{field.name}' is the same for every row of a period, so it is taken to describe the "
        "economy, and enters the model as a straight line."
    )
    notes.append(Note("macro", text, field.name))
    return field.replace(macro=True)


def _with_codes(
    field: Field,
    column: Floats,
    everywhere: tuple[float, ...] | None,
    entities: Ints | None,
    notes: list[Note],
) -> Field:
    if everywhere is not None or field.macro:
        return field
    low, high = field.valid
    codes = special_codes.find_codes(
        np.where((column < low) | (column > high), np.nan, column), entities
    )
    if codes:
        text = (
            f"Special codes in '{field.name}': {', '.join(map(code_text, codes))}, far from the "
            f"other values in {np.isin(column, codes).sum():,} rows. `special_codes = []` turns "
            "that off."
        )
        notes.append(Note("special_codes", text, field.name))
    return field.replace(special_codes=codes)


def _why_age_is_held_out(field: Field, column: Floats, learners: Sequence[str]) -> str | None:
    free = [name for name in learners if name not in MONOTONE_LEARNERS]
    if ages.direction_of_age(field, column) is None:
        cause = "its values are in no known order"
    elif free and not field.direction:
        cause = f"the learner '{free[0]}' holds no direction"
    else:
        return None
    return (
        f"it is a person's age, and {cause}, so being older could raise the PD. It is tested for "
        "adverse impact, and --keep puts it back"
    )


def _held_to_age(field: Field, column: Floats, notes: list[Note]) -> Field:
    direction = ages.direction_of_age(field, column)
    if field.direction not in (0, direction):
        text = (
            f"'{field.name}' is a person's age, and its direction lets being older raise the PD. "
            "Remove the direction from the recipe, or confirm it with --keep."
        )
        raise OpenQuestionsError([Question("age", field.name, text, {"keep": (field.name,)})])
    text = f"'{field.name}' is a person's age, so being older never raises the PD. --keep frees it."
    notes.append(Note("age", text, field.name))
    return field.replace(direction=direction)
