"""Incumbents: trying an action on the model itself, and a local search for good ones."""

import numpy as np

from flipsets.compiled import inner
from flipsets.search.trees.forest import NOISE, Forest, approves, child
from flipsets.search.trees.state import COST, FIRST_ROW, TIE, Choices, Stack, TreeSearch, precedes, spend

#: After a step back, so many moves pass before the same block may move again.
REST = 3


@inner
def add_up(search: TreeSearch) -> int:
    """Total the resources that the picked states use. Returns a side row that they break, or else 0."""
    broken = 0
    for index, resource in enumerate(search.resources):
        resource.total = 0.0
        for block in search.blocks:
            resource.total += search.use[index, block.pick]
        if index >= FIRST_ROW and resource.total > resource.capacity:
            broken = index
    return broken


@inner
def offer(forest: Forest, choices: Choices, search: TreeSearch) -> bool:
    """Make the picked states the incumbent if they are allowed, approved and better. True if they are."""
    status, reached, broken = search.status[0], search.reached, add_up(search)
    cost, tie = search.resources[COST].total, search.resources[TIE].total
    if broken or cost > status.limit or not precedes(cost, tie, status.cost, status.tie):
        return False
    spend(search.budget, 4 * forest.depth * len(reached))
    total = 0.0
    for tree in range(len(reached)):
        node = forest.nodes[forest.trees[tree].root]
        while node.input >= 0:
            source, value = forest.inputs[node.input], choices.today[node.input]
            if source.block >= 0:
                value = choices.values[source.slot, search.states[search.blocks[source.block].pick].option]
            node = forest.nodes[child(node, value)]
        reached[tree] = node.value
        total += node.value
    if status.maximise:
        if total < search.goals[0].target:
            return False
        search.goals[0].target = total + NOISE * forest.ensembles[0].span
    else:
        for ensemble in forest.ensembles:
            if not approves(ensemble, reached):
                return False
        status.cost, status.tie = cost, tie
    status.found = True
    for block in search.blocks:
        block.kept = block.pick
    return True


@inner
def _survey(forest: Forest, search: TreeSearch, stack: Stack, depth: int) -> None:
    """Sum the leaves at the picked states, and put in `table[goal, state]` what a move to each state adds.

    A dropped leaf counts as its tree's worst, and a move along several axes as the sum of the moves along
    each.
    """
    box, notes, gains = stack.boxes[depth], search.notes, search.table
    first, leaves = box.first, stack.leaves[box.first : box.stop]
    for note in notes[: len(leaves)]:
        note.count = 0
    for index, axis in enumerate(search.axes):
        extent = stack.extents[depth, index]
        for offset in range(extent.size):
            state = stack.points[extent.point + offset].state
            axis.at = offset if state == search.blocks[axis.block].pick else axis.at
            for goal in range(len(search.goals)):
                gains[goal, state] = 0.0
        at = axis.at
        for condition in stack.conditions[extent.first : extent.stop]:
            notes[np.uint32(condition.leaf - first)].count += (at < condition.low) | (at >= condition.high)
        spend(search.budget, 2 * (extent.stop - extent.first) + 6 * extent.size + 10)
    for goal in search.goals:
        goal.total = 0.0
    for number, tree in enumerate(search.trees):
        given = forest.trees[number]
        search.goals[given.ensemble].total += given.worst if tree.first < tree.stop else search.tops[number]
    for index in range(len(leaves)):
        given = forest.trees[leaves[index].tree]
        notes[index].extra = leaves[index].value - given.worst
        if not notes[index].count:
            search.goals[given.ensemble].total += notes[index].extra
    for index, axis in enumerate(search.axes):
        extent, slots, at = stack.extents[depth, index], search.slots[axis.slot :], axis.at
        if extent.first == extent.stop:
            continue
        for slot in slots[: extent.size + 1]:
            slot.change = 0.0
        here = 0.0
        for condition in stack.conditions[extent.first : extent.stop]:
            note = notes[np.uint32(condition.leaf - first)]
            if note.count == ((at < condition.low) | (at >= condition.high)):
                slots[condition.low].change += note.extra
                slots[condition.high].change -= note.extra
                here += 0.0 if note.count else note.extra
        gain = -here
        for offset in range(extent.size):
            gain += slots[offset].change
            gains[axis.ensemble, stack.points[extent.point + offset].state] += gain


@inner
def improve(
    forest: Forest, choices: Choices, search: TreeSearch, stack: Stack, depth: int, moves: int
) -> None:
    """From the picked states, cross the decision boundary back and forth, one block at a time.

    While denied, take the move that gains most for its cost; once approved, the one that saves most for its
    loss.
    """
    use, goals, resources = search.use, search.goals, search.resources
    for block in search.blocks:
        block.rests_until = 0
    for move in range(moves):
        _survey(forest, search, stack, depth)
        approved = not add_up(search)
        for goal in goals:
            approved &= goal.total >= goal.target
        if approved:
            offer(forest, choices, search)
            approved = not search.status[0].maximise
        best, best_block, best_state = 0.0, -1, 0
        for number, block in enumerate(search.blocks):
            if block.rests_until > move:
                continue
            extent, pick = stack.extents[depth, block.first], block.pick
            for point in stack.points[extent.point : extent.point + extent.size]:
                state, progress = point.state, 0.0
                for index, goal in enumerate(goals):
                    lack = goal.target - goal.total
                    after = lack - search.table[index, state]
                    if not search.status[0].maximise:
                        lack, after = max(lack, 0.0), max(after, 0.0)
                    progress += (lack - after) / forest.ensembles[index].span
                for index in range(FIRST_ROW, len(resources)):
                    lack = resources[index].total - resources[index].capacity
                    after = lack + use[index, state] - use[index, pick]
                    progress += (max(lack, 0.0) - max(after, 0.0)) / resources[index].scale
                price = use[COST, state] - use[COST, pick]
                merit = -price / (1e-12 - progress) if approved else (progress - 1e-12) / max(price, 1e-12)
                if merit > best:
                    best, best_block, best_state = merit, number, state
        if best_block < 0:
            return
        search.blocks[best_block].pick = best_state
        search.blocks[best_block].rests_until = move + REST if approved else 0
