"""What is worked out once for a problem: which expressions are separable, and which need rows of their own.

An expression in one variable is a *table*: it has one value for each of that variable's options, and so is linear
in the option binaries. Anything else that is not a sum (a curve of several variables, a ratio, an ensemble, a
network) is an *atom*, which `encodings` gives columns and rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.errors import ProblemError
from flipsets.floats import below
from flipsets.formulation.cells import Ensemble
from flipsets.models import Curve, Network, Trees
from flipsets.space import Space, Variable
from flipsets.space.nodes import (
    ONE,
    ZERO,
    Apply,
    Leaf,
    Node,
    Printed,
    Requirement,
    Row,
    Score,
    Sum,
    as_ratio,
)

#: The most values that are listed: when cost is linear, when it is curved, and when it is a Python function.
_LISTED_LINEAR, _LISTED_CURVED, _LISTED_FUNCTION = 256, 20_000, 1_000_000
_NETWORK_PIECES = 32


@dataclass(frozen=True, eq=False)
class LinearForm:
    """A node as `known + sum of tables + sum of coefficient * atom`."""

    node: Node
    known: Node
    tables: Mapping[int, Node]  # by the variable's position
    atoms: tuple[tuple[Node, Node], ...]


class TreeRow(NamedTuple):
    """A row on an ensemble whose inputs are sums of tables."""

    form: int
    ensemble: Ensemble


class NetworkRow(NamedTuple):
    """A row on a network whose inputs are sums of tables."""

    form: int
    network: Network
    inputs: tuple[Node, ...]


class SeparableClauses(NamedTuple):
    """The requirements as far as sums of tables state them. Rows are grouped by alternative and by clause."""

    forms: Ints  # [row]
    strict: Bools  # [row]
    alternatives: Ints  # each one's first row, and then the number of rows
    clauses: Ints  # each one's first alternative, and then the number of alternatives


class Structure:
    """The linear forms behind some requirements, and behind a node that is to be `maximised`, if there is one.

    Variables go by their position in `variables`, and forms by their number in `forms`.
    """

    def __init__(self, space: Space, requirements: Sequence[Requirement], maximised: Node | None) -> None:
        self.space, self.variables, self.requirements = space, space.variables, tuple(requirements)
        self.maximised = maximised
        #: These repeat the variables' windows exactly, so they need no rows.
        self.limits = [each for each in space.requirements if each.kind == "limit"]
        #: Whether each of a variable's values is an option. If not it is *ranged*, and its options are pieces.
        self.listed = [_is_listed(variable) for variable in self.variables]
        self.all_listed = all(self.listed)
        self.continuous: Bools = np.array([variable.is_continuous for variable in self.variables], bool)
        self.position = {variable.index: k for k, variable in enumerate(self.variables)}
        self.forms: list[LinearForm] = []
        self.number: dict[Node, int] = {}
        self.ensembles: dict[Node, Ensemble] = {}
        #: For each ranged variable, the values between which every one of its tables is affine.
        self.breakpoints: list[set[float]] = [set() for _ in self.variables]
        self._arguments: set[int] = set()
        #: The form whose growth dominance looks at: the maximised one, or else the score's slack.
        self.main = self._add(maximised or self.requirements[0].rows[0].slack)
        for requirement in self.requirements:
            for row in requirement.rows:
                self._add(row.slack)

    def form(self, node: Node) -> LinearForm:
        return self.forms[self.number[node]]

    @cached_property
    def arguments(self) -> Ints:
        """The forms that atoms read."""
        return np.array(sorted(self._arguments), np.int64)

    @cached_property
    def slacks(self) -> Ints:
        """All other forms. More of one is never worse."""
        return np.setdiff1d(np.arange(len(self.forms)), self.arguments)

    @cached_property
    def unconditional(self) -> list[int]:
        """The slacks of the rows that have no alternative."""
        rows = (row for each in self.requirements if len(each.alternatives) == 1 for row in each.rows)
        return [self.number[row.slack] for row in rows]

    @cached_property
    def separable(self) -> Ints:
        """The unconditional slacks that are sums of tables."""
        return np.array([number for number in self.unconditional if not self.forms[number].atoms], np.int64)

    @cached_property
    def clauses(self) -> SeparableClauses:
        """A requirement is left out if some alternative has no separable row, as tables cannot then refute it."""

        def separable(rows: Sequence[Row]) -> list[Row]:
            return [row for row in rows if not self.form(row.slack).atoms]

        clauses = [list(map(separable, each.alternatives)) for each in self.requirements]
        clauses = [clause for clause in clauses if all(clause)]
        alternatives = [rows for clause in clauses for rows in clause]
        rows = [row for conjunction in alternatives for row in conjunction]
        return SeparableClauses(
            np.array([self.number[row.slack] for row in rows], np.int64),
            np.array([row.strict for row in rows], bool),
            np.cumsum([0, *map(len, alternatives)]),
            np.cumsum([0, *map(len, clauses)]),
        )

    @cached_property
    def divisors(self) -> set[Node]:
        return {ratio.right for form in self.forms for _, atom in form.atoms if (ratio := as_ratio(atom))}

    @cached_property
    def in_divisors(self) -> set[int]:
        """The positions of the variables on which some divisor depends."""
        return {self.position[column] for divisor in self.divisors for column in divisor.support}

    def farthest_edge(self, ratio: Node) -> float:
        """The greatest size of an edge of any sloped curve of a ratio."""
        atoms = (atom for form in self.forms for _, atom in form.atoms if isinstance(atom, Apply))
        curves = (
            atom.curve for atom in atoms if unprinted(atom.argument) is ratio and not atom.curve.is_step
        )
        return max((float(np.abs(all_edges(curve)).max(initial=0.0)) for curve in curves), default=0.0)

    @cached_property
    def has_score_atom(self) -> bool:
        """Whether a tree ensemble or a network needs rows of its own."""
        return any(isinstance(atom, Score) for form in self.forms for _, atom in form.atoms)

    @cached_property
    def tree_rows(self) -> list[TreeRow]:
        return [TreeRow(k, self.ensembles[atom]) for k, atom in self._score_rows if atom in self.ensembles]

    @cached_property
    def network_rows(self) -> list[NetworkRow]:
        return [
            NetworkRow(k, atom.model.form, atom.inputs)
            for k, atom in self._score_rows
            if isinstance(atom.model.form, Network)
        ]

    @cached_property
    def _score_rows(self) -> list[tuple[int, Score]]:
        return [
            (number, atom)
            for number in self.unconditional
            for _, atom in self.forms[number].atoms[:1]
            if isinstance(atom, Score) and not any(self.form(node).atoms for node in self._reads(atom))
        ]

    def _add(self, node: Node) -> int:
        if node not in self.number:
            form = self._split(node)
            self.number[node] = len(self.forms)
            self.forms.append(form)
            for position, table in form.tables.items():
                if not self.listed[position]:
                    for curve in (inner.curve for inner in table.walk() if isinstance(inner, Apply)):
                        self.breakpoints[position].update(all_edges(curve).tolist())
            for _, atom in form.atoms:
                if isinstance(atom, Score):
                    self._add_score(atom)
                self._arguments.update(map(self._add, self._reads(atom)))
        return self.number[node]

    def _add_score(self, atom: Score) -> None:
        if not isinstance(atom.model.form, Trees):  # narrow pieces give a network tight bounds
            for k in (self.position[column] for column in atom.support):
                evenly = np.linspace(*self.variables[k].bounds, _NETWORK_PIECES + 1)
                self.breakpoints[k].update(evenly[1:-1].tolist())
        elif atom not in self.ensembles:
            self.ensembles[atom] = Ensemble.of(atom.model.form, atom.inputs)

    def _reads(self, atom: Node) -> tuple[Node, ...]:
        if atom in self.ensembles:
            return self.ensembles[atom].cells
        if isinstance(atom, Apply) and (ratio := as_ratio(atom.argument)):
            return atom.argument, ratio.left, ratio.right
        return atom.children

    def _split(self, node: Node) -> LinearForm:
        if not node.support:
            return LinearForm(node, node, {}, ())
        inner = unprinted(node)
        if not isinstance(inner, Sum):
            if self._is_table(node):
                return LinearForm(node, ZERO, {self.position[min(node.support)]: node}, ())
            return LinearForm(node, ZERO, {}, ((ONE, inner),))
        known, atoms = [], []
        by_variable: dict[int, list[tuple[Node, Node]]] = {}
        for coefficient, term in inner.terms:
            if not term.support:
                known.append((coefficient, term))
            elif self._is_table(term):
                by_variable.setdefault(self.position[min(term.support)], []).append((coefficient, term))
            else:
                atoms.append((coefficient, term))
        tables = {k: Sum(tuple(terms)) for k, terms in by_variable.items()}
        return LinearForm(node, Sum(tuple(known)), tables, tuple(atoms))

    def _is_table(self, node: Node) -> bool:
        """Of a ranged variable, only what is affine between its breakpoints is a table."""
        if len(node.support) > 1:
            return False
        if isinstance(node, Leaf) or self.listed[self.position[min(node.support)]]:
            return True
        return (
            isinstance(node, Apply)
            and node.curve.function is None
            and isinstance(node.argument, Leaf)
            and node.argument.view == "own"
        )


def unprinted(node: Node) -> Node:
    return node.argument if isinstance(node, Printed) else node


def all_edges(curve: Curve) -> Floats:
    """A curve's edges, with a piece of its own for each special code."""
    codes = np.array(list(curve.codes), float)
    edges: Floats = np.unique(np.concatenate([curve.edges, codes, below(codes)]))
    return edges


def _is_listed(variable: Variable) -> bool:
    if variable.is_continuous or variable.grid is None:
        return not variable.is_continuous
    if variable.cost.kind == "function":
        if variable.size > _LISTED_FUNCTION:
            raise ProblemError(
                f"features.{variable.name}: a cost function cannot be tried on {variable.size:,} values; "
                "use a larger step, or give costs as a curve"
            )
        return True
    return variable.size <= (_LISTED_LINEAR if variable.cost.kind in ("l1", "count") else _LISTED_CURVED)
