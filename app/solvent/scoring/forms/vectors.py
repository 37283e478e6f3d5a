"""Passes over long rows of doubles, in the widest vectors that the processor has.

Sums run in a fixed order, so no result depends on the batch. These are compiled into other files'
kernels, whose caches do not notice a change here.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solvent.kernels import kernel
from solvent.scoring.forms.bitsets import vector_at

STRIDE = 16
"""Rows are padded to a multiple of this."""
_ROW = ir.VectorType(ir.DoubleType(), STRIDE)
WORD = 64
"""Rows of singles are padded to a multiple of this: the bits of an integer."""
_SINGLES = ir.VectorType(ir.FloatType(), WORD)
_WHOLE = ir.IntType(64)


@kernel
def aligned(size: int, kind: Any) -> Any:
    """Zeros that start on a cache line, since a vector that straddles two takes twice as long."""
    memory = np.zeros(size + 16, kind)
    skip = -np.int64(memory.ctypes.data) % 64 // memory.itemsize
    return memory[skip : skip + size]


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), list(values))


def _every(builder: Any, value: Any) -> Any:
    one = builder.insert_element(_SINGLES(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, _indices([0] * WORD))


@intrinsic  # type: ignore[untyped-decorator]
def multiply_and_weigh(_: Any, state: Any, factors: Any, at: Any, weights: Any, start: Any) -> Any:
    """`state *= factors.flat[at:]`, and return `state @ weights.flat[start:]`."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        size = context.make_array(state)(context, builder, given[0]).nitems
        sums = cgutils.alloca_once_value(builder, _ROW(None))
        with cgutils.for_range_slice(builder, _WHOLE(0), size, _WHOLE(STRIDE)) as (h, _):
            target = vector_at(context, builder, state, given[0], h, _ROW)
            factor = vector_at(context, builder, factors, given[1], builder.add(given[2], h), _ROW)
            weight = vector_at(context, builder, weights, given[3], builder.add(given[4], h), _ROW)
            product = builder.fmul(builder.load(target, align=8), builder.load(factor, align=8))
            builder.store(product, target, align=8)
            term = builder.fmul(product, builder.load(weight, align=8))
            builder.store(builder.fadd(builder.load(sums), term), sums)
        total = builder.load(sums)
        while (half := total.type.count // 2) > 0:
            low, high = (_indices(range(k, k + half)) for k in (0, half))
            total = builder.fadd(*(builder.shuffle_vector(total, total, p) for p in (low, high)))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(state, factors, types.int64, weights, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def move(_: Any, state: Any, weights: Any, at: Any, factor: Any, shift: Any, least: Any) -> Any:
    """`state += factor × weights.flat[at:] + shift`, and `least[g] = min(state[g::groups])`."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> None:
        size = context.make_array(state)(context, builder, given[0]).nitems
        groups = context.make_array(least)(context, builder, given[5]).nitems
        scale, offset = _every(builder, given[3]), _every(builder, given[4])
        lowest = cgutils.alloca_once(builder, _SINGLES)
        with cgutils.for_range_slice(builder, _WHOLE(0), groups, _WHOLE(WORD)) as (g, _):
            builder.store(_SINGLES([float("inf")] * WORD), lowest)
            with cgutils.for_range_slice(builder, g, size, groups) as (h, _):
                target = vector_at(context, builder, state, given[0], h, _SINGLES)
                row = vector_at(
                    context, builder, weights, given[1], builder.add(given[2], h), _SINGLES
                )
                change = builder.fadd(builder.fmul(scale, builder.load(row, align=4)), offset)
                moved = builder.fadd(builder.load(target, align=4), change)
                builder.store(moved, target, align=4)
                old = builder.load(lowest)
                builder.store(
                    builder.select(builder.fcmp_ordered("<", moved, old), moved, old), lowest
                )
            result = vector_at(context, builder, least, given[5], g, _SINGLES)
            builder.store(builder.load(lowest), result, align=4)

    return types.void(state, weights, types.int64, types.float32, types.float32, least), generate


@intrinsic  # type: ignore[untyped-decorator]
def within(_: Any, values: Any, start: Any, bound: Any) -> Any:
    """A bit for each of `values[start:][:WORD]` that is at most the bound."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        row = builder.load(
            vector_at(context, builder, values, given[0], given[1], _SINGLES), align=4
        )
        inside = builder.fcmp_ordered("<=", row, _every(builder, given[2]))
        return builder.bitcast(inside, _WHOLE)

    return types.int64(values, types.int64, types.float32), generate
