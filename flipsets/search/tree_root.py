"""The first box of a search: one applicant's states, axes and reachable leaves."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, routine
from flipsets.search.tree_forest import Forest, child
from flipsets.search.tree_state import (
    AXIS,
    BLOCK,
    BOX,
    CONDITION,
    COST,
    EQUAL,
    EXTENT,
    FIRST,
    FIRST_ROW,
    GOAL,
    LEAF,
    LINK,
    LIVE_TREE,
    NOTE,
    POINT,
    RESOURCE,
    SEGMENT,
    SLOT,
    STATE,
    STATUS,
    TIE,
    Records,
    Search,
    Stack,
    record,
    spend,
)

#: A node to visit, whose path has `depth` cuts, of which the last leaves `low` to `high` on `axis`.
VISIT = record(node="u4", depth="u4", axis="u4", low="u4", high="u4")
#: So many of a cell's cheapest options are tested for dominating the rest.
DOMINATORS = 4


class Menu(NamedTuple):
    """What one applicant can choose from; see `cheapest_in_forest`."""

    today: Floats
    starts: Ints
    cost: Floats
    tie: Floats
    values: Floats
    gain: Floats
    need: Floats


class Sorter(NamedTuple):
    """Scratch for a counting sort. An item's `cell` is the number of thresholds below its value."""

    items: Ints
    spare: Ints
    cell: Ints
    ends: Ints


@inner
def precedes(cost: float, tie: float, other_cost: float, other_tie: float) -> bool:
    """Cheaper, or as cheap with a smaller tie."""
    return tie < other_tie if abs(cost - other_cost) <= EQUAL * abs(cost) else cost < other_cost


@inner
def _sort(sorter: Sorter, count: int, values: Floats, thresholds: Floats, missing_cell: int) -> None:
    """Sort the first `count` options by cell, stably; `ends[c]` becomes the number in cells up to `c`."""
    items, spare, cells, ends = sorter
    size, cell = len(thresholds), 0
    for index in range(size + 3):
        ends[index] = 0
    for index in range(count):
        option = spare[index] = items[index]
        value = values[option]
        if (cell < size and value > thresholds[cell]) or (cell > 0 and value <= thresholds[cell - 1]):
            cell, high = 0, size
            while cell < high:
                middle = (cell + high) // 2
                cell, high = (middle + 1, high) if value > thresholds[middle] else (cell, middle)
        cells[option] = cell if value == value else missing_cell
        ends[cells[option] + 1] += 1
    for index in range(size + 2):
        ends[index + 1] += ends[index]
    for index in range(count):
        option = spare[index]
        items[ends[cells[option]]] = option
        ends[cells[option]] += 1


@inner
def _keep_undominated(menu: Menu, items: Ints, first: int, stop: int, kept: int) -> int:
    """Move the options of one cell that are worth keeping to `items[kept:]`, and return their end."""
    cost, tie, gain, need = menu.cost, menu.tie, menu.gain, menu.need
    for _ in range(DOMINATORS):
        if first == stop:
            break
        best = items[first]
        for index in range(first + 1, stop):
            if precedes(cost[items[index]], tie[items[index]], cost[best], tie[best]):
                best = items[index]
        rest = stop
        for index in range(stop - 1, first - 1, -1):
            for row in range(len(need)):
                if need[row] > -np.inf and gain[row, items[index]] > gain[row, best]:
                    rest -= 1
                    items[rest] = items[index]
                    break
        items[kept] = best
        first, kept = rest, kept + 1
    for index in range(first, stop):
        items[kept + index - first] = items[index]
    return kept + stop - first


@inner
def _select(forest: Forest, menu: Menu, block: int, limit: float, sorter: Sorter, keys: Ints) -> int:
    """Put the block's undominated options in `sorter.items`, and return their number."""
    items, count = sorter.items, 0
    for option in range(menu.starts[block], menu.starts[block + 1]):
        if menu.cost[option] <= limit and menu.cost[option] < np.inf:
            items[count], keys[option] = option, 0
            count += 1
    for source in forest.inputs:
        if source.block == block and source.stop > source.first:
            thresholds = forest.thresholds[source.first : source.stop]
            _sort(sorter, count, menu.values[source.slot], thresholds, len(thresholds) + 1)
            key = last_key = last_cell = -1
            for index in range(count):  # equal keys are in the same cell of every input so far
                option = items[index]
                key += keys[option] != last_key or sorter.cell[option] != last_cell
                last_key, last_cell, keys[option] = keys[option], sorter.cell[option], key
    first = kept = np.int64(0)
    for index in range(1, count + 1):
        if index == count or keys[items[index]] != keys[items[first]]:
            kept, first = _keep_undominated(menu, items, first, index, kept), index
    return int(kept)


class Layout(NamedTuple):
    """States and axes. A split reads `axis_of[input, missing_left]`, and cuts it at `cuts[cut, missing_left]`."""

    states: Records
    blocks: Records
    axes: Records
    extents: Records
    points: Records
    axis_of: Ints
    cuts: Ints


@inner
def _lay_out(
    forest: Forest, menu: Menu, limit: float, goals: int, layout: Layout, sorter: Sorter, keys: Ints
) -> tuple[int, int, int]:
    """Fill the layout; return the numbers of states, axes and points.

    An input that some state leaves missing gets two axes, with those states at either end.
    """
    states = axes = points = 0
    for index, block in enumerate(layout.blocks):
        count = _select(forest, menu, np.int64(index), limit, sorter, keys)
        for offset in range(count):
            layout.states[states + offset].option = sorter.items[offset]
            keys[sorter.items[offset]] = states + offset
        block.first = axes
        for number, source in enumerate(forest.inputs):
            if source.block != index or source.stop == source.first or source.ensemble >= goals:
                continue
            values, missing = menu.values[source.slot], False
            thresholds = forest.thresholds[source.first : source.stop]
            for offset in range(count):
                missing |= values[sorter.items[offset]] != values[sorter.items[offset]]
            for missing_left in range(2):
                if missing or not missing_left:
                    _sort(sorter, count, values, thresholds, 0 if missing_left else len(thresholds))
                    _add_axis(layout, axes, index, source.ensemble, points, sorter.items[:count], keys)
                    layout.axes[axes].input = number
                    axes, points = axes + 1, points + count
                layout.axis_of[number, missing_left] = axes - 1
                for cut in range(len(thresholds)):
                    layout.cuts[source.first + cut, missing_left] = sorter.ends[cut]
        if block.first == axes:
            _add_axis(layout, axes, index, np.int64(-1), points, sorter.items[:count], keys)
            axes, points = axes + 1, points + count
        block.stop = axes
        states += count
    return states, axes, points


@inner
def _add_axis(
    layout: Layout, axis: int, block: int, ensemble: int, point: int, options: Ints, state: Ints
) -> None:
    new, extent = layout.axes[axis], layout.extents[axis]
    new.block, new.ensemble, new.slot = block, ensemble, point + axis
    extent.point, extent.size, extent.stop = point, len(options), 0
    for offset in range(len(options)):
        layout.points[point + offset].state, layout.points[point + offset].side = (
            state[options[offset]],
            FIRST,
        )


@inner
def _walk(
    forest: Forest,
    today: Floats,
    layout: Layout,
    trees: int,
    visits: Records,
    leaves: Records,
    found: Records,
) -> tuple[int, int]:
    """List the reachable leaves and their conditions, and count each axis's in its `stop`."""
    nodes, extents, path = forest.nodes, layout.extents, visits[forest.depth + 1 :]
    leaf = conditions = 0
    for tree in range(trees):
        visits[0].node, visits[0].depth, waiting = forest.trees[tree].root, 0, 1
        while waiting:
            waiting -= 1
            node, depth = nodes[visits[waiting].node], np.int64(visits[waiting].depth)
            if depth:
                path[depth - 1] = visits[waiting]
            while node.input >= 0:
                if forest.inputs[node.input].block < 0:
                    node = nodes[child(node, today[node.input])]
                    continue
                axis = layout.axis_of[node.input, np.int64(node.missing_left)]
                cut, low, high = layout.cuts[node.cut, np.int64(node.missing_left)], 0, extents[axis].size + 0
                for above in range(depth):
                    if path[above].axis == axis:
                        low, high = path[above].low, path[above].high
                if low < cut < high:
                    taken, other = path[depth], visits[waiting]
                    depth, waiting = depth + 1, waiting + 1
                    taken.axis, taken.low, taken.high = axis, low, cut
                    other.node, other.depth, other.axis, other.low, other.high = (
                        node.right,
                        depth,
                        axis,
                        cut,
                        high,
                    )
                node = nodes[node.left if cut > low else node.right]
            leaves[leaf].value, leaves[leaf].reduced, leaves[leaf].tree = node.value, node.value, tree
            for above in range(depth - 1, -1, -1):  # the deepest cut on an axis implies the others
                cut_above = path[above]
                if extents[cut_above.axis].first != leaf + 1:
                    extents[cut_above.axis].first = leaf + 1
                    extents[cut_above.axis].stop += 1
                    new = found[conditions]
                    new.leaf, new.axis, new.low, new.high = (
                        leaf,
                        cut_above.axis,
                        cut_above.low,
                        cut_above.high,
                    )
                    conditions += 1
            leaf += 1
    return leaf, conditions


class Root(NamedTuple):
    """The first box, with its conditions in the order of their leaves."""

    extents: Records
    points: Records
    leaves: Records
    conditions: Records


@routine
def start_search(forest: Forest, menu: Menu, limit: float, goals: int, budget: Ints) -> tuple[Search, Root]:
    """Working memory for the first `goals` ensembles, and the box of all options that cost at most `limit`."""
    blocks, inputs = len(menu.starts) - 1, len(forest.inputs)
    options, most_points = menu.starts[blocks], menu.starts[blocks]
    for source in forest.inputs:
        if source.block >= 0:
            most_points += 2 * (menu.starts[source.block + 1] - menu.starts[source.block])
    scratch = np.empty((5, max(options, len(forest.thresholds) + 3)), np.int64)
    layout = Layout(
        np.empty(options, STATE),
        np.empty(blocks, BLOCK),
        np.empty(blocks + 2 * inputs, AXIS),
        np.zeros(blocks + 2 * inputs, EXTENT),
        np.empty(most_points, POINT),
        np.empty((inputs, 2), np.int64),
        np.empty((len(forest.thresholds), 2), np.int64),
    )
    sorter = Sorter(scratch[0], scratch[1], scratch[2], scratch[3])
    states, axes, points = _lay_out(forest, menu, limit, goals, layout, sorter, scratch[4])
    trees = forest.ensembles[goals - 1].stop
    all_leaves, found = np.empty(len(forest.nodes), LEAF), np.empty(forest.leaf_depths, CONDITION)
    visits = np.empty(2 * forest.depth + 2, VISIT)
    leaves, conditions = _walk(forest, menu.today, layout, trees, visits, all_leaves, found)
    resources = FIRST_ROW
    for need in menu.need:
        resources += need > -np.inf
    search = Search(
        np.empty(1, STATUS),
        budget,
        np.empty(goals, GOAL),
        np.empty(resources, RESOURCE),
        np.empty((resources, states), np.float64),
        np.empty((resources, blocks), np.float64),
        layout.states[:states],
        layout.blocks,
        layout.axes[:axes],
        np.empty(points + axes, SLOT),
        np.empty(leaves, NOTE),
        np.empty(trees, LIVE_TREE),
        np.empty(trees, np.float64),
        np.empty(conditions, LINK),
        np.empty(3 * conditions, SEGMENT),
        np.empty((max(32, goals), states + 1), np.float64),
        forest.tune,
    )
    _tabulate(menu, search)
    spend(budget, 4 * options + 8 * conditions + 20 * trees)
    return search, Root(
        layout.extents[:axes], layout.points[:points], all_leaves[:leaves], found[:conditions]
    )


@inner
def _tabulate(menu: Menu, search: Search) -> None:
    """What each state uses of each resource. A side row's use is its gain, negated."""
    for index, state in enumerate(search.states):
        search.use[COST, index], search.use[TIE, index] = menu.cost[state.option], menu.tie[state.option]
    search.resources[COST].scale = search.resources[TIE].scale = 0.0
    row = FIRST_ROW
    for given, need in enumerate(menu.need):
        if need > -np.inf:
            resource = search.resources[row]
            resource.capacity, resource.scale = -need, 1e-300
            for index, state in enumerate(search.states):
                search.use[row, index] = -menu.gain[given, state.option]
                resource.scale = max(resource.scale, abs(search.use[row, index]))
            row += 1


@routine
def new_stack(search: Search, root: Root, copies: int) -> Stack:
    """A stack that holds the root, and has room for so many copies of it, or for more smaller boxes."""
    depth = 8 * copies
    stack = Stack(
        np.empty(depth, BOX),
        np.empty((depth, len(search.axes)), EXTENT),
        np.empty((depth, len(search.goals), len(search.resources)), np.float64),
        np.empty(depth * len(root.points), POINT),
        np.empty(copies * len(root.leaves), LEAF),
        np.empty(copies * len(root.conditions), CONDITION),
    )
    _push_root(root, stack)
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
        stack.conditions[extent.stop].paid = 0.0
        extent.stop += 1
    for goal in range(stack.prices.shape[1]):
        for resource in range(stack.prices.shape[2]):
            stack.prices[0, goal, resource] = 0.0
