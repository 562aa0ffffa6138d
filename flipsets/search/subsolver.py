"""Solving one subproblem: by the knapsack search or the tree search, under a cap if the cost is a maximum."""

from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import either, inlined, inner, span
from flipsets.search.branching import Workspace, new_workspace
from flipsets.search.caps import apply_cap, least_cap, peak_of
from flipsets.search.knapsack import (
    FINISHED,
    FOUND,
    TIE,
    Knapsack,
    Solution,
    copy_solution,
    new_knapsack,
    new_solution,
)
from flipsets.search.lanes import LANES
from flipsets.search.menu import CUSTOM, Menu, Options, cheapest, cost_at, tie_at
from flipsets.search.tree_state import Menu as TreeMenu
from flipsets.search.trees import Forest, search_forest


class Woods(NamedTuple):
    """Tree ensembles, and one subproblem's options as the tree search takes them."""

    forest: Forest
    best_score: bool  # look for the best score, not the least cost
    cost: Floats
    tie: Floats
    position: Floats
    inputs: Floats
    gain: Floats
    need: Floats


class Scratch(NamedTuple):
    """All the memory that one thread needs."""

    menu: Menu
    knapsack: Knapsack
    workspace: Workspace
    best: Solution
    spare: Solution
    held: Solution
    uncapped: Floats  # [low or high, option]
    today: Floats
    budget: Ints


def new_scratch(widths: Ints, whole: Bools, rows: int, inputs: int, pieces: bool) -> Scratch:
    starts, blocks = np.concatenate([[0], widths.cumsum()]), len(widths)
    options = int(starts[-1]) + LANES  # a vector may be read from the last one
    (low, high), (need, allowance) = np.zeros((2, options)), np.zeros((2, rows))
    offset, mode, loaded = (
        np.zeros(blocks, np.int64),
        np.zeros(blocks, np.int64),
        np.zeros((4, blocks), np.int64),
    )
    menu = Menu(
        starts,
        offset,
        low,
        high,
        np.zeros(rows, bool),
        need,
        allowance,
        np.zeros(rows, np.int64),
        mode,
        loaded,
    )
    capacity = options * (1 if pieces else len(loaded))
    knapsack, workspace = new_knapsack(whole, capacity, rows + 1), new_workspace(blocks, capacity, rows + 1)
    best, spare, held = (new_solution(blocks) for _ in range(3))
    return Scratch(
        menu,
        knapsack,
        workspace,
        best,
        spare,
        held,
        np.empty((2, options)),
        np.zeros(inputs),
        np.zeros(2, np.int64),
    )


def new_woods(forest: Forest, best_score: bool, options: int, slots: int, rows: int) -> Woods:
    cost, tie, position = np.zeros((3, options))
    return Woods(
        forest,
        best_score,
        cost,
        tie,
        position,
        np.zeros((slots, options)),
        np.zeros((rows, options)),
        np.zeros(rows),
    )


@inner
def _plant(o: Options, menu: Menu, woods: Woods) -> None:
    """Copy the open options. Nothing but cost changes along a piece here, so it counts as its cheaper end."""
    for row in range(len(menu.need)):
        woods.need[row] = menu.need[row] - menu.allowance[row] if menu.active[row] else -np.inf
    for block in range(len(menu.offset)):
        for option in range(menu.starts[block], menu.starts[block + 1]):
            entry, low, high = option + menu.offset[block], menu.low[option], menu.high[option]
            t = 0.0 if low > high else high if high > 0 and o.tie_slope[entry] < 0 else low
            woods.cost[option] = cost_at(o, entry, t) if low <= high else np.inf
            woods.tie[option], woods.position[option] = tie_at(o, entry, t), t
            for slot in range(len(woods.inputs)):
                woods.inputs[slot, option] = o.inputs[slot, entry]
            for row in range(len(woods.gain)):
                woods.gain[row, option] = o.gain[row, entry]


def _in_knapsack(o: Options, woods: Any, s: Scratch, any_will_do: bool, known: tuple[float, float]) -> int:
    return cheapest(o, s.menu, s.knapsack, s.workspace, s.best, s.spare, any_will_do, known, s.budget)


def _in_woods(o: Options, woods: Any, s: Scratch, any_will_do: bool, known: tuple[float, float]) -> int:
    _plant(o, s.menu, woods)
    starts, choice = s.menu.starts, s.best.choice
    given = TreeMenu(s.today, starts, woods.cost, woods.tie, woods.inputs, woods.gain, woods.need)
    limit = np.inf if woods.best_score else known[1] * (1 + TIE)
    state = search_forest(woods.forest, given, limit, woods.best_score, s.budget, choice)
    for block in range(len(choice) if state & FOUND else 0):
        s.best.position[block] = woods.position[choice[block]]
    return state


_least_sum = either(_in_knapsack, _in_woods)


@inlined
def solve_subproblem(o: Options, woods: Woods | None, s: Scratch, floor: float, ceiling: float) -> int:
    """Leave the best solution of the restricted menu in `s.best`; return FOUND and FINISHED as they apply.

    Its cost is at least `floor`, and is of no use above `ceiling`. For the largest-percentile cost, bisection
    finds the least cap that has a solution, and the sum is then minimised under it.
    """
    capped = len(o.peak) > 0
    low, high, above, last, guess = 0.0, np.inf, 0.0, not capped, False
    if capped:
        floor, uncapped, lows, highs = 0.0, s.uncapped, s.menu.low, s.menu.high
        for option in span(0, s.menu.starts[-1]):
            uncapped[0, option], uncapped[1, option] = lows[option], highs[option]
        for block in range(len(s.menu.mode)):
            s.menu.mode[block] = CUSTOM
        if woods is None and len(o.span) == 0:
            low = least_cap(o, s.menu, s.knapsack, s.spare.position)
            above, last, guess = apply_cap(o, s.menu, s.uncapped, s.knapsack.whole, low), True, True
    while True:
        state = _least_sum(o, woods, s, not last, (floor, ceiling))
        if guess and state == FINISHED and above < np.inf:  # other rows need a higher cap
            low, last, guess = above, False, False
            apply_cap(o, s.menu, s.uncapped, s.knapsack.whole, np.inf)
            continue
        if state & FOUND:
            if last:
                return state
            peak = peak_of(o, s.menu, s.best)
            high, last = peak, peak >= high  # no progress: only rounding separates the two ends
            copy_solution(s.best, s.held)
        elif high == np.inf:
            return state
        elif state & FINISHED and not last:
            low = above
        else:
            copy_solution(s.held, s.best)
            return FOUND | (state & FINISHED)
        last |= high - low <= 1e-14 * high
        above = apply_cap(o, s.menu, s.uncapped, s.knapsack.whole, high if last else (low + high) / 2)
