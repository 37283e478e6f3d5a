"""An expression as a bundle stores it: a tree of known operations, which is data and not code."""

from typing import Literal

from solvent.values import Frozen

Operation = Literal[
    "column", "number", "text", "boolean", "null",
    "add", "subtract", "multiply", "divide", "mod", "power", "negate",
    "abs", "sign", "floor", "ceil", "round", "sqrt", "ln", "log", "exp", "least", "greatest",
    "=", "<", "<=", "in", "same", "is_null", "is_true", "and", "or", "not",
    "case", "coalesce", "nullif",
    "like", "starts_with", "ends_with", "length", "substring", "right", "year", "month", "day",
]  # fmt: skip


class Node(Frozen):
    operation: Operation
    operands: tuple["Node", ...] = ()
    """For `case`: each condition and its result, and then the default."""
    value: float | str | None = None
    """A constant, or a column's name."""

    @property
    def columns(self) -> tuple[str, ...]:
        if self.operation == "column":
            return (str(self.value),)
        return tuple(dict.fromkeys(name for node in self.operands for name in node.columns))


class Expression(Frozen):
    text: str
    """As its author wrote it. It is shown, and never read again."""
    root: Node

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, in its author's spelling."""
        return self.root.columns
