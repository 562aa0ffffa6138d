"""What ties features together: rules, effects and time."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator, with_config
from typing_extensions import TypedDict

from flipsets.actions.expressions import Reference, parse_amount, parse_comparison, references
from flipsets.actions.features import Points
from flipsets.spec import NonNegative, Number, Spec, Value, Whole, show

Transition = TypedDict("Transition", {"from": tuple[Value, ...], "to": tuple[Value, ...]})
with_config(ConfigDict(extra="forbid"))(Transition)

Conditions = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda text: (text,) if isinstance(text, str) else text, json_schema_input_type=str | list[str]
    ),
]
ENCODINGS = ("one_hot", "at_most_one", "thermometer")


def amount_references(amount: float | str | None) -> Iterator[Reference]:
    if isinstance(amount, str):
        yield from references(parse_amount(amount))


class Rule(Spec):
    """One entry of `[[rules]]`: a requirement, an encoding, or a list of transitions."""

    name: str | None = None
    require: str | None = None
    when: Conditions = Field(default=(), description="The rule applies only if all of these hold.")
    one_hot: tuple[str, ...] | None = None
    at_most_one: tuple[str, ...] | None = None
    thermometer: tuple[str, ...] | None = Field(default=None, description="Lowest level first.")
    features: tuple[str, ...] | None = None
    transitions: tuple[Transition, ...] | None = None
    if_missing: Literal["invalid", "skip"] = "invalid"
    if_broken: Literal["repair", "no_worse"] = "repair"

    @property
    def kind(self) -> str:
        return self._kinds()[0]

    @property
    def members(self) -> tuple[str, ...]:
        """The features of an encoding or of transitions."""
        return self.one_hot or self.at_most_one or self.thermometer or self.features or ()

    @property
    def title(self) -> str:
        """The rule's name, or else the rule itself."""
        if self.name or self.require:
            when = f"when {' and '.join(self.when)}, " if self.when else ""
            return self.name or f"{when}{self.require}"
        return f"{self.kind} of {', '.join(self.members)}"

    def references(self) -> Iterator[Reference]:
        for text in (*self.when, *([self.require] if self.require else [])):
            yield from parse_comparison(text).references()
        yield from (Reference("final", name) for name in self.members)

    def _kinds(self) -> list[str]:
        return [key for key in ("require", *ENCODINGS, "transitions") if getattr(self, key) is not None]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self._kinds()) != 1:
            raise ValueError(
                "a rule has exactly one of require, one_hot, at_most_one, thermometer and transitions"
            )
        if self.require is None and (self.when or self.if_broken != "repair"):
            raise ValueError(f"when and if_broken go with require, not with {self.kind}")
        if (self.features is None) != (self.transitions is None):
            raise ValueError("features and transitions go together")
        if self.require is None and not 0 < len(self.members) == len(set(self.members)):
            raise ValueError(f"{self.kind} must list its features, each once")
        for move in self.transitions or ():
            if not len(move["from"]) == len(move["to"]) == len(self.members):
                raise ValueError(
                    f"each transition needs {len(self.members)} values in from, and as many in to"
                )
        for text in (*self.when, *([] if self.require is None else [self.require])):
            parse_comparison(text)
        return self


def _text_keys(table: Any) -> Any:
    return {show(key): value for key, value in table.items()} if isinstance(table, dict) else table


class Effect(Spec):
    """One entry of `[[effects]]`: what a change of `source` adds to `target`.

    A `curve` or `table` f adds f(final value) - f(today's value), or with `of = "change"`, f(change) - f(0).
    """

    source: str
    target: str
    per_unit: Value | None = None
    curve: Points | None = None
    table: Annotated[dict[str, Number], BeforeValidator(_text_keys)] | None = None
    of: Literal["value", "change"] = "value"
    if_missing: Literal["invalid", "skip"] = "invalid"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(form is not None for form in (self.per_unit, self.curve, self.table)) != 1:
            raise ValueError("an effect has exactly one of per_unit, curve and table")
        if self.of == "change" and self.curve is None:
            raise ValueError('of = "change" goes with a curve')
        list(amount_references(self.per_unit))
        return self


class Time(Spec):
    """The `[time]` table. Waiting becomes a lever called `name`, from 0 to `horizon` whole periods."""

    horizon: Whole
    cost: NonNegative = Field(description="The cost of each period of waiting.")
    unit: str = "month"
    name: str = "wait"
