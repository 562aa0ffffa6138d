"""Filling the knapsack with a menu's open options, less those that a neighbour dominates."""

import numpy as np

from flipsets.compiled import inner, signed, span, unsigned
from flipsets.compiled.lanes import ALL_LANES, LANES, exceeds, load
from flipsets.search.knapsack.problem import PIECES, ROWS, Knapsack, Solution
from flipsets.search.menu import CUSTOM, Menu, OptionTable, cost_at
from flipsets.search.outcome import TOLERANCE


@inner
def _dominates(knapsack: Knapsack, better: int, worse: int, rows: int) -> bool:
    """Whether one point is as good as another in every way."""
    if knapsack.objective[better] > knapsack.objective[worse]:
        return False
    for row in range(rows):
        if knapsack.gain[row, better] < knapsack.gain[row, worse]:
            return False
    return True


@inner
def _drop_dominated(knapsack: Knapsack, begin: int, new: int, rows: int) -> int:
    """Compare the newest point with the block's first and with its neighbours; return the block's new end."""
    objective, twin, high, points = (
        knapsack.objective,
        knapsack.twin,
        knapsack.high,
        not knapsack.sizes[PIECES],
    )
    for other in (begin, new - 1):
        if new > begin and (points or high[other] == 0) and _dominates(knapsack, other, new, rows):
            twin[other] |= objective[new] <= objective[other] * (1 + TOLERANCE)
            return new
    place = new
    while place > begin and (points or high[place - 1] == 0) and _dominates(knapsack, new, place - 1, rows):
        place -= 1
        twin[new] |= objective[place] <= objective[new] * (1 + TOLERANCE)
    if place < new:
        objective[place], knapsack.source[place], twin[place] = (
            objective[new],
            knapsack.source[new],
            twin[new],
        )
        for row in range(rows):
            knapsack.gain[row, place] = knapsack.gain[row, new]
    return place + 1


@inner
def _load_points(table: OptionTable, menu: Menu, knapsack: Knapsack, block: int, count: int) -> int:
    """`_load_block` for points and the first row alone, in a loop tight enough for that usual case."""
    start, end, offset = menu.starts[block], menu.starts[block + 1], menu.offset[block]
    costs, gains = table.cost[start + offset : end + offset], table.gain[0, start + offset : end + offset]
    low, objective, gain = menu.low[start:end], knapsack.objective, knapsack.gain[0]
    source, twin = knapsack.source, knapsack.twin
    begin, last_cost, last_gain = count, np.inf, -np.inf
    first_cost, first_gain = (costs[0], gains[0]) if low[0] == 0 else (np.inf, np.inf)
    dearer = first_cost * (1 + TOLERANCE)
    for group in range(0, end - start, LANES):
        stop = min(group + LANES, end - start)
        useless = stop - group == LANES and not exceeds(load(gains[None, :], 0, group), first_gain)
        if useless and exceeds(load(costs[None, :], 0, group), dearer) == ALL_LANES:
            continue  # staying beats the whole group
        for index in span(group, stop):
            cost, value = costs[index], gains[index]
            if (low[index] > 0) | (cost == np.inf) | ((cost > dearer) & (value <= first_gain)):
                continue
            place = unsigned(count)
            objective[place], gain[place] = cost, value
            source[place], twin[place] = start + signed(index), False
            count += 1
            if (cost <= last_cost and value >= last_gain) or (cost >= last_cost and value <= last_gain):
                count = _drop_dominated(knapsack, begin, count - 1, 1)
            last_cost, last_gain = cost, value
    return count


@inner
def _load_block(
    table: OptionTable,
    menu: Menu,
    knapsack: Knapsack,
    block: int,
    count: int,
    most: float,
    cheapest: Solution,
) -> int:
    """Put a block's open options that cost at most `most` in the knapsack, from `count` on; return their end."""
    by_tie = most < np.inf
    begin, rows = count, knapsack.sizes[ROWS] - by_tie
    for option in range(menu.starts[block], menu.starts[block + 1]):
        entry, low, high = option + menu.offset[block], menu.low[option], menu.high[option]
        if low > high or table.cost[entry] == np.inf:
            continue
        if (
            by_tie and high > 0 and table.curvature[entry] > 0
        ):  # a curved cost makes no linear row, so it is held
            low = high = cheapest.position[block] if option == cheapest.choice[block] else low
        if by_tie and min(cost_at(table, entry, low), cost_at(table, entry, high)) > most:
            continue
        knapsack.source[count], knapsack.twin[count] = option, False
        knapsack.objective[count] = table.tie[entry] if by_tie else table.cost[entry]
        for row in range(rows):
            knapsack.gain[row, count] = table.gain[menu.rows[row], entry]
        knapsack.gain[rows, count] = -table.cost[entry]
        if knapsack.sizes[PIECES]:
            knapsack.low[count], knapsack.high[count] = low, high
        if high > 0:
            knapsack.slope[count] = table.tie_slope[entry] if by_tie else table.cost_slope[entry]
            knapsack.curvature[count] = 0.0 if by_tie else table.curvature[entry]
            for row in range(rows):
                knapsack.gain_slope[row, count] = table.gain_slope[menu.rows[row], entry]
            knapsack.gain_slope[rows, count] = -(table.cost_slope[entry] + high * table.curvature[entry])
            count += 1
        else:
            count = _drop_dominated(knapsack, begin, count, rows + by_tie)
    return count


@inner
def load_menu(table: OptionTable, menu: Menu, knapsack: Knapsack, cheapest: Solution, by_tie: bool) -> bool:
    """Fill the knapsack with the open options; false if a block has none.

    With `by_tie` the objective is the tie-breaker, and one more row holds the cost to that of `cheapest`.
    """
    rows, count, pieces, most = 0, 0, len(table.span) > 0, cheapest.value[0] if by_tie else np.inf
    for row in range(len(menu.active)):
        if menu.active[row]:
            menu.rows[rows], knapsack.need[rows], knapsack.allowance[rows] = (
                row,
                menu.need[row],
                menu.allowance[row],
            )
            rows += 1
    knapsack.need[rows], knapsack.allowance[rows] = -most, TOLERANCE * most
    knapsack.sizes[ROWS], knapsack.sizes[PIECES] = rows + by_tie, pieces
    most *= 1 + TOLERANCE
    usual = rows == 1 and menu.rows[0] == 0 and not pieces and not by_tie
    for block, mode in enumerate(menu.mode):
        if usual:  # each mode has its own part of the knapsack, which later subproblems use again
            begin = mode * menu.starts[-1] + menu.starts[block]
            if mode == CUSTOM or menu.loaded[mode, block] < 0:
                menu.loaded[mode, block] = _load_points(table, menu, knapsack, block, begin)
            count = menu.loaded[mode, block]
        else:
            begin, count = count, _load_block(table, menu, knapsack, block, count, most, cheapest)
        knapsack.begin[block], knapsack.end[block] = begin, count
        if begin == count:
            return False
    return True


@inner
def to_menu(knapsack: Knapsack, solution: Solution) -> None:
    """Turn a solution's options into their indices in the menu."""
    for block, option in enumerate(solution.choice):
        solution.choice[block] = knapsack.source[option]
