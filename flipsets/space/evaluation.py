"""Evaluating nodes in floats, for many applicants and actions at once, with a proved error bound.

A float stands for its shortest decimal. A node's value is within `depth * EPSILON * size` of the exact one,
where `size` is the same expression in absolute values and `depth` counts the roundings on its longest path.
A slack inside that bound is still exactly zero if all its terms have so few decimals that nothing else fits.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Bools, Floats
from flipsets.models import Curve, Network, Trees
from flipsets.space.decimals import decimal_places, round_above
from flipsets.space.nodes import Apply, Constant, Leaf, Node, Operation, Printed, Requirement, Row, Score, Sum

EPSILON = 2.0**-52
_OPERATORS: Mapping[str, Any] = {
    "*": np.multiply,
    "/": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "otherwise": lambda left, right: np.where(np.isfinite(left), left, right),
}
_DEPTHS: WeakKeyDictionary[Node, int] = WeakKeyDictionary()


class Evaluation:
    """The nodes' values for today's values `old[column]` and own values `own[column]`, which broadcast.

    A column that `own` leaves out stays as it is. A constant comes back as a scalar. Call it under
    `np.errstate(all="ignore")`: missing values and divisions by zero are meant to give NaN and infinity.
    """

    def __init__(self, columns: Sequence[Column], old: Any, own: Mapping[int, Floats] | None = None) -> None:
        self.columns, self.old, self.own = columns, old, own or {}
        self._values: dict[Node, Any] = {}
        self._sizes: dict[Node, Any] = {}
        self._places: dict[Node, Any] = {}
        self._near: dict[Requirement, Any] = {}

    def row(self, row: int) -> "Evaluation":
        """One applicant and action alone."""
        return Evaluation(self.columns, self.old[:, row], {j: own[row] for j, own in self.own.items()})

    def value(self, node: Node) -> Any:
        if type(node) is Constant:
            return node.value
        if (value := self._values.get(node)) is None:
            value = self._values[node] = self._compute(node)
        return value

    def _compute(self, node: Node) -> Any:
        match node:
            case Leaf():
                return self._leaf(node)
            case Sum(terms):
                total = 0.0
                for coefficient, atom in terms:
                    total = total + self.value(coefficient) * self.value(atom)
                return total
            case Operation(operator, left, right):
                return _OPERATORS[operator](self.value(left), self.value(right))
            case Apply(curve, argument):
                return curve(np.asarray(self.value(argument)))
            case Printed(argument):
                return self._printed(argument)
            case Score(model, inputs):
                values = np.broadcast_arrays(*map(self.value, inputs))
                stacked = np.array(values).reshape(len(inputs), -1)
                scores = np.where(np.isinf(stacked).any(axis=0), np.inf, model.form(stacked))
                return scores.reshape(values[0].shape)
        raise TypeError(node)

    def _leaf(self, leaf: Leaf) -> Any:
        old = self.old[leaf.column]
        own = self.own.get(leaf.column, old)
        match leaf.view:
            case "old":
                return old
            case "own":
                return own
            case "changed":
                return ((own != old) & (own == own)).astype(float)
            case "usable":
                return self.columns[leaf.column].usable(old).astype(float)
            case "action":
                return np.where(self.columns[leaf.column].usable(old), own - old, 0.0)

    def _printed(self, argument: Node) -> Any:
        """The value without its float noise: 0.1 + 0.2 is 0.3."""
        value, error = self.value(argument), self.error(argument)
        if isinstance(argument, Sum):  # of the own value and its effects
            return np.where(value == self.value(argument.terms[0][1]), value, round_above(value, error))
        # Most ratios are no decimals, and cutting 1/3 short could carry it across an edge.
        short = round_above(value, 1000 * error)
        return np.where(np.abs(short - value) <= error, short, value)

    def size(self, node: Node) -> Any:
        """The magnitude that a node's rounding error is proportional to."""
        if type(node) is Constant:
            return abs(node.value)
        if (size := self._sizes.get(node)) is None:
            size = self._sizes[node] = self._size(node)
        return size

    def _size(self, node: Node) -> Any:
        match node:
            case Leaf("action", column):
                old, value = self.old[column], self.value(node)
                return np.where(value == 0, 0.0, np.abs(old) + np.abs(old + value))
            case Sum(terms):
                total = 0.0
                for coefficient, atom in terms:
                    total = total + self.size(coefficient) * self.size(atom)
                return total
            case Operation("*", left, right):
                return self.size(left) * self.size(right)
            case Operation("/", left, right):
                divisor = np.abs(self.value(right))
                size = 2 * self.size(left) * self.size(right) / np.square(divisor)
                return np.where(divisor < 2 * self.error(right), np.inf, size)  # it may truly be zero
            case Operation(_, left, right):
                return np.maximum(
                    np.where(np.isfinite(self.value(left)), self.size(left), 0.0), self.size(right)
                )
            case Apply(curve, argument) if not curve.is_step:
                return self._curve_size(node, curve, argument)
            case Printed(argument):
                return self.size(argument)
            case Score(model, inputs) if isinstance(model.form, Network):
                absolute = Network(tuple((np.abs(w), np.abs(b)) for w, b in model.form.layers))
                sizes = np.broadcast_arrays(*map(self.size, inputs))
                return absolute(np.array(sizes).reshape(len(inputs), -1)).reshape(sizes[0].shape)
        return np.abs(self.value(node))

    def _curve_size(self, node: Node, curve: Curve, argument: Node) -> Any:
        _, offsets, slopes = curve.arrays
        outer = np.abs(offsets[np.isfinite(offsets)]).max(initial=0.0) + np.abs(self.value(node))
        if curve.function is None:
            return outer + np.abs(slopes).max() * np.nan_to_num(self.size(argument))
        x, error = np.asarray(self.value(argument)), 4 * self.error(argument)
        return outer + np.nan_to_num(np.abs(curve(x + error) - self.value(node))) / EPSILON

    def error(self, node: Node) -> Any:
        """A bound on the distance to the exact value, unless an input is `near_edges`."""
        return _depth(node) * EPSILON * self.size(node)

    def places(self, node: Node) -> Any:
        """A number of decimal places that is enough for the exact value; infinite where none is known."""
        if (places := self._places.get(node)) is None:
            places = self._places[node] = self._count_places(node)
        return places

    def _count_places(self, node: Node) -> Any:
        match node:
            case Constant(exact):
                return decimal_places(node.value) if Fraction(repr(node.value)) == exact else np.inf
            case Leaf("usable" | "changed"):
                return 0.0
            case Leaf("action", column):
                return np.maximum(decimal_places(self.old[column]), decimal_places(self.own.get(column, 0.0)))
            case Leaf():
                return decimal_places(self.value(node))
            case Sum(terms):
                return reduce(np.maximum, (self.places(c) + self.places(atom) for c, atom in terms), 0.0)
            case Operation("*", left, right):
                return self.places(left) + self.places(right)
            case Operation("/", left, right) if left is right:  # 1, or missing
                return 0.0
            case Operation("min" | "max" | "otherwise", left, right):
                return np.maximum(self.places(left), self.places(right))
            case Apply(curve, argument) if curve.function is None:
                fixed = decimal_places(np.array([*curve.offsets, *curve.codes.values(), curve.missing])).max()
                scaled = (
                    0.0 if curve.is_step else decimal_places(curve.arrays[2]).max() + self.places(argument)
                )
                return np.maximum(fixed, scaled)
            case Printed(argument):
                return self.places(argument)
        return np.inf

    def row_holds(self, row: Row) -> tuple[Bools, Bools]:
        """Where a row surely holds, and where it possibly does."""
        slack = np.asarray(self.value(row.slack))
        finite = np.isfinite(slack)
        holds = finite & (slack > 0 if row.strict else slack >= 0)
        if any(isinstance(atom, Score) and isinstance(atom.model.form, Trees) for _, atom in row.slack.terms):
            return holds, holds  # such a score is defined by its float arithmetic
        error = self.error(row.slack)
        near = finite & ~(np.abs(slack) >= error)
        if not near.any():
            return holds, holds
        tie = near & _coincide(self.places(row.slack), error)
        holds = np.where(tie, not row.strict, holds)
        return holds & (tie | ~near), holds | (near & ~tie)

    def holds(self, requirement: Requirement) -> tuple[Bools, Bools]:
        """Where a requirement surely holds, and where it possibly does."""
        surely: Any = np.False_
        possibly: Any = np.False_
        for rows in requirement.alternatives:
            sure: Any = np.True_
            possible: Any = np.True_
            for row_surely, row_possibly in map(self.row_holds, rows):
                sure, possible = sure & row_surely, possible & row_possibly
            surely, possibly = surely | sure, possibly | possible
        if not requirement.edges:
            return surely, possibly
        near = self.near_edges(requirement)
        return surely & ~near, possibly | near

    def near_edges(self, requirement: Requirement) -> Any:
        """Where floats cannot tell on which side of a bin's edge or a tree's threshold a computed value lies."""
        if (near := self._near.get(requirement)) is None:
            each = (self._near_edge(node, edges) for node, edges in requirement.edges.items())
            near = self._near[requirement] = reduce(np.logical_or, each, np.False_)
        return near

    def _near_edge(self, node: Printed, edges: Floats) -> Any:
        value, error = self.value(node), self.error(node)
        near = np.append(edges, np.nan)[edges.searchsorted(value - error)] < value + error
        return near & ~self._is_exact(node) if near.any() else near

    def _is_exact(self, node: Printed) -> Any:
        """Where the float's shortest decimal is provably the exact value."""
        places, error = decimal_places(self.value(node)), self.error(node)
        if isinstance(ratio := node.argument, Operation):  # compare the dividend with value * divisor
            places = np.maximum(places + self.places(ratio.right), self.places(ratio.left))
            return _coincide(places, error * np.abs(self.value(ratio.right)))
        return _coincide(np.maximum(places, self.places(node)), error)


def _coincide(places: Any, error: Any) -> Any:
    """Whether two decimals of so many places must be equal, if they are within twice this error of each other."""
    return 10.0**-places > 4 * error


def _depth(node: Node) -> int:
    """A bound on the roundings, each at most EPSILON / 2 of a size, that add up in a node's value."""
    if (depth := _DEPTHS.get(node)) is None:
        below = [_depth(child) for child in node.children]
        match node:
            case Sum(terms):
                depth = max((_depth(c) + _depth(atom) for c, atom in terms), default=0) + len(terms) + 1
            case Printed():
                depth = 32 * below[0]  # it rounds to a power of ten above the error
            case Score(model) if isinstance(model.form, Network):
                depth = max(below) + sum(len(weights) + 3 for weights, _ in model.form.layers)
            case _:
                depth = sum(below) + (4 if below else 2)
        _DEPTHS[node] = depth
    return depth
