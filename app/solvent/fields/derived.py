"""Fields that an expression works out from the inputs of their own row."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from solvent.fields.history import Panel, derive
from solvent.fields.schema import Field, Schema
from solvent.values import Floats, Ints

if TYPE_CHECKING:
    from solvent.fields.expressions import Program


class Formulas(NamedTuple):
    fields: tuple[Field, ...]
    program: "Program"
    """From the matrix of inputs, a column for each of `fields`."""
    places: Ints
    """Where each of the model's fields has its source: among the inputs, or after them."""


def formulas_of(schema: Schema) -> Formulas:
    # Kept on the schema, as a cached property would be: the schema cannot import what binds it.
    held = vars(schema)
    if "_formulas" not in held:
        from solvent.fields.expressions import bind  # most models have no expressions

        fields = tuple(field for field in schema.fields if field.expression)
        program = bind([f.expression for f in fields if f.expression], schema.inputs)
        names = [field.name for field in (*schema.inputs, *fields)]
        places = np.array([names.index(field.source) for field in schema.fields])
        held["_formulas"] = Formulas(fields, program, places)
    formulas: Formulas = held["_formulas"]
    return formulas


def field_matrix(schema: Schema, x: Floats, panel: Panel | None = None) -> Floats:
    """The model's fields, from its inputs. A new category must still be `UNSEEN`."""
    if not (schema.has_expressions or schema.has_spare_inputs):
        return x if panel is None else derive(schema.inputs, schema.fields, x, panel)
    fields, program, places = formulas_of(schema)
    x = np.concatenate([x, program(x)], axis=1)
    if panel is None:
        return x.take(places, axis=1)
    return derive((*schema.inputs, *fields), schema.fields, x, panel)
