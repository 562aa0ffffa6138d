"""A problem's limits, and the problem restated so that each row can ease limits of its own.

Most limits are rewritten to read a *dial*: an extra column that holds 0 where the limit stands as stated. One
restated problem then answers many questions in one batch. The other limits are left out of it instead.
"""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flipsets.actions import ActionSet, Feature
from flipsets.actions.expressions import parse_comparison
from flipsets.explanations.explanation import Limit, LimitKind, words
from flipsets.problem import Problem

_COST_KEYS = ("weight", "weight_increase", "weight_decrease", "fixed_cost", "cost", "scale", "costs")
_INEQUALITY = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|([<>])""")
_WAYS = ((1, "max", "increase", "rise"), (-1, "min", "decrease", "fall"))


@dataclass(frozen=True, eq=False)
class Dial:
    """A limit with the column that eases it, if it has one, and the value there that lifts it altogether."""

    limit: Limit
    column: str | None = None
    lifted: float = 1.0
    way: int = 0  # of the move that it holds back
    stated: float | None = None
    gradual: bool = False  # its column can also hold an amount by which it is eased


def label(problem: Problem, name: str) -> str:
    return problem.actions[name].label or name


def quantity(feature: Feature, amount: float | str) -> str:
    """The size of a move, in the feature's unit."""
    unit = ("level" if amount == 1 else "levels") if feature.type == "ordinal" else feature.unit
    return f"{words(amount)} {unit}" if unit else words(amount)


def widened(feature: Feature, reach: float) -> tuple[float, float]:
    """The bounds, each moved out by `reach` times their span or size, on the grid, and never across zero."""
    assert feature.min is not None and feature.max is not None
    low, high, step = (Fraction(repr(x)) for x in (feature.min, feature.max, feature.step or 1.0))
    room = Fraction(repr(float(reach))) * (max(high - low, abs(low), abs(high)) or step)
    down, up = min(room, low) if low >= 0 else room, min(room, -high) if high < 0 else room
    return float(low - (down if feature.is_continuous else down // step * step)), float(high + up)


def _has_bounds(feature: Feature) -> bool:
    return feature.type in ("real", "integer") and feature.values is None


class Limits:
    def __init__(self, problem: Problem, reach: float) -> None:
        self.problem, self.reach = problem, reach
        self.dials: dict[str, Dial] = {}  # by the limit's key
        self.features = {name: dict(self._feature(name, f)) for name, f in problem.actions.features.items()}
        self.rules = list(self._rules())
        actions = problem.actions
        if actions.max_changes is not None:
            title = f"at most {actions.max_changes} of the features may be acted on"
            self._add("max_changes", "max_changes", title, stated=actions.max_changes, dial=False)
        if time := actions.time:
            title = f"waiting is limited to {time.horizon} {time.unit}{'' if time.horizon == 1 else 's'}"
            self._add("horizon", "time.horizon", title, time.name, way=1, stated=time.horizon, dial=False)
        if problem.robust.has_box or problem.robust.threshold or problem.robust.models:
            self._add("robust", "robust", "an action must be robust", dial=False)

    def _add(
        self,
        kind: LimitKind,
        key: str,
        title: str,
        feature: str | None = None,
        dial: bool = True,
        **more: Any,
    ) -> str:
        """Register a limit; the result reads its dial in a rule."""
        column = f"dial #{len(self.dials)}" if dial else None
        self.dials[key] = Dial(Limit(kind, title, feature, key), column, **more)
        return f"old(`{column}`)"

    def _feature(self, name: str, feature: Feature) -> Iterator[tuple[str, Any]]:
        """A feature's entry without its costs, in which each limit on its move reads a dial."""
        dropped = (*_COST_KEYS, "domain", *(("direction",) if feature.can_act else ()))
        yield from ((key, value) for key, value in feature.stated().items() if key not in dropped)
        if not feature.can_act:
            return
        shown, place, old = label(self.problem, name), f"features.{name}", f"old(`{name}`)"
        if feature.type == "category":
            if len(self._known_levels(name)) > len(feature.values or ()):
                listed = ", ".join(map(words, feature.values or ()))
                self._add("bound", f"{place}.values", f"{shown} may only become {listed}", name, dial=False)
            return
        wide = widened(feature, self.reach) if _has_bounds(feature) else None
        size = math.ceil(
            2 * max(abs(x) for x in wide or (1, *(x for x in feature.values or () if not isinstance(x, str))))
        )
        far = str(len(feature.values or ())) if feature.type == "ordinal" else f"({size} + abs({old}))"
        for way, end, direction, verb in _WAYS:
            caps = []
            if wide and (bound := getattr(feature, end)) != wide[way > 0]:
                title = f"{shown} may go no {'higher' if way > 0 else 'lower'} than {words(bound)}"
                dial = self._add("bound", f"{place}.{end}", title, name, way=way, stated=bound)
                caps.append(f"{way} * ({bound!r} - {old}) + {dial} * 2 * {far}")
                yield end, wide[way > 0]
            if feature.direction not in ("any", direction):
                dial = self._add(
                    "direction", f"{place}.direction", f"{shown} may not {verb}", name, way=way, stated=0
                )
                caps.append(f"{dial} * {far}")
            for key in (f"max_{direction}", f"max_{direction}_per_period"):
                if (most := getattr(feature, key)) is None:
                    continue
                title, stated = (
                    f"{shown} may {verb} by at most {quantity(feature, most)}",
                    None if isinstance(most, str) else most,
                )
                if key.endswith("period"):
                    lifted = size + len(feature.values or ())
                    more: dict[str, Any] = {"stated": stated, "lifted": lifted, "gradual": True}
                    dial = self._add("limit", f"{place}.{key}", f"{title} a period", name, **more)
                    yield key, f"max({most}, 0) + {dial}"
                else:
                    dial = self._add("limit", f"{place}.{key}", title, name, way=way, stated=stated)
                    caps.append(f"max({most}, 0) + {dial} * {far}")
            while len(caps) > 1:
                caps.append(f"min({caps.pop()}, {caps.pop()})")
            yield from ((f"max_{direction}", cap) for cap in caps)

    def _known_levels(self, name: str) -> list[str]:
        """The listed levels of a category, and then the others that every model can score."""
        tables = [x.transform for model in self.problem.models for x in model.inputs if x.feature == name]
        column = next(column for column in self.problem.columns if column.name == name)
        return [
            level
            for code, level in enumerate(column.levels or ())
            if code not in column.special and all(table([level])[0] != math.inf for table in tables)  # type: ignore[arg-type]
        ]

    def _rules(self) -> Iterator[tuple[str | None, dict[str, Any]]]:
        """Each rule, knock-out and domain as a rule, with the key under which it is left out, if any."""
        for number, text in enumerate(self.problem.decision.knock_outs, 1):
            yield (
                None,
                self._eased(
                    "knock_out", f"approve[{number + 1}]", f'the knock-out rule "{text}"', {"require": text}
                ),
            )
        for number, rule in enumerate(self.problem.actions.rules, 1):
            key, title = f"rules[{number}]", f'the rule "{rule.title}"'
            if rule.require:
                yield None, self._eased("rule", key, title, rule.stated())
            else:  # an encoding says what a valid row is, so it is never lifted
                if rule.transitions is not None:
                    self._add("rule", key, title, dial=False)
                yield key, rule.stated()
        for name, feature in self.problem.actions.features.items():
            for end, (pick, operator, word) in zip(
                feature.domain or (), (("min", ">=", "least"), ("max", "<=", "most")), strict=False
            ):
                rule_text = {
                    "require": f"`{name}` {operator} {pick}({end!r}, old(`{name}`))",
                    "if_missing": "skip",
                }
                title = f"{label(self.problem, name)} must end at {word} {words(end)}"
                yield (
                    None,
                    self._eased("domain", f"features.{name}.domain.{pick}", title, rule_text, name, end),
                )

    def _eased(
        self,
        kind: LimitKind,
        key: str,
        title: str,
        rule: dict[str, Any],
        feature: str | None = None,
        stated: float | None = None,
    ) -> dict[str, Any]:
        """A rule that is off where its dial is negative, and is otherwise eased by that amount."""
        text, comparison = rule["require"], parse_comparison(rule["require"])
        found = next((match for match in _INEQUALITY.finditer(text) if match[1]), None)
        found = None if isinstance(comparison.right, str) else found
        way = 1 if "<" in comparison.operator else -1
        stated = comparison.right if isinstance(comparison.right, float) else stated
        dial = self._add(kind, key, title, feature, lifted=-1.0, way=way, stated=stated, gradual=bool(found))
        if found:
            text = f"{text[: found.start()]} {'-' if way > 0 else '+'} {dial} {text[found.start() :]}"
        return {**rule, "require": text, "when": [*rule.get("when", ()), f"{dial} >= 0"]}

    def restated(self, left_out: Collection[str], firm: Collection[str], focus: str | None) -> Problem:
        """The problem with dials, without the limits in `left_out`, and with the bounds in `firm` as stated.

        With a `focus`, only that feature's move costs anything, or for "" the number of features acted on.
        """
        problem, features = self.problem, {name: dict(entry) for name, entry in self.features.items()}
        for key in firm:
            features[str(self.dials[key].limit.feature)][key.rpartition(".")[2]] = self.dials[key].stated
        for name, entry in features.items():
            if f"features.{name}.values" in left_out:
                entry["values"] = self._known_levels(name)
            if (feature := problem.actions[name]).can_act:
                span = (feature.max or 0) - (feature.min or 0) if _has_bounds(feature) else 0
                entry["weight"] = weight = float(focus in (None, "", name))
                entry |= {"scale": span} if span and focus != "" else {}
                entry |= (
                    {"when_missing": {**entry["when_missing"], "cost": weight}}
                    if feature.when_missing
                    else {}
                )
        for text in problem.decision.knock_outs:
            for reference in parse_comparison(text).references():
                features.setdefault(reference.name, {})
        rules = [rule for key, rule in self.rules if key not in left_out]
        # A feature must be mentioned somewhere, even when its only rule is left out.
        named = {name for key, rule in self.rules if key in left_out for name in rule["features"]}
        rules += [{"require": f"changed(`{name}`) <= 1"} for name in sorted(named)]
        changes: dict[str, Any] = {"max_changes": None} if "max_changes" in left_out else {}
        if time := problem.actions.time:
            features.pop(time.name, None)
            more = math.ceil(self.reach * max(time.horizon, 1)) * ("time.horizon" in left_out)
            cost = float(focus in (None, time.name)) / max(time.horizon, 1)
            changes["time"] = time.model_copy(update={"horizon": time.horizon + more, "cost": cost})
        actions: ActionSet = problem.actions.replace(features=features, rules=rules, **changes)
        robust = (
            None if "robust" in left_out else problem.robust.model_copy(update={"models": problem.models[1:]})
        )
        cost_type = "count" if focus == "" else "l1"
        return Problem(
            problem.model, actions, approve=problem.decision.condition, cost=cost_type, robust=robust
        )
