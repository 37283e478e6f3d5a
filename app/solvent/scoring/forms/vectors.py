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
from solvent.values import Floats

STRIDE = 32
"""Rows are padded to a multiple of this."""
_ROW = ir.VectorType(ir.DoubleType(), STRIDE)
_WHOLE = ir.IntType(64)


@kernel
def aligned(size: int) -> Floats:
    """Zeros that start on a cache line, since a vector that straddles two takes twice as long."""
    memory = np.zeros(size + 8)
    skip = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[skip : skip + size]


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), list(values))


def _every(builder: Any, value: Any) -> Any:
    one = builder.insert_element(_ROW(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, _indices([0] * STRIDE))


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
        lowest = cgutils.alloca_once(builder, _ROW)
        with cgutils.for_range_slice(builder, _WHOLE(0), groups, _WHOLE(STRIDE)) as (g, _):
            builder.store(_ROW([float("inf")] * STRIDE), lowest)
            with cgutils.for_range_slice(builder, g, size, groups) as (h, _):
                target = vector_at(context, builder, state, given[0], h, _ROW)
                row = vector_at(context, builder, weights, given[1], builder.add(given[2], h), _ROW)
                change = builder.fadd(builder.fmul(scale, builder.load(row, align=8)), offset)
                moved = builder.fadd(builder.load(target, align=8), change)
                builder.store(moved, target, align=8)
                old = builder.load(lowest)
                builder.store(
                    builder.select(builder.fcmp_ordered("<", moved, old), moved, old), lowest
                )
            result = vector_at(context, builder, least, given[5], g, _ROW)
            builder.store(builder.load(lowest), result, align=8)

    return types.void(state, weights, types.int64, types.float64, types.float64, least), generate


@intrinsic  # type: ignore[untyped-decorator]
def within(_: Any, values: Any, start: Any, bound: Any) -> Any:
    """A bit for each of `values[start:][:STRIDE]` that is at most the bound."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        row = builder.load(vector_at(context, builder, values, given[0], given[1], _ROW), align=8)
        inside = builder.fcmp_ordered("<=", row, _every(builder, given[2]))
        return builder.zext(builder.bitcast(inside, ir.IntType(STRIDE)), _WHOLE)

    return types.int64(values, types.int64, types.float64), generate
