"""Curves, packed and evaluated."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solvent.fields.curve_vectors import RUN, TILE, transpose, try_segments
from solvent.fields.curves import Curve, floats
from solvent.kernels import inlined, kernel, prefetch
from solvent.simd import CACHE_LINE, aligned
from solvent.values import Floats, Frozen, Ints, Singles

_COLUMN = np.dtype(
    [
        ("missing", float),
        ("field", np.uint32),
        ("place", np.uint32),  # among the curves
        ("first", np.uint32),  # in the segments
        ("count", np.uint32),
        ("table", np.uint32),  # in the tables
        ("entries", np.uint32),  # 0 where it has no table
    ],
    align=True,
)
_ROWS = 2 * RUN
"""Rows that go through a curve together."""
_FEW_ROWS, _FEW_SEGMENTS = 8, 24
_LOWEST, _MOST_ENTRIES = -2, 1 << 12
"""A table starts below the code of a new category."""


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
    def _plan(self) -> tuple[NDArray[Any], Floats, Floats]:
        """For the kernels, to which a code is a segment that is one number wide."""
        parts = np.split(self.segments, self.segment_starts[1:-1])
        for c in np.flatnonzero(np.diff(self.code_starts)).tolist():
            parts[c] = _with_codes(parts[c], self.codes[slice(*self.code_starts[c : c + 2])])
        plan = np.zeros(len(self.fields), _COLUMN)
        plan["field"], plan["missing"] = self.fields, self.missing
        tables = [_table(part) if len(part) > _FEW_SEGMENTS else np.empty(0) for part in parts]
        for start, size, arrays in (("first", "count", parts), ("table", "entries", tables)):
            plan[size] = [len(array) for array in arrays]
            plan[start] = np.cumsum(plan[size]) - plan[size]
        plan["place"] = np.arange(len(plan))
        by_field = plan[np.argsort(self.fields, kind="stable")]  # so that each is transposed once
        return by_field, np.concatenate(parts), np.concatenate(tables)

    def __call__(self, x: Floats) -> Floats:
        return _columns(np.ascontiguousarray(x), *self._plan)

    def total(self, x: Floats, start: float) -> Floats:
        """`start` plus each row's columns, added in the order of their fields."""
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


def _table(segments: Floats) -> Floats:
    """A curve's values at whole numbers, such as categories, if a short table can hold them all."""
    edges, levels, slopes = segments.T
    if slopes.any() or not _LOWEST < edges[0] <= edges[-2] < _MOST_ENTRIES:
        return np.empty(0)
    numbers = np.arange(_LOWEST, np.ceil(edges[-2]) + 1)  # from below every edge to beyond them
    return np.asarray(levels[edges.searchsorted(numbers, "right")])


class _Scratch(NamedTuple):
    fields: Floats
    """A tile's width of them, a row for each."""
    results: Floats
    at: NDArray[np.uint32]


@kernel
def _scratch() -> _Scratch:
    memory = aligned((TILE + 1) * _ROWS, np.float64).reshape(TILE + 1, _ROWS)
    memory[:] = 0.0  # a run may reach beyond the rows, and stray numbers can be slow
    return _Scratch(memory[:TILE], memory[TILE], np.empty(_ROWS, np.uint32))


@inlined
def _evaluate(
    rows: Floats, c: int, plan: NDArray[Any], segments: Floats, tables: Floats, scratch: _Scratch
) -> None:
    """The plan's curve `c` at these rows, into `scratch.results`. Call it for each in turn."""
    column, count = plan[c], len(rows)
    if c == 0 or column.field // TILE != plan[c - 1].field // TILE:
        transpose(rows, column.field // TILE * TILE, scratch.fields)
    if count == _ROWS:
        # The processor cannot foresee reads down a column, so each curve asks for its share of the
        # next rows. Waiting for them would take half the time of a wide model.
        share = rows.nbytes // len(plan)
        for offset in range(c * share, (c + 1) * share, CACHE_LINE):
            prefetch(rows, rows.nbytes + offset)
    values, results = scratch.fields[column.field % TILE], scratch.results
    if count > _FEW_ROWS and column.count <= _FEW_SEGMENTS:
        end = column.first + column.count
        for start in range(0, count, RUN):
            try_segments(values, results, start, segments, column.first, end, column.missing)
    elif column.entries and _are_whole(values, count):
        _look_up(values, count, column, tables, results, scratch.at)
    else:
        _search(values, count, column, segments, results, scratch.at)


@inlined
def _are_whole(values: Floats, count: int) -> bool:
    fractions = 0
    for r in range(count):
        fractions += np.floor(values[r]) < values[r]
    return not fractions


@inlined
def _look_up(
    values: Floats, count: int, column: Any, tables: Floats, results: Floats, at: Any
) -> None:
    first, last, gap = column.table, column.entries - 1.0, column.missing
    for r in range(count):
        entry = values[r] - _LOWEST
        at[r] = first + np.int32(min(entry, last) if entry > 0 else 0.0)
    for r in range(count):
        found = tables[at[r]]
        results[r] = gap if np.isnan(values[r]) else found


@inlined
def _search(
    values: Floats, count: int, column: Any, segments: Floats, results: Floats, at: Any
) -> None:
    """A binary search with no branch to mispredict. Each loop over the rows vectorises."""
    first, left, gap = column.first, np.uint32(column.count), column.missing
    for r in range(count):
        at[r] = first
    while left > 1:
        half = np.uint32(left >> 1)
        for r in range(count):
            middle = np.uint32(at[r] + half)
            at[r] = middle if segments[np.uint32(middle - 1), 0] <= values[r] else at[r]
        left = np.uint32(left - half)
    for r in range(count):
        found = segments[at[r], 1] + segments[at[r], 2] * values[r]
        results[r] = gap if np.isnan(values[r]) else found


@kernel
def _columns(x: Floats, plan: NDArray[Any], segments: Floats, tables: Floats) -> Floats:
    out, scratch = np.empty((len(x), len(plan))), _scratch()
    for start in range(0, len(x), _ROWS):
        rows, target = x[start : start + _ROWS], out[start : start + _ROWS]
        for c in range(len(plan)):
            _evaluate(rows, c, plan, segments, tables, scratch)
            place = plan[c].place
            for r in range(len(rows)):
                target[r, place] = scratch.results[r]
    return out


@kernel
def _total(x: Floats, plan: NDArray[Any], segments: Floats, tables: Floats, first: float) -> Floats:
    out, scratch = np.full(len(x), first), _scratch()
    for start in range(0, len(x), _ROWS):
        rows, totals = x[start : start + _ROWS], out[start : start + _ROWS]
        for c in range(len(plan)):
            _evaluate(rows, c, plan, segments, tables, scratch)
            for r in range(len(rows)):
                totals[r] += scratch.results[r]
    return out


@kernel
def _blocks(x: Floats, plan: NDArray[Any], segments: Floats, tables: Floats, size: int) -> Singles:
    count, scratch = -(-len(x) // size), _scratch()
    out: Singles = aligned(count * len(plan) * size, np.float32).reshape(count, len(plan), size)
    for b in range(len(out)):
        for start in range(0, size, _ROWS):
            rows, offset = x[b * size : (b + 1) * size][start : start + _ROWS], np.uint64(start)
            for c in range(len(plan)):
                _evaluate(rows, c, plan, segments, tables, scratch)
                place = plan[c].place
                for r in range(len(rows)):
                    out[b, place, offset + np.uint64(r)] = scratch.results[r]
                for r in range(len(rows), min(_ROWS, size - start)):
                    out[b, place, offset + np.uint64(r)] = 0.0
    return out
