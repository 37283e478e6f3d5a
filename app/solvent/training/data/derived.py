"""A recipe's derived fields, from their expressions to columns of the training sample."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from solvent.errors import InputError
from solvent.fields.expressions import Expression, bind, parse, resolve
from solvent.fields.frames import find_column, require_columns
from solvent.fields.names import name_key
from solvent.fields.periods import Frequency
from solvent.fields.rows import LARGEST
from solvent.fields.schema import Field
from solvent.fields.syntax import Node
from solvent.training.data import ages, inference
from solvent.training.field_rule import FieldRule
from solvent.training.recipe import Data, Recipe
from solvent.training.sample import Sample
from solvent.values import Floats, Ints


@dataclass(frozen=True)
class DerivedFields:
    """The rest of preparation sees a recipe without them, and reads the columns that they need."""

    rules: dict[str, FieldRule]
    expressions: dict[str, Expression]
    """In the table's own spelling."""
    hidden: tuple[str, ...]
    """Ignored columns that an expression reads: callers send them, and the model sees none."""
    data: Data
    time: str | None = None
    """The time column, where it is read in the same way."""

    @classmethod
    def of(cls, recipe: Recipe, frame: pl.DataFrame) -> "DerivedFields":
        rules = {name: rule for name, rule in recipe.fields.items() if rule.expression is not None}
        expressions = {}
        for name, rule in rules.items():
            try:
                expressions[name] = _expression(name, rule, frame)
            except InputError as error:
                raise InputError(f"The field '{name}' cannot be worked out. {error}") from error
        read = {column for e in expressions.values() for column in e.columns}
        ignored = require_columns(frame, recipe.data.ignore) if rules else []
        hidden = tuple(name for name in ignored if name in read)
        return cls(rules, expressions, hidden, recipe.data)

    def without(self, recipe: Recipe, frame: pl.DataFrame) -> Recipe:
        if not self.rules:
            return recipe
        data = recipe.data
        return recipe.replace(
            data=data.replace(
                ignore=[n for n in require_columns(frame, data.ignore) if n not in self.hidden],
                keep=[name for name in data.keep if name not in self.rules],
            ),
            fields={name: rule for name, rule in recipe.fields.items() if name not in self.rules},
        )

    def restored(self, recipe: Recipe, given: Recipe) -> Recipe:
        """`recipe` has been through `without`, and `given` has not."""
        kept = [name for name in given.data.keep if name in self.rules]
        data = recipe.data
        return recipe.replace(
            data=data.replace(ignore=[*data.ignore, *self.hidden], keep=[*data.keep, *kept]),
            fields=recipe.fields | self.rules,
        )

    def with_time(
        self, rows: Sample, time: str | None, periods: Ints | None, frequency: Frequency | None
    ) -> tuple["DerivedFields", Sample]:
        """Periods that are plain numbers can be read, as in `time - origination`."""
        read = any(time in expression.columns for expression in self.expressions.values())
        if not (read and time and periods is not None and frequency == "year"):
            return self, rows
        column = periods.astype(float)
        fields = (*rows.fields, inference.describe(Field(name=time, movable=False), column))
        return replace(self, time=time), replace(
            rows, fields=fields, x=np.column_stack([rows.x, column])
        )

    def added(
        self, rows: Sample, train: Ints, left_out: dict[str, str]
    ) -> tuple[Sample, tuple[Field, ...]]:
        """The rows with the derived fields in them, and the inputs that a caller must send."""
        at = [j for j, field in enumerate(rows.fields) if not field.derived]
        inputs = tuple(rows.fields[j] for j in at)
        if not self.rules:
            return rows, inputs
        fields, columns, x = list(rows.fields), [rows.x], rows.x.take(at, axis=1)
        for name, expression in self.expressions.items():
            try:
                _require_inputs(expression, inputs, left_out)
                self._require_age_kept(expression, inputs, x)
                if name in (field.name for field in fields):
                    raise InputError("History makes a field of that name. Give it another.")
                column = bind([expression], inputs)(x).clip(-LARGEST, LARGEST)
                if len(np.unique(column[train])) < 2:
                    raise InputError("It has the same value in every training row.")
            except InputError as error:
                raise InputError(f"The field '{name}' cannot be worked out. {error}") from error
            declared = inference.declare(pl.Series(name, [0.0]), _as_number(self.rules[name]))
            if self.rules[name].macro is None:
                read = (field for field in inputs if field.name in expression.columns)
                declared = declared.replace(macro=all(field.macro for field in read))
            described = inference.describe(declared, column[train, 0])
            fields.append(described.replace(expression=expression))
            columns.append(column)
        shown = [
            j for j, field in enumerate(fields) if field.source not in (*self.hidden, self.time)
        ]
        return replace(rows, fields=tuple(fields), x=np.hstack(columns)).columns(shown), inputs

    def _require_age_kept(
        self, expression: Expression, inputs: tuple[Field, ...], x: Floats
    ) -> None:
        """The direction that guards an age does not reach what is made from it."""
        kept = {*map(name_key, self.data.keep)}
        for field, column in zip(inputs, x.T, strict=True):
            unconfirmed = field.name in expression.columns and name_key(field.name) not in kept
            if unconfirmed and ages.is_persons_age(field, column, self.data.entity):
                raise InputError(
                    f"It reads '{field.name}', a person's age, so being older could raise the PD. "
                    "To allow that, list the age under [data] keep."
                )


def _as_number(rule: FieldRule) -> FieldRule:
    return rule.replace(type="number", expression=None, special_codes=())


def _expression(name: str, rule: FieldRule, frame: pl.DataFrame) -> Expression:
    if find_column(frame, name):
        raise InputError("The file has a column of that name. Give the field another.")
    if rule.type == "category" or rule.special_codes or rule.valid or rule.floor is not None:
        raise InputError("It is a number, with no special codes, valid range or floor.")

    def spelled(node: Node) -> Node:
        if node.operation == "column":
            return node.replace(value=frame.columns[resolve(str(node.value), frame.columns)])
        if node.operation in ("year", "month", "day"):
            raise InputError("A model cannot read dates. Put the number in a column of the file.")
        return node.replace(operands=tuple(map(spelled, node.operands)))

    expression = parse(str(rule.expression))
    try:
        return expression.replace(root=spelled(expression.root))
    except InputError as error:
        raise InputError(f'In "{expression.text}": {error}') from error


def _require_inputs(
    expression: Expression, inputs: tuple[Field, ...], left_out: dict[str, str]
) -> None:
    for column in expression.columns:
        if column not in (field.name for field in inputs):
            why = left_out.get(column, "it is the target, id, time, weight or benchmark")
            raise InputError(f"It reads '{column}', which is left out of the model: {why}.")
