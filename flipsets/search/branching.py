"""Depth-first branch and bound on the knapsack, under a ceiling that rises from the relaxation's bound."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Ints
from flipsets.compiled import inner, span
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
    new_views,
    next_fit,
    order_blocks,
    set_room,
    sift,
)


class Workspace(NamedTuple):
    master: Master
    views: Views
    splits: Splits
    trial: Solution


def new_workspace(blocks: int, options: int, rows: int) -> Workspace:
    views = new_views(blocks, options, rows)
    return Workspace(new_master(blocks, rows), views, new_splits(blocks), new_solution(blocks))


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
    if not set_room(v, views, ceiling) or not sift(v, len(k.begin), views):
        return state
    depths, depth, steps = order_blocks(k, v, views, trial), 0, 0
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
                if not set_room(v, views, ceiling):
                    break
            if is_spent(budget):
                break
            depth -= 1
            continue
        block = v.order[depth]
        index = next_fit(v, views, depth, v.end[block])
        steps += 4 + index - v.cursor[depth]
        if steps > 1024:
            budget[WORK] -= steps * views // 256
            steps = 0
            if is_spent(budget):
                break
        if index == v.end[block]:
            depth -= 1
            continue
        trial.choice[block], v.cursor[depth] = v.kept[index], index + 1
        depth += 1
        v.cursor[depth] = v.begin[v.order[depth]]
    budget[WORK] -= steps * views // 256
    return state


@inner
def _feasible_in_mixture(k: Knapsack, w: Workspace, best: Solution, step: float) -> int:
    for basic in range(k.sizes[ROWS] + 1):
        if w.master.kind[basic] == MIXED and not k.sizes[PIECES]:
            for block in range(len(k.begin)):
                w.trial.choice[block], w.trial.position[block] = w.master.choice[basic, block], 0.0
            if is_feasible(k, w.trial):
                return _offer(w.trial, best, 0, step)
    return 0


@inner
def _objective_range(k: Knapsack) -> tuple[float, float]:
    """More than any solution's objective, and 1 if all objectives are whole numbers (else 0)."""
    total, whole = 0.0, True
    for block in range(len(k.begin)):
        most = 0.0
        for option in span(k.begin[block], k.end[block]):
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
    views = choose_views(w.views, w.master.multipliers, k.sizes[ROWS])
    top, step = _objective_range(k)
    state = _feasible_in_mixture(k, w, best, step) if any_will_do else 0
    bound = first_regrets(k, w.views)
    # Few options fit in a small gap, and the optimum is usually among them.
    gap = max(bound * (1e-6 if k.sizes[PIECES] else 0.05), (top - bound) * 1e-9, step)
    rounds = 0
    while not (any_will_do and state & FOUND):
        last = _ceiling(best.value[0], state, step) if state & FOUND else top
        ceiling = last if bound + 2 * gap >= last else bound + gap
        if ceiling >= bound:
            budget[WORK] -= 1 + keep_options(k, w.views, views, ceiling - bound) * views // 16
            state = _descend(k, w, views, ceiling, step, best, state, budget)
        if is_spent(budget):
            return state
        if ceiling == last or (state & FOUND and _ceiling(best.value[0], state, step) <= ceiling):
            break
        gap *= 2 if rounds < 8 else 8
        rounds += 1
    return state | FINISHED
