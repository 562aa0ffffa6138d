"""Expressions in an applicant's values and action. Everything that a user can state is lowered to these.

A node's `support` is the set of actionable columns that it depends on. With an empty support it is *known*:
a constant for each applicant. Nodes compare by identity, and are shared.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from flipsets.arrays import Floats
from flipsets.models import Curve, Model, Trees


@dataclass(frozen=True, eq=False)
class Node:
    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @cached_property
    def support(self) -> frozenset[int]:
        return frozenset().union(*(child.support for child in self.children))

    @cached_property
    def reads(self) -> frozenset[int]:
        """The columns whose values today it depends on."""
        return frozenset().union(*(child.reads for child in self.children))

    def walk(self, seen: set["Node"] | None = None) -> Iterator["Node"]:
        """This node and all below it, once each, children first."""
        seen = set() if seen is None else seen
        if self not in seen:
            seen.add(self)
            for child in self.children:
                yield from child.walk(seen)
            yield self


@dataclass(frozen=True, eq=False)
class Constant(Node):
    exact: Fraction

    @cached_property
    def value(self) -> float:
        return float(self.exact)


@dataclass(frozen=True, eq=False)
class Leaf(Node):
    """One view of a column.

    - `old`: today's value, which may be missing or a special code; `usable`: 1 if it is neither, else 0.
    - `own`: the value after the person's own action, before any effect.
    - `action`: own - old, or 0 if today's value is not usable; `changed`: 1 if own differs from old, else 0.
    """

    view: Literal["old", "usable", "own", "action", "changed"]
    column: int

    @cached_property
    def support(self) -> frozenset[int]:
        return frozenset() if self.view in ("old", "usable") else frozenset([self.column])

    @cached_property
    def reads(self) -> frozenset[int]:
        return frozenset([self.column])


@dataclass(frozen=True, eq=False)
class Sum(Node):
    """The sum of coefficient * atom. Coefficients are known, and no atom is itself a `Sum`."""

    terms: tuple[tuple[Node, Node], ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(node for term in self.terms for node in term)


@dataclass(frozen=True, eq=False)
class Operation(Node):
    """Arithmetic on two nodes; `otherwise` is `left` where that is finite, and else `right`.

    Only two kinds have a support: a ratio of features (`/`, whose divisor a requirement keeps positive), and a
    structural effect (`*`, whose `left` is 1 - changed).
    """

    operator: Literal["*", "/", "min", "max", "otherwise"]
    left: Node
    right: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return self.left, self.right


@dataclass(frozen=True, eq=False)
class Apply(Node):
    """A curve of one node. A table over text levels is a step curve over their codes."""

    curve: Curve
    argument: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.argument,)


@dataclass(frozen=True, eq=False)
class Printed(Node):
    """A value that effects or a ratio produce. In exact terms it is its argument; floats shed their noise."""

    argument: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.argument,)


@dataclass(frozen=True, eq=False)
class Score(Node):
    """The score of a tree ensemble or a network, with a node for each of the model's inputs."""

    model: Model
    inputs: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.inputs


def constant(value: float) -> Constant:
    """A float means its shortest decimal."""
    return Constant(Fraction(repr(float(value))))


ZERO, ONE = constant(0), constant(1)


def product(left: Node, right: Node) -> Node:
    if isinstance(left, Constant) and isinstance(right, Constant):
        return Constant(left.exact * right.exact)
    for factor, other in ((left, right), (right, left)):
        if isinstance(factor, Constant) and factor.exact == 1:
            return other
    return Operation("*", left, right)


def linear(terms: Iterable[tuple[Node | float, Node]]) -> Sum:
    """A flat `Sum`, in which equal atoms with constant coefficients are merged."""
    merged: dict[Node, Fraction] = {}
    others: list[tuple[Node, Node]] = []
    for factor, node in terms:
        outer = factor if isinstance(factor, Node) else constant(factor)
        for inner, atom in node.terms if isinstance(node, Sum) else [(ONE, node)]:
            coefficient = product(outer, inner)
            if isinstance(atom, Constant):
                coefficient, atom = product(coefficient, atom), ONE
            if isinstance(coefficient, Constant):
                merged[atom] = merged.get(atom, Fraction(0)) + coefficient.exact
            else:
                others.append((coefficient, atom))
    return Sum((*((Constant(value), atom) for atom, value in merged.items() if value), *others))


def difference(left: Node, right: Node) -> Sum:
    return linear([(1, left), (-1, right)])


def as_ratio(node: Node) -> Operation | None:
    """The ratio of features that a node is, printed or not, if an action can move it."""
    inner = node.argument if isinstance(node, Printed) else node
    return inner if isinstance(inner, Operation) and inner.operator == "/" and inner.support else None


def today(node: Node, olds: tuple[Leaf, ...]) -> Node:
    """What a node is worth when nothing is done, as a known node."""
    match node:
        case _ if not node.support:
            return node
        case Leaf(view, column):
            return olds[column] if view == "own" else ZERO
        case Sum(terms):
            return linear((coefficient, today(atom, olds)) for coefficient, atom in terms)
        case Operation(operator, left, right):
            return Operation(operator, today(left, olds), today(right, olds))
        case Apply() | Printed():
            return replace(node, argument=today(node.argument, olds))
    raise TypeError(f"no rule compares {type(node).__name__} with its value today")


@dataclass(frozen=True, eq=False)
class Row:
    """`slack >= 0`, or `slack > 0` if strict. A slack that is not finite fails."""

    slack: Sum
    strict: bool = False


#: Alternatives, each a conjunction of rows.
Clause = tuple[tuple[Row, ...], ...]


@dataclass(frozen=True, eq=False)
class Requirement:
    """Something that must hold after an action: all the rows of at least one alternative."""

    kind: Literal["score", "knock_out", "rule", "domain", "pace", "max_changes", "ratio", "limit"]
    title: str
    alternatives: Clause

    @property
    def equality(self) -> Sum | None:
        """What a rule that may be an `==` holds at zero."""
        rows = self.alternatives[0]
        return rows[0].slack if self.kind in ("rule", "knock_out") and len(rows) == 2 else None

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        return tuple(row for rows in self.alternatives for row in rows)

    @cached_property
    def support(self) -> frozenset[int]:
        return frozenset().union(*(row.slack.support for row in self.rows))

    @cached_property
    def edges(self) -> dict[Printed, Floats]:
        """For each computed value that a curve or a tree reads, the sorted points at which the result may jump."""
        edges: dict[Printed, Floats] = {}
        seen: set[Node] = set()
        for node in (node for row in self.rows for node in row.slack.walk(seen)):
            for value, points in _jumps(node):
                edges[value] = np.union1d(edges.get(value, ()), points)
        return edges


def _jumps(node: Node) -> Iterator[tuple[Printed, Floats]]:
    if isinstance(node, Apply) and isinstance(node.argument, Printed):
        yield node.argument, np.array([*node.curve.edges, *node.curve.codes])
    elif isinstance(node, Score) and isinstance(node.model.form, Trees):
        for index, item in enumerate(node.inputs):
            # A curve before a tree is in steps, or only fills in a missing value.
            value = item.argument if isinstance(item, Apply) and not item.curve.is_step else item
            if isinstance(value, Printed):
                yield value, node.model.form.thresholds(index)
