"""For kernels that use instructions, on bits and on vectors, which Numba does not find itself."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solvent.kernels import kernel

CACHE_LINE = 64
INTEGER = ir.IntType(64)


@kernel
def aligned(size: int, kind: Any) -> Any:
    """An empty array that starts on a cache line: a vector across two takes twice as long."""
    memory = np.empty(size + CACHE_LINE // 4, kind)
    skip = -np.int64(memory.ctypes.data) % CACHE_LINE // memory.itemsize
    return memory[skip : skip + size]


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set; 64 if none is."""

    def generate(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.cttz(given[0], cgutils.false_bit)

    return types.int64(types.int64), generate


def pointer_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, shape: Any) -> Any:
    """For an intrinsic: to a vector of this shape, at a flat index of an array of this kind."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index], inbounds=True), shape.as_pointer())


def shuffled(builder: Any, one: Any, other: Any, lanes: Iterable[int]) -> Any:
    """For an intrinsic: these lanes of two vectors that are laid end to end."""
    chosen = list(lanes)
    return builder.shuffle_vector(one, other, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


def broadcast(builder: Any, value: Any, count: int) -> Any:
    """For an intrinsic: a vector with this value in each lane."""
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return shuffled(builder, one, one, [0] * count)
