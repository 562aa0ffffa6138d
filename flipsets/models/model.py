"""A model: inputs, a form that turns them into a score, and what the score means."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from flipsets.errors import ModelError
from flipsets.models.forms import Additive, Form
from flipsets.models.inputs import Curve, Input, Levels

Quantity = Literal["score", "probability", "class"]


@dataclass(frozen=True)
class Link:
    """The monotone map from a score to the probability of the second class.

    `kind` is applied to `scale * score + shift`, in `precision`; `knots`, if any, are then interpolated.
    """

    kind: Literal["logit", "probit", "identity"] = "logit"
    scale: float = 1.0
    shift: float = 0.0
    knots: tuple[tuple[float, float], ...] = ()
    precision: Literal["float32", "float64"] = "float64"

    def __call__(self, score: float) -> float:
        number = np.dtype(self.precision).type
        with np.errstate(over="ignore"):
            value = number(self.scale * score + self.shift)
            if self.kind == "logit":
                value = number(1) / (number(1) + number(np.exp(-np.float64(value))))
            elif self.kind == "probit":
                value = 0.5 * math.erfc(-value / math.sqrt(2))
        return float(np.interp(value, *zip(*self.knots, strict=True)) if self.knots else value)


@dataclass(frozen=True)
class Classes:
    """The two labels, as text. The second is predicted when `quantity > cutoff`, or at it if `at_tie`."""

    labels: tuple[str, str] = ("0", "1")
    quantity: Literal["score", "probability"] = "score"
    cutoff: float = 0.0
    at_tie: bool = False


class Original(Protocol):
    """The library object that a model was read from."""

    def predict(self, quantity: Quantity, columns: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
        """The library's own answer for raw columns; for `class`, 1 for the second label and 0 for the first.

        A numeric column is float64 with NaN for a missing value; a text column holds str and None.
        """


@dataclass(frozen=True, eq=False)
class Model:
    """What every loader returns.

    `noise` bounds the distance from the library's float score to the exact score of an additive model or
    a network: the bound is `noise * (1 + the sum of the absolute values of intercept and inputs)`.
    """

    inputs: tuple[Input, ...]
    form: Form
    link: Link | None = field(default_factory=Link)
    classes: Classes | None = field(default_factory=Classes)
    noise: float = 0.0
    source: str = "inline"
    original: Original | None = field(default=None, repr=False)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.feature for item in self.inputs))

    def for_special_codes(self, declared: Mapping[str, tuple[float, ...]]) -> "Model":
        """This model, given each feature's declared special codes."""
        return self


def linear_model(coefficients: Mapping[str, float | Mapping[str, float]], intercept: float = 0.0) -> Model:
    """An inline model. A coefficient is a number, or the points of each level of a text feature."""
    inputs = [
        Input(
            name,
            Levels({level: _finite(points, f"coefficients.{name}.{level}") for level, points in c.items()}),
        )
        if isinstance(c, Mapping)
        else Input(name, Curve(slopes=(_finite(c, f"coefficients.{name}"),)))
        for name, c in coefficients.items()
    ]
    return Model(tuple(inputs), Additive(_finite(intercept, "intercept")))


def _finite(value: Any, place: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not abs(value) < 1e300:
        raise ModelError(f"model.{place}: expected a finite number, got {value!r}")
    return float(str(value))
