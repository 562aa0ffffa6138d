"""Following a user's function exactly, by running it on a stand-in that records each operation."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from flipsets.errors import ModelError
from flipsets.floats import below
from flipsets.loaders.columns import Column
from flipsets.loaders.pieces import step_curve
from flipsets.models import UNDEFINED, Curve


def _from(start: float, function: str, at_start: float) -> Curve:
    """A function that NumPy makes NaN below `start`."""
    return Curve((start,), (math.nan, 0.0), (0.0, 1.0), function, {start: at_start}, math.nan)


_UNARY = {
    **{name: _from(0.0, name, UNDEFINED) for name in ("log", "log2", "log10")},
    "log1p": _from(-1.0, "log1p", UNDEFINED),
    "sqrt": _from(0.0, "sqrt", 0.0),
    **{name: Curve(function=name, missing=math.nan) for name in ("square", "cube")},
    "absolute": Curve((0.0,), (0.0, 0.0), (-1.0, 1.0), missing=math.nan),
    "negative": Curve(slopes=(-1.0,), missing=math.nan),
    "isnan": step_curve([], [0.0], missing=1.0),
}
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")


def operate(ufunc: np.ufunc, column: Column, constant: float | None = None, swapped: bool = False) -> Column:
    """ufunc(column), ufunc(column, constant) or, if `swapped`, ufunc(constant, column)."""
    name = ufunc.__name__
    if constant is None:
        if name in _UNARY:
            return column.then(_UNARY[name], ufunc)
        if name == "exp":  # beyond 80 it overflows the float32 that trees read
            return column.within(-math.inf, 80.0).then(Curve(function="exp", missing=math.nan), ufunc)
        raise ModelError(f"the function {name} is not supported")

    def operation(x: Any) -> Any:
        return ufunc(constant, x) if swapped else ufunc(x, constant)

    sign = -1.0 if swapped else 1.0
    lines = {"add": (1.0, constant), "subtract": (sign, -sign * constant), "multiply": (constant, 0.0)}
    if name in lines:
        return column.affine(*lines[name], operation)
    if name == "divide" and constant and not swapped:
        return column.affine(1 / constant, 0.0, operation)
    if name in ("minimum", "maximum"):
        return column.clip(None, constant) if name == "minimum" else column.clip(constant, None)
    if name == "power" and not swapped and constant in (0.5, 1, 2, 3):
        return (
            column
            if constant == 1
            else column.then(_UNARY[{0.5: "sqrt", 2: "square", 3: "cube"}[constant]], lambda x: x**constant)
        )
    if name in _COMPARISONS:
        return column.then(step_curve([below(constant), constant], [0.0] * 3), operation)
    raise ModelError(f"the operation {name} with {constant:g} is not supported")


class Traced(NDArrayOperatorsMixin):
    """Stands in for an array or a frame. It allows only what treats each column apart."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.traced = list(columns)

    def _each(self, change: Callable[..., Column], *arguments: Any) -> "Traced":
        spread = [np.broadcast_to(np.asarray(argument, object), len(self.traced)) for argument in arguments]
        return Traced([change(*parts) for parts in zip(self.traced, *spread, strict=True)])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        others = [operand for operand in operands if not isinstance(operand, Traced)]
        if method != "__call__" or keywords or len(others) != len(operands) - 1:
            raise ModelError(f"the operation {ufunc.__name__} joins several values, which is not supported")
        swapped = operands[0] is not self
        return self._each(partial(operate, ufunc, swapped=swapped), *(np.asarray(o, float) for o in others))

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function is np.clip:
            return self.clip(*arguments[1:], **keywords)
        raise ModelError(f"the function {function.__name__} is not supported")

    def __array__(self, *arguments: Any, **keywords: Any) -> Any:
        raise ModelError("it needs the values themselves")

    def __bool__(self) -> bool:
        raise ModelError("it branches on the values")

    def clip(self, lower: Any = None, upper: Any = None, **named: Any) -> "Traced":
        """With the keywords of both pandas and NumPy."""
        if others := named.keys() - {"a_min", "a_max", "min", "max", "axis"}:
            raise ModelError(f"clip with {min(others)}= is not supported: return the result of a plain clip")
        lower = named.get("a_min", named.get("min", lower))
        upper = named.get("a_max", named.get("max", upper))
        return self._each(Column.clip, lower, upper)

    def fillna(self, value: float) -> "Traced":
        return self._each(Column.fill, value)

    def astype(self, kind: Any) -> "Traced":
        whole = all(
            isinstance(c.shape, Curve) and c.shape.is_step and set(c.shape.offsets) <= {0, 1}
            for c in self.traced
        )
        if np.dtype(kind) != float and not (whole and np.dtype(kind).kind in "iuf"):
            raise ModelError(f"the cast to {np.dtype(kind)} is not supported")
        return self

    def copy(self) -> "Traced":
        return self


def trace(what: str, function: Callable[[], Any]) -> list[Column]:
    """The columns that a function of `Traced` values returns."""
    try:
        result = function()
        if isinstance(result, Traced):
            return result.traced
        reason = "its result is not a function of each column alone"
    except Exception as error:  # whatever a user's function raises on the stand-in, it cannot be followed
        reason = str(error.__cause__ or error).partition("\n")[0].replace("'Traced' object", "a plain column")
    raise ModelError(f"{what} cannot be read exactly: {reason}")
