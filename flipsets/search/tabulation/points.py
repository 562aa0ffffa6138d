"""A block's options, as arrays of [key, option]. A key is one distinct combination of the values that it reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.search.plan import Block, Plan
from flipsets.search.tabulation.edges import AtEdges
from flipsets.space import Evaluation, Variable
from flipsets.space.nodes import Apply

#: Options that fail a filter are dropped if that leaves less than this share of a joint block.
_WORTH_COMPACTING = 0.8


class Split(NamedTuple):
    """A [key, option] array as its first column and the rest, each in any shape that broadcasts."""

    stay: Any
    moves: Any

    @classmethod
    def of(cls, array: Any) -> "Split":
        return cls(array[:, :1], array[:, 1:])

    def fill(self, target: Floats) -> Floats:
        target[:, :1], target[:, 1:] = self.stay, self.moves
        return target


@dataclass
class BlockTable:
    """Option 0 is to stay. See `OptionTable` for the meanings."""

    shape: tuple[int, int]
    own: list[Split]  # for each variable
    cost: Split
    tie: Split
    peak: Split
    changed: Split
    gains: list[Split]  # for each of `Block.gains`
    inputs: list[Split]
    pieces: dict[str, Split] = field(default_factory=dict)  # by field of `OptionTable`
    gain_slopes: list[Split] = field(default_factory=list)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def tabulate_points(plan: Plan, block: Block, today: Evaluation) -> BlockTable:
    """`today` holds the distinct values as columns."""
    if len(block.variables) > 1:
        return _tabulate_joint(plan, block, today)
    return tabulate_values(plan, block, today, block.variables[0].ladder[None, :])


def tabulate_values(plan: Plan, block: Block, today: Evaluation, values: Floats) -> BlockTable:
    """One variable's moves to `values`. Staying is evaluated apart, so that those are looked up once for all keys."""
    (variable,) = block.variables
    old = today.old[variable.index]
    moved = AtEdges(plan.ratio_edges, today.columns, today.old, {variable.index: values})
    allowed = _passes(block, moved, variable.allows(today, values))
    prices = variable.price(old, values, allowed)
    np.copyto(prices, np.inf, where=~allowed)
    cost = Split(np.where(_passes(block, today, True), 0.0, np.inf) if block.filters else 0.0, prices)
    ties = variable.move_size(old, values)
    ties += plan.tie_per_change
    gains = [Split(today.value(share), moved.value(share)) for _, share in block.gains]
    inputs = [Split(today.value(node), moved.value(node)) for node in block.inputs]
    shape = len(old), 1 + values.shape[1]
    return BlockTable(shape, [Split(old, values)], cost, Split(0.0, ties), cost, Split(0, 1), gains, inputs)


def tabulate_shared(block: Block, columns: Sequence[Column]) -> BlockTable:
    """A ladder's options, less what depends on the applicant: their costs, and the option to stay."""
    (variable,) = block.variables
    values = variable.ladder[None, :]
    moved = Evaluation(columns, {variable.index: np.array(np.nan)}, {variable.index: values})
    allowed = _passes(block, moved, variable.column.usable(values))
    cost, nothing = Split(0.0, np.where(allowed, 0.0, np.inf)), Split(0, 0)
    gains = [Split(0.0, moved.value(share)) for _, share in block.gains]
    inputs = [Split(0.0, moved.value(node)) for node in block.inputs]
    return BlockTable((1, 1 + values.shape[1]), [], cost, nothing, nothing, nothing, gains, inputs)


def _passes(block: Block, evaluation: Evaluation, allowed: Any) -> Any:
    """Where options are allowed: the filters possibly hold, and the model accepts their values."""
    for requirement in block.filters:
        allowed = allowed & evaluation.holds(requirement)[1]
    for node in block.inputs:
        if isinstance(node, Apply):
            allowed = allowed & ~np.isinf(evaluation.value(node))
    return allowed


def _tabulate_joint(plan: Plan, block: Block, today: Evaluation) -> BlockTable:
    """Every combination of the variables' allowed values, which is infinitely dear where it fails a filter.

    Each variable has an axis of its own, so what depends on one alone is worked out once for each value.
    """
    count, keys = len(block.variables), today.old.shape[1]

    def on_axis(axis: int, values: Any) -> Any:
        return values.reshape(len(values), *(-1 if other == axis else 1 for other in range(count)))

    choices = [
        [on_axis(axis, part) for part in _choices(plan, v, today)] for axis, v in enumerate(block.variables)
    ]
    own, costs, ties = zip(*choices, strict=True)
    bits = [on_axis(axis, (np.arange(x.size // keys)[None, :] > 0) << axis) for axis, x in enumerate(own)]
    old = today.old.reshape(len(today.old), keys, *[1] * count)
    moves = {variable.index: values for variable, values in zip(block.variables, own, strict=True)}
    evaluation = AtEdges(plan.ratio_edges, today.columns, old, moves)
    cost: Floats = reduce(np.add, costs)
    peak, kept = reduce(np.maximum, costs) if plan.minimises_peak else cost, None
    np.copyto(cost, np.inf, where=np.logical_not(_passes(block, evaluation, True)))
    shape = keys, cost.size // keys
    if block.filters:
        wanted = cost.reshape(shape) < np.inf
        wanted[:, 0] = True
        if wanted.sum(axis=1).max() < _WORTH_COMPACTING * shape[1]:
            kept = _true_first(wanted) + shape[1] * np.arange(keys)[:, None]

    def keep(values: Any) -> Split:
        flat = np.broadcast_to(values, cost.shape).reshape(shape)
        return Split.of(flat if kept is None else flat.take(kept))

    return BlockTable(
        shape if kept is None else kept.shape,
        [keep(values) for values in own],
        keep(cost),
        keep(reduce(np.add, ties)),
        keep(peak),
        keep(reduce(np.add, bits)),
        [keep(evaluation.value(share)) for _, share in block.gains],
        [keep(evaluation.value(node)) for node in block.inputs],
    )


def _choices(plan: Plan, variable: Variable, today: Evaluation) -> tuple[Floats, Floats, Floats]:
    """A variable's values, costs and tie-breakers: staying first, then the moves that are allowed."""
    old = today.old[variable.index]
    allowed = variable.allows(today, variable.ladder[None, :])
    order = _true_first(allowed)
    values, allowed = variable.ladder[order], np.take_along_axis(allowed, order, axis=1)
    cost = np.where(allowed, variable.price(old, values, allowed), np.inf)
    tie, stay = variable.move_size(old, values) + plan.tie_per_change, np.zeros_like(old)
    return np.hstack([old, values]), np.hstack([stay, cost]), np.hstack([stay, tie])


def _true_first(mask: Any) -> Any:
    """Each row's columns with the true ones first, as many as the fullest row needs."""
    return np.argsort(~mask, axis=1, kind="stable")[:, : mask.sum(axis=1).max()]
