"""What the formulation works out once for a problem: which expressions are tables, and which need rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.errors import ProblemError
from flipsets.models import Curve, Trees
from flipsets.space import Space, Variable
from flipsets.space.nodes import ONE, ZERO, Apply, Leaf, Node, Printed, Requirement, Score, Sum

#: The most values that are listed: when cost is linear, when it is curved, and when it is a Python function.
_LISTED_LINEAR, _LISTED_CURVED, _LISTED_FUNCTION = 256, 20_000, 1_000_000
_NETWORK_PIECES = 32


@dataclass(frozen=True, eq=False)
class Form:
    """A node as `known + sum of parts + sum of coefficient * atom`. A part is a table over one variable."""

    node: Node
    known: Node
    parts: Mapping[int, Node]  # by the variable's position
    atoms: tuple[tuple[Node, Node], ...]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees over cells: input i is `cells[i]`, and a split sends it left if that is at most `cut[node]`."""

    trees: Trees
    cells: tuple[Node, ...]
    cut: Ints

    @cached_property
    def step(self) -> float:
        """A power of two of which every sum of leaves is an exact multiple, as with votes; or else zero."""
        values = np.append(self.trees.nodes.value[self.trees.nodes.input < 0], self.trees.intercept)
        most = np.abs(values).max() * (len(self.trees.nodes.roots) + 1)
        steps = (2.0**-bits for bits in range(11) if most * 2**bits < 2**24)
        return next((step for step in steps if not (values % step).any()), 0.0)

    def least_slack(self, constant: float, strict: bool) -> float:
        """For `constant` plus or minus a score on the lattice: half a step below the first pass."""
        multiples = np.rint(-constant * self.trees.divisor / self.step) + np.arange(-1, 2)
        slacks = multiples * self.step / self.trees.divisor + constant
        return float(slacks[slacks > 0 if strict else slacks >= 0][0]) - self.step / self.trees.divisor / 2

    @cached_property
    def on_cells(self) -> Trees:
        """The same score, as a function of the cells."""
        nodes = self.trees.nodes
        return replace(
            self.trees, nodes=nodes._replace(value=np.where(nodes.input < 0, nodes.value, self.cut))
        )


class Layout:
    """The forms behind some requirements, and behind a `goal` that is to be made as large as possible."""

    def __init__(self, space: Space, requirements: Sequence[Requirement], goal: Node | None = None) -> None:
        self.space, self.variables, self.requirements = space, space.variables, tuple(requirements)
        #: These repeat the variables' windows exactly, so they need no rows.
        self.limits = [each for each in space.requirements if each.kind == "limit"]
        self.listed = [_is_listed(variable) for variable in self.variables]
        self.continuous: Bools = np.array([variable.is_continuous for variable in self.variables], bool)
        self.position = {variable.index: k for k, variable in enumerate(self.variables)}
        self.forms: list[Form] = []
        self.index: dict[Node, int] = {}
        self.ensembles: dict[Node, Ensemble] = {}
        #: For each ranged variable, the values between which every one of its tables is affine.
        self.edges: list[set[float]] = [set() for _ in self.variables]
        self._arguments: set[int] = set()
        self.goal = goal
        #: The form whose growth dominance looks at: the goal, or else the first row.
        self.main = self._add(goal or self.requirements[0].rows[0].slack)
        for requirement in self.requirements:
            for row in requirement.rows:
                self._add(row.slack)

    @cached_property
    def arguments(self) -> Ints:
        """The forms that atoms read. Every other form is a slack, of which more is never worse."""
        return np.array(sorted(self._arguments), np.int64)

    @cached_property
    def slacks(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.forms)), self.arguments)

    @cached_property
    def binding(self) -> list[Form]:
        """The slacks of the rows that have no alternative."""
        rows = (row for each in self.requirements if len(each.alternatives) == 1 for row in each.rows)
        return [self.forms[self.index[row.slack]] for row in rows]

    @cached_property
    def separable(self) -> Ints:
        """The binding slacks that are sums of tables."""
        return np.array([self.index[form.node] for form in self.binding if not form.atoms], np.int64)

    @cached_property
    def clauses(self) -> list[list[list[tuple[int, bool]]]]:
        """For each requirement and alternative, the (form, strict) of its rows that are sums of tables.

        A requirement is left out if some alternative has no such row, as tables cannot then refute it.
        """
        clauses = [
            [
                [
                    (self.index[row.slack], row.strict)
                    for row in rows
                    if not self.forms[self.index[row.slack]].atoms
                ]
                for rows in requirement.alternatives
            ]
            for requirement in self.requirements
        ]
        return [clause for clause in clauses if all(clause)]

    @cached_property
    def clause_rows(self) -> tuple[Ints, Bools, Ints, Ints]:
        """The clauses' forms and strictness, each alternative's first row, and each first alternative."""
        alternatives = [rows for clause in self.clauses for rows in clause]
        forms, strict = np.array([row for rows in alternatives for row in rows], np.int64).reshape(-1, 2).T
        return (
            forms,
            strict > 0,
            np.cumsum([0, *map(len, alternatives)]),
            np.cumsum([0, *map(len, self.clauses)]),
        )

    @cached_property
    def probed(self) -> list[Form]:
        """Those of `scored` that are on a network."""
        return [form for form in self.scored if form.atoms[0][1] not in self.ensembles]

    @cached_property
    def scored(self) -> list[Form]:
        """The binding slacks on an ensemble or a network whose inputs are sums of tables."""
        return [
            form
            for form in self.binding
            for _, atom in form.atoms[:1]
            if isinstance(atom, Score)
            and not any(self.forms[self.index[node]].atoms for node in self._reads(atom))
        ]

    @cached_property
    def has_score(self) -> bool:
        """Whether a tree ensemble or a network needs rows of its own."""
        return any(isinstance(atom, Score) for form in self.forms for _, atom in form.atoms)

    def _add(self, node: Node) -> int:
        if node not in self.index:
            form = self._split(node)
            self.index[node] = len(self.forms)
            self.forms.append(form)
            for position, part in form.parts.items():
                if not self.listed[position]:
                    for curve in (inner.curve for inner in part.walk() if isinstance(inner, Apply)):
                        self.edges[position].update(all_edges(curve).tolist())
            for _, atom in form.atoms:
                self._arguments.update(map(self._add, self._reads(atom)))
        return self.index[node]

    def _split(self, node: Node) -> Form:
        if not node.support:
            return Form(node, node, {}, ())
        inner = unprinted(node)
        if not isinstance(inner, Sum):
            if self._is_table(node):
                return Form(node, ZERO, {self.position[min(node.support)]: node}, ())
            return Form(node, ZERO, {}, ((ONE, inner),))
        known, atoms = [], []
        parts: dict[int, list[tuple[Node, Node]]] = {}
        for term in inner.terms:
            if not term[1].support:
                known.append(term)
            elif self._is_table(term[1]):
                parts.setdefault(self.position[min(term[1].support)], []).append(term)
            else:
                atoms.append(term)
        return Form(
            node, Sum(tuple(known)), {k: Sum(tuple(terms)) for k, terms in parts.items()}, tuple(atoms)
        )

    def _is_table(self, node: Node) -> bool:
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

    def _reads(self, atom: Node) -> tuple[Node, ...]:
        if isinstance(atom, Score) and isinstance(atom.model.form, Trees):
            if atom not in self.ensembles:
                self.ensembles[atom] = _ensemble(atom.model.form, atom.inputs)
            return self.ensembles[atom].cells
        if isinstance(atom, Score):  # narrow pieces give a network tight bounds
            for k in (self.position[column] for column in atom.support):
                self.edges[k].update(
                    np.linspace(*self.variables[k].bounds, _NETWORK_PIECES + 1)[1:-1].tolist()
                )
        if isinstance(atom, Apply) and (ratio := as_ratio(atom.argument)):
            return atom.argument, *ratio
        return atom.children


def unprinted(node: Node) -> Node:
    return node.argument if isinstance(node, Printed) else node


def as_ratio(node: Node) -> tuple[Node, ...]:
    """The numerator and the divisor of a ratio of features, or nothing."""
    inner = unprinted(node)
    return inner.children if inner.support and getattr(inner, "operator", "") == "/" else ()


def all_edges(curve: Curve) -> Floats:
    """A curve's edges, with a piece of its own for each special code."""
    codes = np.array(list(curve.codes), float)
    edges: Floats = np.unique(np.concatenate([curve.edges, codes, np.nextafter(codes, -np.inf)]))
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


def _ensemble(trees: Trees, inputs: tuple[Node, ...]) -> Ensemble:
    cut = np.zeros(len(trees.nodes.input), np.int64)
    cells = []
    for number, node in enumerate(inputs):
        splits = trees.nodes.input == number
        thresholds, cut[splits] = np.unique(trees.nodes.value[splits], return_inverse=True)
        cells.append(_cell(node, thresholds))
    return Ensemble(trees, tuple(cells), cut)


def _cell(node: Node, thresholds: Floats) -> Node:
    """How many thresholds lie below a tree's input, as one step curve of the feature if possible."""

    def count(value: float) -> float:
        return float(thresholds.searchsorted(value)) if np.isfinite(value) else value

    size = len(thresholds) + 1
    cell = Curve(tuple(thresholds.tolist()), tuple(map(float, range(size))), (0.0,) * size, missing=np.nan)
    if isinstance(node, Apply):
        curve = node.curve
        if curve.is_step:
            codes = {code: count(value) for code, value in curve.codes.items()}
            offsets = tuple(map(count, curve.offsets))
            return Apply(
                replace(curve, offsets=offsets, codes=codes, function=None, missing=count(curve.missing)),
                node.argument,
            )
        if curve.is_affine and (curve.offsets, curve.slopes) == ((0,), (1,)):
            return Apply(replace(cell, missing=count(curve.missing)), node.argument)
    return Apply(cell, node)
