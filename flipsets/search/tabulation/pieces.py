"""The options of a continuous or very finely stepped variable: pieces, along each of which everything is linear."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from flipsets.arrays import Floats, Ints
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
    """Turn each knot into the start of a piece that runs to the next knot away from today's value.

    Costs then only rise along a piece, so no digits cancel however loose the bounds are.
    """
    values, cost, tie, *gains = (
        part.fill(np.empty(table.shape)) for part in (table.own[0], table.cost, table.tie, *table.gains)
    )
    old = today.old[variable.index]
    places = variable.grid.nearest(values) if variable.grid else values
    # These speak of the stretch from each knot to the one above it. The first column is not a knot.
    gap = np.diff(places, append=places[:, -1:])
    runs = np.roll(values, -1, axis=1) > variable.snap(values, 1)
    runs &= (cost < np.inf) & (np.roll(cost, -1, axis=1) < np.inf)
    repeated, falls = gap == 0, values < old
    runs[:, 0] = runs[:, -1] = repeated[:, 0] = repeated[:, -1] = False

    def outwards(above: Any, below: Any) -> Any:
        """For each knot, what is said of the stretch that it starts."""
        return np.where(falls, np.roll(below, 1, axis=1), above)

    def slope(heights: Floats) -> Floats:
        rise = np.where(runs, np.diff(heights, append=heights[:, -1:]) / gap, 0.0)
        slopes: Floats = outwards(rise, -rise)
        return slopes

    lengths = np.where(runs, gap - 1 if variable.grid else gap, 0.0)
    span, curvature = outwards(lengths, lengths), np.zeros(cost.shape)
    if variable.cost.kind == "l2":
        unit = float(variable.grid.step) if variable.grid else 1.0
        weight = np.where(falls, *variable.cost.weights)
        curvature = np.where(span > 0, weight * (unit / variable.cost.scale) ** 2, 0.0)
        cost_slope = 2 * curvature * np.nan_to_num(np.abs(values - old)) / unit
    else:
        cost_slope = slope(cost)
    pieces = {"span": span, "cost_slope": cost_slope, "curvature": curvature, "tie_slope": slope(tie)}
    table.pieces = {name: Split.of(part) for name, part in pieces.items()}
    table.gain_slopes = [Split.of(np.nan_to_num(slope(gain), posinf=0.0, neginf=0.0)) for gain in gains]
    table.cost.moves[outwards(repeated, repeated)[:, 1:]] = np.inf


def value_along(variable: Variable, old: Floats, knots: Floats, key: Ints, piece: Ints, t: Floats) -> Floats:
    """The values at positions `t` along pieces, which start at `knots[key, piece]`."""
    start = knots[key, piece]
    way = np.where(start < old, -1, 1)
    end = knots[key, (piece + way).clip(0, knots.shape[1] - 1)]
    along = variable.snap(start, way * t) if variable.grid else start + way * t
    values: Floats = way * np.minimum(way * along, way * end) + 0.0  # the sum can round past the piece's end
    return values
