"""The running sums of `tree_shap`, a vector of eight singles per row.

They live on the stack and are only ever touched a whole vector at a time, so for a single row they
stay in a register.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solvent.scoring.forms.tree_walk import BLOCK, LEVELS
from solvent.simd import INTEGER, broadcast

LANES = LEVELS
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_MASK = ir.VectorType(ir.IntType(32), LANES)


def _row(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(pointer, _VECTOR.as_pointer()), [index], inbounds=True)


@intrinsic  # type: ignore[untyped-decorator]
def zeroed_sums(_: Any) -> Any:
    """Sums for a block of rows."""

    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        sums = cgutils.alloca_once(builder, _VECTOR, BLOCK)
        cgutils.memset(builder, sums, INTEGER(BLOCK * LANES * 4), 0)
        return builder.bitcast(sums, context.get_value_type(signature.return_type))

    return types.voidptr(), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_row(_: Any, sums: Any, r: Any, tables: Any, row: Any) -> Any:
    """`sums[r] += tables[row]`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        target = _row(builder, *arguments[:2])
        data = context.make_array(tables)(context, builder, arguments[2]).data
        added = builder.load(_row(builder, data, arguments[3]), align=4)
        builder.store(builder.fadd(builder.load(target), added), target)

    return types.void(sums, types.int64, tables, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def take_lane(_: Any, sums: Any, r: Any, lane: Any) -> Any:
    """Return `sums[r, lane]`, and zero it."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        target = _row(builder, *arguments[:2])
        row = builder.load(target)
        lanes = broadcast(builder, arguments[2], LANES)
        others = builder.icmp_signed("!=", lanes, _MASK(list(range(LANES))))
        builder.store(builder.select(others, row, _VECTOR(None)), target)
        return builder.extract_element(row, arguments[2])

    return types.float32(sums, types.int64, types.int32), generate
