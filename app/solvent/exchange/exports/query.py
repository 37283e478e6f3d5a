"""A SELECT that is built a column at a time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from solvent.errors import InputError
from solvent.exchange.exports.dialects import Dialect, quoted

_MOST_COLUMNS = 1600
"""PostgreSQL takes 1,664 in one SELECT."""
_NAME = re.compile(r"\b[a-z]+_\d+\b")


class _Column(NamedTuple):
    sql: str
    stage: int
    uses: frozenset[str]


class SqlBuilder:
    """A column is worked out once, in the first stage after those that it uses.

    It is carried through later stages for as long as something needs it.
    """

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._columns: dict[str, _Column] = {}

    def source(self, name: str) -> str:
        # Qualified, since SQLite takes an unknown name in quotes for a text.
        return f"t.{quoted(name)}"

    def read(self, label: str, sql: str) -> str:
        """Name a formula on the table's own columns. `label` is one lower-case word."""
        return self._named(label, _Column(sql, 0, frozenset()))

    def add(self, label: str, sql: str) -> str:
        """Name a formula on earlier columns."""
        if sql in self._columns:
            return sql
        uses = self._used_by([sql])
        stage = 1 + max((self._columns[name].stage for name in uses), default=0)
        return self._named(label, _Column(sql, stage, uses))

    def select(self, outputs: Mapping[str, str], table: str) -> str:
        needed, stages = set(self._used_by(outputs.values())), []
        for stage in range(max(self._columns[name].stage for name in needed), -1, -1):
            if len(needed) > _MOST_COLUMNS:
                raise InputError(
                    f"The query would need {len(needed):,} columns at once, and databases take "
                    f"about {_MOST_COLUMNS:,}. Train with fewer fields, or export as onnx."
                )
            held = {name: column for name, column in self._columns.items() if name in needed}
            made = {name: column for name, column in held.items() if column.stage == stage}
            carried = ", ".join(name for name in held if name not in made)
            lines = [*filter(None, [carried]), *(f"{c.sql} AS {name}" for name, c in made.items())]
            origin = f"solvent_{stage - 1}" if stage else f"{_table(table)} AS t"
            stages.append(f"solvent_{stage} AS (\n{_select(lines, origin)}{self.dialect.fence}\n)")
            needed = (needed - made.keys()).union(*(column.uses for column in made.values()))
        lines = [f"{sql} AS {quoted(name)}" for name, sql in outputs.items()]
        last = _select(lines, f"solvent_{len(stages) - 1}")
        return self.dialect.translated("WITH " + ", ".join(reversed(stages)) + f"\n{last}")

    def _named(self, label: str, column: _Column) -> str:
        name = f"{label}_{len(self._columns)}"
        self._columns[name] = column
        return name

    def _used_by(self, formulas: Iterable[str]) -> frozenset[str]:
        # A user's text that looks like a name only makes a column last longer than it need.
        return frozenset(n for sql in formulas for n in _NAME.findall(sql) if n in self._columns)


def _select(lines: Sequence[str], origin: str) -> str:
    return "SELECT\n  " + ",\n  ".join(lines) + f"\nFROM {origin}"


def _table(name: str) -> str:
    return ".".join(map(quoted, name.split(".")))


def balanced(terms: Sequence[str], operator: str = "+") -> str:
    """Parsers fail, or crawl, on a long flat chain."""
    if (half := len(terms) // 2) == 0:
        return terms[0]
    left, right = balanced(terms[:half], operator), balanced(terms[half:], operator)
    joint = "\n    " if len(left) > 100 else " "
    return f"({left}{joint}{operator} {right})"


def case(branches: Iterable[tuple[object, object]], otherwise: object = None, of: str = "") -> str:
    """`of` is the value that each branch is compared with, if they are not conditions."""
    whens = [f"WHEN {test} THEN {result}" for test, result in branches]
    if not whens:
        return "NULL" if otherwise is None else str(otherwise)
    rest = "" if otherwise is None else f"ELSE {otherwise}"
    return " ".join(filter(None, ["CASE", of, *whens, rest, "END"]))


def bounded(query: SqlBuilder, value: str, low: float, high: float) -> str:
    """Unlike LEAST and GREATEST, this keeps a NULL in every database."""
    value, (least, most) = query.add("value", value), map(query.dialect.number, (low, high))
    return case([(f"{value} < {least}", least), (f"{value} > {most}", most)], value)
