"""What one feature is, and what a person can do with it."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)

from flipsets import limits
from flipsets.spec import Limit, NonNegative, Number, Spec, Value, show

CostType = Literal["l1", "l2", "count", "total_percentile", "max_percentile", "log_percentile"]

CostCurve = tuple[tuple[float, float], ...]


#: What a stored problem holds in place of a Python cost function.
STORED_FUNCTION = "python function"

_MOVES = (
    *("min", "max", "step", "direction", "max_increase", "max_decrease", "when_missing"),
    *("max_increase_per_period", "max_decrease_per_period"),
)
_NOT_FOR_LEVELS = {
    "boolean": ("step", "values"),
    "ordinal": ("min", "max", "step"),
    "category": (
        *(key for key in _MOVES if key != "when_missing"),
        "weight_increase",
        "weight_decrease",
        "scale",
    ),
}


def rising(points: Any) -> CostCurve:
    """The points [x, y] of a piecewise-linear curve."""
    curve = TypeAdapter(tuple[tuple[Number, Number], ...]).validate_python(points)
    if len(curve) < 2 or any(a[0] >= b[0] for a, b in pairwise(curve)):
        raise ValueError("expected two or more points [x, y], with x rising")
    return curve


def _costs(costs: Any) -> Any:
    if callable(costs) or (isinstance(costs, str) and costs == STORED_FUNCTION):
        return costs
    if isinstance(costs, Mapping):
        amount = TypeAdapter(NonNegative).validate_python
        return {
            show(key): {show(to): amount(c) for to, c in row.items()}
            if isinstance(row, Mapping)
            else amount(row)
            for key, row in costs.items()
        }
    curve = rising(costs)
    if any(a[1] > b[1] for a, b in pairwise(curve)):
        raise ValueError("a cost curve must not fall: its points are [value, cost accumulated up to it]")
    return curve


Costs = Annotated[
    Any,
    PlainValidator(_costs),
    PlainSerializer(lambda costs: STORED_FUNCTION if callable(costs) else costs),
    WithJsonSchema({"type": ["object", "array"]}),
]


class WhenMissing(Spec):
    """The one move that is open to a person whose value is missing or a special code."""

    to: Value
    cost: NonNegative


class Feature(Spec):
    """One entry of `[features]`. A feature is actionable when it has a `type`, unless it says otherwise."""

    type: Literal["real", "integer", "boolean", "ordinal", "category"] | None = None
    immutable: StrictBool = Field(default=False, description="Nothing moves it, not even an effect.")
    actionable: StrictBool = Field(default=True, description="False: only an effect can move it.")
    min: Number | None = None
    max: Number | None = None
    step: Number | None = None
    values: tuple[Value, ...] | None = Field(default=None, description="The allowed values or levels.")
    direction: Literal["any", "increase", "decrease"] = "any"
    max_increase: Limit | None = None
    max_decrease: Limit | None = None
    domain: tuple[Number, Number] | None = Field(default=None, description="Limits on the final value.")
    special: tuple[Value, ...] | None = Field(default=None, description="Codes that are not amounts.")
    when_missing: WhenMissing | None = None

    weight: NonNegative = 1.0
    weight_increase: NonNegative | None = None
    weight_decrease: NonNegative | None = None
    fixed_cost: NonNegative = 0.0
    cost: CostType | None = Field(default=None, description="This feature's own type of cost.")
    scale: NonNegative | None = Field(default=None, description="This feature's own scale for l1 and l2.")
    costs: Costs = Field(default=None, description="A table of costs by level, or a curve.")

    start: Number | None = Field(default=None, description="Makes a lever, which is no column of the data.")
    ratio: tuple[str, str] | None = Field(default=None, description="Computed as times * first / second.")
    times: Number = 1.0
    drift: Value | None = Field(default=None, description="Change per period of waiting.")
    max_increase_per_period: Limit | None = None
    max_decrease_per_period: Limit | None = None

    label: str | None = None
    unit: str | None = None

    @property
    def can_act(self) -> bool:
        return self.type is not None and self.actionable and not self.immutable

    @property
    def is_continuous(self) -> bool:
        return self.type == "real" and self.step is None and self.values is None

    @property
    def has_text_levels(self) -> bool:
        return bool(self.values and isinstance(self.values[0], str))

    def _given(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) != Feature.model_fields[key].default]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type is None and not self.immutable and self.actionable:
            for key in self._given(*_MOVES, "values", "start", "weight", "fixed_cost", "costs"):
                raise ValueError(f"{key} needs a type: real, integer, boolean, ordinal or category")
        for key in self._given(*_NOT_FOR_LEVELS.get(self.type or "", ())):
            raise ValueError(f"{key} does not apply to a feature of type {self.type}; remove it")
        if self.ratio and (self.can_act or self._given("immutable", "start", "drift", "special")):
            raise ValueError("a ratio moves only with its two parts; give it no type, drift or special codes")
        if self.times != 1 and (self.ratio is None or self.times <= 0):
            raise ValueError(f"times ({show(self.times)}) must be positive, and needs a ratio")
        if self.immutable and self._given("drift", "when_missing"):
            raise ValueError("an immutable feature cannot drift or be filled in; use actionable = false")
        if self.domain and self.domain[0] > self.domain[1]:
            raise ValueError(f"domain starts ({show(self.domain[0])}) above its end ({show(self.domain[1])})")
        if self.scale == 0:
            raise ValueError("scale must be above 0")
        self._check_values()
        self._check_grid()
        return self

    def _check_values(self) -> None:
        if self.values is None:
            if self.can_act and self.type in ("ordinal", "category"):
                raise ValueError(f"a feature of type {self.type} needs its levels: values = [...]")
            return
        limits.check_limit("values", len(self.values), limits.LEVELS)
        if not self.values or len(set(self.values)) < len(self.values):
            raise ValueError("values must list at least one value, each once")
        if len({isinstance(value, str) for value in self.values}) > 1:
            raise ValueError("values mixes text and numbers; use one or the other")
        if self.has_text_levels and self.type in ("real", "integer"):
            raise ValueError(f"values holds text ({self.values[0]!r}); use type = 'ordinal' or 'category'")
        if self.step is not None:
            raise ValueError("give step or values, not both")

    def _check_grid(self) -> None:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({show(self.min)}) is above max ({show(self.max)})")
        if (
            self.can_act
            and None not in (self.min, self.max)
            and (width := (self.max or 0) - (self.min or 0)) > limits.RANGE
        ):
            raise ValueError(
                f"max - min ({width:g}) is past the limit of {limits.RANGE:g}; "
                "narrow the bounds, or use a larger unit"
            )
        if self.step is not None and self.step <= 0:
            raise ValueError(f"step ({show(self.step)}) must be above 0")
        if self.type in ("integer", "boolean"):
            for number in (self.min, self.step, *(self.values or ())):
                if isinstance(number, float) and not number.is_integer():
                    raise ValueError(f"{show(number)} is not a whole number; use type = 'real'")
        if self.type == "boolean" and not {self.min, self.max} <= {None, 0, 1}:
            raise ValueError("a boolean is 0 or 1; use type = 'integer' for other bounds")
        if self.can_act and self.type in ("real", "integer") and self.values is None:
            for key in sorted({"min", "max"} - set(self._given("min", "max"))):
                raise ValueError(f"an actionable number needs finite bounds; {key} is missing")
        if self.is_continuous and self.costs is not None and not isinstance(self.costs, tuple):
            raise ValueError("a table or function of costs needs a step or values; or give costs as a curve")


Points = Annotated[tuple[tuple[Number, Number], ...], BeforeValidator(rising)]
