"""Bound expressions: a list of steps on numbers, and the kernel that runs it.

A condition is 1, 0 or NaN for unknown. A step's operands are earlier steps.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solvent.kernels import inlined, kernel
from solvent.values import Floats, Ints

_BLOCK = 128


class Code(IntEnum):
    COLUMN = 0
    CONSTANT = 1
    LOOKUP = 2
    """Its numbers are the results for a gap, for a new category, and for each known one."""
    LESS = 3
    AT_MOST = 4
    EQUAL = 5
    AND = 6
    OR = 7
    NOT = 8
    IS_GAP = 9
    IF = 10
    COALESCE = 11
    ADD = 12
    SUBTRACT = 13
    MULTIPLY = 14
    DIVIDE = 15
    POWER = 16
    ABS = 17
    FLOOR = 18
    SQRT = 19
    LN = 20
    EXP = 21


class Instruction(NamedTuple):
    code: Code
    operands: tuple[int, ...] = ()
    numbers: tuple[float, ...] = ()
    """A column's position, a constant, or the table of a look-up."""


@dataclass(frozen=True)
class Program:
    steps: tuple[Instruction, ...]
    outputs: tuple[int, ...]
    """The step that gives each expression's value."""
    conditions: tuple[bool, ...]
    """Whether each expression is a condition, and not a number."""
    width: int

    def __call__(self, x: Floats) -> Floats:
        """A column per expression, from a matrix with a column per field."""
        if x.shape[1] != self.width:
            raise ValueError(f"The expressions were bound to {self.width} columns.")
        return _run(x, *self._arrays)

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats, Ints]:
        table = np.zeros((len(self.steps), 6), dtype=np.int64)
        numbers: list[float] = []
        for row, step in zip(table, self.steps, strict=True):
            row[: 1 + len(step.operands)] = step.code, *step.operands
            row[4:] = len(numbers), len(step.numbers)
            numbers += step.numbers
        return table, np.array(numbers, dtype=np.float64), np.array(self.outputs, dtype=np.int64)


@kernel
def _run(x: Floats, steps: Ints, numbers: Floats, outputs: Ints) -> Floats:
    result = np.empty((len(x), len(outputs)))
    held = np.empty((len(steps), min(len(x), _BLOCK)))
    for start in range(0, len(x), _BLOCK):
        rows = min(_BLOCK, len(x) - start)
        for s in range(len(steps)):
            code, a, b, c = steps[s, 0], steps[s, 1], steps[s, 2], steps[s, 3]
            first = steps[s, 4]
            if code == Code.COLUMN:
                for i in range(rows):
                    held[s, i] = _finite(x[start + i, int(numbers[first])])
            elif code == Code.CONSTANT:
                for i in range(rows):
                    held[s, i] = numbers[first]
            elif code == Code.LOOKUP:
                for i in range(rows):
                    place = held[a, i] + 2
                    known = 1 <= place < steps[s, 5]
                    held[s, i] = numbers[first + (int(place) if known else 0)]
            elif code <= Code.COALESCE:
                for i in range(rows):
                    held[s, i] = _logic(code, held[a, i], held[b, i], held[c, i])
            else:
                for i in range(rows):
                    held[s, i] = _finite(_arithmetic(code, held[a, i], held[b, i]))
        for i in range(rows):
            for k in range(len(outputs)):
                result[start + i, k] = held[outputs[k], i]
    return result


@inlined
def _finite(value: float) -> float:
    return value if abs(value) < np.inf else np.nan


@inlined
def _logic(code: int, a: float, b: float, c: float) -> float:
    if code <= Code.EQUAL:
        holds = ((a < b) & (code != Code.EQUAL)) | ((a == b) & (code != Code.LESS))
        return np.nan if np.isnan(a) | np.isnan(b) else 1.0 if holds else 0.0
    if code == Code.AND:
        return 0.0 if (a == 0) | (b == 0) else a * b
    if code == Code.OR:
        return 1.0 if (a == 1) | (b == 1) else a + b
    if code == Code.NOT:
        return 1 - a
    if code == Code.IS_GAP:
        return 1.0 if np.isnan(a) else 0.0
    if code == Code.IF:
        return b if a == 1 else c
    return b if np.isnan(a) else a


@inlined
def _arithmetic(code: int, a: float, b: float) -> float:
    if code == Code.ADD:
        return a + b
    if code == Code.SUBTRACT:
        return a - b
    if code == Code.MULTIPLY:
        return a * b
    if code == Code.DIVIDE:
        return a / b
    if code == Code.POWER:
        return np.nan if np.isnan(a) | np.isnan(b) else float(a**b)
    if code == Code.ABS:
        return abs(a)
    if code == Code.FLOOR:
        return float(np.floor(a))
    if code == Code.SQRT:
        return float(np.sqrt(a))
    return float(np.log(a) if code == Code.LN else np.exp(a))
