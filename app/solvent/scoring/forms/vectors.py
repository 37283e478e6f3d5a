"""Passes over a long row, with a number for each stored row, in the processor's widest vectors.

Sums run in a fixed order, so no result depends on the batch.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solvent.simd import INTEGER, broadcast, pointer_at, shuffled

STRIDE = 16
"""Rows of doubles are padded to a multiple of this."""
_DOUBLES = ir.VectorType(ir.DoubleType(), STRIDE)
WORD = 64
"""Rows of singles are padded to a multiple of this: the bits of an integer."""
_SINGLES = ir.VectorType(ir.FloatType(), WORD)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_and_weigh(_: Any, state: Any, factors: Any, at: Any, weights: Any, start: Any) -> Any:
    """`state *= factors.flat[at:]`, and return `state @ weights.flat[start:]`."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        size = context.make_array(state)(context, builder, given[0]).nitems
        sums = cgutils.alloca_once_value(builder, _DOUBLES(None))
        with cgutils.for_range_slice(builder, INTEGER(0), size, INTEGER(STRIDE)) as (h, _):
            target = pointer_at(context, builder, state, given[0], h, _DOUBLES)
            factor = pointer_at(
                context, builder, factors, given[1], builder.add(given[2], h), _DOUBLES
            )
            weight = pointer_at(
                context, builder, weights, given[3], builder.add(given[4], h), _DOUBLES
            )
            product = builder.fmul(builder.load(target, align=8), builder.load(factor, align=8))
            builder.store(product, target, align=8)
            term = builder.fmul(product, builder.load(weight, align=8))
            builder.store(builder.fadd(builder.load(sums), term), sums)
        total = builder.load(sums)
        while (half := total.type.count // 2) > 0:
            low, high = (range(k, k + half) for k in (0, half))
            total = builder.fadd(*(shuffled(builder, total, total, p) for p in (low, high)))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(state, factors, types.int64, weights, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def move(_: Any, state: Any, weights: Any, at: Any, factor: Any, shift: Any, least: Any) -> Any:
    """`state += factor × weights.flat[at:] + shift`, and `least[g] = min(state[g::groups])`."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        size = context.make_array(state)(context, builder, given[0]).nitems
        groups = context.make_array(least)(context, builder, given[5]).nitems
        scale, offset = (broadcast(builder, value, WORD) for value in given[3:5])
        lowest = cgutils.alloca_once(builder, _SINGLES)
        with cgutils.for_range_slice(builder, INTEGER(0), groups, INTEGER(WORD)) as (g, _):
            builder.store(_SINGLES([float("inf")] * WORD), lowest)
            with cgutils.for_range_slice(builder, g, size, groups) as (h, _):
                target = pointer_at(context, builder, state, given[0], h, _SINGLES)
                row = pointer_at(
                    context, builder, weights, given[1], builder.add(given[2], h), _SINGLES
                )
                change = builder.fadd(builder.fmul(scale, builder.load(row, align=4)), offset)
                moved = builder.fadd(builder.load(target, align=4), change)
                builder.store(moved, target, align=4)
                old = builder.load(lowest)
                builder.store(
                    builder.select(builder.fcmp_ordered("<", moved, old), moved, old), lowest
                )
            result = pointer_at(context, builder, least, given[5], g, _SINGLES)
            builder.store(builder.load(lowest), result, align=4)

    return types.void(state, weights, types.int64, types.float32, types.float32, least), generate


@intrinsic  # type: ignore[untyped-decorator]
def within(_: Any, values: Any, start: Any, bound: Any) -> Any:
    """A bit for each of `values[start:][:WORD]` that is at most the bound."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        row = builder.load(
            pointer_at(context, builder, values, given[0], given[1], _SINGLES), align=4
        )
        inside = builder.fcmp_ordered("<=", row, broadcast(builder, given[2], WORD))
        return builder.bitcast(inside, INTEGER)

    return types.int64(values, types.int64, types.float32), generate
