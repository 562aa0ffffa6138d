"""The bounds that prune the knapsack search.

Any weight on the objective and multipliers on the rows give a valid inequality: the chosen options'
*regrets*, each measured from its block's best, add up to at most some room. The search keeps a handful of
these *views* at once: the relaxation's multipliers, multiples of them, the objective alone and each row alone.
Together they come close to solving the relaxation at every node, for a few additions.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, span
from flipsets.search.knapsack import (
    PIECES,
    ROWS,
    Knapsack,
    Solution,
    lagrangian,
)

_MULTIPLES = (1.0, 0.0, 0.3, 0.6, 1.6, 3.0, 7.0)
#: A single row has this many views, which are compared in a loop of fixed length.
_LANES = 8


class Views(NamedTuple):
    weight: Floats  # [view]
    multipliers: Floats  # [view, row]
    floor: Floats  # [view] its least value over all solutions
    room: Floats  # [view]
    hint: Floats  # [row] multipliers that the caller knows to be good
    first: Floats  # [option] regret in the first view
    regret: Floats  # [option, view] of the kept options
    kept: Ints  # the options that fit in the room, by block and by rising first regret
    begin: Ints  # [block] into `kept`
    end: Ints
    order: Ints  # [depth] a block
    cursor: Ints  # [depth]
    spent: Floats  # [depth, view]


def new_views(blocks: int, options: int, rows: int) -> Views:
    count = len(_MULTIPLES) + 3 * rows + 2
    begin, end, order, cursor = np.zeros((4, blocks + 1), np.int64)
    weight, floor, room = np.zeros((3, count))
    return Views(
        weight, np.zeros((count, rows)), floor, room, np.zeros(rows), np.empty(options), np.empty((options, count)),
        np.empty(options, np.int64), begin, end, order, cursor, np.zeros((blocks + 1, count)),
    )  # fmt: skip


@inner
def choose_views(v: Views, best: Floats, rows: int) -> int:
    count = len(_MULTIPLES) + rows + (2 * rows + 2 if rows > 1 else 0)
    for view in range(max(count, _LANES)):
        extra = view - len(_MULTIPLES)
        v.weight[view] = 0.0 if 0 <= extra < rows or extra >= 3 * rows else 1.0
        for row in range(rows):
            if extra < 0:
                multiplier = best[row] * _MULTIPLES[view]
            elif extra < rows:
                multiplier = 1.0 if row == extra else 0.0
            elif extra < 3 * rows:
                multiplier = best[row] * (1.0 if row != extra % rows else 0.5 if extra < 2 * rows else 2.0)
            else:
                multiplier = best[row] if extra == 3 * rows else v.hint[row]
            v.multipliers[view, row] = multiplier
    return max(count, _LANES)


@inner
def first_regrets(k: Knapsack, v: Views) -> float:
    """Each option's regret in the first view; return that view's bound."""
    multipliers, first, bound = v.multipliers[0], v.first, 0.0
    objective, gain = k.objective, k.gain
    for row in range(k.sizes[ROWS]):
        bound += multipliers[row] * (k.need[row] - k.allowance[row])
    for block in range(len(k.begin)):
        options, least = span(k.begin[block], k.end[block]), np.inf
        for option in options:
            first[option] = objective[option]
        for row in range(k.sizes[ROWS]):
            multiplier = multipliers[row]
            for option in options:
                first[option] -= multiplier * gain[row, option]
        for option in options:
            if k.sizes[PIECES]:
                first[option] = lagrangian(k, option, 1.0, multipliers)[0]
            least = min(least, first[option])
        for option in options:
            first[option] -= least
        bound += least
    return bound


@inner
def _sort_by(items: Ints, begin: int, end: int, key: Floats) -> None:
    """Shell sort: the lists are short, and nothing may be allocated."""
    gap = 1
    while gap * 9 < end - begin:
        gap = 3 * gap + 1
    while gap:
        for index in range(begin + gap, end):
            item, place = items[index], index
            while place - gap >= begin and key[items[place - gap]] > key[item]:
                items[place] = items[place - gap]
                place -= gap
            items[place] = item
        gap //= 3


@inner
def keep_options(k: Knapsack, v: Views, views: int, gap: float) -> int:
    """Keep the options whose first regret fits in the gap, and work out their other regrets."""
    kept, first, regret, least, count = v.kept, v.first, v.regret, v.room, 0
    weight, multipliers, lanes = v.weight, v.multipliers, span(0, views)
    for view in lanes:
        v.floor[view] = 0.0
        for row in range(k.sizes[ROWS]):
            v.floor[view] += multipliers[view, row] * (k.need[row] - k.allowance[row])
    for block in range(len(k.begin)):
        v.begin[block] = count
        for option in span(k.begin[block], k.end[block]):
            kept[count] = option
            count += first[option] <= gap
        v.end[block] = count
        for view in lanes:
            least[view] = np.inf
        for index in span(v.begin[block], count):
            option = np.uint64(kept[index])
            if views == _LANES and k.sizes[ROWS] == 1 and not k.sizes[PIECES]:
                objective, gain = k.objective[option], k.gain[0, option]
                for lane in range(_LANES):
                    value = weight[lane] * objective - multipliers[lane, 0] * gain
                    regret[option, lane], least[lane] = value, min(least[lane], value)
                continue
            for view in lanes:
                regret[option, view] = lagrangian(k, option, weight[view], multipliers[view])[0]
                least[view] = min(least[view], regret[option, view])
        for index in span(v.begin[block], count):
            option = np.uint64(kept[index])
            for lane in range(_LANES):
                regret[option, lane] -= least[lane]
            for lane in range(_LANES, views):
                regret[option, lane] -= least[lane]
        for view in lanes:
            v.floor[view] += least[view]
    return count


@inner
def sift(v: Views, blocks: int, views: int) -> bool:
    """Drop the kept options that alone exceed the room of some view, and sort the rest; false if a block is left empty."""
    kept, regret, room = v.kept, v.regret, v.room
    for block in range(blocks):
        count = v.begin[block]
        for index in span(count, v.end[block]):
            option, fits = np.uint64(kept[index]), True
            for lane in range(_LANES):
                fits &= regret[option, lane] <= room[lane]
            for lane in range(_LANES, views):
                fits &= regret[option, lane] <= room[lane]
            kept[count] = option
            count += fits
        if count == v.begin[block]:
            return False
        v.end[block] = count
        _sort_by(kept, v.begin[block], count, v.first)
    return True


@inner
def order_blocks(k: Knapsack, v: Views, views: int, trial: Solution) -> int:
    """Blocks with a choice left, those with the coarsest steps first; the others go straight into `trial`."""
    depths, coarseness = 0, trial.position
    for view in range(views):
        v.spent[0, view] = 0.0
    for block in range(len(trial.choice)):
        trial.choice[block], least, most = v.kept[v.begin[block]], np.inf, -np.inf
        if v.end[block] - v.begin[block] > 1:
            for index in span(v.begin[block], v.end[block]):
                least, most = min(least, k.objective[v.kept[index]]), max(most, k.objective[v.kept[index]])
            coarseness[block], v.order[depths] = (least - most) / (v.end[block] - v.begin[block] - 1), block
            depths += 1
        else:
            for view in span(0, views):
                v.spent[0, view] += v.regret[trial.choice[block], view]
    _sort_by(v.order, 0, depths, coarseness)
    for block in range(len(trial.choice)):
        trial.position[block] = 0.0
    return depths


@inner
def set_room(v: Views, views: int, ceiling: float) -> bool:
    fits = True
    for view in range(views):
        v.room[view] = v.weight[view] * ceiling - v.floor[view]
        fits &= v.room[view] >= 0
    return fits


@inner
def next_fit(v: Views, views: int, depth: int, end: int) -> int:
    """The next option at this depth that fits in every view, with its regrets added; or `end`."""
    kept, spent, room, regret, level = v.kept, v.spent, v.room, v.regret, np.uint64(depth)
    for index in span(v.cursor[depth], end):
        option = np.uint64(kept[index])
        if spent[level, 0] + regret[option, 0] > room[0]:
            break
        fits = True
        for view in range(_LANES):
            fits &= spent[level, view] + regret[option, view] <= room[view]
        if not fits:
            continue
        for view in range(_LANES):
            spent[depth + 1, view] = spent[level, view] + regret[option, view]
        for view in range(_LANES, views):
            spent[depth + 1, view] = spent[level, view] + regret[option, view]
            fits &= spent[depth + 1, view] <= room[view]
        if fits:
            return np.int64(index)
    return end
