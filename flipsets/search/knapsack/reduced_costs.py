"""The reduced costs that prune the knapsack search.

A *dual* is a weight on the objective with a multiplier for each row. Any dual gives a valid inequality: the chosen
options' reduced costs, each measured from its block's best, add up to at most some *room*. The search keeps several
at once: the relaxation's multipliers, multiples of them, the objective alone and each row alone. Together they come
close to solving the relaxation at every node, for one vector instruction. `width` is always their number.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, signed, small, span, unsigned
from flipsets.compiled.lanes import (
    ALL_LANES,
    LANES,
    Lanes,
    counting,
    exceeds,
    filled,
    if_less,
    least_of,
    lesser,
    load,
    store,
)
from flipsets.search.knapsack.lagrangian import of_options, under_duals
from flipsets.search.knapsack.problem import PIECES, ROWS, Knapsack, Solution

_MULTIPLES = (1.0, 0.0, 0.3, 0.6, 1.6, 3.0, 7.0)
#: The rows of `Duals.totals`: the weight on the objective, the least value over all solutions, and the room that the
#: ceiling leaves above that.
WEIGHT, FLOOR, ROOM = range(3)


class Duals(NamedTuple):
    totals: Floats  # [which, dual]
    multipliers: Floats  # [row, dual]
    hint: Floats  # [row] multipliers that the caller knows to be good
    first: Floats  # [option] reduced cost under the first dual
    reduced: Floats  # [option, dual] of the kept options
    kept: Ints  # the options that fit in the room, by block and by rising first reduced cost
    begin: Ints  # [block] into `kept`
    end: Ints
    order: Ints  # [depth] a block
    cursor: Ints  # [depth] into `kept`
    used: Floats  # [depth, dual] the room that the choices above have taken


def new_duals(blocks: int, options: int, rows: int) -> Duals:
    count = len(_MULTIPLES) + 3 * rows + 2 + LANES
    begin, end, order, cursor = np.zeros((4, blocks + 1), np.int64)
    first, reduced, kept = np.empty(options), np.empty((options, count)), np.empty(options, np.int64)
    totals, multipliers, used = (np.zeros((size, count)) for size in (3, rows, blocks + 1))
    return Duals(totals, multipliers, np.zeros(rows), first, reduced, kept, begin, end, order, cursor, used)


@inner
def choose_duals(duals: Duals, best: Floats, rows: int) -> int:
    """Set the duals from the relaxation's multipliers; return their number, a multiple of LANES."""
    count = len(_MULTIPLES) + rows + (2 * rows + 2 if rows > 1 else 0)
    width = -(-count // LANES) * LANES
    for dual in range(width):
        extra = dual - len(_MULTIPLES)
        duals.totals[WEIGHT, dual] = 0.0 if 0 <= extra < rows or extra >= 3 * rows else 1.0
        for row in range(rows):
            if extra < 0:
                multiplier = best[row] * _MULTIPLES[dual]
            elif extra < rows:  # one row alone
                multiplier = 1.0 if row == extra else 0.0
            elif extra < 3 * rows:  # one multiplier halved, or doubled
                multiplier = best[row] * (1.0 if row != extra % rows else 0.5 if extra < 2 * rows else 2.0)
            else:  # the rows without the objective
                multiplier = best[row] if extra == 3 * rows else duals.hint[row]
            duals.multipliers[row, dual] = multiplier
    return width


@inner
def first_reduced_costs(knapsack: Knapsack, duals: Duals, multipliers: Floats) -> float:
    """Each option's reduced cost under the first dual, which has these multipliers; return that dual's bound."""
    first, bound = duals.first[None, :], 0.0
    for row in range(knapsack.sizes[ROWS]):
        bound += multipliers[row] * (knapsack.need[row] - knapsack.allowance[row])
    for block, end in enumerate(knapsack.end):
        groups, lowest = range(knapsack.begin[block], end, LANES), filled(np.inf)
        for group in groups:
            values = of_options(knapsack, group, 1.0, multipliers)[0]
            lowest = lesser(lowest, if_less(counting(group), end, values, np.inf))
        least = least_of(lowest)
        for group in groups:
            values = of_options(knapsack, group, 1.0, multipliers)[0] - least
            store(first, 0, group, if_less(counting(group), end, values, load(first, 0, group)))
        bound += least
    return bound


@inner
def _measure(knapsack: Knapsack, duals: Duals, begin: int, end: int, dual: int) -> None:
    """The reduced costs of one block's kept options under the LANES duals from `dual` on."""
    kept, reduced, multipliers = duals.kept, duals.reduced, duals.multipliers
    weights, least = load(duals.totals, WEIGHT, dual), filled(np.inf)
    for index in span(begin, end):
        option = unsigned(kept[index])
        values = under_duals(knapsack, option, weights, multipliers, dual)
        store(reduced, option, dual, values)
        least = lesser(least, values)
    for index in span(begin, end):
        store(reduced, kept[index], dual, load(reduced, kept[index], dual) - least)
    store(duals.totals, FLOOR, dual, load(duals.totals, FLOOR, dual) + least)


@inner
def keep_options(knapsack: Knapsack, duals: Duals, width: int, gap: float, ceiling: float) -> int:
    """Keep the options whose first reduced cost fits in the gap, and work out their other reduced costs.

    Return how many there are, or -1 if a block has none.
    """
    kept, first, objective, count = duals.kept, duals.first, knapsack.objective, 0
    if knapsack.sizes[PIECES]:  # a piece may be cheaper further along
        ceiling = np.inf
    for dual in span(0, width):
        duals.totals[FLOOR, dual] = 0.0
        for row in span(0, knapsack.sizes[ROWS]):
            duals.totals[FLOOR, dual] += duals.multipliers[row, dual] * (
                knapsack.need[row] - knapsack.allowance[row]
            )
    for block in span(0, len(knapsack.begin)):
        begin = count
        for group in range(knapsack.begin[block], knapsack.end[block], LANES):
            if exceeds(load(first[None, :], 0, group), gap) != ALL_LANES:
                for option in span(group, min(group + LANES, knapsack.end[block])):
                    kept[unsigned(count)] = option
                    count += (first[option] <= gap) & (objective[option] <= ceiling)
        duals.begin[block], duals.end[block] = begin, count
        if begin == count:
            return -1
        for dual in range(0, width, LANES):
            _measure(knapsack, duals, begin, count, dual)
    return count


@small
def _left(duals: Duals, depth: int, dual: int) -> Lanes:
    return load(duals.totals, ROOM, dual) - load(duals.used, depth, dual)


@small
def _fits(duals: Duals, option: int, depth: int, width: int) -> bool:
    """Whether an option fits the room under the duals past the first LANES, which the caller has tested."""
    for dual in range(LANES, width, LANES):
        if exceeds(load(duals.reduced, option, dual), _left(duals, depth, dual)):
            return False
    return True


@inner
def set_ceiling(duals: Duals, width: int, ceiling: float) -> None:
    """The room is worked out afresh, since a far higher ceiling before this one would leave its rounding in it."""
    totals = duals.totals
    for dual in range(0, width, LANES):
        store(totals, ROOM, dual, load(totals, WEIGHT, dual) * ceiling - load(totals, FLOOR, dual))


@inner
def _sort_by(items: Ints, begin: int, end: int, key: Floats) -> None:
    """Shell sort: the lists are short, and nothing may be allocated."""
    gap = 1
    while gap * 16 < end - begin:
        gap = 3 * gap + 1
    while gap:
        for index in range(begin + gap, end):
            item, place = items[unsigned(index)], index
            while place - gap >= begin and key[unsigned(items[unsigned(place - gap)])] > key[unsigned(item)]:
                items[unsigned(place)] = items[unsigned(place - gap)]
                place -= gap
            items[unsigned(place)] = item
        gap //= 3


@inner
def sift(duals: Duals, blocks: int, width: int) -> bool:
    """Drop the kept options that alone exceed the room; false if a block is emptied."""
    kept, reduced, used = duals.kept, duals.reduced, duals.used
    for dual in range(0, width, LANES):
        store(used, 0, dual, filled(0.0))
    for block in span(0, blocks):
        count, left = duals.begin[block], _left(duals, 0, 0)
        for index in span(count, duals.end[block]):
            option = kept[unsigned(count)] = kept[index]
            count += (exceeds(load(reduced, option, 0), left) == 0) & _fits(duals, option, 0, width)
        duals.end[block] = count
        if count == duals.begin[block]:
            return False
        for dual in range(0, width if count == duals.begin[block] + 1 else 0, LANES):  # no choice is left
            store(used, 0, dual, load(used, 0, dual) + load(reduced, kept[count - 1], dual))
    return True


@inner
def order_blocks(knapsack: Knapsack, duals: Duals, trial: Solution) -> int:
    """Blocks with a choice left, those with the coarsest steps first; the others go straight into `trial`."""
    depths, coarseness, kept, objective = 0, trial.position, duals.kept, knapsack.objective
    for block in range(len(trial.choice)):
        begin, end, least, most = duals.begin[block], duals.end[block], np.inf, -np.inf
        if end - begin > 1:
            _sort_by(kept, begin, end, duals.first)
            for index in span(begin, end):
                least, most = min(least, objective[kept[index]]), max(most, objective[kept[index]])
            coarseness[block], duals.order[depths] = (least - most) / (end - begin - 1), block
            depths += 1
        trial.choice[block] = kept[begin]
    _sort_by(duals.order, 0, depths, coarseness)
    for block in range(len(trial.choice)):
        trial.position[block] = 0.0
    return depths


@small
def next_fit(duals: Duals, width: int, depth: int, begin: int, end: int) -> int:
    """The first option from `begin` that fits under every dual, and whose use goes to the next depth; or `end`."""
    kept, reduced, used, left = duals.kept, duals.reduced, duals.used, _left(duals, depth, 0)
    for index in span(begin, end):
        option = kept[index]
        misfits = exceeds(load(reduced, option, 0), left)
        if misfits & 1:  # the options are sorted by that dual
            break
        if not misfits and _fits(duals, option, depth, width):
            for dual in range(0, width, LANES):
                store(used, depth + 1, dual, load(used, depth, dual) + load(reduced, option, dual))
            return signed(index)
    return end
