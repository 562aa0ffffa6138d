"""Depth-first branch and bound on the knapsack, under a ceiling that rises from the relaxation's bound."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import Records, inlined, inner, record, span, unsigned
from flipsets.search.budget import WORK, is_spent
from flipsets.search.knapsack.positions import Positions, new_positions, place
from flipsets.search.knapsack.problem import (
    PIECES,
    ROWS,
    Knapsack,
    Solution,
    copy_solution,
    is_feasible,
    new_solution,
)
from flipsets.search.knapsack.reduced_costs import (
    Duals,
    choose_duals,
    first_reduced_costs,
    keep_options,
    new_duals,
    next_fit,
    order_blocks,
    set_ceiling,
    sift,
)
from flipsets.search.knapsack.relaxation import MIXED, Master, new_master, relax, set_scales
from flipsets.search.outcome import FINISHED, FOUND, TIED, TOLERANCE, Wanted

#: A block whose options `begin` to `end` were split. `next_begin` to `next_end` are still to be searched.
SPLIT = record(block="i8", begin="i8", end="i8", next_begin="i8", next_end="i8")
_DEEPEST = 1024


class Workspace(NamedTuple):
    master: Master
    duals: Duals
    positions: Positions
    trial: Solution
    root: Floats  # [row] the multipliers of the whole knapsack's relaxation
    splits: Records  # [depth]


def new_workspace(blocks: int, options: int, rows: int) -> Workspace:
    master, duals = new_master(blocks, rows), new_duals(blocks, options, rows)
    splits = np.empty(_DEEPEST, SPLIT)
    return Workspace(master, duals, new_positions(blocks), new_solution(blocks), np.zeros(rows), splits)


@inner
def _ceiling(value: float, outcome: int, step: float) -> float:
    """What is still worth finding: an equal solution until one has been seen, and then only a better one.

    `step` is 1 if all objectives are whole numbers, and else 0.
    """
    return value + TOLERANCE * value - (max(step, 2 * TOLERANCE * value, 1e-300) if outcome & TIED else 0.0)


@inner
def _offer(trial: Solution, best: Solution, outcome: int, step: float) -> int:
    """Take a feasible solution if it is better; note it if it is another of equal value."""
    if not outcome & FOUND or trial.value[0] < best.value[0] * (1 - TOLERANCE):
        copy_solution(trial, best)
        return FOUND | (TIED if step else 0)
    if trial.value[0] <= best.value[0] * (1 + TOLERANCE):
        for block in range(len(best.choice)):
            if trial.choice[block] != best.choice[block]:
                return outcome | TIED
    return outcome


@inner
def _descend(
    knapsack: Knapsack,
    workspace: Workspace,
    width: int,
    ceiling: float,
    step: float,
    best: Solution,
    outcome: int,
    budget: Ints,
) -> int:
    """Search the kept options for solutions at most `ceiling`."""
    duals, trial = workspace.duals, workspace.trial
    set_ceiling(duals, width, ceiling)
    if not sift(duals, len(knapsack.begin), width):
        return outcome
    depths, depth, steps = order_blocks(knapsack, duals, trial), 0, 0
    kept, order, cursor, begin, end = duals.kept, duals.order, duals.cursor, duals.begin, duals.end
    cursor[0] = begin[order[0]]
    while depth >= 0:
        if steps > 1024:
            budget[WORK] -= steps * width // 512
            steps = 0
            if is_spent(budget):
                break
        if depth == depths:
            if (
                place(knapsack, workspace.master, workspace.positions, trial, ceiling, budget)
                if knapsack.sizes[PIECES]
                else is_feasible(knapsack, trial)
            ):
                outcome = _offer(trial, best, outcome, step)
                ceiling = min(ceiling, _ceiling(best.value[0], outcome, step))
                set_ceiling(duals, width, ceiling)
            depth, steps = depth - 1, steps + 32
            continue
        level = unsigned(depth)
        block = unsigned(order[level])
        index = next_fit(duals, width, depth, cursor[level], end[block])
        steps += 4 + index - cursor[level]
        if index == end[block]:
            depth -= 1
            continue
        trial.choice[block], cursor[level] = kept[unsigned(index)], index + 1
        depth += 1
        cursor[unsigned(depth)] = begin[unsigned(order[unsigned(depth)])]
    budget[WORK] -= steps * width // 512
    return outcome


@inner
def _offer_mixture(
    knapsack: Knapsack, workspace: Workspace, best: Solution, outcome: int, step: float
) -> int:
    """Try each of the solutions that the relaxation mixes."""
    master, trial = workspace.master, workspace.trial
    for basic in range(knapsack.sizes[ROWS] + 1):
        if master.kind[basic] == MIXED and not knapsack.sizes[PIECES]:
            for block in range(len(trial.choice)):
                trial.choice[block], trial.position[block] = master.choice[basic, block], 0.0
            if is_feasible(knapsack, trial):
                outcome = _offer(trial, best, outcome, step)
    return outcome


@inner
def _is_whole(knapsack: Knapsack) -> bool:
    """Whether every objective is a small whole number."""
    for block in range(len(knapsack.begin)):
        for option in span(knapsack.begin[block], knapsack.end[block]):
            if (
                knapsack.objective[option] != np.floor(knapsack.objective[option])
                or knapsack.objective[option] > 1e8
            ):
                return False
            if knapsack.sizes[PIECES] and knapsack.high[option]:
                slope = knapsack.slope[option]
                if knapsack.curvature[option] or slope != (np.floor(slope) if knapsack.whole[block] else 0.0):
                    return False
    return True


@inner
def _largest_objective(knapsack: Knapsack) -> float:
    """A number above every solution's objective."""
    total = 0.0
    for block in range(len(knapsack.begin)):
        most = 0.0
        for option in span(knapsack.begin[block], knapsack.end[block]):
            t = knapsack.high[option] if knapsack.sizes[PIECES] else 0.0
            along = t * (abs(knapsack.slope[option]) + t * knapsack.curvature[option]) if t else 0.0
            most = max(most, knapsack.objective[option] + along)
        total += most
    return total * (1 + 1e-9) + 1e-300


@inner
def _first_gap(knapsack: Knapsack) -> float:
    """How far above the bound to look first, as a share of it. Pieces and many blocks both bring the optimum closer."""
    return 1e-6 if knapsack.sizes[PIECES] else 0.01 if len(knapsack.begin) > 24 else 0.1


@inlined
def _deepen(
    knapsack: Knapsack,
    workspace: Workspace,
    best: Solution,
    outcome: int,
    wanted: Wanted,
    step: float,
    budget: Ints,
) -> int:
    """Search under a rising ceiling: few options fit in a small gap, and the optimum is usually among them."""
    width = choose_duals(workspace.duals, workspace.master.multipliers, knapsack.sizes[ROWS])
    bound, top, rounds = (
        first_reduced_costs(knapsack, workspace.duals, workspace.master.multipliers),
        wanted.ceiling,
        0,
    )
    gap = max(bound * _first_gap(knapsack), 1.1 * (wanted.floor - bound), step)
    while not ((wanted.any_will_do and outcome & FOUND) or is_spent(budget)):
        if rounds == 4 or gap <= 0:
            top = min(top, _largest_objective(knapsack))
            gap = max(gap, (top - bound) * 1e-9, 1e-300)
        last = min(top, _ceiling(best.value[0], outcome, step)) if outcome & FOUND else top
        ceiling = last if bound + 1.6 * gap >= last else bound + gap
        kept = keep_options(knapsack, workspace.duals, width, ceiling - bound, ceiling)
        budget[WORK] -= 2 + kept * width // 64
        if kept >= 0:
            outcome = _descend(knapsack, workspace, width, ceiling, step, best, outcome, budget)
        if ceiling == last or (outcome & FOUND and _ceiling(best.value[0], outcome, step) <= ceiling):
            break
        gap *= 2 if rounds < 6 else 8
        rounds += 1
    return outcome


@inner
def _widest_mixture(knapsack: Knapsack, master: Master) -> tuple[int, int, bool]:
    """The block whose mixed options lie farthest apart (or -1), its middle, and if the lower part weighs more."""
    widest, middle, lower, farthest, amount = -1, 0, False, -1.0, master.amount
    for one in range(knapsack.sizes[ROWS] + 1):
        for other in range(knapsack.sizes[ROWS] + 1):
            if master.kind[one] != MIXED or master.kind[other] != MIXED:
                continue
            for block in range(len(knapsack.begin)):
                first, second = master.choice[one, block], master.choice[other, block]
                apart = abs(knapsack.objective[first] - knapsack.objective[second])
                distance = apart * min(amount[one], amount[other])
                if first < second and distance > farthest:
                    widest, middle, farthest = block, (first + second + 1) // 2, distance
                    lower = amount[one] > amount[other]
    return widest, middle, lower


@inner
def _split(knapsack: Knapsack, split: Records, block: int, middle: int, lower: bool) -> None:
    """Keep a block's options below `middle` if `lower`, or else the rest, and note the other part for later."""
    split.block, split.begin, split.end = block, knapsack.begin[block], knapsack.end[block]
    if lower:
        knapsack.end[block], split.next_begin, split.next_end = middle, middle, split.end
    else:
        knapsack.begin[block], split.next_begin, split.next_end = middle, split.begin, middle


@inner
def _next_part(knapsack: Knapsack, splits: Records, depth: int) -> int:
    """Undo finished splits and open the next unsearched part; return the depth, which is 0 if none is left."""
    while depth:
        split = splits[depth - 1]
        if split.next_begin < split.next_end:
            knapsack.begin[split.block], knapsack.end[split.block] = split.next_begin, split.next_end
            split.next_begin = split.next_end
            break
        knapsack.begin[split.block], knapsack.end[split.block] = split.begin, split.end
        depth -= 1
    return depth


@inner
def _ration(knapsack: Knapsack) -> int:
    """About the work of relaxing a few more parts."""
    ration = 60
    for block in range(len(knapsack.begin)):
        ration += (knapsack.end[block] - knapsack.begin[block]) // 3
    return ration


@inner
def minimise(knapsack: Knapsack, workspace: Workspace, best: Solution, wanted: Wanted, budget: Ints) -> int:
    """Put the least solution in `best`; return FOUND, FINISHED and TIED as they apply.

    Objectives are never negative. Where a concave cost leaves the relaxation far from any solution, reduced costs
    prune little. So the search gets a ration of work; if that runs out, the block that the relaxation mixes is split
    in two, and each part is relaxed afresh.
    """
    master, splits = workspace.master, workspace.splits
    wanted = Wanted(wanted.floor, wanted.ceiling * (1 + TOLERANCE), wanted.any_will_do)
    close = _first_gap(knapsack) / 5
    step, outcome, depth = 1.0 if _is_whole(knapsack) else 0.0, 0, 0
    while True:
        ceiling = min(wanted.ceiling, _ceiling(best.value[0], outcome, step) if outcome & FOUND else 1e300)
        if not depth or knapsack.sizes[PIECES]:  # placing pieces has changed them
            set_scales(knapsack, master, knapsack.begin, knapsack.end)
        over = (wanted.any_will_do and outcome & FOUND) or is_spent(budget)
        if not over and relax(knapsack, master, knapsack.begin, knapsack.end, close, budget) <= ceiling:
            for row in range(knapsack.sizes[ROWS] if not depth else 0):
                workspace.root[row] = master.multipliers[row]
            if wanted.any_will_do or depth:
                outcome = _offer_mixture(knapsack, workspace, best, outcome, step)
            (block, middle, lower), work = _widest_mixture(knapsack, master), budget[WORK]
            can_split = block >= 0 and depth < len(splits)
            ration = budget[WORK] = min(_ration(knapsack), work) if can_split else work
            outcome = _deepen(knapsack, workspace, best, outcome, wanted, step, budget)
            unfinished, budget[WORK] = budget[WORK] <= 0, work - (ration - budget[WORK])
            if unfinished and not is_spent(budget):
                _split(knapsack, splits[depth], block, middle, lower)
                depth += 1
                continue
        depth = _next_part(knapsack, splits, depth)
        if not depth:
            return outcome if is_spent(budget) else outcome | FINISHED
