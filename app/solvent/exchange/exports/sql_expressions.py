"""Bound expressions, written back as SQL that gives the kernel's results."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solvent.exchange.exports.query import SqlBuilder, case
from solvent.fields.expressions.program import Code, Instruction, Program

_INFIX = {Code.ADD: "+", Code.SUBTRACT: "-", Code.MULTIPLY: "*"}
_COMPARISONS = {Code.LESS: "<", Code.AT_MOST: "<=", Code.EQUAL: "="}
_DEEPEST = 6
_LN_OF_LARGEST = float(np.log(np.finfo(float).max))


class _Sql(NamedTuple):
    text: str
    condition: bool = False
    depth: int = 0


def written(query: SqlBuilder, program: Program, columns: Sequence[str]) -> list[str]:
    """A column of the query for each expression; a condition is 1, 0 or NULL.

    `columns` are those of the matrix that the program was bound to.
    """
    uses = Counter([*program.outputs, *(k for step in program.steps for k in step.operands)])
    writer, done = _Writer(query, columns), list[_Sql]()
    for k, step in enumerate(program.steps):
        sql = writer.step(step, [done[operand] for operand in step.operands])
        sql = sql._replace(depth=1 + max((done[o].depth for o in step.operands), default=-1))
        if sql.depth > _DEEPEST or (sql.depth and uses[k] > 1):
            sql = _Sql(writer.named(sql))
        done.append(sql)
    return [query.add("derived", writer.number(done[k])) for k in program.outputs]


class _Writer:
    def __init__(self, query: SqlBuilder, columns: Sequence[str]) -> None:
        self.query, self.columns, self.literal = query, columns, query.dialect.number

    def number(self, sql: _Sql) -> str:
        if not sql.condition:
            return sql.text
        return case([(sql.text, self.literal(1)), (f"NOT {sql.text}", self.literal(0))])

    def named(self, sql: _Sql) -> str:
        """For a value that is written more than once."""
        return self.query.add("value", self.number(sql)) if sql.depth else sql.text

    def step(self, step: Instruction, operands: list[_Sql]) -> _Sql:
        code, literal = step.code, self.literal
        tests = [sql.text if sql.condition else f"({sql.text} = 1)" for sql in operands]
        values = [
            self.named(sql) if sql.condition and sql.depth > 1 else self.number(sql)
            for sql in operands
        ]
        match code:
            case Code.COLUMN:
                return _Sql(self.columns[int(step.numbers[0])])
            case Code.CONSTANT:
                return _Sql(literal(step.numbers[0]))
            case Code.LOOKUP:
                gap, *known = map(literal, step.numbers)
                return _Sql(case(enumerate(known, -1), gap, of=values[0]))
            case Code.LESS | Code.AT_MOST | Code.EQUAL:
                return _Sql(f"({values[0]} {_COMPARISONS[code]} {values[1]})", condition=True)
            case Code.AND | Code.OR:
                return _Sql(f"({tests[0]} {code.name} {tests[1]})", condition=True)
            case Code.NOT:
                return _Sql(f"(NOT {tests[0]})", condition=True)
            case Code.IS_GAP:
                return _Sql(f"({values[0]} IS NULL)", condition=True)
            case Code.IF:
                return _Sql(case([(tests[0], values[1])], values[2]))
            case Code.COALESCE | Code.ABS | Code.FLOOR:
                return _Sql(f"{code.name}({', '.join(values)})")
            case Code.ADD | Code.SUBTRACT | Code.MULTIPLY:
                return _Sql(f"({values[0]} {_INFIX[code]} {values[1]})")
            case Code.DIVIDE:
                return _Sql(f"({values[0]} / NULLIF({values[1]}, {literal(0)}))")
        return _Sql(self.guarded(code, *map(self.named, operands)))

    def guarded(self, code: Code, a: str, b: str = "") -> str:
        """Outside a function's domain, a database raises an error where the kernel gives a gap."""
        zero, one, most = map(self.literal, (0, 1, _LN_OF_LARGEST))
        # Tests go inside each call, since PostgreSQL works out a call on constants regardless.
        if code == Code.SQRT:
            return f"SQRT({case([(f'{a} >= 0', a)])})"
        if code == Code.LN:
            return f"LN({case([(f'{a} > 0', a)])})"
        if code == Code.EXP:
            inside = case([(f"{a} BETWEEN -745 AND {most}", a)])
            return case([(f"{a} < -745", zero)], f"EXP({inside})")
        size = self.query.add("value", f"{b} * LN(NULLIF(ABS({a}), {zero}))")
        real = f"({a} > 0 OR {b} = FLOOR({b}))"
        inside = case([(f"{real} AND {size} BETWEEN -745 AND {most}", a)])
        vanishes = f"({a} = 0 AND {b} > 0) OR ({real} AND {size} < -745)"
        return case([(vanishes, zero), (f"{a} = 0 AND {b} = 0", one)], f"POWER({inside}, {b})")
