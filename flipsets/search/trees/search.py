"""Branch and bound for tree ensembles: depth first over boxes, each narrowed, bounded and then split."""

from typing import Any

import numpy as np

from flipsets.arrays import Ints
from flipsets.compiled import inner, routine
from flipsets.compiled.references import by_reference
from flipsets.search.budget import is_spent
from flipsets.search.outcome import FINISHED, FOUND
from flipsets.search.trees.bound import link_trees, tighten
from flipsets.search.trees.boxes import narrow
from flipsets.search.trees.branching import keep_together, split_on_row, split_on_trees
from flipsets.search.trees.forest import Forest
from flipsets.search.trees.moves import add_up, improve, offer
from flipsets.search.trees.root import new_stack, start_search
from flipsets.search.trees.state import FIRST, Choices, Stack, TreeSearch

#: Moves of local search: from the cheapest point at the start, and from the bound's point every so many boxes.
FIRST_MOVES, MOVES, BOXES_PER_SEARCH = 10, 6, 10
#: A box that loses this share of its states to the bound is narrowed again before it is split.
SHRUNK = 0.4
#: Splits made under one ceiling suit a much lower one badly: an incumbent this far below it starts a new pass.
RESTART = 0.8
#: Work grows exponentially with the ceiling. After so many boxes the incumbent may well be too dear, so
#: passes start again from `LOW_CEILING` of its cost, and rise by `RISE`.
PATIENCE, LOW_CEILING, RISE = 300, 0.8, 1.12


@inner
def _expand(
    forest: Forest, choices: Choices, search: TreeSearch, stack: Stack, depth: int, fresh: bool
) -> bool:
    """Bound a box that was just narrowed, look for an incumbent, and split it. False if it is closed."""
    status, box = search.status[0], stack.boxes[depth]
    status.boxes += 1
    for block in search.blocks:
        block.pick = block.cheapest
    broken, decided = add_up(search), box.first == box.stop
    promising = status.hopeful or decided
    if promising and not broken and ((offer(forest, choices, search) and not status.maximise) or decided):
        return False
    if fresh and not status.found:
        improve(forest, choices, search, stack, depth, FIRST_MOVES)
        if status.found:  # a much smaller box is worth more than a bound on this one
            keep_together(search, stack, depth)
            return True
    link_trees(search, stack, depth)
    for goal in range(len(search.goals)):
        if not tighten(search, stack, depth, goal, forest.ensembles[goal], fresh):
            return False
    if fresh or status.boxes % BOXES_PER_SEARCH == 0:
        improve(forest, choices, search, stack, depth, MOVES)
    dropped = keep_together(search, stack, depth)
    if dropped > SHRUNK or (promising and broken and split_on_row(search, stack, depth, broken)):
        return True
    return split_on_trees(search, stack, depth) or dropped > 0


@inner
def _plan_pass(status: Any, finished: bool) -> bool:
    """Set the ceiling of a new pass, if one is due."""
    if finished:
        if status.ceiling >= min(status.cost, status.limit):
            return False
        status.ceiling = min(RISE * status.ceiling, status.cost)
    elif status.cost < RESTART * status.ceiling:
        status.ceiling, status.boxes, status.rising = status.cost, 0, False
    elif status.boxes > PATIENCE and not status.rising and 1e-300 < status.cost < np.inf:
        status.ceiling, status.rising = LOW_CEILING * status.cost, True
    else:
        return False
    return True


@routine
def search_forest(
    forest: Forest, given: Choices, limit: float, maximise: bool, budget: Ints, choice: Ints
) -> int:
    """Choose an option per block that every ensemble approves, at least cost and then with the least tie.

    To `maximise` is to choose the best sum of leaves in the first ensemble instead, approved or not. No
    choice may cost more than `limit`. Returns FOUND if `choice` is filled, plus FINISHED if nothing is better.
    """
    choices = by_reference(given)
    memory, root = start_search(forest, choices, limit, 1 if maximise else len(forest.ensembles), budget)
    for extent in root.extents:
        if not extent.size:
            return FINISHED
    search, status = by_reference(memory), memory.status[0]
    status.cost, status.tie, status.found, status.maximise = np.inf, np.inf, False, maximise
    status.limit, status.ceiling, status.boxes, status.rising = limit, limit, 0, False
    for index, goal in enumerate(search.goals):
        goal.target = -forest.ensembles[index].span if maximise else forest.ensembles[index].target
    copies, parent, fresh = 12, 0, True
    stack = new_stack(search, by_reference(root), copies)
    # Box 0 is the root, and stays. The last child of any other box takes its place on the stack.
    while (parent or fresh) and not is_spent(budget):
        if fresh:
            parent, stack.boxes[0].pending = 0, FIRST
        box = stack.boxes[parent]
        side = box.pending
        depth, box.pending = parent if parent and side == box.last else parent + 1, side + 1
        if (
            depth == len(stack.boxes)
            or box.stop + len(root.leaves) >= len(stack.leaves)
            or box.stop_condition + len(root.conditions) > len(stack.conditions)
        ):
            copies, fresh = 4 * copies, True
            stack = new_stack(search, by_reference(root), copies)
            continue
        is_open = narrow(forest, search, by_reference(stack), parent, depth, side)
        is_open = is_open and _expand(forest, choices, search, by_reference(stack), depth, fresh)
        parent = depth if is_open else depth - 1
        fresh = _plan_pass(status, not parent)
    found = status.found
    for index in range(len(memory.blocks) if found else 0):
        choice[index] = memory.states[memory.blocks[index].kept].option
    return (FOUND if found else 0) + (0 if parent or fresh else FINISHED)
