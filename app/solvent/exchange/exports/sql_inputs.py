"""A table's columns as the service would read them, in SQL."""

from typing import NamedTuple

import numpy as np

from solvent.exchange.exports import portable, sql_expressions
from solvent.exchange.exports.dialects import SQLITE, text
from solvent.exchange.exports.query import SqlBuilder, balanced, bounded, case
from solvent.fields.derived import formulas_of
from solvent.fields.rows import LARGEST
from solvent.fields.schema import UNSEEN, Field, Schema, fold


class InputColumns(NamedTuple):
    """A category is its position, and -1 if it is new. A refused row holds only gaps."""

    inputs: list[str]
    fields: list[str]
    error: str


def read(query: SqlBuilder, schema: Schema) -> InputColumns:
    dialect = query.dialect
    given = [
        _category(query, field)
        if field.kind == "category"
        else query.read("number", dialect.read_number(query.source(field.name)))
        for field in schema.inputs
    ]
    faults = []
    for j, low, high, codes, message in portable.valid_ranges(schema):
        test = f"NOT ({given[j]} BETWEEN {dialect.number(low)} AND {dialect.number(high)})"
        if codes:
            test += f" AND {given[j]} NOT IN ({', '.join(map(dialect.number, codes))})"
        faults.append((test, text(message)))
    empty = balanced([f"{column} IS NULL" for column in given], "AND")
    error = query.add("error", case([*faults, (empty, text(portable.empty_row_message(schema)))]))

    inputs = [query.add("input", case([(f"{error} IS NULL", column)])) for column in given]
    formulas = formulas_of(schema)
    derived = sql_expressions.written(query, formulas.program, inputs)
    columns = inputs + [query.add("field", bounded(query, d, -LARGEST, LARGEST)) for d in derived]
    return InputColumns(inputs, [columns[k] for k in formulas.places], error)


def _category(query: SqlBuilder, field: Field) -> str:
    dialect = query.dialect
    written = dialect.read_text(query.source(field.name))
    key = query.read("text", dialect.folded(written))
    codes = {"": np.nan} | portable.spellings(field)
    if dialect == SQLITE and {*map(fold, field.categories)} <= {"true", "false"}:
        codes |= {"1": field.code("true"), "0": field.code("false")}  # how it stores them
    found = [(text(s), "NULL" if np.isnan(code) else int(code)) for s, code in codes.items()]
    position = case([(f"{key} IS NULL", "NULL")], case(found, int(UNSEEN), of=key))
    # An imported model may tell `a` from `A`.
    exact = [(text(c), k) for k, c in enumerate(field.categories) if field.code(fold(c)) != k]
    if exact:
        position = case(exact, position, of=query.read("text", written))
    return query.add("category", position)
