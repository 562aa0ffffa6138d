"""Each feature's value after an action, through effects and ratios, as nodes."""

from collections.abc import Iterable, Mapping
from functools import cache, reduce
from itertools import pairwise

import numpy as np

from flipsets.actions import ActionSet, Effect
from flipsets.actions.expressions import Call, Expression, Reference, parse_amount, varies
from flipsets.applicants import Column
from flipsets.errors import ProblemError, suggest
from flipsets.models import UNDEFINED, Curve, Input, Levels
from flipsets.space import nodes
from flipsets.space.nodes import (
    ONE,
    ZERO,
    Apply,
    Constant,
    Leaf,
    Node,
    Operation,
    Printed,
    constant,
    difference,
    linear,
)

ABSOLUTE = Curve(edges=(0.0,), offsets=(0.0, 0.0), slopes=(-1.0, 1.0), missing=0.0)


def level_curve(values: Mapping[float, float], other: float, missing: float) -> Curve:
    """A step curve that has `values` at the given codes of text levels, and `other` at any other."""
    edges: list[float] = []
    offsets = [other]
    for code in sorted(values):
        if edges[-1:] == [code - 0.5]:  # no other level lies between this one and the last
            offsets.pop()
        else:
            edges.append(code - 0.5)
        edges.append(code + 0.5)
        offsets += [values[code], other]
    return Curve(tuple(edges), tuple(offsets), (0.0,) * len(offsets), missing=missing)


def _lookup(table: Mapping[float, float], node: Node) -> Node:
    """The table's entry for a node's value; 0 if it has none."""
    return Apply(Curve(slopes=(0.0,), codes=table, missing=0.0), node)


def _interpolation(points: tuple[tuple[float, float], ...], node: Node) -> Node:
    """The curve through the points, less a constant: a sum of clipped ramps, whose slopes stay exact."""
    ramps = []
    for (x0, y0), (x1, y1) in pairwise(points):
        slope = (constant(y1).exact - constant(y0).exact) / (constant(x1).exact - constant(x0).exact)
        clipped = Curve((x0, x1), (x0, 0.0, x1), (0.0, 1.0, 0.0), missing=0.0)
        ramps.append((Constant(slope), Apply(clipped, node)))
    return linear(ramps)


class Values:
    """The nodes for `old(name)`, `action(name)`, `change(name)`, `changed(name)` and the final value."""

    def __init__(self, actions: ActionSet, columns: tuple[Column, ...]) -> None:
        self.actions, self.columns = actions, columns
        self.index = {column.name: j for j, column in enumerate(columns)}
        self.olds = tuple(Leaf("old", j) for j in range(len(columns)))
        self._actionable, self._effects = set(actions.actionable), actions.all_effects
        # One node for each view, shared by all that use it.
        for view in ("leaf", "incoming", "final", "printed"):
            setattr(self, view, cache(getattr(self, view)))

    def column(self, name: str) -> Column:
        return self.columns[self.index[name]]

    def leaf(self, view: str, name: str) -> Node:
        if view == "old" or (view == "own" and name not in self._actionable):
            return self.olds[self.index[name]]
        if view == "usable" or name in self._actionable:
            return Leaf(view, self.index[name])  # type: ignore[arg-type]
        return ZERO

    def today(self, node: Node) -> Node:
        return nodes.today(node, self.olds)

    def usable(self, name: str) -> Node:
        if ratio := self.actions[name].ratio:
            return self._all_usable(ratio)
        return self.leaf("usable", name)

    def incoming(self, name: str) -> Node:
        """What effects add to a feature; nothing if today's value is missing or a special code."""
        total = linear((1, self._effect(effect)) for effect in self._effects if effect.target == name)
        if not total.support:
            return ZERO
        if self.actions.interventions == "structural" and name in self._actionable:
            total = linear([(1, Operation("*", difference(ONE, self.leaf("changed", name)), total))])
        return linear([(self.usable(name), total)])

    def final(self, name: str) -> Node:
        if ratio := self.actions[name].ratio:
            factor = nodes.product(constant(self.actions[name].times), self._one_if_usable(ratio))
            return Operation("/", linear([(factor, self.final(ratio[0]))]), self.final(ratio[1]))
        own, incoming = self.leaf("own", name), self.incoming(name)
        return own if incoming is ZERO else linear([(1, own), (1, incoming)])

    def printed(self, name: str) -> Node:
        """The final value as it is shown, and as a curve or a tree sees it."""
        final = self.final(name)
        return final if isinstance(final, Leaf) else Printed(final)

    def change(self, name: str) -> Node:
        if self.actions[name].ratio:
            return difference(self.final(name), self.today(self.final(name)))
        return linear([(1, self.leaf("action", name)), (1, self.incoming(name))])

    def rise(self, name: str) -> Node:
        """The own move as limits measure it: by rank for an ordinal; see `costs.rank`."""
        feature = self.actions[name]
        if feature.type != "ordinal" or feature.has_text_levels:
            return self.leaf("action", name)
        ranks = {float(value): float(rank) for rank, value in enumerate(feature.values or ())}
        own, old = (_lookup(ranks, self.leaf(view, name)) for view in ("own", "old"))
        return linear([(self.usable(name), difference(own, old))])

    def view(self, reference: Reference) -> Node:
        match reference.view:
            case "final":
                return self.final(reference.name)
            case "change":
                return self.change(reference.name)
            case "old" if self.actions[reference.name].ratio:
                return self.today(self.final(reference.name))
        return self.leaf(reference.view, reference.name)

    def amount(self, amount: float | str) -> Node:
        return self.expression(parse_amount(amount) if isinstance(amount, str) else amount)

    def expression(self, expression: Expression) -> Node:
        if isinstance(expression, Reference):
            if expression.view != "changed":
                self.require_number(expression.name)
            return self.view(expression)
        if not isinstance(expression, Call):
            return constant(float(expression))
        parts = [self.expression(argument) for argument in expression.arguments]
        match expression.function:
            case "+":
                return linear((1, part) for part in parts)
            case "*":
                factor, other = parts[::-1] if varies(expression.arguments[0]) else parts
                return nodes.product(factor, other) if not varies(expression) else linear([(factor, other)])
            case "/" if isinstance(parts[1], Constant) and parts[1].exact:
                return linear([(Constant(1 / parts[1].exact), parts[0])])
            case "/":
                return linear([(Operation("/", ONE, parts[1]), parts[0])])
            case "abs":
                return Operation("max", parts[0], linear([(-1, parts[0])]))
        return Operation("min" if expression.function == "min" else "max", *parts)

    def require_number(self, name: str) -> None:
        if self.column(name).levels is not None and self.actions[name].type != "ordinal":
            raise ProblemError(
                f'{name} holds text, so it cannot enter arithmetic; test a level: {name} == "level"'
            )

    def level(self, name: str, level: float | str) -> float:
        """The value or code of a level that a rule or an effect names."""
        column = self.column(name)
        try:
            if column.levels is None or column.encode(level) < len(column.levels):
                return column.encode(level)
        except ValueError:
            raise ProblemError(f"{name} holds numbers, but is compared with {level!r}") from None
        raise ProblemError(f"{name} has no level {level!r}; {suggest(str(level), column.levels)}")

    def _effect(self, effect: Effect) -> Node:
        source = effect.source
        try:
            if effect.per_unit is not None:
                self.require_number(source)
                if self.actions[source].ratio:
                    raise ProblemError("a ratio cannot be the source of an effect; use its parts")
                rate = self.amount(effect.per_unit)
                if effect.if_missing == "skip":
                    read = [self.columns[column].name for column in sorted(rate.reads)]
                    rate = Operation("otherwise", nodes.product(rate, self._one_if_usable(read)), ZERO)
                return linear([(rate, self.change(source))])
            if effect.curve is not None:
                self.require_number(source)
                argument = self.change(source) if effect.of == "change" else self.final(source)
                return self._since_today(_interpolation(effect.curve, argument), source)
            table = {self.level(source, level): amount for level, amount in (effect.table or {}).items()}
        except ProblemError as error:
            raise ProblemError(f"the effect of {source} on {effect.target}: {error}") from None
        return self._since_today(_lookup(table, self.printed(source)), source)

    def _since_today(self, value: Node, source: str) -> Node:
        return linear([(self.usable(source), difference(value, self.today(value)))])

    def _all_usable(self, names: Iterable[str]) -> Node:
        one: Node = ONE
        return reduce(nodes.product, map(self.usable, names), one)

    def _one_if_usable(self, names: Iterable[str]) -> Node:
        """1 where today's values of these features are all usable, and NaN elsewhere."""
        usable = self._all_usable(names)
        return Operation("/", usable, usable)

    def model_input(self, item: Input) -> Node:
        """One input of a model. An affine one is spread over its terms, so that rows stay separable."""
        name, curve = item.feature, item.transform
        if isinstance(curve, Levels):
            levels = self.column(name).levels or ()
            values = {
                float(code): curve.values[level] for code, level in enumerate(levels) if level in curve.values
            }
            return Apply(level_curve(values, curve.other, curve.missing), self.final(name))
        if not curve.is_affine or self.actions[name].ratio:
            return Apply(curve, self.printed(name))
        if curve.missing == UNDEFINED:
            return linear([(curve.slopes[0], self.final(name)), (curve.offsets[0], ONE)])
        return linear([(1, Apply(curve, self.leaf("own", name))), (curve.slopes[0], self.incoming(name))])

    def tree_input(self, item: Input) -> Node:
        """An input of a tree: the printed value itself, or a step curve of it."""
        curve = item.transform
        if isinstance(curve, Levels):
            return self.model_input(item)
        as_is = not curve.is_step and np.isnan(curve.missing)
        return self.printed(item.feature) if as_is else Apply(curve, self.printed(item.feature))
