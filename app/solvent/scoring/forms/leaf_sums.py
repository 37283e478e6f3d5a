"""The sums of `leaf_shap`, in vectors of doubles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from solvent.simd import INTEGER, broadcast, pointer_at

WIDE = 8
"""The doubles in a vector."""
GROUP = 8
"""The leaves whose credits are added to a row together."""
_VECTOR = ir.VectorType(ir.DoubleType(), WIDE)
_SUM = ir.VectorType(ir.DoubleType(), 2 * WIDE)


@intrinsic  # type: ignore[untyped-decorator]
def zeroed_sum(_: Any) -> Any:
    """Two vectors' worth of sums, which stay in registers."""

    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        total = cgutils.alloca_once(builder, _SUM)
        builder.store(_SUM(None), total)
        return builder.bitcast(total, context.get_value_type(signature.return_type))

    return types.voidptr(), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_where(_: Any, total: Any, bits: Any, value: Any) -> Any:
    """`total[k] += value`, for each bit `k` that is set."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        target, count = builder.bitcast(arguments[0], _SUM.as_pointer()), _SUM.count
        low = builder.trunc(arguments[1], ir.IntType(count))
        chosen = builder.bitcast(low, ir.VectorType(ir.IntType(1), count))
        every = broadcast(builder, arguments[2], count)
        before = builder.load(target)
        builder.store(builder.select(chosen, builder.fadd(before, every), before), target)

    return types.void(total, types.int64, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_sum(_: Any, total: Any, array: Any, start: Any) -> Any:
    """Copy the sums into the array, from `start`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        sums = builder.load(builder.bitcast(arguments[0], _SUM.as_pointer()))
        builder.store(
            sums, pointer_at(context, builder, array, arguments[1], arguments[2], _SUM), align=8
        )

    return types.void(total, array, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_group(_: Any, sums: Any, at: Any, rows: Any, lane: Any, places: Any, r: Any) -> Any:
    """To the vector of `sums` that starts `at`, add those of `rows` from `places[:, r] + lane`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        table = context.make_array(places)(context, builder, arguments[4])
        stride = builder.extract_value(table.shape, 1)
        target = pointer_at(context, builder, sums, arguments[0], arguments[1], _VECTOR)
        total = builder.load(target, align=8)
        for member in range(GROUP):
            index = builder.add(builder.mul(stride, INTEGER(member)), arguments[5])
            place = builder.zext(builder.load(builder.gep(table.data, [index])), INTEGER)
            start = builder.add(place, arguments[3])
            added = pointer_at(context, builder, rows, arguments[2], start, _VECTOR)
            total = builder.fadd(total, builder.load(added, align=8))
        builder.store(total, target, align=8)

    return types.void(sums, types.int64, rows, types.int64, places, types.int64), generate
