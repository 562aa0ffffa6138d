"""How a space is laid out for the compiled search: blocks of variables, and rows that are sums over blocks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flipsets.arrays import Floats
from flipsets.decision import Cutoff
from flipsets.models import Trees
from flipsets.search.subproblems import Structure
from flipsets.space import Variable
from flipsets.space.nodes import Apply, Constant, Leaf, Node, Operation, Printed, Requirement, Row, Score, Sum
from flipsets.space.variables import tie_per_change

#: A grid with more values than this is searched as pieces, if it can be.
LISTED = 2_048
#: The most options that a block may have; and the most that joining variables by a rule may give.
LARGEST_BLOCK, JOINED_BLOCK = 250_000, 512
#: A block's variables each have a bit of an int64.
_MOST_JOINED = 62


class NotSearchable(Exception):
    """The compiled search does not cover this problem. The message says what is in the way."""


@dataclass(frozen=True, eq=False)
class Block:
    """Variables whose joint values are tabulated as options. A `piecewise` block is one variable, in pieces."""

    variables: tuple[Variable, ...]
    piecewise: bool
    filters: tuple[Requirement, ...]  # those that depend on this block alone
    gains: tuple[tuple[int, Sum], ...]  # its share of each row that it has one in
    inputs: tuple[Node, ...]  # the tree inputs that it decides

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        slacks = [row.slack for requirement in self.filters for row in requirement.rows]
        return (*slacks, *(share for _, share in self.gains), *self.inputs)

    @cached_property
    def reads(self) -> list[int]:
        """The columns whose values today decide its options."""
        limits = [limit for v in self.variables for limit in (v.max_decrease, v.max_increase) if limit]
        return sorted(
            {v.index for v in self.variables}.union(*(node.reads for node in (*self.nodes, *limits)))
        )


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A tree model that must approve."""

    trees: Trees
    cutoff: Cutoff
    inputs: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    variables: tuple[Variable, ...]
    blocks: tuple[Block, ...]
    rows: tuple[Row, ...]
    known: tuple[Sum, ...]  # each row's part that no action changes
    structure: Structure
    ensembles: tuple[Ensemble, ...]
    minimises_peak: bool
    #: Whether the objective is the slack of the first row, or the first ensemble's score, and not the cost.
    best_score: bool
    scores: int  # how many of the first rows are on a model's score
    ratio_edges: dict[Node, Floats]  # where bins or trees divide each ratio

    @cached_property
    def inputs(self) -> tuple[Node, ...]:
        return tuple(node for ensemble in self.ensembles for node in ensemble.inputs)

    @cached_property
    def thresholds(self) -> dict[Node, Floats]:
        """Where any tree splits each input."""
        found: dict[Node, Floats] = {}
        for ensemble in self.ensembles:
            for index, node in enumerate(ensemble.inputs):
                found[node] = np.union1d(found.get(node, ()), ensemble.trees.thresholds(index))
        return found

    @property
    def tie_per_change(self) -> float:
        return tie_per_change(len(self.variables))

    def size(self, block: Block) -> float:
        """About how many options a block has."""
        if not block.piecewise:
            return _size(block.variables)
        curves = {inner for node in block.nodes for inner in node.walk() if isinstance(inner, Apply)}
        jumps = sum(len(node.curve.edges) for node in curves)
        jumps += sum(len(self.thresholds[node]) for node in block.inputs)
        return 6 * (jumps + len(block.variables[0].cost.knots[0]) + 4)


def make_plan(
    variables: Sequence[Variable], requirements: Sequence[Requirement], peak: bool, best_score: bool
) -> Plan:
    ensembles, others = _split_off_trees(requirements)
    inputs = list(dict.fromkeys(node for ensemble in ensembles for node in ensemble.inputs))
    atoms = [*inputs, *(atom for each in others for row in each.rows for _, atom in row.slack.terms)]
    groups = _group(variables, atoms, others)
    piecewise = [len(group) == 1 and _needs_pieces(group[0], atoms, peak) for group in groups]
    for group, in_pieces in zip(groups, piecewise, strict=True):
        if not in_pieces and (_size(group) > LARGEST_BLOCK or len(group) > _MOST_JOINED):
            raise NotSearchable(f"{' with '.join(v.name for v in group)}: too many values to tabulate")
    columns = [frozenset(v.index for v in group) for group in groups]
    homes = {each: _home(each, columns, piecewise) for each in others}
    hard = [each for each in others if homes[each] < 0 and len(each.alternatives) == 1]
    clauses = [each for each in others if homes[each] < 0 and len(each.alternatives) != 1]
    rows = tuple(row for each in (*hard, *clauses) for row in each.rows)
    blocks = tuple(
        Block(
            tuple(group),
            piecewise[b],
            tuple(each for each in others if homes[each] == b),
            tuple((r, share) for r, row in enumerate(rows) if (share := _share(row, columns[b])).terms),
            tuple(node for node in inputs if node.support & columns[b]),
        )
        for b, group in enumerate(groups)
    )
    if ensembles and any(
        block.piecewise and any(map(has_slope, (s for _, s in block.gains))) for block in blocks
    ):
        raise NotSearchable(
            "a tree model with a rule that ties a continuous or finely stepped feature to others"
        )
    if ensembles and best_score and clauses:
        raise NotSearchable("the best score of a tree model under a disjunctive rule")
    known = tuple(Sum(tuple(term for term in row.slack.terms if not term[1].support)) for row in rows)
    structure = _structure(variables, blocks, sum(len(each.rows) for each in hard), clauses)
    if best_score and not ensembles:
        structure.hard[0] = False  # it is the objective
    return Plan(
        tuple(variables),
        blocks,
        rows,
        known,
        structure,
        ensembles,
        peak and not best_score,
        best_score,
        sum(each.kind == "score" for each in hard),
        _ratio_edges(requirements),
    )


def _ratio_edges(requirements: Sequence[Requirement]) -> dict[Node, Floats]:
    found: dict[Node, Floats] = {}
    for node, edges in (entry for each in requirements for entry in each.edges.items()):
        if isinstance(node.argument, Operation):
            found[node] = np.union1d(found.get(node, ()), edges)
    return found


def _split_off_trees(requirements: Sequence[Requirement]) -> tuple[tuple[Ensemble, ...], list[Requirement]]:
    """The requirements on tree models, and the others less those that the variables' windows already hold."""
    ensembles, others = [], []
    for requirement in requirements:
        match requirement.rows[0].slack.terms if requirement.kind == "score" else ():
            case ((Constant(sign), Score(model, inputs)), *rest):  # sign * score - sign * cutoff
                if not isinstance(model.form, Trees):
                    raise NotSearchable("the model is a network")
                value = -sign * sum(term.exact for term, _ in rest if isinstance(term, Constant))
                cutoff = Cutoff(int(sign), float(value), requirement.rows[0].strict)
                ensembles.append(Ensemble(model.form, cutoff, inputs))
            case _ if requirement.kind != "limit":
                others.append(requirement)
    return tuple(ensembles), others


def _size(group: Iterable[Variable]) -> float:
    """The number of joint values, with staying off the grid as one more for each."""
    return math.prod(v.size + (v.feature.type != "boolean") for v in group)


def _group(
    variables: Sequence[Variable], atoms: Sequence[Node], requirements: Sequence[Requirement]
) -> list[list[Variable]]:
    """Variables that meet inside an atom must share a block; those in one rule do if it stays small."""
    group_of = {variable.index: [variable] for variable in variables}

    def join(support: frozenset[int], largest: float) -> None:
        joined = list({v.index: v for column in sorted(support) for v in group_of[column]}.values())
        if _size(joined) <= largest:
            group_of.update(dict.fromkeys((v.index for v in joined), joined))

    for atom in atoms:
        if len(atom.support) > 1:
            join(atom.support, math.inf)
    for requirement in requirements:
        if requirement.kind not in ("score", "max_changes"):
            join(requirement.support, JOINED_BLOCK)
    return list({id(group): group for group in group_of.values()}.values())


def is_affine(node: Node) -> bool:
    """Whether a node is affine in its one variable, wherever that variable moves."""
    match node:
        case Sum() | Printed():
            return all(map(is_affine, node.children))
        case Operation("/", left, right) if not right.support:
            return is_affine(left)
    return isinstance(node, Leaf) or not node.support


def _is_piecewise(node: Node) -> bool:
    if isinstance(node, Apply) and node.support:
        return is_affine(node.argument) and (node.curve.function is None)
    return is_affine(node) or (isinstance(node, Sum) and all(map(_is_piecewise, node.children)))


def has_slope(node: Node) -> bool:
    """Whether a piecewise-linear node is anything but a step function."""
    if isinstance(node, Apply):
        return not node.curve.is_step and has_slope(node.argument)
    if isinstance(node, Leaf):
        return node.view in ("own", "action")
    return any(map(has_slope, node.children))


def _needs_pieces(variable: Variable, atoms: Sequence[Node], peak: bool) -> bool:
    """Whether a variable has too many values to list, and everything is piecewise linear in it."""
    cost = variable.cost
    if variable.size <= max(LISTED, 3 * len(cost.knots[0])) or not (variable.grid or variable.is_continuous):
        return False
    curved = (
        cost.kind in ("function", "log_percentile")
        or (peak and cost.kind == "l2")
        or isinstance(variable.feature.costs, dict)
    )
    if not curved and all(_is_piecewise(atom) for atom in atoms if variable.index in atom.support):
        return True
    if variable.size > LARGEST_BLOCK:
        raise NotSearchable(
            f"{variable.name} is continuous or finely stepped, and its cost or effect is curved"
        )
    return False


def _home(requirement: Requirement, columns: Sequence[frozenset[int]], piecewise: Sequence[bool]) -> int:
    """The block whose options a requirement can simply filter, or -1."""
    for block, own in enumerate(columns if requirement.support and requirement.kind != "score" else ()):
        if requirement.support <= own:
            straight = (is_affine(row.slack) or not has_slope(row.slack) for row in requirement.rows)
            return block if not piecewise[block] or all(straight) else -1
    return -1


def _share(row: Row, columns: frozenset[int]) -> Sum:
    return Sum(tuple(term for term in row.slack.terms if term[1].support & columns))


def _structure(
    variables: Sequence[Variable], blocks: Sequence[Block], hard: int, clauses: Sequence[Requirement]
) -> Structure:
    places = {
        variable.index: (b, 0 if len(block.variables) == 1 else 1 << bit)
        for b, block in enumerate(blocks)
        for bit, variable in enumerate(block.variables)
    }
    block_of, bit_of = np.array([places[v.index] for v in variables], np.int64).reshape(-1, 2).T.copy()
    row_starts = np.cumsum([hard, *(len(rows) for each in clauses for rows in each.alternatives)])
    clause_starts = np.cumsum([0, *(len(each.alternatives) for each in clauses)])
    return Structure(block_of, bit_of, np.arange(row_starts[-1]) < hard, clause_starts, row_starts)
