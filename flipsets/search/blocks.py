"""A block's options, for each distinct combination of the values that it reads: arrays of [key, option]."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.search.plan import Block, Plan, has_slope, is_affine
from flipsets.space import Evaluation, Variable
from flipsets.space.nodes import Apply, Node
from flipsets.space.variables import LARGEST_MOVE


class Split(NamedTuple):
    """A [key, option] array as its first column and the rest, each in any shape that broadcasts."""

    stay: Any
    moves: Any

    def fill(self, target: Floats) -> Floats:
        target[:, :1], target[:, 1:] = self.stay, self.moves
        return target


def _split(table: Any) -> Split:
    return Split(table[:, :1], table[:, 1:])


@dataclass
class Table:
    """Option 0 is to stay. See `menu.Options` for the meanings."""

    shape: tuple[int, int]
    own: list[Split]  # for each variable
    cost: Split
    tie: Split
    peak: Split
    changed: Split
    gains: list[Split]  # for each of `Block.gains`
    inputs: list[Split]
    pieces: dict[str, Split] = field(default_factory=dict)
    gain_slopes: list[Split] = field(default_factory=list)


def tabulate(plan: Plan, block: Block, today: Evaluation, edges: dict[Node, Floats]) -> Table:
    """`today` holds the distinct values as columns; `edges` are the thresholds of each tree input."""
    if len(block.variables) > 1:
        return _joint(plan, block, today)
    (variable,) = block.variables
    if not block.wide:
        return _single(plan, block, today, variable.ladder[None, :])
    table = _single(plan, block, today, _knots(block, today, edges))
    _connect(variable, table, today)
    return table


def count_weight(plan: Plan) -> float:
    """What a changed feature adds to the tie-breaker: more than all the sizes of moves together."""
    return LARGEST_MOVE * len(plan.variables) + 1


def _passes(block: Block, evaluation: Evaluation, allowed: Any) -> Any:
    """Where options are allowed: the filters possibly hold, and the model accepts their values."""
    for requirement in block.filters:
        allowed = allowed & evaluation.holds(requirement)[1]
    for node in block.inputs:
        if isinstance(node, Apply):
            allowed = allowed & ~np.isinf(evaluation.value(node))
    return allowed


def _single(plan: Plan, block: Block, today: Evaluation, values: Floats) -> Table:
    """Staying is evaluated apart from the moves, so that a ladder's values are looked up once for all keys."""
    (variable,) = block.variables
    old = today.old[variable.index]
    moved = Evaluation(today.columns, today.old, {variable.index: values})

    allowed = _passes(block, moved, variable.allows(today, values))
    prices = variable.price(old, values, allowed)
    np.copyto(prices, np.inf, where=~allowed)
    cost = Split(np.where(_passes(block, today, True), 0.0, np.inf) if block.filters else 0.0, prices)
    sizes = variable.move_size(old, values)
    sizes += count_weight(plan)
    gains = [Split(today.value(share), moved.value(share)) for _, share in block.gains]
    inputs = [Split(today.value(node), moved.value(node)) for node in block.inputs]
    shape = len(old), 1 + values.shape[1]
    return Table(shape, [Split(old, values)], cost, Split(0.0, sizes), cost, Split(0, 1), gains, inputs)


def shared_table(block: Block, columns: Sequence[Column]) -> Table:
    """A ladder's options, less what depends on the applicant: their costs, and the option to stay."""
    (variable,) = block.variables
    values = variable.ladder[None, :]
    moved = Evaluation(columns, {variable.index: np.array(np.nan)}, {variable.index: values})
    allowed = _passes(block, moved, variable.column.usable(values))
    cost, nothing = Split(0.0, np.where(allowed, 0.0, np.inf)), Split(0, 0)
    gains = [Split(0.0, moved.value(share)) for _, share in block.gains]
    inputs = [Split(0.0, moved.value(node)) for node in block.inputs]
    return Table((1, 1 + values.shape[1]), [], cost, nothing, nothing, nothing, gains, inputs)


def _joint(plan: Plan, block: Block, today: Evaluation) -> Table:
    """Every combination of the variables' allowed values, with those that pass any filters moved to the front.

    Each variable has an axis of its own, so what depends on one alone is worked out once for each value.
    """
    count, keys = len(block.variables), today.old.shape[1]

    def on_axis(axis: int, values: Any) -> Any:
        return values.reshape(len(values), *(-1 if other == axis else 1 for other in range(count)))

    choices = [[on_axis(axis, part) for part in _choices(v, today)] for axis, v in enumerate(block.variables)]
    own, costs, sizes = zip(*choices, strict=True)
    moves = [on_axis(axis, np.arange(values.size // keys)[None, :] > 0) for axis, values in enumerate(own)]
    old = today.old.reshape(len(today.old), keys, *[1] * count)
    evaluation = Evaluation(
        today.columns, old, {v.index: x for v, x in zip(block.variables, own, strict=True)}
    )
    cost: Floats = reduce(np.add, costs)
    shape, peak, kept = cost.shape, reduce(np.maximum, costs) if plan.minimises_peak else cost, None
    np.copyto(cost, np.inf, where=np.logical_not(_passes(block, evaluation, True)))
    if block.filters:
        first = cost.reshape(keys, -1) < np.inf
        first[:, 0] = True
        kept = np.argsort(~first, axis=1, kind="stable")[:, : first.sum(axis=1).max()]

    def keep(values: Any) -> Split:
        table = np.broadcast_to(values, shape).reshape(keys, -1)
        return _split(table if kept is None else np.take_along_axis(table, kept, axis=1))

    return Table(
        (keys, cost.size // keys) if kept is None else kept.shape,
        [keep(values) for values in own],
        keep(cost),
        keep(
            reduce(
                np.add, (size + count_weight(plan) * moved for size, moved in zip(sizes, moves, strict=True))
            )
        ),
        keep(peak),
        keep(reduce(np.add, (moved * (1 << bit) for bit, moved in enumerate(moves)))),
        [keep(evaluation.value(share)) for _, share in block.gains],
        [keep(evaluation.value(node)) for node in block.inputs],
    )


def _choices(variable: Variable, today: Evaluation) -> tuple[Floats, Floats, Floats]:
    """A variable's values, their costs and the sizes of the moves: staying first, then those allowed."""
    old, ladder = today.old[variable.index], variable.ladder[None, :]
    allowed = variable.allows(today, ladder)
    order = np.argsort(~allowed, axis=1, kind="stable")[:, : allowed.sum(axis=1).max()]
    values, stay = variable.ladder[order], np.zeros_like(old)
    allowed = np.take_along_axis(allowed, order, axis=1)
    cost = np.where(allowed, variable.price(old, values, allowed), np.inf)
    return (
        np.hstack([old, values]),
        np.hstack([stay, cost]),
        np.hstack([stay, variable.move_size(old, values)]),
    )


def _crossings(node: Node, levels: Any, variable: Variable, today: Evaluation) -> Any:
    """The variable's values at which an affine node reaches each level."""
    ends = np.array([variable.bounds])
    at_ends = np.atleast_2d(Evaluation(today.columns, today.old, {variable.index: ends}).value(node))
    first, last = at_ends[:, :1], at_ends[:, -1:]
    slope = (last - first) / (ends[0, 1] - ends[0, 0])
    guess = ends[0, 0] + (levels - first) / slope
    # One Newton step from there removes the rounding that wide bounds bring.
    return (
        guess + (levels - Evaluation(today.columns, today.old, {variable.index: guess}).value(node)) / slope
    )


def _jumps(block: Block, today: Evaluation, edges: dict[Node, Floats]) -> Iterator[Any]:
    """The values of a wide variable at which anything jumps or bends."""
    (variable,) = block.variables
    yield from (today.old[variable.index], *variable.window(today), np.array(variable.column.special))
    seen: set[Node] = set()
    for node in (inner for outer in block.nodes for inner in outer.walk(seen) if inner.support):
        if isinstance(node, Apply):
            yield _crossings(node.argument, np.array([*node.curve.edges, *node.curve.codes]), variable, today)
        if node in edges and not (isinstance(node, Apply) and node.curve.is_step):
            yield _crossings(node.argument if isinstance(node, Apply) else node, edges[node], variable, today)
    for row in (row for requirement in block.filters for row in requirement.rows):
        if is_affine(row.slack) and has_slope(row.slack):
            yield _crossings(row.slack, 0.0, variable, today)


def _knots(block: Block, today: Evaluation, edges: dict[Node, Floats]) -> Floats:
    """Sorted values between which everything is linear: each jump with the values on either side of it."""
    (variable,) = block.variables
    keys, (low, high) = len(today.old[variable.index]), variable.bounds

    def side_by_side(parts: Any) -> Floats:
        return np.hstack([np.broadcast_to(part, (keys, np.atleast_2d(part).shape[1])) for part in parts])

    jumps = side_by_side(_jumps(block, today, edges))
    jumps = np.where(np.isfinite(jumps), jumps, low).clip(low, high)
    bends = variable.cost.knots[0]
    bends = bends[(bends > low) & (bends < high)]
    parts = [variable.snap(jumps, shift) for shift in (-1, 0, 1)]
    parts += [variable.snap(bends, shift) for shift in ((-1, 0, 1) if variable.grid else (0,))]
    return np.sort(side_by_side([*parts, *([] if variable.filled is None else [variable.filled])]), axis=1)


def _connect(variable: Variable, table: Table, today: Evaluation) -> None:
    """Turn each knot into the start of a piece that runs towards the next one."""
    values, cost, tie, *gains = (
        part.fill(np.empty(table.shape)) for part in (table.own[0], table.cost, table.tie, *table.gains)
    )
    places = variable.grid.nearest(values) if variable.grid else values
    gap = np.diff(places, append=places[:, -1:])
    beyond = np.roll(values, -1, axis=1) > variable.snap(values, 1)
    runs = beyond & (cost < np.inf) & (np.roll(cost, -1, axis=1) < np.inf)
    runs[:, 0] = runs[:, -1] = False
    repeated = gap == 0
    repeated[:, 0] = repeated[:, -1] = False

    def slope(table: Floats) -> Floats:
        return np.where(runs, np.diff(table, append=table[:, -1:]) / gap, 0.0)

    curvature = np.zeros(cost.shape)
    if variable.cost.kind == "l2":
        unit = float(variable.grid.step) if variable.grid else 1.0
        weight = np.where(values > today.old[variable.index], *variable.cost.weights[::-1])
        curvature = np.where(runs, weight * (unit / variable.cost.scale) ** 2, 0.0)
        cost_slope = 2 * curvature * np.nan_to_num(values - today.old[variable.index]) / unit
    else:
        cost_slope = slope(cost)
    span = np.where(runs, gap - 1 if variable.grid else gap, 0.0)
    pieces = {"span": span, "cost_slope": cost_slope, "curvature": curvature, "tie_slope": slope(tie)}
    table.pieces = {name: _split(values) for name, values in pieces.items()}
    table.gain_slopes = [_split(np.nan_to_num(slope(gain), posinf=0.0, neginf=0.0)) for gain in gains]
    table.cost.moves[repeated[:, 1:]] = np.inf
