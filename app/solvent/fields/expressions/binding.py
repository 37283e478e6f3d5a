"""From a tree to steps: names become columns, text becomes look-ups, and kinds are checked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from solvent.errors import InputError, suggestion
from solvent.fields.expressions import texts
from solvent.fields.expressions.program import Code, Instruction, Program
from solvent.fields.expressions.texts import Text
from solvent.fields.names import name_key
from solvent.fields.schema import Field, fold
from solvent.fields.syntax import Expression, Node

_ARITHMETIC = {
    "add": Code.ADD, "subtract": Code.SUBTRACT, "multiply": Code.MULTIPLY, "divide": Code.DIVIDE,
    "power": Code.POWER, "abs": Code.ABS, "floor": Code.FLOOR, "sqrt": Code.SQRT, "ln": Code.LN,
    "exp": Code.EXP,
}  # fmt: skip
_ON_TEXT = ("like", "starts_with", "ends_with", "length", "substring", "right")
_ON_DATES = ("year", "month", "day")


class _Number(NamedTuple):
    step: int
    condition: bool = False


_Value = _Number | Text


def resolve(name: str, names: Sequence[str]) -> int:
    """Which of `names` an expression means, whatever its letter case and spacing."""
    for key in (str, fold, name_key):
        found = [j for j, known in enumerate(names) if key(known) == key(name)]
        if len(found) > 1:
            raise InputError(f"'{name}' could be any of {[names[j] for j in found]}.")
        if found:
            return found[0]
    raise InputError(f"there is no column '{name}'. {suggestion(name, names)}")


def bind(
    expressions: Sequence[Expression],
    fields: Sequence[Field],
    *,
    conditions: bool = False,
    known_categories: bool = True,
) -> Program:
    """One program for all the expressions, over a matrix with a column for each of `fields`.

    With `conditions`, an expression that gives a number is an error. With `known_categories`, so
    is a test for a category that its field lacks, since that test could never be true.
    """
    binder = _Binder(fields, known_categories)
    outputs = []
    for expression in expressions:
        try:
            if conditions:
                outputs.append(_Number(binder.condition(expression.root), condition=True))
            else:
                outputs.append(binder.numeric(binder.value(expression.root)))
        except InputError as error:
            raise InputError(f'In "{expression.text}": {error}') from error
    return Program(
        steps=tuple(binder.steps),
        outputs=tuple(output.step for output in outputs),
        conditions=tuple(output.condition for output in outputs),
        width=len(fields),
    )


class _Binder:
    def __init__(self, fields: Sequence[Field], known_categories: bool) -> None:
        self.fields = fields
        self.known_categories = known_categories
        self.steps: dict[Instruction, int] = {}

    def step(self, code: Code, *operands: int, numbers: tuple[float, ...] = ()) -> int:
        return self.steps.setdefault(Instruction(code, operands, numbers), len(self.steps))

    def constant(self, number: float) -> int:
        return self.step(Code.CONSTANT, numbers=(number,))

    def chain(self, code: Code, operands: Sequence[int]) -> int:
        return reduce(partial(self.step, code), operands)

    def any_of(self, tests: Sequence[int], code: Code = Code.OR) -> int:
        """Balanced, so that a long list is not deep when it is written as SQL."""
        if (half := len(tests) // 2) == 0:
            return tests[0]
        return self.step(code, self.any_of(tests[:half], code), self.any_of(tests[half:], code))

    def lookup(self, text: Text, result: Callable[[str], float], new: float = np.nan) -> int:
        if text.column is None:
            return self.constant(float(result(text.values[0])))
        column = self.step(Code.COLUMN, numbers=(text.column,))
        return self.step(Code.LOOKUP, column, numbers=text.table(result, new))

    def numeric(self, value: _Value) -> _Number:
        if isinstance(value, _Number):
            return value
        name = value.values[0] if value.column is None else self.fields[value.column].name
        raise InputError(f"'{name}' is text, where a number is needed.")

    def number(self, node: Node) -> int:
        return self.numeric(self.value(node)).step

    def condition(self, node: Node) -> int:
        value = self.value(node)
        if isinstance(value, Text) and not np.isnan([*map(texts.flag, value.values)]).any():
            return self.lookup(value, texts.flag)
        if isinstance(value, Text) or not value.condition:
            raise InputError("a value stands where a condition is needed. Compare it, as in x > 0.")
        return value.step

    def value(self, node: Node, codes: bool = False) -> _Value:
        """A special code is no magnitude, so it is a gap unless `codes` asks for it as it is."""
        operation, operands = node.operation, node.operands
        match operation:
            case "column":
                return self.column(str(node.value), codes)
            case "text":
                return Text.constant(str(node.value))
            case "number" | "boolean":
                return _Number(self.constant(float(node.value or 0)), operation == "boolean")
            case "null":
                return _Number(self.constant(np.nan), condition=True)
            case "case" | "coalesce" | "nullif":
                return self.choice(node)
        if operation in _ON_TEXT or operation in _ON_DATES:
            return self.on_text(node)
        if (test := self.test(node)) is not None:
            return _Number(test, condition=True)
        return _Number(self.arithmetic(operation, [self.number(o) for o in operands]))

    def column(self, name: str, codes: bool) -> _Value:
        j = resolve(name, [field.name for field in self.fields])
        field = self.fields[j]
        if field.kind == "category":
            return Text.of(field, j)
        column = self.step(Code.COLUMN, numbers=(j,))
        if codes or not field.special_codes:
            return _Number(column)
        tests = [self.step(Code.EQUAL, column, self.constant(c)) for c in field.special_codes]
        return _Number(self.step(Code.IF, self.any_of(tests), self.constant(np.nan), column))

    def arithmetic(self, operation: str, operands: list[int]) -> int:
        step, constant, a, b = self.step, self.constant, operands[0], operands[-1]
        if operation in _ARITHMETIC:
            code = _ARITHMETIC[operation]
            return step(code, a) if len(operands) == 1 else self.chain(code, operands)

        def then(operation: str, *operands: int) -> int:
            return self.arithmetic(operation, list(operands))

        match operation:
            case "negate":
                return step(Code.SUBTRACT, constant(0), a)
            case "sign":
                zero = constant(0)
                return then("subtract", step(Code.LESS, zero, a), step(Code.LESS, a, zero))
            case "ceil":
                return then("negate", then("floor", then("negate", a)))
            case "log":
                return then("divide", then("ln", b), then("ln", a))
            case "round":
                scale = then("power", constant(10), b)
                size = then("add", then("multiply", then("abs", a), scale), constant(0.5))
                return then("divide", then("multiply", then("sign", a), then("floor", size)), scale)
            case "mod":
                times = then("floor", then("abs", then("divide", a, b)))
                whole = then("multiply", then("sign", a), times, then("abs", b))
                return then("subtract", a, whole)
        if (half := len(operands) // 2) == 0:
            return a
        a, b = then(operation, *operands[:half]), then(operation, *operands[half:])
        beats = step(Code.LESS, b, a) if operation == "least" else step(Code.LESS, a, b)
        return step(Code.IF, step(Code.OR, beats, step(Code.IS_GAP, a)), b, a)

    def test(self, node: Node) -> int | None:
        step, operands = self.step, node.operands
        match node.operation:
            case "and" | "or":
                code = Code.AND if node.operation == "and" else Code.OR
                return self.any_of([self.condition(o) for o in operands], code)
            case "not":
                return step(Code.NOT, self.condition(operands[0]))
            case "is_true":
                return self.is_true(self.condition(operands[0]))
            case "is_null":
                return self.is_null(operands[0])
            case "=" | "in":
                return self.among(operands[0], operands[1:])
            case "same":
                gaps = step(Code.AND, *map(self.is_null, operands))
                return step(Code.OR, self.is_true(self.among(operands[0], operands[1:])), gaps)
            case "<" | "<=":
                code = Code.LESS if node.operation == "<" else Code.AT_MOST
                return self.compare(code, self.value(operands[0]), self.value(operands[1]))
        return None

    def is_true(self, condition: int) -> int:
        return self.step(Code.IF, condition, self.constant(1), self.constant(0))

    def is_null(self, node: Node) -> int:
        value = self.value(node, codes=True)
        known = self.lookup(value, bool, new=1.0) if isinstance(value, Text) else value.step
        return self.step(Code.IS_GAP, known)

    def among(self, subject: Node, options: Sequence[Node]) -> int:
        if not subject.columns and len(options) == 1:
            subject, options = options[0], [subject]
        left = self.value(subject, codes=True)
        tests, wanted = [], set()
        for option in options:
            if isinstance(left, Text) and option.operation in ("text", "number"):
                wanted.add(self.category(left, str(option.value)))
            elif isinstance(left, Text) and option.operation == "boolean":
                truth = self.constant(float(option.value or 0))
                tests.append(self.step(Code.EQUAL, self.condition(subject), truth))
            else:
                tests.append(self.compare(Code.EQUAL, left, self.value(option, codes=True)))
        if wanted and isinstance(left, Text):
            tests.append(self.lookup(left, wanted.__contains__, 0.0 if left.field else np.nan))
        return self.any_of(tests)

    def category(self, text: Text, written: str) -> str:
        (value,) = Text.constant(written).values
        if self.known_categories and text.field and value not in (*text.values, text.gap):
            hint = suggestion(written, text.field.categories)
            raise InputError(f"'{text.field.name}' has no category '{written}'. {hint}")
        return value

    def compare(self, code: Code, left: _Value, right: _Value) -> int:
        if isinstance(left, Text) and isinstance(right, Text):
            words = {*left.values, *right.values, left.gap or "", right.gap or ""}
            rank = {word: float(i) for i, word in enumerate(sorted(words))}
            return self.step(code, *(self.lookup(side, rank.__getitem__) for side in (left, right)))
        if (gap := _Number(self.constant(np.nan), condition=True)) in (left, right):
            return gap.step
        return self.step(code, self.numeric(left).step, self.numeric(right).step)

    def choice(self, node: Node) -> _Value:
        operands = node.operands
        if node.operation == "nullif":
            kept = self.numeric(self.value(operands[0]))
            equal = self.among(operands[0], operands[1:])
            return kept._replace(step=self.step(Code.IF, equal, self.constant(np.nan), kept.step))
        if node.operation == "coalesce":
            values = [self.value(o) for o in operands]
            match values:
                case [Text(gap=None) as text, Text(column=None) as default]:
                    return replace(text, gap=default.values[0])
            results = [self.numeric(value) for value in values]
            chosen = self.chain(Code.COALESCE, [result.step for result in results])
        else:
            results = [self.numeric(self.value(o)) for o in (*operands[1::2], operands[-1])]
            chosen = results[-1].step
            for test, result in reversed(list(zip(operands[:-1:2], results[:-1], strict=True))):
                chosen = self.step(Code.IF, self.condition(test), result.step, chosen)
        return _Number(chosen, all(result.condition for result in results))

    def on_text(self, node: Node) -> _Value:
        operation, (subject, *given) = node.operation, node.operands
        text = self.value(subject)
        if not isinstance(text, Text):
            raise InputError(f"{operation.upper()} works on text, and was given a number.")
        if operation in _ON_DATES:
            part = partial(texts.date_part, operation)
            if text.values and np.isnan([*map(part, text.values)]).all():
                raise InputError(f"{operation.upper()} needs dates that are written as 2024-12-31.")
            return _Number(self.lookup(text, part))
        if operation == "length":
            return _Number(self.lookup(text, len))
        if operation in ("substring", "right"):
            if any(o.operation != "number" or float(o.value or 0) < 1 for o in given):
                raise InputError("a position or length in a text must be a number from 1 up.")
            first, size = (int(float(o.value or 0)) for o in (given[0], given[-1]))
            kept = (
                slice(-size, None) if operation == "right" else slice(first - 1, first - 1 + size)
            )
            return text.changed(lambda value: fold(value[kept]))
        if given[0].operation != "text":
            raise InputError(f"{operation.upper()} needs a text in single quotes to look for.")
        sought = fold(str(given[0].value))
        matches: dict[str, Callable[[str], bool]] = {
            "like": texts.like(sought),
            "starts_with": lambda value: value.startswith(sought),
            "ends_with": lambda value: value.endswith(sought),
        }
        return _Number(self.lookup(text, matches[operation]), condition=True)
