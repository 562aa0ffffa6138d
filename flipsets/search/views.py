"""The bounds that prune the knapsack search.

Any weight on the objective and multipliers on the rows give a valid inequality: the chosen options'
*regrets*, each measured from its block's best, add up to at most some room. The search keeps several of these
*views* at once: the relaxation's multipliers, multiples of them, the objective alone and each row alone.
Together they come close to solving the relaxation at every node, for one vector instruction.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, signed, span, unsigned
from flipsets.search.knapsack import PIECES, ROWS, Knapsack, Solution, lagrangian
from flipsets.search.lanes import ALL_LANES, LANES, exceeds, lesser, load, store

_MULTIPLES = (1.0, 0.0, 0.3, 0.6, 1.6, 3.0, 7.0)
#: The rows of `Views.totals`: the weight on the objective, and the least value over all solutions.
WEIGHT, FLOOR = range(2)


class Views(NamedTuple):
    totals: Floats  # [which, view]
    multipliers: Floats  # [row, view]
    hint: Floats  # [row] multipliers that the caller knows to be good
    first: Floats  # [option] regret in the first view
    regret: Floats  # [option, view] of the kept options
    kept: Ints  # the options that fit in the room, by block and by rising first regret
    begin: Ints  # [block] into `kept`
    end: Ints
    order: Ints  # [depth] a block
    cursor: Ints  # [depth] into `kept`
    room: Floats  # [depth, view] what the choices above have left


def new_views(blocks: int, options: int, rows: int) -> Views:
    count = len(_MULTIPLES) + 3 * rows + 2 + LANES
    begin, end, order, cursor = np.zeros((4, blocks + 1), np.int64)
    first, regret, kept = (np.empty(options), np.empty((options, count)), np.empty(options, np.int64))
    totals, multipliers, room = (np.zeros((size, count)) for size in (2, rows, blocks + 1))
    return Views(totals, multipliers, np.zeros(rows), first, regret, kept, begin, end, order, cursor, room)


@inner
def choose_views(v: Views, best: Floats, rows: int) -> int:
    """Set the views from the relaxation's multipliers; return their number, a multiple of LANES."""
    count = len(_MULTIPLES) + rows + (2 * rows + 2 if rows > 1 else 0)
    views = -(-count // LANES) * LANES
    for view in range(views):
        extra = view - len(_MULTIPLES)
        v.totals[WEIGHT, view] = 0.0 if 0 <= extra < rows or extra >= 3 * rows else 1.0
        for row in range(rows):
            if extra < 0:
                multiplier = best[row] * _MULTIPLES[view]
            elif extra < rows:
                multiplier = 1.0 if row == extra else 0.0
            elif extra < 3 * rows:
                multiplier = best[row] * (1.0 if row != extra % rows else 0.5 if extra < 2 * rows else 2.0)
            else:
                multiplier = best[row] if extra == 3 * rows else v.hint[row]
            v.multipliers[row, view] = multiplier
    return views


@inner
def first_regrets(k: Knapsack, v: Views) -> float:
    """Each option's regret in the first view; return that view's bound."""
    multipliers, first, objective, gain, bound = (v.multipliers[:, 0], v.first, k.objective, k.gain, 0.0)
    for row in range(k.sizes[ROWS]):
        bound += multipliers[row] * (k.need[row] - k.allowance[row])
    for block in range(len(k.begin)):
        options, least = span(k.begin[block], k.end[block]), np.inf
        if k.sizes[ROWS] == 1 and not k.sizes[PIECES]:
            multiplier = multipliers[0]
            for option in options:
                first[option] = objective[option] - multiplier * gain[0, option]
                least = min(least, first[option])
        else:
            for option in options:
                first[option] = lagrangian(k, signed(option), 1.0, multipliers)[0]
                least = min(least, first[option])
        for option in options:
            first[option] -= least
        bound += least
    return bound


@inner
def _measure(k: Knapsack, v: Views, begin: int, end: int, view: int) -> None:
    """The regrets of one block's kept options in the LANES views from `view` on."""
    kept, regret, multipliers, objective, gain = (v.kept, v.regret, v.multipliers, k.objective, k.gain)
    weights, rows, pieces = load(v.totals, WEIGHT, view), k.sizes[ROWS], k.sizes[PIECES]
    least = weights + np.inf
    for index in span(begin, end):
        option = unsigned(kept[index])
        values = weights * objective[option]
        for row in span(0, rows):
            values = values - load(multipliers, row, view) * gain[row, option]
        if pieces and k.high[option] > 0:
            for lane in range(view, view + LANES):
                regret[option, lane] = lagrangian(
                    k, kept[index], v.totals[WEIGHT, lane], multipliers[:, lane]
                )[0]
            values = load(regret, option, view)
        store(regret, option, view, values)
        least = lesser(least, values)
    for index in span(begin, end):
        store(regret, kept[index], view, load(regret, kept[index], view) - least)
    store(v.totals, FLOOR, view, load(v.totals, FLOOR, view) + least)


@inner
def keep_options(k: Knapsack, v: Views, views: int, gap: float, ceiling: float) -> int:
    """Keep the options whose first regret fits in the gap, and work out their other regrets.

    Return how many there are, or -1 if a block has none.
    """
    kept, first, objective, count = v.kept, v.first, k.objective, 0
    if k.sizes[PIECES]:  # a piece may be cheaper further along
        ceiling = np.inf
    for view in span(0, views):
        v.totals[FLOOR, view] = 0.0
        for row in span(0, k.sizes[ROWS]):
            v.totals[FLOOR, view] += v.multipliers[row, view] * (k.need[row] - k.allowance[row])
    for block in span(0, len(k.begin)):
        begin = count
        for group in range(k.begin[block], k.end[block], LANES):
            if exceeds(load(first[None, :], 0, group), gap) != ALL_LANES:
                for option in span(group, min(group + LANES, k.end[block])):
                    kept[unsigned(count)] = option
                    count += (first[option] <= gap) & (objective[option] <= ceiling)
        v.begin[block], v.end[block] = begin, count
        if begin == count:
            return -1
        for view in range(0, views, LANES):
            _measure(k, v, begin, count, view)
    return count


@inner
def _fits(regret: Floats, option: int, room: Floats, depth: int, views: int) -> bool:
    for view in range(LANES, views, LANES):
        if exceeds(load(regret, option, view), load(room, depth, view)):
            return False
    return True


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
def sift(v: Views, blocks: int, views: int, ceiling: float) -> bool:
    """Set the room for a ceiling, and drop the kept options that alone exceed it; false if a block is emptied."""
    kept, regret, room = v.kept, v.regret, v.room
    for view in range(0, views, LANES):
        store(room, 0, view, load(v.totals, WEIGHT, view) * ceiling - load(v.totals, FLOOR, view))
    for block in span(0, blocks):
        count = v.begin[block]
        for index in span(count, v.end[block]):
            option = kept[unsigned(count)] = kept[index]
            count += (exceeds(load(regret, option, 0), load(room, 0, 0)) == 0) & _fits(
                regret, option, room, 0, views
            )
        v.end[block] = count
        if count == v.begin[block]:
            return False
        for view in range(0, views if count == v.begin[block] + 1 else 0, LANES):  # no choice is left
            store(room, 0, view, load(room, 0, view) - load(regret, kept[count - 1], view))
    return True


@inner
def order_blocks(k: Knapsack, v: Views, trial: Solution) -> int:
    """Blocks with a choice left, those with the coarsest steps first; the others go straight into `trial`."""
    depths, coarseness, kept, objective = 0, trial.position, v.kept, k.objective
    for block in range(len(trial.choice)):
        begin, end, least, most = v.begin[block], v.end[block], np.inf, -np.inf
        if end - begin > 1:
            _sort_by(kept, begin, end, v.first)
            for index in span(begin, end):
                least, most = (min(least, objective[kept[index]]), max(most, objective[kept[index]]))
            coarseness[block], v.order[depths] = ((least - most) / (end - begin - 1), block)
            depths += 1
        trial.choice[block] = kept[begin]
    _sort_by(v.order, 0, depths, coarseness)
    for block in range(len(trial.choice)):
        trial.position[block] = 0.0
    return depths


@inner
def lower_ceiling(v: Views, views: int, depths: int, drop: float) -> None:
    for depth in range(depths + 1):
        for view in range(0, views, LANES):
            store(v.room, depth, view, load(v.room, depth, view) - load(v.totals, WEIGHT, view) * drop)


@inner
def next_fit(kept: Ints, regret: Floats, room: Floats, views: int, depth: int, begin: int, end: int) -> int:
    """The first option from `begin` that fits in every view, whose room goes to the next depth; or `end`."""
    left = load(room, depth, 0)
    for index in span(begin, end):
        option = kept[index]
        misfits = exceeds(load(regret, option, 0), left)
        if misfits & 1:  # the options are sorted by that view
            break
        if not misfits and _fits(regret, option, room, depth, views):
            for view in range(0, views, LANES):
                store(room, depth + 1, view, load(room, depth, view) - load(regret, option, view))
            return signed(index)
    return end
