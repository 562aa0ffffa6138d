"""The options of a continuous or very finely stepped variable: pieces, along each of which everything is linear."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from flipsets.arrays import Floats
from flipsets.search.plan import Block, Plan, has_slope, is_affine
from flipsets.search.tabulation.points import BlockTable, Split, tabulate_values
from flipsets.space import Evaluation, Variable
from flipsets.space.nodes import Apply, Node


def tabulate_pieces(plan: Plan, block: Block, today: Evaluation) -> BlockTable:
    """`today` holds the distinct values as columns."""
    table = tabulate_values(plan, block, today, _knots(plan, block, today))
    _connect(block.variables[0], table, today)
    return table


def _crossings(node: Node, levels: Any, variable: Variable, today: Evaluation) -> Any:
    """The variable's values at which an affine node reaches each level."""

    def value(own: Floats) -> Any:
        return Evaluation(today.columns, today.old, {variable.index: own}).value(node)

    low, high = variable.bounds
    at_ends = np.atleast_2d(value(np.array([[low, high]])))
    slope = (at_ends[:, -1:] - at_ends[:, :1]) / (high - low)
    guess = low + (levels - at_ends[:, :1]) / slope
    return (
        guess + (levels - value(guess)) / slope
    )  # one Newton step removes the rounding that wide bounds bring


def _jumps(plan: Plan, block: Block, today: Evaluation) -> Iterator[Any]:
    """The variable's values at which anything but its cost jumps or bends."""
    (variable,) = block.variables
    yield from (today.old[variable.index], *variable.window(today), np.array(variable.column.special))
    seen: set[Node] = set()
    for node in (inner for outer in block.nodes for inner in outer.walk(seen) if inner.support):
        if isinstance(node, Apply):
            yield _crossings(node.argument, np.array([*node.curve.edges, *node.curve.codes]), variable, today)
        if node in plan.thresholds and not (isinstance(node, Apply) and node.curve.is_step):
            read = node.argument if isinstance(node, Apply) else node
            yield _crossings(read, plan.thresholds[node], variable, today)
    for row in (row for requirement in block.filters for row in requirement.rows):
        if is_affine(row.slack) and has_slope(row.slack):
            yield _crossings(row.slack, 0.0, variable, today)


def _knots(plan: Plan, block: Block, today: Evaluation) -> Floats:
    """Sorted values between which everything is linear: each jump with the values on either side of it."""
    (variable,) = block.variables
    keys, (low, high) = len(today.old[variable.index]), variable.bounds

    def side_by_side(parts: Iterable[Any]) -> Floats:
        return np.hstack([np.broadcast_to(part, (keys, np.atleast_2d(part).shape[1])) for part in parts])

    jumps = side_by_side(_jumps(plan, block, today))
    jumps = np.where(np.isfinite(jumps), jumps, low).clip(low, high)
    bends = variable.cost.knots[0]
    bends = bends[(bends > low) & (bends < high)]
    parts = [variable.snap(jumps, shift) for shift in (-1, 0, 1)]
    parts += [variable.snap(bends, shift) for shift in ((-1, 0, 1) if variable.grid else (0,))]
    return np.sort(side_by_side([*parts, *([] if variable.filled is None else [variable.filled])]), axis=1)


def _connect(variable: Variable, table: BlockTable, today: Evaluation) -> None:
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

    def slope(heights: Floats) -> Floats:
        return np.where(runs, np.diff(heights, append=heights[:, -1:]) / gap, 0.0)

    curvature = np.zeros(cost.shape)
    if variable.cost.kind == "l2":
        old, unit = today.old[variable.index], float(variable.grid.step) if variable.grid else 1.0
        down, up = variable.cost.weights
        curvature = np.where(runs, np.where(values > old, up, down) * (unit / variable.cost.scale) ** 2, 0.0)
        cost_slope = 2 * curvature * np.nan_to_num(values - old) / unit
    else:
        cost_slope = slope(cost)
    span = np.where(runs, gap - 1 if variable.grid else gap, 0.0)
    pieces = {"span": span, "cost_slope": cost_slope, "curvature": curvature, "tie_slope": slope(tie)}
    table.pieces = {name: Split.of(part) for name, part in pieces.items()}
    table.gain_slopes = [Split.of(np.nan_to_num(slope(gain), posinf=0.0, neginf=0.0)) for gain in gains]
    table.cost.moves[repeated[:, 1:]] = np.inf
