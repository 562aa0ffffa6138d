"""Depth-first branch and bound on the knapsack, under a ceiling that rises from the relaxation's bound."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inlined, inner, span, unsigned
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
    new_solution,
)
from flipsets.search.positions import Splits, new_splits, place
from flipsets.search.relaxation import MIXED, Master, new_master, relax, set_scales
from flipsets.search.views import (
    Views,
    choose_views,
    first_regrets,
    keep_options,
    lower_ceiling,
    new_views,
    next_fit,
    order_blocks,
    sift,
)


class Workspace(NamedTuple):
    master: Master
    views: Views
    splits: Splits
    trial: Solution
    root: Floats  # [row] the multipliers of the whole knapsack's relaxation
    parts: Ints  # [depth] a split block, its begin and end, and the start (or minus the end) of its unsearched part


def new_workspace(blocks: int, options: int, rows: int) -> Workspace:
    views = new_views(blocks, options, rows)
    return Workspace(
        new_master(blocks, rows),
        views,
        new_splits(blocks),
        new_solution(blocks),
        np.zeros(rows),
        np.empty((1024, 4), np.int64),
    )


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
    if not sift(v, len(k.begin), views, ceiling):
        return state
    depths, depth, steps = order_blocks(k, v, trial), 0, 0
    kept, regret, room, order, cursor, begin, end = (
        v.kept,
        v.regret,
        v.room,
        v.order,
        v.cursor,
        v.begin,
        v.end,
    )
    cursor[0] = begin[order[0]]
    while depth >= 0:
        if steps > 1024:
            budget[WORK] -= steps * views // 512
            steps = 0
            if is_spent(budget):
                break
        if depth == depths:
            if (
                place(k, w.master, w.splits, trial, ceiling, budget)
                if k.sizes[PIECES]
                else is_feasible(k, trial)
            ):
                state = _offer(trial, best, state, step)
                lower = min(ceiling, _ceiling(best.value[0], state, step))
                lower_ceiling(v, views, depths, ceiling - lower)
                ceiling = lower
            depth, steps = depth - 1, steps + 32
            continue
        level = unsigned(depth)
        block = unsigned(order[level])
        index = next_fit(kept, regret, room, views, depth, cursor[level], end[block])
        steps += 4 + index - cursor[level]
        if index == end[block]:
            depth -= 1
            continue
        trial.choice[block], cursor[level] = kept[unsigned(index)], index + 1
        depth += 1
        cursor[unsigned(depth)] = begin[unsigned(order[unsigned(depth)])]
    budget[WORK] -= steps * views // 512
    return state


@inner
def _feasible_in_mixture(k: Knapsack, w: Workspace, best: Solution, state: int, step: float) -> int:
    for basic in range(k.sizes[ROWS] + 1):
        if w.master.kind[basic] == MIXED and not k.sizes[PIECES]:
            for block in range(len(k.begin)):
                w.trial.choice[block], w.trial.position[block] = (w.master.choice[basic, block], 0.0)
            if is_feasible(k, w.trial):
                state = _offer(w.trial, best, state, step)
    return state


@inner
def _is_whole(k: Knapsack) -> bool:
    """Whether every objective is a small whole number."""
    for block in range(len(k.begin)):
        for option in span(k.begin[block], k.end[block]):
            if k.objective[option] != np.floor(k.objective[option]) or k.objective[option] > 1e8:
                return False
            if k.sizes[PIECES] and k.high[option]:
                slope = k.slope[option]
                if k.curvature[option] or slope != (np.floor(slope) if k.whole[block] else 0.0):
                    return False
    return True


@inner
def _largest_objective(k: Knapsack) -> float:
    total = 0.0
    for block in range(len(k.begin)):
        most = 0.0
        for option in span(k.begin[block], k.end[block]):
            t = k.high[option] if k.sizes[PIECES] else 0.0
            most = max(
                most,
                k.objective[option] + (t * (abs(k.slope[option]) + t * k.curvature[option]) if t else 0.0),
            )
        total += most
    return total * (1 + 1e-9) + 1e-300


@inlined
def _deepen(
    k: Knapsack,
    w: Workspace,
    best: Solution,
    state: int,
    any_will_do: bool,
    known: tuple[float, float],
    step: float,
    budget: Ints,
) -> int:
    """Search under a rising ceiling: few options fit in a small gap, and the optimum is usually among them."""
    floor, top = known
    views, rounds = choose_views(w.views, w.master.multipliers, k.sizes[ROWS]), 0
    bound = first_regrets(k, w.views)
    gap = max(
        bound * (1e-6 if k.sizes[PIECES] else 0.01 if len(k.begin) > 24 else 0.1), 1.1 * (floor - bound), step
    )
    while not ((any_will_do and state & FOUND) or is_spent(budget)):
        if rounds == 4 or gap <= 0:
            top = min(top, _largest_objective(k))
            gap = max(gap, (top - bound) * 1e-9, 1e-300)
        last = min(top, _ceiling(best.value[0], state, step)) if state & FOUND else top
        ceiling = last if bound + 1.6 * gap >= last else bound + gap
        kept = keep_options(k, w.views, views, ceiling - bound, ceiling)
        budget[WORK] -= 2 + kept * views // 64
        if kept >= 0:
            state = _descend(k, w, views, ceiling, step, best, state, budget)
        if ceiling == last or (state & FOUND and _ceiling(best.value[0], state, step) <= ceiling):
            break
        gap *= 2 if rounds < 6 else 8
        rounds += 1
    return state


@inner
def _widest_mixture(k: Knapsack, m: Master) -> tuple[int, int, bool]:
    """The block whose mixed options lie farthest apart (or -1), its middle, and if the lower part weighs more."""
    widest, middle, lower, width = -1, 0, False, -1.0
    for one in range(k.sizes[ROWS] + 1):
        for other in range(k.sizes[ROWS] + 1):
            for block in range(len(k.begin) if m.kind[one] == MIXED and m.kind[other] == MIXED else 0):
                first, second = m.choice[one, block], m.choice[other, block]
                distance = abs(k.objective[first] - k.objective[second]) * min(m.amount[one], m.amount[other])
                if first < second and distance > width:
                    widest, middle, lower, width = (
                        block,
                        (first + second + 1) // 2,
                        m.amount[one] > m.amount[other],
                        distance,
                    )
    return widest, middle, lower


@inner
def _next_part(k: Knapsack, parts: Ints, depth: int) -> int:
    """Undo finished splits and open the next unsearched part; return the depth, which is 0 if none is left."""
    while depth:
        block, begin, end, middle = (
            parts[depth - 1, 0],
            parts[depth - 1, 1],
            parts[depth - 1, 2],
            parts[depth - 1, 3],
        )
        if middle:
            k.begin[block], k.end[block] = (middle, end) if middle > 0 else (begin, -middle)
            parts[depth - 1, 3] = 0
            break
        k.begin[block], k.end[block] = begin, end
        depth -= 1
    return depth


@inner
def minimise(
    k: Knapsack, w: Workspace, best: Solution, any_will_do: bool, known: tuple[float, float], budget: Ints
) -> int:
    """Put the least solution in `best`; return FOUND, FINISHED and TIED as they apply.

    Objectives are never negative. The least is known not to be below `known[0]`, and is of no use above
    `known[1]`. Where a concave cost leaves the relaxation far from any solution, the views prune little. So
    the search gets a ration of work; if that runs out, the block that the relaxation mixes is split in two,
    and each part is relaxed afresh.
    """
    set_scales(k, w.master)
    top, step, state, depth = known[1] * (1 + TIE), 1.0 if _is_whole(k) else 0.0, 0, 0
    while True:
        wanted = min(top, _ceiling(best.value[0], state, step) if state & FOUND else 1e300)
        if (
            not ((any_will_do and state & FOUND) or is_spent(budget))
            and relax(k, w.master, k.begin, k.end, True, budget) <= wanted
        ):
            for row in range(k.sizes[ROWS] if not depth else 0):
                w.root[row] = w.master.multipliers[row]
            if any_will_do or depth:
                state = _feasible_in_mixture(k, w, best, state, step)
            (block, middle, lower), work, ration = _widest_mixture(k, w.master), budget[WORK], 60
            for each in range(len(k.begin)):
                ration += (k.end[each] - k.begin[each]) // 3
            ration = budget[WORK] = min(ration, work) if block >= 0 and depth < len(w.parts) else work
            state = _deepen(k, w, best, state, any_will_do, (known[0], top), step, budget)
            unfinished, budget[WORK] = budget[WORK] <= 0, work - (ration - budget[WORK])
            if unfinished and not is_spent(budget):
                part = w.parts[depth]
                part[0], part[1], part[2], part[3] = (
                    block,
                    k.begin[block],
                    k.end[block],
                    middle if lower else -middle,
                )
                k.begin[block], k.end[block] = (k.begin[block], middle) if lower else (middle, k.end[block])
                depth += 1
                continue
        depth = _next_part(k, w.parts, depth)
        if not depth:
            return state if is_spent(budget) else state | FINISHED
