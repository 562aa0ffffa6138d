"""Eight floats at a time, for compiled code. Numba does not vectorise loops as short as the search's."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
ALL_LANES = 2**LANES - 1
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(result: Any, generate: Callable[..., Any]) -> Any:
    """An intrinsic of two arguments, which `generate(builder, left, right)` emits; a number fills all lanes."""

    def typer(_: Any, left: Any, right: Any) -> Any:
        kinds = [kind if kind == _lanes else types.float64 for kind in (left, right)]
        return result(*kinds), lambda context, builder, _, values: generate(
            builder, *(_spread(builder, x) for x in values)
        )

    return intrinsic(typer)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    single = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], table, values[1:3])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """table[row, column : column + LANES], which must exist."""
    return _lanes(table, types.intp, types.intp), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(table, types.intp, types.intp, lanes), generate


def _lesser(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@intrinsic  # type: ignore[untyped-decorator]
def least_of(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,) = values
        for distance in (4, 2, 1):
            swap = ir.VectorType(ir.IntType(32), LANES)([lane ^ distance for lane in range(LANES)])
            vector = _lesser(builder, vector, builder.shuffle_vector(vector, vector, swap))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(lanes), generate


#: The lesser of two in each lane; and a bit for each lane in which the left is the greater.
lesser = _operation(_lanes, _lesser)
exceeds = _operation(
    types.uint8, lambda builder, a, b: builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
)


def _define(symbol: Any, instruction: str) -> None:
    apply = _operation(_lanes, lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(symbol)(lambda left, right: (lambda left, right: apply(left, right)) if left == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
