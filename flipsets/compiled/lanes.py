"""Eight floats at a time, for compiled code. Numba does not vectorise loops as short as the search's.

Lanes take `+`, `-`, `*` and `/`. Wherever a number stands for lanes, it fills them all.
"""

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
_SHUFFLE = ir.VectorType(ir.IntType(32), LANES)
_FIRST = ir.IntType(32)(0)

#: The type of lanes, in annotations.
Lanes = Any


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    single = builder.insert_element(_VECTOR(None), value, _FIRST)
    return builder.shuffle_vector(single, single, _SHUFFLE(None))


def _typed(result: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and the code of an intrinsic, which `emit(builder, *lanes)` writes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    return result(*(kind if kind == _lanes else types.float64 for kind in kinds)), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], table, values[1:3])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """table[row, column : column + LANES], which must exist."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _lanes(table, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.none(table, types.intp, types.intp, lanes), generate


def _if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@intrinsic  # type: ignore[untyped-decorator]
def filled(_: Any, number: Any) -> Any:
    return _typed(_lanes, (number,), lambda builder, lanes: lanes)


@intrinsic  # type: ignore[untyped-decorator]
def counting(_: Any, first: Any) -> Any:
    """first, first + 1, ..."""
    return _typed(
        _lanes, (first,), lambda builder, lanes: builder.fadd(lanes, _VECTOR([*map(float, range(LANES))]))
    )


@intrinsic  # type: ignore[untyped-decorator]
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if left < right else otherwise`."""
    return _typed(_lanes, (left, right, then, otherwise), _if_less)


@intrinsic  # type: ignore[untyped-decorator]
def lesser(_: Any, left: Any, right: Any) -> Any:
    return _typed(_lanes, (left, right), lambda builder, a, b: _if_less(builder, a, b, a, b))


@intrinsic  # type: ignore[untyped-decorator]
def exceeds(_: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which the left is the greater."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))

    return _typed(types.uint8, (left, right), emit)


@intrinsic  # type: ignore[untyped-decorator]
def least_of(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        for distance in (4, 2, 1):
            other = builder.shuffle_vector(
                vector, vector, _SHUFFLE([lane ^ distance for lane in range(LANES)])
            )
            vector = _if_less(builder, vector, other, vector, other)
        return builder.extract_element(vector, _FIRST)

    return _typed(types.float64, (lanes,), emit)


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic  # type: ignore[untyped-decorator]
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _typed(_lanes, (left, right), lambda builder, a, b: getattr(builder, instruction)(a, b))

    overload(symbol)(lambda left, right: (lambda left, right: apply(left, right)) if left == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
