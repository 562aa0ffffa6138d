"""The options that the compiled search chooses from, and how a subproblem's become a knapsack."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inlined, inner, signed, span, unsigned
from flipsets.search.branching import Workspace, minimise
from flipsets.search.knapsack import (
    FINISHED,
    FOUND,
    PIECES,
    ROWS,
    TIE,
    TIED,
    WORK,
    Knapsack,
    Solution,
    copy_solution,
)
from flipsets.search.lanes import ALL_LANES, LANES, exceeds, load

#: The most work that goes into choosing among solutions of equal cost.
_TIE_WORK = 400_000
#: How a subproblem restricts a block. What any but a CUSTOM one loads is kept for the applicant's others.
CUSTOM, FREE, STAYS, MOVES = range(4)


class Options(NamedTuple):
    """Every option of a chunk of applicants, who share those of a block where they have the same values.

    A block's first option is to stay. An array that a problem has no use for is empty.
    """

    cost: Floats  # infinite where the option is not allowed
    tie: Floats  # what breaks ties in cost: the number of features, then the size of their moves
    peak: Floats  # the largest of its features' costs
    changed: Ints  # a bit for each variable of the block
    gain: Floats  # [row, option]
    inputs: Floats  # [slot, option] the values of the tree inputs that the block decides
    span: Floats  # how far a piece's position runs; 0 for a point
    cost_slope: Floats
    curvature: Floats
    tie_slope: Floats
    gain_slope: Floats


class Menu(NamedTuple):
    """One subproblem of one applicant. An option's index here is `starts[block]` plus its place in the block."""

    starts: Ints  # [block + 1]
    offset: Ints  # [block] from an index here to one in `Options`
    low: Floats  # [option] the positions that are still open; none if low > high
    high: Floats
    active: Bools  # [row]
    need: Floats
    allowance: Floats
    rows: Ints  # scratch: the active rows
    mode: Ints  # [block]
    loaded: Ints  # [mode, block] where its options end in the knapsack; -1 if they are not there


@inner
def cost_at(o: Options, entry: int, t: float) -> float:
    return float(o.cost[entry] + (t * (o.cost_slope[entry] + t * o.curvature[entry]) if t else 0.0))


@inner
def tie_at(o: Options, entry: int, t: float) -> float:
    return float(o.tie[entry] + (t * o.tie_slope[entry] if t else 0.0))


@inner
def _dominates(k: Knapsack, better: int, worse: int, rows: int) -> bool:
    if k.objective[better] > k.objective[worse]:
        return False
    for row in range(rows):
        if k.gain[row, better] < k.gain[row, worse]:
            return False
    return True


@inner
def _drop_dominated(k: Knapsack, begin: int, new: int, rows: int) -> int:
    """Compare the newest point with the block's first and with its neighbours; return the block's new end."""
    points = not k.sizes[PIECES]
    for other in (begin, new - 1):
        if new > begin and (points or k.high[other] == 0) and _dominates(k, other, new, rows):
            k.twin[other] |= k.objective[new] <= k.objective[other] * (1 + TIE)
            return new
    place = new
    while place > begin and (points or k.high[place - 1] == 0) and _dominates(k, new, place - 1, rows):
        place -= 1
        k.twin[new] |= k.objective[place] <= k.objective[new] * (1 + TIE)
    if place < new:
        k.objective[place], k.source[place], k.twin[place] = k.objective[new], k.source[new], k.twin[new]
        for row in range(rows):
            k.gain[row, place] = k.gain[row, new]
    return place + 1


@inner
def _load_plain(o: Options, menu: Menu, k: Knapsack, block: int, count: int) -> int:
    """`_load` for one block of points and one row, in a loop tight enough for the usual case."""
    start, end, offset = menu.starts[block], menu.starts[block + 1], menu.offset[block]
    costs, gains = o.cost[start + offset : end + offset], o.gain[menu.rows[0], start + offset : end + offset]
    low, objective, gain, source, twin = menu.low[start:end], k.objective, k.gain[0], k.source, k.twin
    begin, last_cost, last_gain = count, np.inf, -np.inf
    first_cost, first_gain = (costs[0], gains[0]) if low[0] == 0 else (np.inf, np.inf)
    dearer = first_cost * (1 + TIE)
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
                count = _drop_dominated(k, begin, count - 1, 1)
            last_cost, last_gain = cost, value
    return count


@inner
def _load(o: Options, menu: Menu, k: Knapsack, most: float, by_tie: bool) -> bool:
    """Fill the knapsack with the open options that cost at most `most`; false if a block has none.

    With `by_tie` the objective is the tie-breaker, and one more row holds the cost to `most`.
    """
    rows, count, pieces = 0, 0, len(o.span) > 0
    for row in range(len(menu.active)):
        if menu.active[row]:
            menu.rows[rows], k.need[rows], k.allowance[rows] = row, menu.need[row], menu.allowance[row]
            rows += 1
    k.need[rows], k.allowance[rows] = -most, TIE * most
    k.sizes[ROWS], k.sizes[PIECES] = rows + by_tie, pieces
    most = min(most * (1 + TIE), 1e300)
    if rows == 1 and menu.rows[0] == 0 and not pieces and not by_tie:
        for block in range(len(k.begin)):
            mode = menu.mode[block]
            k.begin[block] = mode * menu.starts[-1] + menu.starts[block]
            if mode == CUSTOM or menu.loaded[mode, block] < 0:
                menu.loaded[mode, block] = _load_plain(o, menu, k, block, k.begin[block])
            k.end[block] = menu.loaded[mode, block]
            if k.end[block] == k.begin[block]:
                return False
        return True
    for block in range(len(k.begin)):
        k.begin[block] = count
        for option in range(menu.starts[block], menu.starts[block + 1]):
            entry, low, high = option + menu.offset[block], menu.low[option], menu.high[option]
            if low > high or not (o.cost[entry] <= most or (high > 0 and o.cost[entry] < np.inf)):
                continue
            k.source[count], k.twin[count] = option, False
            k.objective[count] = o.tie[entry] if by_tie else o.cost[entry]
            for row in range(rows):
                k.gain[row, count] = o.gain[menu.rows[row], entry]
            k.gain[rows, count] = -o.cost[entry]
            if pieces:
                k.low[count], k.high[count] = low, high
            if high > 0:
                k.slope[count] = o.tie_slope[entry] if by_tie else o.cost_slope[entry]
                k.curvature[count] = o.curvature[entry]
                for row in range(rows):
                    k.gain_slope[row, count] = o.gain_slope[menu.rows[row], entry]
                k.gain_slope[rows, count] = -o.cost_slope[entry]
                count += 1
            else:
                count = _drop_dominated(k, k.begin[block], count, rows + by_tie)
        k.end[block] = count
        if count == k.begin[block]:
            return False
    return True


@inner
def _may_tie(k: Knapsack, best: Solution, state: int) -> bool:
    """Whether another solution may cost the same. A curved cost has one optimum, and makes no linear row."""
    tied, moving = state & TIED != 0, 0
    for block in range(len(k.begin)):
        option = best.choice[block]
        tied |= k.twin[option]
        if k.sizes[PIECES] and k.high[option] > 0:
            moving += 2 if k.slope[option] == 0 else 1
        for option in range(k.begin[block], k.end[block] if k.sizes[PIECES] else 0):
            if k.high[option] > 0 and k.curvature[option] > 0:
                return False
    return tied or moving > 1


@inner
def _to_menu(k: Knapsack, found: Solution) -> None:
    for block in range(len(k.begin)):
        found.choice[block] = k.source[found.choice[block]]


@inlined
def cheapest(
    o: Options,
    menu: Menu,
    k: Knapsack,
    w: Workspace,
    best: Solution,
    spare: Solution,
    any_will_do: bool,
    known: tuple[float, float],
    budget: Ints,
) -> int:
    """The subproblem's cheapest solution, with ties broken; return FOUND and FINISHED as they apply.

    `known` is a cost that it cannot be below, and one above which it is not wanted.
    """
    budget[WORK] -= 1 + menu.starts[-1] // 64
    if not _load(o, menu, k, np.inf, False):
        return FINISHED
    for row in range(len(w.views.hint)):
        w.views.hint[row] = 0.0
    state = minimise(k, w, best, any_will_do, known, budget)
    if not state & FOUND:
        return state & FINISHED
    break_tie = state & FINISHED and not any_will_do and _may_tie(k, best, state)
    _to_menu(k, best)
    if break_tie:
        rows, tie, work = k.sizes[ROWS], 0.0, budget[WORK]
        for row in range(rows + 1):
            w.views.hint[row] = w.root[row] if row < rows else 1.0
        for block in range(len(k.begin)):
            tie += tie_at(o, best.choice[block] + menu.offset[block], best.position[block])
        budget[WORK] = _TIE_WORK
        loaded = _load(o, menu, k, best.value[0], True)
        if (
            loaded
            and minimise(k, w, spare, False, (0.0, tie), budget) & FOUND
            and spare.value[0] < tie * (1 - 100 * TIE)
        ):
            _to_menu(k, spare)
            copy_solution(spare, best)
        budget[WORK] = work - (_TIE_WORK - budget[WORK]) // 8
    return state & (FOUND | FINISHED)
