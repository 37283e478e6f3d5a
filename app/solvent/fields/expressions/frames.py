"""Expressions on a table that has no schema yet."""

from collections.abc import Callable

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.expressions.binding import bind, resolve
from solvent.fields.numbers import to_numbers, to_texts
from solvent.fields.schema import Field, fold
from solvent.fields.syntax import Expression
from solvent.values import Floats


def evaluate(
    expression: Expression,
    frame: pl.DataFrame,
    holds_numbers: Callable[[pl.Series], bool],
    *,
    condition: bool = False,
) -> Floats:
    """The value for each row. In a column that holds numbers, any other cell is a gap."""
    try:
        names = dict.fromkeys(frame.columns[resolve(c, frame.columns)] for c in expression.columns)
    except InputError as error:
        raise InputError(f'In "{expression.text}": {error}') from error
    x = np.empty((frame.height, len(names)))
    fields = []
    for j, column in enumerate(map(frame.get_column, names)):
        if holds_numbers(column):
            fields.append(Field(name=column.name))
            x[:, j] = to_numbers(column)[0]
        else:
            text = to_texts(column)
            written = text.unique().to_list()
            known = tuple({*map(fold, written)} - {""})
            fields.append(Field(name=column.name, kind="category", categories=known))
            codes = [*map(fields[-1].code, written)]
            x[:, j] = text.replace_strict(written, codes, return_dtype=pl.Float64).to_numpy()
    return bind([expression], fields, conditions=condition, known_categories=False)(x)[:, 0]
