"""A model: inputs, a form that turns them into a score, and what the score means."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from flipsets.arrays import Floats
from flipsets.errors import ModelError
from flipsets.models.forms import Additive, Form
from flipsets.models.inputs import UNDEFINED, Curve, Input, Levels
from flipsets.models.scorecards import ReasonCodes, SpecialBin, bind_special_codes

Quantity = Literal["score", "probability", "class"]
Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Link:
    """The monotone map from a score to the probability of the second class.

    `kind` is applied to `scale * score + shift`, in `precision`; `knots`, if any, are then interpolated.
    `platt`, if any, is the (a, b) of a last step, logistic(a * value + b).
    """

    kind: Literal["logit", "probit", "identity"] = "logit"
    scale: float = 1.0
    shift: float = 0.0
    knots: tuple[tuple[float, float], ...] = ()
    precision: Literal["float32", "float64"] = "float64"
    platt: tuple[float, float] | None = None

    def __call__(self, score: float) -> float:
        number = np.dtype(self.precision).type
        with np.errstate(over="ignore"):
            value: Any = number(self.scale * score + self.shift)
            if self.kind == "logit":
                value = number(1) / (number(1) + number(np.exp(-np.float64(value))))
            elif self.kind == "probit":
                value = 0.5 * math.erfc(-value / math.sqrt(2))
        if self.platt:
            return Link("logit", *self.platt)(float(value))
        if self.knots:
            scores, probabilities = zip(*self.knots, strict=True)
            return float(np.interp(value, scores, probabilities))
        return float(value)


@dataclass(frozen=True)
class Classes:
    """The two labels, as text. The second is predicted when `quantity > cutoff`, or at it if `at_tie`."""

    labels: tuple[str, str] = ("0", "1")
    quantity: Literal["score", "probability"] = "score"
    cutoff: float = 0.0
    at_tie: bool = False


#: The class that is more likely, and the first at a tie.
MORE_LIKELY = Classes(quantity="probability", cutoff=0.5)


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
    `stand_ins` has, by feature and as text, the levels or codes that stand for a missing value, such as an imputer's.
    """

    inputs: tuple[Input, ...]
    form: Form
    link: Link | None = field(default_factory=Link)
    classes: Classes | None = field(default_factory=Classes)
    noise: float = 0.0
    source: str = "inline"
    original: Original | None = field(default=None, repr=False)
    special_bins: Mapping[str, SpecialBin] = field(default_factory=dict)
    reason_codes: ReasonCodes | None = None
    stand_ins: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.feature for item in self.inputs))

    def for_special_codes(self, declared: Mapping[str, tuple[float, ...]]) -> "Model":
        """This model, given each feature's declared special codes."""
        if not self.special_bins:
            return self
        inputs, bins = bind_special_codes(self.inputs, self.special_bins, declared)
        return replace(self, inputs=inputs, special_bins=bins)

    def inputs_of(self, columns: Columns) -> Floats:
        """One array row per input, for raw columns as `Original.predict` takes them."""
        return np.array([item.transform(columns[item.feature]) for item in self.inputs])

    def score(self, columns: Columns) -> Floats:
        """The score of each row of raw columns; NaN where the model rejects the row."""
        inputs = self.inputs_of(columns)
        rejected = inputs == UNDEFINED
        return np.where(rejected.any(axis=0), np.nan, self.form(np.where(rejected, 0.0, inputs)))

    def ranked_reasons(self, columns: Columns) -> list[list[tuple[str, float]]]:
        """For each row, the scorecard's own reason codes with their points, most points first.

        Points of one code add up, ties keep the scorecard's order, and a code needs points to be listed.
        """
        inputs, reasons = self.inputs_of(columns), self.reason_codes
        if reasons is None:
            return [[] for _ in inputs.T]
        valid = np.isfinite(inputs).all(axis=0)
        totals = np.zeros((inputs.shape[1], len(reasons.codes)))
        for part in reasons.characteristics:
            chosen = part.code(columns[self.inputs[part.input].feature])
            gain = np.where(valid, inputs[part.input] - part.baseline, 0.0)
            totals += (chosen[:, None] == np.arange(len(reasons.codes))) * gain[:, None]
        totals = np.round(totals if reasons.above else -totals, 10)  # so that equal decimals tie
        return [
            [(reasons.codes[k], float(row[k])) for k in np.argsort(-row, kind="stable") if row[k] > 0]
            for row in totals
        ]

    def save(self, path: str | Path) -> None:
        """Write the project's own JSON form, which a problem file can name."""
        from flipsets.models.storage import model_to_json

        Path(path).write_text(json.dumps(model_to_json(self), allow_nan=False) + "\n", encoding="utf-8")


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
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.number)
        or not -1e300 < value < 1e300
    ):
        raise ModelError(f"model.{place}: expected a finite number, got {value!r}")
    return float(str(value))
