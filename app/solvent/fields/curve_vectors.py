"""The encoder's inner loops, in the processor's vectors."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solvent.kernels import inlined
from solvent.simd import INTEGER, broadcast, pointer_at, shuffled
from solvent.values import Floats

TILE = 8
RUN = 32
"""The values that go through a curve's segments together, in registers."""
_VECTOR, _RUN = (ir.VectorType(ir.DoubleType(), size) for size in (TILE, RUN))


@inlined
def transpose(rows: Floats, first: int, out: Floats) -> None:
    """`out[k, r] = rows[r, first + k]`, for the `TILE` columns from `first`, or those there are."""
    count, width = rows.shape
    r = 0
    # A tile may run over into the next row, but not beyond the last.
    while r + TILE <= count and (r + TILE - 1) * width + first + TILE <= rows.size:
        _transpose_tile(rows, r * width + first, out, r)
        r += TILE
    for row in range(r, count):
        for k in range(min(TILE, width - first)):
            out[k, row] = rows[row, first + k]


@intrinsic  # type: ignore[untyped-decorator]
def _transpose_tile(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """Each tile is given by a matrix, and the flat position of its corner."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        def vectors(kind: Any, matrix: Any, corner: Any) -> list[Any]:
            width = builder.extract_value(
                context.make_array(kind)(context, builder, matrix).shape, 1
            )
            starts = [builder.add(corner, builder.mul(width, INTEGER(k))) for k in range(TILE)]
            return [pointer_at(context, builder, kind, matrix, k, _VECTOR) for k in starts]

        tile = [builder.load(pointer, align=8) for pointer in vectors(source, *given[:2])]
        for side in (1, 2, 4):  # swap the squares of this side that lie off each diagonal
            upper = [k + TILE - side if k & side else k for k in range(TILE)]
            lower = [k + side for k in upper]
            for k in (k for k in range(TILE) if not k & side):
                pair = tile[k], tile[k + side]
                tile[k], tile[k + side] = (shuffled(builder, *pair, at) for at in (upper, lower))
        for vector, pointer in zip(tile, vectors(target, *given[2:]), strict=True):
            builder.store(vector, pointer, align=8)

    return types.void(source, types.int64, target, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def try_segments(
    _: Any, values: Any, out: Any, start: Any, segments: Any, first: Any, end: Any, gap: Any
) -> Any:
    """The curve `segments[first:end]` at the run of values from `start`; `gap` at NaN."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        source = pointer_at(context, builder, values, given[0], given[2], _RUN)
        target = pointer_at(context, builder, out, given[1], given[2], _RUN)
        table = context.make_array(segments)(context, builder, given[3]).data

        def cell(segment: Any, column: int) -> Any:
            place = builder.add(builder.mul(segment, INTEGER(3)), INTEGER(column))
            return broadcast(builder, builder.load(builder.gep(table, [place])), RUN)

        x, one = builder.load(source, align=8), INTEGER(1)
        line = [cgutils.alloca_once_value(builder, cell(given[4], column)) for column in (1, 2)]
        with cgutils.for_range_slice(builder, builder.add(given[4], one), given[5], one) as (s, _):
            reached = builder.fcmp_ordered(">=", x, cell(builder.sub(s, one), 0))
            for column, held in enumerate(line, 1):
                builder.store(builder.select(reached, cell(s, column), builder.load(held)), held)
        level, slope = map(builder.load, line)
        found = builder.fadd(level, builder.fmul(slope, x))
        unknown, missing = builder.fcmp_unordered("uno", x, x), broadcast(builder, given[6], RUN)
        builder.store(builder.select(unknown, missing, found), target, align=8)

    integer = types.int64
    return types.void(values, out, integer, segments, integer, integer, types.float64), generate
