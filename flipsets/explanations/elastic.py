"""A problem's limits, and the problem restated so that each row can ease limits of its own.

Most limits are made *elastic*: they read an extra column, the easing, which holds 0 where the limit stands as
stated. One restated problem then answers many questions in one batch. The other limits are left out of it instead.
"""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from flipsets.actions import Feature
from flipsets.actions.expressions import parse_comparison
from flipsets.explanations.explanation import Limit, words
from flipsets.explanations.values import real_levels
from flipsets.problem import Problem

_COST_KEYS = ("weight", "weight_increase", "weight_decrease", "fixed_cost", "cost", "scale", "costs")
_INEQUALITY = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|([<>])""")


class Minimise(Enum):
    """What a restated problem's cost counts, unless it is given the name of the one feature whose move does."""

    MOVES = "the sizes of all moves"
    FEATURES = "the number of features acted on"


class _Way(NamedTuple):
    sign: int
    bound: str
    direction: str
    verb: str
    comparative: str


_WAYS = _Way(1, "max", "increase", "rise", "higher"), _Way(-1, "min", "decrease", "fall", "lower")


@dataclass(frozen=True, eq=False)
class Elastic:
    """A limit with the column that eases it, if it has one, and the value there that lifts it altogether."""

    limit: Limit
    column: str | None = None
    lifted: float = 1.0
    sign: int = 0  # of the move that it holds back
    stated: float | None = None
    gradual: bool = False  # its column can also hold an amount by which it is eased


def label(problem: Problem, name: str) -> str:
    return problem.actions[name].label or name


def quantity(feature: Feature, amount: float | str) -> str:
    """The size of a move, in the feature's unit."""
    unit = ("level" if amount == 1 else "levels") if feature.type == "ordinal" else feature.unit
    return f"{words(amount)} {unit}" if unit else words(amount)


class ElasticProblem:
    """`reach` is how far a lifted bound moves out; see `explain_many`."""

    def __init__(self, problem: Problem, reach: float) -> None:
        self.problem, self.reach = problem, reach
        self.limits: dict[str, Elastic] = {}  # by the limit's key
        self._features = {name: self._entry(name, each) for name, each in problem.actions.features.items()}
        self._rules: dict[str, dict[str, Any]] = {}  # by the limit's key
        self._add_rules()
        self._add_domains()
        self._add_settings()

    def restated(self, left_out: Collection[str], firm: Collection[str], cost: Minimise | str) -> Problem:
        """The elastic problem, without the limits in `left_out`, and with the bounds in `firm` as stated."""
        problem = self.problem
        features = self._restated_features(left_out, firm, cost)
        rules = [rule for key, rule in self._rules.items() if key not in left_out]
        # A feature must be mentioned somewhere, even when its only rule is left out.
        named = {name for key, rule in self._rules.items() if key in left_out for name in rule["features"]}
        rules += [{"require": f"changed(`{name}`) <= 1"} for name in sorted(named)]
        changes: dict[str, Any] = {"max_changes": None} if "max_changes" in left_out else {}
        if time := problem.actions.time:
            features.pop(time.name, None)
            periods = max(time.horizon, 1)
            horizon = time.horizon + (math.ceil(self.reach * periods) if "time.horizon" in left_out else 0)
            waiting = float(cost in (Minimise.MOVES, time.name)) / periods
            changes["time"] = time.model_copy(update={"horizon": horizon, "cost": waiting})
        robust = problem.robust.model_copy(update={"models": problem.models[1:]})
        return Problem(
            problem.model,
            problem.actions.replace(features=features, rules=rules, **changes),
            approve=problem.decision.condition,
            cost="count" if cost is Minimise.FEATURES else "l1",
            robust=None if "robust" in left_out else robust,
        )

    def _restated_features(
        self, left_out: Collection[str], firm: Collection[str], cost: Minimise | str
    ) -> dict[str, dict[str, Any]]:
        features = {name: dict(entry) for name, entry in self._features.items()}
        for key in firm:
            features[str(self.limits[key].limit.feature)][key.rpartition(".")[2]] = self.limits[key].stated
        for name, entry in features.items():
            if f"features.{name}.values" in left_out:
                entry["values"] = real_levels(self.problem, name)
            if (feature := self.problem.actions[name]).can_act:
                entry["weight"] = float(isinstance(cost, Minimise) or cost == name)
                span = (feature.max or 0) - (feature.min or 0) if _has_bounds(feature) else 0
                if span and cost is not Minimise.FEATURES:
                    entry["scale"] = span
                if feature.when_missing:
                    entry["when_missing"] = {**entry["when_missing"], "cost": entry["weight"]}
        for text in self.problem.decision.knock_outs:
            for reference in parse_comparison(text).references():
                features.setdefault(reference.name, {})
        return features

    def _add_elastic(self, limit: Limit, **fields: Any) -> str:
        """Register a limit with a column of its own, and return the term with which a rule reads that."""
        column = f"easing #{len(self.limits)}"
        self.limits[limit.key] = Elastic(limit, column, **fields)
        return f"old(`{column}`)"

    def _add_removable(self, limit: Limit, **fields: Any) -> None:
        """Register a limit that is lifted by restating the problem without it."""
        self.limits[limit.key] = Elastic(limit, **fields)

    def _entry(self, name: str, feature: Feature) -> dict[str, Any]:
        """A feature's entry without its costs, in which each limit on its move is elastic."""
        dropped = (*_COST_KEYS, "domain", *(("direction",) if feature.can_act else ()))
        entry = {key: value for key, value in feature.stated().items() if key not in dropped}
        if feature.can_act and feature.type != "category":
            for way in _WAYS:
                entry.update(self._move_limits(name, feature, way))
        elif feature.can_act and len(real_levels(self.problem, name)) > len(listed := feature.values or ()):
            title = f"{label(self.problem, name)} may only become {', '.join(map(words, listed))}"
            self._add_removable(Limit("bound", title, name, f"features.{name}.values"))
        return entry

    def _move_limits(self, name: str, feature: Feature, way: _Way) -> Iterator[tuple[str, Any]]:
        """The entry's keys for moves one way. Bound, direction and limit become one cap on the move."""
        shown, old = label(self.problem, name), f"old(`{name}`)"
        wide = _widened(feature, self.reach) if _has_bounds(feature) else None
        numbers = wide or (1, *(x for x in feature.values or () if not isinstance(x, str)))
        size, levels = math.ceil(2 * max(map(abs, numbers))), len(feature.values or ())
        any_move = str(levels) if feature.type == "ordinal" else f"({size} + abs({old}))"
        caps = []
        if wide and (bound := getattr(feature, way.bound)) != wide[way.sign > 0]:
            title = f"{shown} may go no {way.comparative} than {words(bound)}"
            limit = Limit("bound", title, name, f"features.{name}.{way.bound}")
            easing = self._add_elastic(limit, sign=way.sign, stated=bound)
            caps.append(f"{way.sign} * ({bound!r} - {old}) + {easing} * 2 * {any_move}")
            yield way.bound, wide[way.sign > 0]
        if feature.direction not in ("any", way.direction):
            limit = Limit("direction", f"{shown} may not {way.verb}", name, f"features.{name}.direction")
            caps.append(f"{self._add_elastic(limit, sign=way.sign, stated=0)} * {any_move}")
        for suffix, per in (("", ""), ("_per_period", " a period")):
            if (most := getattr(feature, key := f"max_{way.direction}{suffix}")) is None:
                continue
            title = f"{shown} may {way.verb} by at most {quantity(feature, most)}{per}"
            limit = Limit("limit", title, name, f"features.{name}.{key}")
            stated = None if isinstance(most, str) else most
            if per:
                easing = self._add_elastic(limit, stated=stated, lifted=size + levels, gradual=True)
                yield key, f"max({most}, 0) + {easing}"
            else:
                caps.append(
                    f"max({most}, 0) + {self._add_elastic(limit, sign=way.sign, stated=stated)} * {any_move}"
                )
        if caps:
            yield f"max_{way.direction}", reduce(lambda a, b: f"min({a}, {b})", reversed(caps))

    def _add_rules(self) -> None:
        for number, text in enumerate(self.problem.decision.knock_outs, 2):
            limit = Limit("knock_out", f'the knock-out rule "{text}"', key=f"approve[{number}]")
            self._add_elastic_rule(limit, {"require": text})
        for number, rule in enumerate(self.problem.actions.rules, 1):
            limit = Limit("rule", f'the rule "{rule.title}"', key=f"rules[{number}]")
            if rule.require:
                self._add_elastic_rule(limit, rule.stated())
                continue
            self._rules[limit.key] = rule.stated()
            if rule.transitions is not None:  # an encoding says what a valid row is, so it is never lifted
                self._add_removable(limit)

    def _add_domains(self) -> None:
        ends = ("min", ">=", "least"), ("max", "<=", "most")
        for name, feature in self.problem.actions.features.items():
            for end, (key, operator, word) in zip(feature.domain or (), ends, strict=False):
                title = f"{label(self.problem, name)} must end at {word} {words(end)}"
                rule = {"require": f"`{name}` {operator} {key}({end!r}, old(`{name}`))", "if_missing": "skip"}
                self._add_elastic_rule(
                    Limit("domain", title, name, f"features.{name}.domain.{key}"), rule, end
                )

    def _add_elastic_rule(self, limit: Limit, rule: dict[str, Any], stated: float | None = None) -> None:
        """The rule is off where its easing is negative, and an inequality is otherwise eased by that amount."""
        text, comparison = rule["require"], parse_comparison(rule["require"])
        operator = next((match for match in _INEQUALITY.finditer(text) if match[1]), None)
        operator = None if isinstance(comparison.right, str) else operator
        sign = 1 if "<" in comparison.operator else -1
        stated = comparison.right if isinstance(comparison.right, float) else stated
        easing = self._add_elastic(limit, lifted=-1.0, sign=sign, stated=stated, gradual=bool(operator))
        if operator:
            text = (
                f"{text[: operator.start()]} {'-' if sign > 0 else '+'} {easing} {text[operator.start() :]}"
            )
        self._rules[limit.key] = {**rule, "require": text, "when": [*rule.get("when", ()), f"{easing} >= 0"]}

    def _add_settings(self) -> None:
        actions, robust = self.problem.actions, self.problem.robust
        if actions.max_changes is not None:
            title = f"at most {actions.max_changes} of the features may be acted on"
            self._add_removable(Limit("max_changes", title, key="max_changes"), stated=actions.max_changes)
        if time := actions.time:
            title = f"waiting is limited to {time.horizon} {time.unit}{'' if time.horizon == 1 else 's'}"
            self._add_removable(
                Limit("horizon", title, time.name, "time.horizon"), sign=1, stated=time.horizon
            )
        if robust.has_box or robust.threshold or robust.models:
            self._add_removable(Limit("robust", "an action must be robust", key="robust"))


def _has_bounds(feature: Feature) -> bool:
    return feature.type in ("real", "integer") and feature.values is None


def _widened(feature: Feature, reach: float) -> tuple[float, float]:
    """The bounds, each moved out by `reach` times their span or size, on the grid, and never across zero."""
    assert feature.min is not None and feature.max is not None
    low, high, step = (Fraction(repr(x)) for x in (feature.min, feature.max, feature.step or 1.0))
    room = Fraction(repr(float(reach))) * (max(high - low, abs(low), abs(high)) or step)
    down, up = min(room, low) if low >= 0 else room, min(room, -high) if high < 0 else room
    return float(low - (down if feature.is_continuous else down // step * step)), float(high + up)
