"""A model's log-odds, in SQL."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from solvent.exchange.exports.portable import LARGEST_EXPONENT, by_category, split_points
from solvent.exchange.exports.query import SqlBuilder, balanced, bounded, case
from solvent.fields.curves import Curve
from solvent.fields.schema import Field
from solvent.scoring.forms.additive import Additive
from solvent.scoring.forms.base import Form
from solvent.scoring.forms.composite import Link, Sum
from solvent.scoring.forms.trees import Trees

_DEEPEST = 7
"""SQL Server nests CASE ten deep, and SQLite's parser not much further."""


class FormWriter:
    def __init__(self, query: SqlBuilder, fields: Sequence[Field], columns: Sequence[str]) -> None:
        self.query, self.fields, self.columns = query, fields, columns
        self.number = query.dialect.number
        self._curves: dict[Curve, str] = {}

    def form(self, form: Form) -> str:
        number = self.number
        if isinstance(form, Sum):
            parts = [(w, self.form(p)) for p, w in zip(form.parts, form.weights, strict=True) if w]
            terms = [part if w == 1 else f"{number(w)} * {part}" for w, part in parts]
            return balanced([number(form.intercept), *terms])
        if isinstance(form, Additive):
            return balanced([number(form.intercept), *map(self.curve, form.terms.curves)])
        if isinstance(form, Trees):
            return self.query.add("trees", balanced(self.trees(form)))
        assert isinstance(form, Link)
        if form.function == "sigmoid":
            return self.sigmoid(self.form(form.inner))
        p = bounded(self.query, self.form(form.inner), form.clip, 1 - form.clip)
        p = self.query.add("value", p)
        return f"LN({p} / (1 - {p}))"

    def sigmoid(self, value: str) -> str:
        inside = bounded(self.query, value, -LARGEST_EXPONENT, LARGEST_EXPONENT)
        return f"(1 / (1 + EXP(0 - {inside})))"

    def curve(self, curve: Curve) -> str:
        if curve not in self._curves:
            self._curves[curve] = self.query.add("term", self._curve(curve))
        return self._curves[curve]

    def _curve(self, curve: Curve) -> str:
        field, x, number = self.fields[curve.field], self.columns[curve.field], self.number
        if field.kind == "category":
            gap, *known = map(number, by_category(field, curve))
            return case([(k, v) for k, v in enumerate(known, -1) if v != gap], gap, of=x)

        def piece(level: float, slope: float) -> str:
            if (level, slope) == (0, 1):
                return x
            return f"{number(level)} + {number(slope)} * {x}" if slope else number(level)

        *pieces, last = map(piece, curve.levels, curve.slopes)
        coded = zip(curve.codes, curve.code_values, strict=True)
        branches = [(f"{x} = {number(code)}", number(value)) for code, value in coded]
        branches += [(f"{x} < {number(e)}", p) for e, p in zip(curve.edges, pieces, strict=True)]
        if not (np.isnan(curve.missing) and last == x):
            branches.insert(0, (f"{x} IS NULL", number(curve.missing)))
        return case(branches, last)

    def trees(self, trees: Trees) -> list[str]:
        points, curves, number = split_points(trees), trees.columns.curves, self.number

        @cache
        def values(column: int) -> np.ndarray:
            return by_category(self.fields[curves[column].field], curves[column])

        @cache
        def compared(column: int) -> str:
            return self.curve(curves[column])

        def split(node: int) -> tuple[str, int, int]:
            """A test that no gap passes, the child of the rows that pass, and the other."""
            column, left, right = int(trees.column[node]), node + 1, node + trees.right[node]
            j, gaps_left = curves[column].field, trees.missing_left[node]
            if self.fields[j].kind == "category":
                found = values(column)
                goes_left = np.where(np.isnan(found), gaps_left, found < points[node])
                gaps_left = goes_left[0]
                test = _among(self.columns[j], goes_left[1:] != gaps_left)
            else:
                test = f"{compared(column)} {'>=' if gaps_left else '<'} {number(points[node])}"
            return (test, right, left) if gaps_left else (test, left, right)

        def nested(node: int, room: int) -> str:
            if not room:
                *branches, (_, last) = flat(node)
                return case(branches, last)
            branches = []
            while trees.right[node]:
                test, passed, node = split(node)
                branches.append((test, nested(passed, room - 1)))
            return case(branches, number(trees.leaf_value[node]))

        def flat(root: int) -> Iterator[tuple[str, str]]:
            """Each leaf with the tests that it passed. Earlier leaves rule out the others."""
            waiting: list[tuple[int, tuple[str, ...]]] = [(root, ())]
            while waiting:
                node, tests = waiting.pop()
                if trees.right[node]:
                    test, passed, other = split(node)
                    waiting += [(other, tests), (passed, (*tests, test))]
                else:
                    yield " AND ".join(tests), number(trees.leaf_value[node])

        return [nested(root, _DEEPEST) for root in trees.starts[:-1].tolist()]


def _among(column: str, chosen: np.ndarray) -> str:
    """`chosen` is for a new category and then each known one. The shorter list is written."""
    if chosen.all() or not chosen.any():
        return f"{column} IS NOT NULL" if chosen.any() else "1 = 0"
    few = chosen.mean() <= 0.5
    listed = ", ".join(map(str, np.flatnonzero(chosen == few) - 1))
    return f"{column} {'IN' if few else 'NOT IN'} ({listed})"
