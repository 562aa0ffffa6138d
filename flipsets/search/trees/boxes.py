"""Narrowing a box: dropping the states and leaves that no better action can use, and compacting the rest."""

from typing import Any

import numpy as np

from flipsets.compiled import inner
from flipsets.search.trees.forest import Forest, approves
from flipsets.search.trees.state import COST, EQUAL, TIE, Stack, TreeSearch, precedes, spend


@inner
def narrow(forest: Forest, search: TreeSearch, stack: Stack, parent: int, depth: int, side: int) -> bool:
    """Make box `depth` from one side of `parent`, which it may overwrite. False if it is closed."""
    old = stack.boxes[parent]
    spend(search.budget, 3 * (old.stop_condition - stack.boxes[max(parent - 1, 0)].stop_condition) + 200)
    for block in search.blocks:
        extent = stack.extents[parent, block.first]
        for point in stack.points[extent.point : extent.point + extent.size]:
            search.states[point.state].alive = point.side & side != 0
    if not _filter_states(search, stack, parent):
        return False
    first_leaf, stop_leaf = old.first, old.stop
    for index in range(stop_leaf - first_leaf):
        search.notes[index].moved = 0 if stack.leaves[first_leaf + index].reduced > -np.inf else -1
    for resource in range(len(search.resources) - 1, -1, -1):  # cost comes last, and its notes are kept
        if resource == COST or search.resources[resource].room < np.inf:
            _filter_leaves(search, stack, parent, resource)
    if not _copy_leaves(forest, search, stack, parent, depth):
        return False
    if not search.status[0].maximise:
        for ensemble in forest.ensembles:
            if not approves(ensemble, search.tops):
                return False
    _copy_axes(search, stack, parent, depth, first_leaf)
    for goal in range(len(search.goals)):
        for resource in range(len(search.resources)):
            stack.prices[depth, goal, resource] = stack.prices[parent, goal, resource]
    return True


@inner
def _filter_states(search: TreeSearch, stack: Stack, depth: int) -> bool:
    """Find each resource's room, drop the states that need more, and find each block's cheapest."""
    status, states, use = search.status[0], search.states, search.use
    changed = True
    while changed:
        changed = False
        for index, resource in enumerate(search.resources):
            total = 0.0
            for number, block in enumerate(search.blocks):
                least, extent = np.inf, stack.extents[depth, block.first]
                for point in stack.points[extent.point : extent.point + extent.size]:
                    if states[point.state].alive:
                        least = min(least, use[index, point.state])
                search.least[index, number] = least
                total += least
            if index == COST:
                resource.capacity = min(status.ceiling, status.cost) * (1 + EQUAL)
                tied = total >= status.cost * (1 - EQUAL)  # only then must the tie improve
                search.resources[TIE].capacity = status.tie * (1 - EQUAL) - 1e-300 if tied else np.inf
            resource.room = resource.capacity - total + EQUAL * resource.scale
            if not resource.room >= 0:
                return False
            for number, block in enumerate(search.blocks):
                most, extent = search.least[index, number] + resource.room, stack.extents[depth, block.first]
                for point in stack.points[extent.point : extent.point + extent.size]:
                    if states[point.state].alive and use[index, point.state] > most:
                        states[point.state].alive = False
                        changed |= index != COST
    for block in search.blocks:
        cost, tie, extent = np.inf, np.inf, stack.extents[depth, block.first]
        for point in stack.points[extent.point : extent.point + extent.size]:
            state = point.state
            if states[state].alive and precedes(use[COST, state], use[TIE, state], cost, tie):
                block.cheapest, cost, tie = state, use[COST, state], use[TIE, state]
    return True


@inner
def _filter_leaves(search: TreeSearch, stack: Stack, depth: int, resource: int) -> None:
    """Drop the leaves that need too much of a resource. Note each leaf's need and its open conditions."""
    box, use, states = stack.boxes[depth], search.use[resource], search.states
    notes, first_leaf = search.notes[: box.stop - box.first], box.first
    for note in notes:
        note.extra, note.count = 0.0, 0
    for index, axis in enumerate(search.axes):
        extent = stack.extents[depth, index]
        slots = search.slots[axis.slot :]
        block = search.blocks[axis.block]
        points = stack.points[extent.point : extent.point + extent.size]
        least = search.least[resource, axis.block]
        share = 1 / (block.stop - block.first)  # the axes of one block must not each charge for the same move
        rank, before, after = 0, np.inf, np.inf
        slots[0].rank, slots[0].before = 0, np.inf
        for left in range(len(points)):
            right = len(points) - 1 - left
            if states[points[left].state].alive:
                rank, before = rank + 1, min(before, share * (use[points[left].state] - least))
            if states[points[right].state].alive:
                after = min(after, share * (use[points[right].state] - least))
            slots[left + 1].rank, slots[left + 1].before, slots[right].after = rank, before, after
        for condition in stack.conditions[extent.first : extent.stop]:
            low = slots[condition.low]
            high = slots[condition.high]
            note = notes[np.uint32(condition.leaf - first_leaf)]
            width = high.rank - low.rank
            note.extra += max(low.after, high.before) if width else np.inf
            note.count += width != rank
    room = min(search.resources[resource].room, 1e300)
    for note in notes:
        note.moved = note.moved if note.extra <= room else -1


@inner
def _copy_leaves(forest: Forest, search: TreeSearch, stack: Stack, parent: int, depth: int) -> bool:
    """Keep the surviving leaves of undecided trees. False if a tree has none.

    The box is `hopeful` if the leaves that cost nothing more might be enough.
    """
    leaves = stack.leaves
    first = np.int64(stack.boxes[parent].first)
    stop = np.int64(stack.boxes[parent].stop)
    end = stack.boxes[depth].first = first if depth == parent else stop
    for goal in search.goals:
        goal.total = 0.0
    index = first
    while index < stop:
        number, top, free = leaves[index].tree, -np.inf, forest.trees[leaves[index].tree].worst
        tree = search.trees[number]
        tree.first, tree.axes = end, 0
        while index < stop and leaves[index].tree == number:
            note, value = search.notes[index - first], leaves[index].value
            if note.moved >= 0:
                top, free = max(top, value), max(free, value if note.extra == 0 else free)
                note.moved = end if note.count else -1
                leaves[end] = leaves[index]
                end += note.count > 0
            index += 1
        if top == -np.inf:
            return False
        tree.stop, tree.best, search.tops[number] = end, top, top
        search.goals[forest.trees[number].ensemble].total += free - top
    stack.boxes[depth].stop = end
    search.status[0].hopeful = True
    for number, goal in enumerate(search.goals):
        for top in search.tops[forest.ensembles[number].first : forest.ensembles[number].stop]:
            goal.total += top
        search.status[0].hopeful &= goal.total >= goal.target
    return True


@inner
def _copy_axes(search: TreeSearch, stack: Stack, parent: int, depth: int, first_leaf: Any) -> None:
    """Keep the live points and the open conditions. A condition that always holds gets its payment back."""
    points, conditions, notes = stack.points, stack.conditions, search.notes
    point_end = np.int64(stack.boxes[depth - 1].stop_point)
    end = np.int64(stack.boxes[depth - 1].stop_condition)
    for index, axis in enumerate(search.axes):
        old, new, slots = stack.extents[parent, index], stack.extents[depth, index], search.slots[axis.slot :]
        old_points = points[old.point : old.point + old.size]
        old_conditions = conditions[old.first : old.stop]
        new.point, new.first = point_end, end
        for point in old_points:
            points[point_end].state = point.state
            point_end += search.states[point.state].alive
        size = new.size = point_end - new.point
        for condition in old_conditions:
            leaf = notes[np.uint32(condition.leaf - first_leaf)].moved
            if leaf >= 0:
                low, high = slots[condition.low].rank, slots[condition.high].rank
                if high - low == size:
                    stack.leaves[leaf].reduced += condition.paid
                else:
                    kept = conditions[np.uint32(end)]
                    kept.paid, kept.leaf, kept.low, kept.high = condition.paid, leaf, low, high
                    end += 1
        new.stop = end
    stack.boxes[depth].stop_point, stack.boxes[depth].stop_condition = point_end, end
