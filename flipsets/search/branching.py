"""Depth-first branch and bound on the knapsack.

Any weight on the objective and multipliers on the rows give a valid inequality: the chosen options'
*regrets*, each measured from its block's best, add up to at most some room. The search keeps a handful of
these *views* at once: the relaxation's multipliers, multiples of them, the objective alone and each row alone.
Together they come close to solving the relaxation at every node, for a few additions.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner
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
    is_feasible,
    is_spent,
    lagrangian,
    new_solution,
)
from flipsets.search.positions import Splits, new_splits, place
from flipsets.search.relaxation import MIXED, Master, new_master, relax, set_scales

_MULTIPLES = (1.0, 0.0, 0.45, 0.75, 1.3, 2.0, 4.0)


class Views(NamedTuple):
    weight: Floats  # [view]
    multipliers: Floats  # [view, row]
    floor: Floats  # [view] its least value over all solutions
    room: Floats  # [view]
    hint: Floats  # [row] multipliers that the caller knows to be good
    first: Floats  # [option] regret in the first view
    regret: Floats  # [kept option, view]
    kept: Ints  # [kept option] the options within the room, by block and by rising regret
    begin: Ints  # [block] into `kept`
    end: Ints
    order: Ints  # [depth] a block
    cursor: Ints  # [depth]
    spent: Floats  # [depth, view]


class Workspace(NamedTuple):
    master: Master
    views: Views
    splits: Splits
    trial: Solution


def new_workspace(blocks: int, options: int, rows: int) -> Workspace:
    count = len(_MULTIPLES) + 3 * rows + 2
    begin, end, order, cursor = np.zeros((4, blocks + 1), np.int64)
    weight, floor, room = np.zeros((3, count))
    views = Views(
        weight, np.zeros((count, rows)), floor, room, np.zeros(rows), np.empty(options), np.empty((options, count)),
        np.empty(options, np.int64), begin, end, order, cursor, np.zeros((blocks + 1, count)),
    )  # fmt: skip
    return Workspace(new_master(blocks, rows), views, new_splits(blocks), new_solution(blocks))


@inner
def _choose_views(v: Views, best: Floats, rows: int) -> int:
    count = len(_MULTIPLES) + rows + (2 * rows + 2 if rows > 1 else 0)
    for view in range(count):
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
    return count


@inner
def _first_regrets(k: Knapsack, v: Views) -> float:
    """Each option's regret in the first view; return that view's bound."""
    multipliers, bound = v.multipliers[0], 0.0
    for row in range(k.sizes[ROWS]):
        bound += multipliers[row] * (k.need[row] - k.allowance[row])
    for block in range(len(k.begin)):
        least = np.inf
        for option in range(k.begin[block], k.end[block]):
            v.first[option] = lagrangian(k, option, 1.0, multipliers)[0]
            least = min(least, v.first[option])
        for option in range(k.begin[block], k.end[block]):
            v.first[option] -= least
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
def _keep_options(k: Knapsack, v: Views, views: int, gap: float) -> int:
    """Keep the options whose first regret fits in the gap, and work out their other regrets."""
    count = 0
    for view in range(views):
        v.floor[view] = 0.0
        for row in range(k.sizes[ROWS]):
            v.floor[view] += v.multipliers[view, row] * (k.need[row] - k.allowance[row])
    for block in range(len(k.begin)):
        v.begin[block] = count
        for option in range(k.begin[block], k.end[block]):
            v.kept[count] = option
            count += v.first[option] <= gap
        v.end[block] = count
        _sort_by(v.kept, v.begin[block], count, v.first)
        for view in range(views):
            least, multipliers = np.inf, v.multipliers[view]
            for index in range(v.begin[block], count):
                v.regret[index, view] = lagrangian(k, v.kept[index], v.weight[view], multipliers)[0]
                least = min(least, v.regret[index, view])
            for index in range(v.begin[block], count):
                v.regret[index, view] -= least
            v.floor[view] += least
    return count


@inner
def _order_blocks(v: Views, trial: Solution) -> int:
    """Blocks with a choice left, those with fewest options first; the others go straight into `trial`."""
    depths = 0
    for block in range(len(trial.choice)):
        size = v.end[block] - v.begin[block]
        trial.choice[block], trial.position[block] = v.kept[v.begin[block]], 0.0
        if size > 1:
            depth = depths
            while depth and v.end[v.order[depth - 1]] - v.begin[v.order[depth - 1]] > size:
                v.order[depth] = v.order[depth - 1]
                depth -= 1
            v.order[depth] = block
            depths += 1
    return depths


@inner
def _set_room(v: Views, views: int, ceiling: float) -> bool:
    fits = True
    for view in range(views):
        v.room[view] = v.weight[view] * ceiling - v.floor[view]
        fits &= v.room[view] >= 0
    return fits


@inner
def _ceiling(value: float, state: int, step: float) -> float:
    """What is still worth finding: an equal solution until one has been seen, and then only a better one."""
    return value + TIE * value - (max(step, 2 * TIE * value, 1e-300) if state & TIED else 0.0)


@inner
def _offer(trial: Solution, best: Solution, state: int, step: float) -> int:
    """Take a feasible solution if it is better; note it if it is another of equal value."""
    if not state & FOUND or trial.value[0] < best.value[0] * (1 - TIE):
        copy_solution(trial, best)
        return FOUND | (TIED if step else 0)
    if trial.value[0] <= best.value[0] * (1 + TIE):
        for block in range(len(best.choice)):
            if trial.choice[block] != best.choice[block]:
                return state | TIED
    return state


@inner
def _descend(
    k: Knapsack,
    w: Workspace,
    views: int,
    ceiling: float,
    step: float,
    best: Solution,
    state: int,
    budget: Ints,
) -> int:
    """Search the kept options for solutions at most `ceiling`."""
    v, trial = w.views, w.trial
    depths, depth, steps = _order_blocks(v, trial), 0, 0
    if not _set_room(v, views, ceiling):
        return state
    v.cursor[0] = v.begin[v.order[0]]
    while depth >= 0:
        if depth == depths:
            if (
                place(k, w.master, w.splits, trial, ceiling, budget)
                if k.sizes[PIECES]
                else is_feasible(k, trial)
            ):
                state = _offer(trial, best, state, step)
                ceiling = min(ceiling, _ceiling(best.value[0], state, step))
                if not _set_room(v, views, ceiling):
                    break
            if is_spent(budget):
                break
            depth -= 1
            continue
        block, index = v.order[depth], v.cursor[depth]
        if index == v.end[block] or v.spent[depth, 0] + v.regret[index, 0] > v.room[0]:
            depth -= 1
            continue
        v.cursor[depth] += 1
        steps += 1
        if steps % 1024 == 0:
            budget[WORK] -= 16 * views
            if is_spent(budget):
                break
        fits = True
        for view in range(views):
            v.spent[depth + 1, view] = v.spent[depth, view] + v.regret[index, view]
            fits &= v.spent[depth + 1, view] <= v.room[view]
        if fits:
            trial.choice[block] = v.kept[index]
            depth += 1
            v.cursor[depth] = v.begin[v.order[depth]]
    budget[WORK] -= steps % 1024 * views // 64
    return state


@inner
def _round(k: Knapsack, w: Workspace, best: Solution, step: float) -> int:
    """An incumbent from the relaxation: each solution in the mixture, with one block's option changed."""
    m, trial, rows, state = w.master, w.trial, k.sizes[ROWS], 0
    for basic in range(rows + 1):
        if m.kind[basic] != MIXED:
            continue
        for row in range(rows):
            m.column[row] = k.need[row] - k.allowance[row]
        for block in range(len(k.begin)):
            trial.choice[block], trial.position[block] = m.choice[basic, block], 0.0
            for row in range(rows):
                m.column[row] -= k.gain[row, trial.choice[block]]
        least, changed, replacement = np.inf, -1, 0
        for block in range(len(k.begin)):
            held = trial.choice[block]
            for option in range(k.begin[block], k.end[block]):
                extra = k.objective[option] - k.objective[held]
                fits = extra < least
                for row in range(rows):
                    fits &= k.gain[row, option] - k.gain[row, held] >= m.column[row]
                if fits:
                    least, changed, replacement = extra, block, option
        if changed >= 0:
            trial.choice[changed] = replacement
            if is_feasible(k, trial):
                state = _offer(trial, best, state, step)
    return state


@inner
def _objective_range(k: Knapsack) -> tuple[float, float]:
    """More than any solution's objective, and 1 if all objectives are whole numbers (else 0)."""
    total, whole = 0.0, True
    for block in range(len(k.begin)):
        most = 0.0
        for option in range(k.begin[block], k.end[block]):
            most = max(most, k.objective[option])
            whole &= k.objective[option] == np.floor(k.objective[option])
            if k.sizes[PIECES] and k.high[option]:
                most = max(
                    most,
                    k.objective[option]
                    + k.high[option] * (abs(k.slope[option]) + k.high[option] * k.curvature[option]),
                )
                whole &= k.curvature[option] == 0 and k.slope[option] == (
                    np.floor(k.slope[option]) if k.whole[block] else 0.0
                )
        total += most
    return total * (1 + 1e-9) + 1e-300, 1.0 if whole and total < 1e9 else 0.0


@inner
def minimise(k: Knapsack, w: Workspace, best: Solution, any_will_do: bool, budget: Ints) -> int:
    """Put the least solution in `best`; return FOUND, FINISHED and TIED as they apply.

    Objectives are never negative. `w.views.multipliers[0]` is left holding the relaxation's multipliers.
    """
    set_scales(k, w.master)
    if relax(k, w.master, k.begin, k.end, True, budget) == np.inf:
        return FINISHED
    views = _choose_views(w.views, w.master.multipliers, k.sizes[ROWS])
    top, step = _objective_range(k)
    state = 0 if k.sizes[PIECES] else _round(k, w, best, step)
    bound = _first_regrets(k, w.views)
    # Few options fit in a small gap, and the optimum is usually among them.
    gap = max(bound * (1e-6 if k.sizes[PIECES] else 0.03), (top - bound) * 1e-9, step)
    while not (any_will_do and state & FOUND):
        last = _ceiling(best.value[0], state, step) if state & FOUND else top
        ceiling = last if bound + 3 * gap >= last else bound + gap
        if ceiling >= bound:
            budget[WORK] -= 1 + _keep_options(k, w.views, views, ceiling - bound) * views // 16
            state = _descend(k, w, views, ceiling, step, best, state, budget)
        if is_spent(budget):
            return state
        if ceiling == last or (state & FOUND and _ceiling(best.value[0], state, step) <= ceiling):
            break
        gap *= 5
    return state | FINISHED
