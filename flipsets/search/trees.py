"""Branch and bound for tree ensembles: depth first over boxes, under a rising ceiling on the cost."""

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, routine
from flipsets.search.tree_bound import link_trees, tighten
from flipsets.search.tree_boxes import narrow
from flipsets.search.tree_branching import keep_together, split_on_row, split_on_trees
from flipsets.search.tree_forest import Forest, prepare_forest
from flipsets.search.tree_moves import add_up, improve, offer
from flipsets.search.tree_root import Menu, new_stack, start_search
from flipsets.search.tree_state import FIRST, Search, Stack, exhausted

__all__ = ["Forest", "best_in_forest", "cheapest_in_forest", "prepare_forest"]

FOUND, COMPLETE = 1, 2
#: How a pass ends.
FINISHED, STOPPED, RESTART, OVERFLOW = range(4)


@inner
def _expand(
    forest: Forest, menu: Menu, search: Search, stack: Stack, depth: int, reached: Floats, fresh: bool
) -> bool:
    """Bound a box that was just narrowed, look for an incumbent in it, and split it. False if it is closed."""
    status, box, tune = search.status[0], stack.boxes[depth], search.tune
    status.boxes += 1
    for block in search.blocks:
        block.pick = block.cheapest
    broken, decided = add_up(search), box.first == box.stop
    if not broken and (status.hopeful or decided):
        if (offer(forest, menu, search, reached) and not status.maximise) or decided:
            return False
    if fresh and not status.found:
        improve(forest, menu, search, stack, depth, reached, int(tune[8]))
        if status.found:
            keep_together(search, stack, depth)
            return True
    link_trees(search, stack, depth)
    for goal in range(len(search.goals)):
        if not tighten(search, stack, depth, goal, forest.ensembles[goal], fresh):
            return False
    if fresh or status.boxes % int(tune[11]) == 0:
        improve(forest, menu, search, stack, depth, reached, int(tune[12]))
    dropped = keep_together(search, stack, depth)
    if dropped > tune[13]:
        return True
    if broken and (status.hopeful or decided) and split_on_row(search, stack, depth, broken):
        return True
    return split_on_trees(search, stack, depth) or dropped > 0


@inner
def _explore(forest: Forest, menu: Menu, search: Search, stack: Stack, reached: Floats) -> int:
    """One pass under the current ceiling. The last child of a box takes its place on the stack."""
    status, boxes = search.status[0], stack.boxes
    had_incumbent, parent, fresh = status.found or status.maximise, np.int64(0), np.bool_(True)
    boxes[0].pending = FIRST
    while parent or fresh:
        box = boxes[parent]
        if exhausted(search.budget):
            return STOPPED
        if status.found and not had_incumbent:
            return RESTART
        side = np.int64(box.pending)
        depth = parent if parent and side == box.last else parent + 1
        box.pending += 1
        if (
            depth == len(boxes)
            or 2 * box.stop - box.first >= len(stack.leaves)
            or box.stop_condition + boxes[0].stop_condition > len(stack.conditions)
        ):
            return OVERFLOW
        is_open = narrow(forest, search, stack, parent, depth, side)
        is_open = is_open and _expand(forest, menu, search, stack, depth, reached, fresh)
        parent, fresh = depth if is_open else depth - 1, np.bool_(False)
    return FINISHED


@routine
def _solve(forest: Forest, menu: Menu, limit: float, maximise: bool, budget: Ints, choice: Ints) -> int:
    search, root = start_search(forest, menu, limit, 1 if maximise else len(forest.ensembles), budget)
    for extent in root.extents:
        if not extent.size:
            return COMPLETE
    status, reached = search.status[0], np.empty(len(search.trees), np.float64)
    status.cost = status.tie = np.inf
    status.limit = status.ceiling = limit
    status.found, status.maximise, status.boxes = False, maximise, 0
    for index, goal in enumerate(search.goals):
        goal.target = -forest.ensembles[index].span if maximise else forest.ensembles[index].target
    copies = np.int64(12)
    stack = new_stack(search, root, copies)
    while True:
        outcome = _explore(forest, menu, search, stack, reached)
        if outcome == OVERFLOW:
            copies *= 4
            stack = new_stack(search, root, copies)
        elif outcome == RESTART:
            status.ceiling = forest.tune[14] * status.cost
        elif outcome == STOPPED or status.ceiling >= min(status.cost, limit):
            break
        else:
            status.ceiling = min(status.ceiling * forest.tune[15], limit)
    forest.tune[19] = status.boxes
    if status.found:
        for index, block in enumerate(search.blocks):
            choice[index] = search.states[block.kept].option
    return FOUND * status.found + COMPLETE * (outcome == FINISHED)


@routine
def cheapest_in_forest(
    forest: Forest,
    today: Floats,
    starts: Ints,
    cost: Floats,
    tie: Floats,
    values: Floats,
    gain: Floats,
    need: Floats,
    ceiling: float,
    budget: Ints,
    choice: Ints,
) -> int:
    """Choose an option per block that every ensemble approves, at least cost and then with the least tie.

    Block `b` has the options `starts[b]` to `starts[b + 1]`; an infinite cost forbids one. An option sets the
    inputs of its block to `values[slot, option]`, and all others are as `today`. The choice must cost at most
    `ceiling`, and its `gain[row]` must add up to `need[row]`. Work is taken from `budget[0]`; the search stops
    when that runs out or `budget[1]` is set. Returns FOUND if `choice` is filled, plus COMPLETE if nothing is better.
    """
    menu = Menu(today, starts, cost, tie, values, gain, need)
    return _solve(forest, menu, np.float64(ceiling), np.bool_(False), budget, choice)


@routine
def best_in_forest(
    forest: Forest,
    today: Floats,
    starts: Ints,
    cost: Floats,
    values: Floats,
    gain: Floats,
    need: Floats,
    budget: Ints,
    choice: Ints,
) -> int:
    """Like `cheapest_in_forest`, for the allowed choice with the best exact sum of leaves in the first ensemble."""
    menu = Menu(today, starts, cost, cost, values, gain, need)
    return _solve(forest, menu, np.float64(np.inf), np.bool_(True), budget, choice)
