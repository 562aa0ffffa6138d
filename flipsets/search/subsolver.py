"""Solving one subproblem: by the knapsack search or the tree search, under a cap if the cost is a maximum."""

from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import either, inlined, inner
from flipsets.compiled.lanes import LANES
from flipsets.search.budget import new_budget
from flipsets.search.caps import apply_cap, least_cap, peak_of, save_uncapped
from flipsets.search.knapsack.branching import Workspace, new_workspace
from flipsets.search.knapsack.problem import Knapsack, Solution, copy_solution, new_knapsack, new_solution
from flipsets.search.knapsack.search import search_knapsack
from flipsets.search.menu import Menu, OptionTable, cost_at, new_menu, tie_at
from flipsets.search.outcome import FINISHED, FOUND, TOLERANCE, Wanted
from flipsets.search.trees.forest import Forest
from flipsets.search.trees.search import search_forest
from flipsets.search.trees.state import Choices


class Scratch(NamedTuple):
    """All the memory that one thread needs."""

    menu: Menu
    knapsack: Knapsack
    workspace: Workspace
    best: Solution
    spare: Solution
    held: Solution  # the best under the caps tried so far
    uncapped: Floats  # [low or high, option] the menu before any cap
    today: Floats  # [tree input]
    budget: Ints


class TreeScratch(NamedTuple):
    """Tree ensembles, and one subproblem's options as their search takes them; see `Choices`."""

    forest: Forest
    best_score: bool  # look for the best score, not the least cost
    cost: Floats
    tie: Floats
    position: Floats
    inputs: Floats
    gain: Floats
    need: Floats


def new_scratch(widths: Ints, whole: Bools, rows: int, inputs: int, pieces: bool) -> Scratch:
    blocks, options = len(widths), int(widths.sum()) + LANES  # a vector may be read from the last option
    menu = new_menu(widths, options, rows)
    capacity = options * (1 if pieces else len(menu.loaded))
    # Breaking a tie takes one more row.
    knapsack, workspace = new_knapsack(whole, capacity, rows + 1), new_workspace(blocks, capacity, rows + 1)
    best, spare, held = (new_solution(blocks) for _ in range(3))
    uncapped, today = np.empty((2, options)), np.zeros(inputs)
    return Scratch(menu, knapsack, workspace, best, spare, held, uncapped, today, new_budget())


def new_tree_scratch(forest: Forest, best_score: bool, menu: Menu, table: OptionTable) -> TreeScratch:
    options, rows = len(menu.low), len(menu.need)
    cost, tie, position = np.zeros((3, options))
    inputs, gain = np.zeros((len(table.inputs), options)), np.zeros((rows, options))
    return TreeScratch(forest, best_score, cost, tie, position, inputs, gain, np.zeros(rows))


@inner
def _load_trees(table: OptionTable, menu: Menu, trees: TreeScratch) -> None:
    """Copy the open options. Nothing but cost changes along a piece here, so it counts as its start."""
    for row in range(len(menu.need)):
        trees.need[row] = menu.need[row] - menu.allowance[row] if menu.active[row] else -np.inf
    for block in range(len(menu.offset)):
        for option in range(menu.starts[block], menu.starts[block + 1]):
            entry, low, high = option + menu.offset[block], menu.low[option], menu.high[option]
            t = low if low <= high else 0.0
            trees.cost[option] = cost_at(table, entry, t) if low <= high else np.inf
            trees.tie[option], trees.position[option] = tie_at(table, entry, t), t
            for slot in range(len(trees.inputs)):
                trees.inputs[slot, option] = table.inputs[slot, entry]
            for row in range(len(trees.gain)):
                trees.gain[row, option] = table.gain[row, entry]


def _by_knapsack(table: OptionTable, trees: Any, scratch: Scratch, wanted: Wanted) -> int:
    menu, best, spare = scratch.menu, scratch.best, scratch.spare
    return search_knapsack(
        table, menu, scratch.knapsack, scratch.workspace, best, spare, wanted, scratch.budget
    )


def _by_trees(table: OptionTable, trees: Any, scratch: Scratch, wanted: Wanted) -> int:
    _load_trees(table, scratch.menu, trees)
    starts, best = scratch.menu.starts, scratch.best
    choices = Choices(scratch.today, starts, trees.cost, trees.tie, trees.inputs, trees.gain, trees.need)
    limit = np.inf if trees.best_score else wanted.ceiling * (1 + TOLERANCE)
    outcome = search_forest(trees.forest, choices, limit, trees.best_score, scratch.budget, best.choice)
    for block in range(len(best.choice) if outcome & FOUND else 0):
        best.position[block] = trees.position[best.choice[block]]
    return outcome


_least_sum = either(_by_knapsack, _by_trees)


@inlined
def solve_subproblem(
    table: OptionTable, trees: TreeScratch | None, scratch: Scratch, floor: float, ceiling: float
) -> int:
    """Leave the best solution of the restricted menu in `scratch.best`; return FOUND and FINISHED as they apply.

    Its cost is at least `floor`, and is of no use above `ceiling`. For the largest-percentile cost, bisection
    between `low` and `high` finds the least cap that has a solution, and the `last` search minimises the sum under
    it. A knapsack of points starts with a `guess`: the least cap that the model alone needs.
    """
    menu, uncapped, whole, capped = (
        scratch.menu,
        scratch.uncapped,
        scratch.knapsack.whole,
        len(table.peak) > 0,
    )
    low, high, cap, next_cap, last, guess = 0.0, np.inf, 0.0, 0.0, not capped, False
    if capped:
        floor = 0.0
        save_uncapped(menu, uncapped)
        if trees is None and len(table.span) == 0:
            low = least_cap(table, menu, scratch.knapsack, scratch.spare.position)
            next_cap, last, guess = apply_cap(table, menu, uncapped, whole, low), True, True
    while True:
        outcome = _least_sum(table, trees, scratch, Wanted(floor, ceiling, not last))
        if guess and outcome == FINISHED and next_cap < np.inf:  # other rows need a higher cap
            low, last, guess = next_cap, False, False
            apply_cap(table, menu, uncapped, whole, np.inf)
            continue
        if outcome & FOUND:
            if last:
                return outcome
            peak = peak_of(table, menu, scratch.best)
            high, last = peak, peak >= high  # no progress: only rounding separates the two ends
            copy_solution(scratch.best, scratch.held)
        elif high == np.inf:
            return outcome
        elif outcome & FINISHED and not last:
            low = max(next_cap, cap)
        else:
            copy_solution(scratch.held, scratch.best)
            return FOUND | (outcome & FINISHED)
        last |= high - low <= 1e-14 * high
        cap = high if last else (low + high) / 2
        next_cap = apply_cap(table, menu, uncapped, whole, cap)
