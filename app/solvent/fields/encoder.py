"""Curves, packed and evaluated."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solvent.fields.curves import Curve, floats
from solvent.kernels import inlined, kernel, prefetch
from solvent.values import Floats, Frozen, Ints, Singles

_COLUMN = np.dtype(
    [("missing", float), ("field", np.uint32), ("first", np.uint32), ("count", np.uint32)],
    align=True,
)
_ROWS = 128
"""Rows that go through a curve together."""
_CACHE_LINE = 64


class Encoder(Frozen):
    """Curves packed into arrays: a matrix of fields goes in, a column per curve comes out."""

    fields: Ints
    missing: Floats
    segment_starts: Ints
    segments: Floats
    """Rows of (upper edge, level, slope); each curve's last edge is infinite."""
    code_starts: Ints
    codes: Floats
    """Rows of (code, value)."""

    @classmethod
    def of(cls, curves: Sequence[Curve]) -> "Encoder":
        segments = [
            row for c in curves for row in zip((*c.edges, np.inf), c.levels, c.slopes, strict=True)
        ]
        codes = [row for c in curves for row in zip(c.codes, c.code_values, strict=True)]
        return cls(
            fields=np.array([c.field for c in curves]),
            missing=np.array([c.missing for c in curves]),
            segment_starts=np.cumsum([0, *(len(c.levels) for c in curves)]),
            segments=np.reshape(segments, (-1, 3)),
            code_starts=np.cumsum([0, *(len(c.codes) for c in curves)]),
            codes=np.reshape(codes, (-1, 2)),
        )

    @cached_property
    def curves(self) -> tuple[Curve, ...]:
        curves = []
        for c, field in enumerate(self.fields.tolist()):
            edges, levels, slopes = self.segments[slice(*self.segment_starts[c : c + 2])].T
            codes, values = self.codes[slice(*self.code_starts[c : c + 2])].T
            # `np.nan` itself, since dataclasses compare NaNs by identity.
            missing = np.nan if np.isnan(self.missing[c]) else float(self.missing[c])
            parts = floats(edges[:-1]), floats(levels), floats(slopes)
            curves.append(Curve(field, *parts, missing, floats(codes), floats(values)))
        return tuple(curves)

    @cached_property
    def _plan(self) -> tuple[NDArray[Any], Floats]:
        """For the kernels, to which a code is a segment that is one number wide."""
        parts = np.split(self.segments, self.segment_starts[1:-1])
        for c in np.flatnonzero(np.diff(self.code_starts)).tolist():
            parts[c] = _with_codes(parts[c], self.codes[slice(*self.code_starts[c : c + 2])])
        plan = np.zeros(len(self.fields), _COLUMN)
        plan["field"], plan["missing"] = self.fields, self.missing
        plan["count"] = [len(part) for part in parts]
        plan["first"] = np.cumsum(plan["count"]) - plan["count"]
        return plan, np.concatenate(parts)

    def __call__(self, x: Floats) -> Floats:
        return _columns(np.ascontiguousarray(x), *self._plan)

    def total(self, x: Floats, start: float) -> Floats:
        """`start` plus each row's columns, added in their order."""
        return _total(np.ascontiguousarray(x), *self._plan, start)

    def blocks(self, x: Floats, size: int) -> Singles:
        """In single precision, by block of `size` rows, then column, then row; padded with 0."""
        return _blocks(np.ascontiguousarray(x), *self._plan, size)

    def by_field(self, per_column: ArrayLike, width: int) -> Floats:
        """Sum a figure per column, such as an importance, over each field's columns."""
        return np.bincount(self.fields, np.asarray(per_column), width).astype(float)


def _with_codes(segments: Floats, codes: Floats) -> Floats:
    # Never a subnormal number, which some libraries make the processor take for 0.
    after = np.where(codes[:, 0] == 0, np.finfo(float).tiny, np.nextafter(codes[:, 0], np.inf))
    edges = np.unique(np.concatenate([segments[:, 0], codes[:, 0], after]))
    merged = segments[segments[:, 0].searchsorted(edges)]
    merged[:, 0] = edges
    coded = edges.searchsorted(after)
    merged[coded, 1], merged[coded, 2] = codes[:, 1], 0.0
    return merged


@kernel
def _scratch(rows: int) -> tuple[Floats, Floats, NDArray[np.uint32]]:
    size = min(rows, _ROWS)
    return np.empty((4, size)), np.empty(size), np.empty(size, np.uint32)


@inlined
def _gather(rows: Floats, plan: NDArray[Any], first: int, values: Floats) -> None:
    """The fields of four curves, in one pass over the rows."""
    last = len(plan) - 1
    a, b = plan[first].field, plan[min(first + 1, last)].field
    c, d = plan[min(first + 2, last)].field, plan[min(first + 3, last)].field
    for r in range(len(rows)):
        values[0, r], values[1, r] = rows[r, a], rows[r, b]
        values[2, r], values[3, r] = rows[r, c], rows[r, d]


@inlined
def _evaluate(
    rows: Floats,
    plan: NDArray[Any],
    c: int,
    segments: Floats,
    gathered: Floats,
    results: Floats,
    at: Any,
) -> None:
    """Curve `c` at these rows, into `results`. Call it for each curve in turn.

    Each loop over the rows vectorises.
    """
    if c % 4 == 0:
        _gather(rows, plan, c, gathered)
    column, values, count = plan[c], gathered[c % 4], len(rows)
    first, gap = column.first, column.missing
    if count == _ROWS:
        # The processor cannot foresee reads down a column, so each curve asks for its share of the
        # next rows. Waiting for them would take half the time of a wide model.
        share = rows.nbytes // len(plan)
        for offset in range(c * share, (c + 1) * share, _CACHE_LINE):
            prefetch(rows, rows.nbytes + offset)
    if count > 8 and column.count <= 24:  # try every segment
        level, slope = segments[first, 1], segments[first, 2]
        for r in range(count):
            results[r] = gap if np.isnan(values[r]) else level + slope * values[r]
        for s in range(first + 1, first + column.count, 2):  # two to a pass
            t = min(s + 1, first + column.count - 1)
            edge, level, slope = segments[s - 1, 0], segments[s, 1], segments[s, 2]
            next_edge, next_level, next_slope = segments[t - 1, 0], segments[t, 1], segments[t, 2]
            for r in range(count):
                value = values[r]
                result = level + slope * value if value >= edge else results[r]
                results[r] = next_level + next_slope * value if value >= next_edge else result
        return
    for r in range(count):
        at[r] = first
    left = np.uint32(column.count)
    while left > 1:  # a binary search with no branch to mispredict
        half = np.uint32(left >> 1)
        for r in range(count):
            middle = np.uint32(at[r] + half)
            at[r] = middle if segments[np.uint32(middle - 1), 0] <= values[r] else at[r]
        left = np.uint32(left - half)
    for r in range(count):
        found = segments[at[r], 1] + segments[at[r], 2] * values[r]
        results[r] = gap if np.isnan(values[r]) else found


@kernel
def _columns(x: Floats, plan: NDArray[Any], segments: Floats) -> Floats:
    out = np.empty((len(x), len(plan)))
    values, results, at = _scratch(len(x))
    for start in range(0, len(x), _ROWS):
        rows, target = x[start : start + _ROWS], out[start : start + _ROWS]
        for c in range(len(plan)):
            _evaluate(rows, plan, c, segments, values, results, at)
            for r in range(len(rows)):
                target[r, c] = results[r]
    return out


@kernel
def _total(x: Floats, plan: NDArray[Any], segments: Floats, first: float) -> Floats:
    out = np.full(len(x), first)
    values, results, at = _scratch(len(x))
    for start in range(0, len(x), _ROWS):
        rows, target = x[start : start + _ROWS], out[start : start + _ROWS]
        for c in range(len(plan)):
            _evaluate(rows, plan, c, segments, values, results, at)
            for r in range(len(rows)):
                target[r] += results[r]
    return out


@kernel
def _blocks(x: Floats, plan: NDArray[Any], segments: Floats, size: int) -> Singles:
    out = np.empty((-(-len(x) // size), len(plan), size), np.float32)
    values, results, at = _scratch(len(x))
    for b in range(len(out)):
        for start in range(0, size, _ROWS):
            rows, offset = x[b * size : (b + 1) * size][start : start + _ROWS], np.uint64(start)
            for c in range(len(plan)):
                _evaluate(rows, plan, c, segments, values, results, at)
                for r in range(len(rows)):
                    out[b, c, offset + np.uint64(r)] = results[r]
                for r in range(len(rows), min(_ROWS, size - start)):
                    out[b, c, offset + np.uint64(r)] = 0.0
    return out
