"""An ONNX graph that is built a node at a time, on columns of doubles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from solvent.fields.expressions.program import Code, Program

_OPERATORS = {
    Code.ADD: "Add", Code.SUBTRACT: "Sub", Code.MULTIPLY: "Mul", Code.DIVIDE: "Div",
    Code.POWER: "Pow", Code.ABS: "Abs", Code.FLOOR: "Floor", Code.SQRT: "Sqrt", Code.LN: "Log",
    Code.EXP: "Exp", Code.LESS: "Less", Code.AT_MOST: "LessOrEqual", Code.EQUAL: "Equal",
}  # fmt: skip
Operand = str | float


class Graph:
    def __init__(self, taken: Sequence[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = "n"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """An operand is a value's name, or a number."""
        inputs = [o if isinstance(o, str) else self.constant(o) for o in operands]
        name = f"{self._prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, dtype: type = np.float64) -> str:
        name = f"{self._prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def as_column(self, x: str) -> str:
        return self("Unsqueeze", x, self.constant([1], np.int64))

    def as_number(self, x: str) -> str:
        return self("Cast", x, to=TensorProto.DOUBLE)

    def bounded(self, x: str, low: float, high: float) -> str:
        """It keeps a NaN, which Clip need not."""
        return self(
            "Where", self("Less", x, low), low, self("Where", self("Greater", x, high), high, x)
        )

    def lookup(self, code: str, table: ArrayLike) -> str:
        """`table` is for a gap, for a new category and for each known one."""
        place = self("Where", self("IsNaN", code), 0.0, self("Add", code, 2.0))
        return self("Gather", self.constant(table), self("Cast", place, to=TensorProto.INT64))

    def program(self, program: Program, columns: Sequence[str]) -> list[str]:
        done: list[str] = []
        for code, operands, numbers in program.steps:
            if code == Code.COLUMN:
                done.append(columns[int(numbers[0])])
            elif code == Code.CONSTANT:
                done.append(self("Expand", numbers[0], self("Shape", columns[0])))
            elif code == Code.LOOKUP:
                done.append(self.lookup(done[operands[0]], numbers))
            else:
                done.append(self._step(code, [done[k] for k in operands]))
        return [done[k] for k in program.outputs]

    def _step(self, code: Code, operands: list[str]) -> str:
        a, b = operands[0], operands[-1]
        match code:
            case Code.AND | Code.OR:
                decides = float(code == Code.OR)
                decided = self("Or", self("Equal", a, decides), self("Equal", b, decides))
                return self("Where", decided, decides, self("Mul", a, b))
            case Code.NOT:
                return self("Sub", 1.0, a)
            case Code.IS_GAP:
                return self.as_number(self("IsNaN", a))
            case Code.IF:
                return self("Where", self("Equal", a, 1.0), *operands[1:])
            case Code.COALESCE:
                return self("Where", self("IsNaN", a), b, a)
        value = self.as_number(self(_OPERATORS[code], *operands))
        gap = self("Or", self("Or", self("IsNaN", a), self("IsNaN", b)), self("IsInf", value))
        return self("Where", gap, np.nan, value)
