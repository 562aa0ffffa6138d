"""The first box of a search: one applicant's reachable leaves, and the memory to search them."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import Records, inner, record, routine
from flipsets.compiled.references import by_reference
from flipsets.search.trees import state as kinds
from flipsets.search.trees.forest import Forest, child
from flipsets.search.trees.layout import Layout, lay_out
from flipsets.search.trees.state import COST, FIRST_ROW, TIE, Choices, Stack, TreeSearch, spend

#: A node to visit, whose path has `depth` cuts, of which the last leaves `low` to `high` on `axis`.
VISIT = record(node="u4", depth="u4", axis="u4", low="u4", high="u4")


class Root(NamedTuple):
    """The first box, with its conditions in the order of their leaves."""

    extents: Records
    points: Records
    leaves: Records
    conditions: Records


@inner
def _walk(
    forest: Forest, today: Floats, layout: Layout, trees: int, visits: Records, root: Root
) -> tuple[int, int]:
    """List the reachable leaves and their conditions, and return how many there are."""
    nodes, inputs, path = forest.nodes, forest.inputs, visits[forest.depth + 1 :]
    leaves = conditions = 0
    for tree in range(trees):
        visits[0].node, visits[0].depth, waiting = forest.trees[tree].root, 0, 1
        while waiting:
            waiting -= 1
            node, depth = nodes[visits[waiting].node], visits[waiting].depth + 0
            if depth:
                path[depth - 1] = visits[waiting]
            while node.input >= 0:
                if inputs[node.input].block < 0:
                    node = nodes[child(node, today[node.input])]
                    continue
                way = 1 if node.missing_left else 0
                axis, cut = layout.axis_of[node.input, way], layout.cuts[node.cut, way]
                low, high = 0, layout.extents[axis].size
                for above in range(depth):
                    if path[above].axis == axis:
                        low, high = path[above].low, path[above].high
                if low < cut < high:
                    taken, other = path[depth], visits[waiting]
                    depth, waiting = depth + 1, waiting + 1
                    taken.axis, taken.low, taken.high = axis, low, cut
                    other.axis, other.low, other.high = axis, cut, high
                    other.node, other.depth = node.right, depth
                node = nodes[node.left if cut > low else node.right]
            leaf = root.leaves[leaves]
            leaf.value, leaf.reduced, leaf.tree = node.value, node.value, tree
            conditions, leaves = _add_conditions(root, path, depth, leaves, conditions), leaves + 1
    return leaves, conditions


@inner
def _add_conditions(root: Root, path: Records, depth: int, leaf: int, end: int) -> int:
    """Each axis's deepest cut on a path, which implies the others. An extent counts them in its `stop`."""
    for above in range(depth - 1, -1, -1):
        cut, extent = path[above], root.extents[path[above].axis]
        if extent.first != leaf + 1:
            extent.first, extent.stop = leaf + 1, extent.stop + 1
            new, end = root.conditions[end], end + 1
            new.paid, new.leaf, new.axis, new.low, new.high = 0.0, leaf, cut.axis, cut.low, cut.high
    return end


@routine
def start_search(
    forest: Forest, choices: Choices, limit: float, goals: int, budget: Ints
) -> tuple[TreeSearch, Root]:
    """Memory for the first `goals` ensembles, and the box of all options that cost at most `limit`."""
    blocks, inputs = len(choices.starts) - 1, len(forest.inputs)
    options, most_points = choices.starts[blocks], choices.starts[blocks]
    for source in forest.inputs:
        if source.block >= 0:
            most_points += 2 * (choices.starts[source.block + 1] - choices.starts[source.block])
    scratch = np.empty((5, max(options, len(forest.thresholds) + 3)), np.int64)
    layout = Layout(
        states=np.empty(options, kinds.STATE),
        blocks=np.empty(blocks, kinds.BLOCK),
        axes=np.empty(blocks + 2 * inputs, kinds.AXIS),
        extents=np.empty(blocks + 2 * inputs, kinds.EXTENT),
        points=np.empty(most_points, kinds.POINT),
        axis_of=np.empty((inputs, 2), np.int64),
        cuts=np.empty((len(forest.thresholds), 2), np.int64),
        items=scratch[0],
        spare=scratch[1],
        cells=scratch[2],
        ends=scratch[3],
        keys=scratch[4],
    )
    states, axes, points = lay_out(forest, choices, limit, goals, by_reference(layout))
    trees, visits = forest.ensembles[goals - 1].stop, np.empty(2 * forest.depth + 2, VISIT)
    root = Root(
        extents=layout.extents[:axes],
        points=layout.points[:points],
        leaves=np.empty(len(forest.nodes), kinds.LEAF),
        conditions=np.empty(forest.leaf_depths, kinds.CONDITION),
    )
    leaves, conditions = _walk(forest, choices.today, by_reference(layout), trees, visits, by_reference(root))
    resources = FIRST_ROW
    for need in choices.need:
        resources += need > -np.inf
    search = TreeSearch(
        status=np.empty(1, kinds.STATUS),
        budget=budget,
        goals=np.empty(goals, kinds.GOAL),
        resources=np.empty(resources, kinds.RESOURCE),
        use=np.empty((resources, states), np.float64),
        least=np.empty((resources, blocks), np.float64),
        states=layout.states[:states],
        blocks=layout.blocks,
        axes=layout.axes[:axes],
        slots=np.empty(points + axes, kinds.SLOT),
        notes=np.empty(leaves, kinds.NOTE),
        trees=np.empty(trees, kinds.LIVE_TREE),
        tops=np.empty(trees, np.float64),
        links=np.empty(conditions, kinds.LINK),
        segments=np.empty(3 * conditions, kinds.SEGMENT),
        table=np.empty((max(32, goals), states + 1), np.float64),
        reached=np.empty(trees, np.float64),
    )
    _tabulate(choices, by_reference(search))
    spend(budget, 4 * options + 8 * conditions + 20 * trees)
    return search, Root(root.extents, root.points, root.leaves[:leaves], root.conditions[:conditions])


@inner
def _tabulate(choices: Choices, search: TreeSearch) -> None:
    """What each state uses of each resource. A side row's use is its gain, negated."""
    for index, state in enumerate(search.states):
        search.use[COST, index], search.use[TIE, index] = (
            choices.cost[state.option],
            choices.tie[state.option],
        )
    search.resources[COST].scale = search.resources[TIE].scale = 0.0
    row = FIRST_ROW
    for given, need in enumerate(choices.need):
        if need > -np.inf:
            resource = search.resources[row]
            resource.capacity, resource.scale = -need, 1e-300
            for index, state in enumerate(search.states):
                search.use[row, index] = -choices.gain[given, state.option]
                resource.scale = max(resource.scale, abs(search.use[row, index]))
            row += 1


@routine
def new_stack(search: TreeSearch, root: Root, copies: int) -> Stack:
    """A stack that holds the root, and has room for so many copies of it, or for more smaller boxes."""
    depth = 8 * copies
    stack = Stack(
        boxes=np.empty(depth, kinds.BOX),
        extents=np.empty((depth, len(search.axes)), kinds.EXTENT),
        prices=np.empty((depth, len(search.goals), len(search.resources)), np.float64),
        points=np.empty(depth * len(root.points), kinds.POINT),
        leaves=np.empty(copies * len(root.leaves), kinds.LEAF),
        conditions=np.empty(copies * len(root.conditions), kinds.CONDITION),
    )
    _push_root(root, by_reference(stack))
    return stack


@inner
def _push_root(root: Root, stack: Stack) -> None:
    box, extents, total = stack.boxes[0], stack.extents[0], 0
    box.first, box.stop = 0, len(root.leaves)
    box.stop_point, box.stop_condition = len(root.points), len(root.conditions)
    for axis in range(len(extents)):
        extents[axis] = root.extents[axis]
        extents[axis].first = extents[axis].stop = total
        total += root.extents[axis].stop
    for index in range(len(root.points)):
        stack.points[index] = root.points[index]
    for index in range(len(root.leaves)):
        stack.leaves[index] = root.leaves[index]
    for condition in root.conditions:
        extent = extents[condition.axis]
        stack.conditions[extent.stop] = condition
        extent.stop += 1
    for goal in range(stack.prices.shape[1]):
        for resource in range(stack.prices.shape[2]):
            stack.prices[0, goal, resource] = 0.0
