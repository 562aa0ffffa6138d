"""The action set: everything that a person can and cannot do."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

from flipsets import limits
from flipsets.actions.expressions import Reference
from flipsets.actions.features import Feature
from flipsets.actions.rules import Effect, Rule, Time, amount_references
from flipsets.errors import FlipsetsError, ProblemError
from flipsets.spec import Spec, Value, Whole

AMOUNTS = ("max_increase", "max_decrease", "drift", "max_increase_per_period", "max_decrease_per_period")
_UNLISTED = Feature()


class Settings(Spec):
    """The top-level keys of a problem file that belong to the action set."""

    max_changes: Whole | None = None
    special: tuple[Value, ...] = ()
    interventions: Literal["additive", "structural"] = "additive"


@dataclass(frozen=True, init=False)
class ActionSet:
    """Features, rules, effects and time. Each part may be an object or the table that a problem file holds."""

    features: Mapping[str, Feature]
    rules: tuple[Rule, ...]
    effects: tuple[Effect, ...]
    time: Time | None
    max_changes: int | None
    special: tuple[float | str, ...]
    interventions: Literal["additive", "structural"]

    def __init__(
        self,
        features: Mapping[str, Feature | Mapping[str, Any]] | None = None,
        *,
        rules: Iterable[Rule | Mapping[str, Any]] = (),
        effects: Iterable[Effect | Mapping[str, Any]] = (),
        time: Time | Mapping[str, Any] | None = None,
        max_changes: int | None = None,
        special: Any = (),
        interventions: Literal["additive", "structural"] = "additive",
    ) -> None:
        if not isinstance(features, Mapping | None):
            raise ProblemError("features: expected a table for each feature, such as [features.income]")
        for key, entries in (("rules", rules), ("effects", effects)):
            if isinstance(entries, str | Mapping) or not isinstance(entries, Iterable):
                raise ProblemError(
                    f"{key}: expected a list of tables; in TOML, write [[{key}]] with two brackets"
                )
        rules, effects = list(rules), list(effects)
        limits.check_limit("features", len(features or ()), limits.FEATURES)
        limits.check_limit("rules and effects", len(rules) + len(effects), limits.RULES)
        parts = {
            "features": {
                name: Feature.at(f"features.{name}", entry) for name, entry in (features or {}).items()
            },
            "rules": tuple(Rule.at(f"rules[{i}]", rule) for i, rule in enumerate(rules, 1)),
            "effects": tuple(Effect.at(f"effects[{i}]", effect) for i, effect in enumerate(effects, 1)),
            "time": None if time is None else Time.at("time", time),
            **dict(Settings(max_changes=max_changes, special=special, interventions=interventions)),
        }
        self.__dict__.update(parts)
        self._check_features()
        self._check_effects()

    def __getitem__(self, name: str) -> Feature:
        """A feature's entry; one that is not listed has the defaults, and cannot be acted on."""
        if self.time and name == self.time.name:
            return self._waiting(self.time)
        return self.features.get(name, _UNLISTED)

    @property
    def actionable(self) -> tuple[str, ...]:
        """The features that can be acted on, with waiting last."""
        waiting = [self.time.name] if self.time else []
        return (*(name for name, feature in self.features.items() if feature.can_act), *waiting)

    @property
    def all_effects(self) -> tuple[Effect, ...]:
        """The stated effects, and those of waiting."""
        drifts = [
            Effect(source=self.time.name, target=name, per_unit=feature.drift)
            for name, feature in self.features.items()
            if self.time and feature.drift is not None
        ]
        return (*self.effects, *drifts)

    def special_codes(self, name: str) -> tuple[float | str, ...]:
        """A feature's own list of codes replaces the top-level one. Levers and ratios have none."""
        feature = self[name]
        if feature.start is not None or feature.ratio:
            return ()
        return self.special if feature.special is None else feature.special

    def references(self) -> Iterator[tuple[str, Reference]]:
        """Every mention of a feature, with its place."""
        for name, feature in self.features.items():
            for key in AMOUNTS:
                yield from ((f"features.{name}.{key}", r) for r in amount_references(getattr(feature, key)))
            yield from ((f"features.{name}.ratio", Reference("final", part)) for part in feature.ratio or ())
        for i, rule in enumerate(self.rules, 1):
            yield from ((f"rules[{i}]", reference) for reference in rule.references())
        for i, effect in enumerate(self.effects, 1):
            ends = (Reference("final", effect.source), Reference("final", effect.target))
            yield from ((f"effects[{i}]", r) for r in (*ends, *amount_references(effect.per_unit)))

    def replace(self, **parts: Any) -> "ActionSet":
        """A copy with some parts replaced, validated afresh."""
        return ActionSet(**{**{key: getattr(self, key) for key in self.__dataclass_fields__}, **parts})

    def stated(self) -> dict[str, Any]:
        """The action set in the keys of a problem file."""
        return {
            "features": {name: feature.stated() for name, feature in self.features.items()},
            "rules": [rule.stated() for rule in self.rules],
            "effects": [effect.stated() for effect in self.effects],
            "time": self.time and self.time.model_dump(),
            "max_changes": self.max_changes,
            "special": list(self.special),
            "interventions": self.interventions,
        }

    @staticmethod
    def _waiting(time: Time) -> Feature:
        lever = {"type": "integer", "min": 0, "max": time.horizon, "start": 0, "label": "Waiting time"}
        return Feature.at("time", {**lever, "cost": "l1", "scale": 1, "weight": time.cost, "unit": time.unit})

    def _check_features(self) -> None:
        if self.time and self.time.name in self.features:
            raise ProblemError(f"time: {self.time.name!r} is also a feature; set time.name to another name")
        for name, feature in self.features.items():
            for key in AMOUNTS:
                try:
                    list(amount_references(getattr(feature, key)))
                except FlipsetsError as error:
                    raise ProblemError(f"features.{name}.{key}: {error}") from None
                if key.endswith("period") and not self.time and getattr(feature, key) is not None:
                    raise ProblemError(f"features.{name}.{key} needs a horizon; add a [time] table")
            if feature.when_missing and feature.when_missing.to in self.special_codes(name):
                raise ProblemError(
                    f"features.{name}.when_missing: a special code is never the target of an action"
                )

    def _check_effects(self) -> None:
        causes: dict[str, list[str]] = {name: list(f.ratio) for name, f in self.features.items() if f.ratio}
        for effect in self.all_effects:
            target, place = self[effect.target], f"the effect of {effect.source} on {effect.target}"
            if target.immutable:
                raise ProblemError(
                    f"{place}: {effect.target} is immutable; use actionable = false to let effects move it"
                )
            if (
                target.ratio
                or target.type in ("ordinal", "category")
                or (self.time and effect.target == self.time.name)
            ):
                raise ProblemError(f"{place}: an effect can only move a number, not a level, a ratio or time")
            if self.interventions == "structural" and target.can_act and target.is_continuous:
                raise ProblemError(
                    f"features.{effect.target}: the target of a structural effect needs a step"
                )
            causes.setdefault(effect.target, []).append(effect.source)
        try:
            TopologicalSorter(causes).prepare()
        except CycleError as error:
            raise ProblemError(
                f"effects form a cycle: {' -> '.join(error.args[1])}; remove one of them"
            ) from None
