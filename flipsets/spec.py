"""The base of everything that a user states, validated alike from TOML and from Python."""

import math
import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from flipsets.errors import FlipsetsError, ProblemError, suggest

_TOP_LEVEL = ("approve", "max_changes", "interventions", "special")


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise ValueError(f"expected a number, got {value!r}")
    # By way of text, a float32 keeps its own short decimal, and a huge int becomes infinite.
    number = float(str(value)) if isinstance(value, int | np.floating) else float(value)
    if not math.isfinite(number):
        raise ValueError(f"expected a finite number, got {value!r}")
    return number + 0.0


def _not_negative(value: float | str) -> float | str:
    if not isinstance(value, str) and value < 0:
        raise ValueError(f"expected 0 or more, got {show(value)}")
    return value


def _number_or_text(value: Any) -> float | str:
    if isinstance(value, str):
        return str(value)
    return float(value) if isinstance(value, bool | np.bool_) else _number(value)


def _whole(value: Any) -> int:
    if not (number := _number(value)).is_integer() or number < 0:
        raise ValueError(f"expected a whole number, 0 or more, got {value!r}")
    return int(number)


Number = Annotated[float, BeforeValidator(_number)]
NonNegative = Annotated[Number, AfterValidator(_not_negative)]
Whole = Annotated[int, BeforeValidator(_whole)]
#: A number or a text level; also a number or an expression in today's values.
Value = Annotated[float | str, BeforeValidator(_number_or_text)]
Limit = Annotated[Value, AfterValidator(_not_negative)]


def show(value: float | str | None) -> str:
    """A value as a person would write it: 10, not 10.0."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return str(value)


class Spec(BaseModel):
    """An immutable table of settings. A mistake raises `ProblemError`, in one line."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=False)

    def __init__(self, /, **settings: Any) -> None:
        for key in settings:
            if key in _TOP_LEVEL and key not in type(self).model_fields:
                raise ProblemError(f"{key} is a top-level key; in a file, put it above the first [table]")
            if key not in type(self).model_fields:
                raise ProblemError(f"unknown key {key!r}; {suggest(key, type(self).model_fields)}")
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise ProblemError(_first_fault(error)) from None

    @classmethod
    def at(cls, place: str, table: Any) -> Self:
        """Validate a table, naming its place in any error."""
        if isinstance(table, cls):
            return table
        if not isinstance(table, Mapping):
            raise ProblemError(f"{place}: expected a table of settings, got {table!r}")
        try:
            return cls(**{str(key): value for key, value in table.items()})
        except FlipsetsError as error:
            raise ProblemError(f"{place}: {error}") from None

    def stated(self) -> dict[str, Any]:
        """The settings that differ from their defaults, as JSON."""
        return self.model_dump(mode="json", exclude_defaults=True)


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(part for part in fault["loc"] if isinstance(part, str) and part.isidentifier())
    if fault["type"] == "missing":
        return f"{key} is required"
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    else:
        message = f"{fault['msg'].replace('Input should be', 'expected')}, got {fault['input']!r}"
    return f"{key}: {message}" if key else message
