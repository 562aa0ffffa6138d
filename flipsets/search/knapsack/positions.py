"""The best positions along the pieces that a branch has chosen: a small LP, QP or integer program."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import Records, inner, record
from flipsets.search.budget import WORK, is_spent
from flipsets.search.knapsack.problem import (
    ROWS,
    Knapsack,
    Solution,
    gain_at,
    is_feasible,
    objective_at,
)
from flipsets.search.knapsack.relaxation import Master, mixed_position, relax, set_scales
from flipsets.search.outcome import TOLERANCE

#: A piece whose whole positions `low` to `high` were split. `next_low` to `next_high` are still to be searched.
SPLIT = record(option="i8", low="f8", high="f8", next_low="f8", next_high="f8")
_DEEPEST = 4096
#: How far, relatively, positions may cost more than their bound and count as the best.
_GAP = 2e-10


class Positions(NamedTuple):
    end: Ints  # [block] just past its chosen option
    best: Floats  # [block]
    low: Floats  # [block] its piece, before that was shortened
    high: Floats
    splits: Records  # [depth]


def new_positions(blocks: int) -> Positions:
    best, low, high = np.zeros((3, blocks))
    return Positions(np.zeros(blocks, np.int64), best, low, high, np.empty(_DEEPEST, SPLIT))


@inner
def _shorten_by_ceiling(knapsack: Knapsack, choice: Ints, ceiling: float) -> None:
    """Halve each chosen piece while its dearer half is all above the ceiling."""
    low, high, room = knapsack.low, knapsack.high, ceiling
    for option in choice:
        room -= min(objective_at(knapsack, option, low[option]), objective_at(knapsack, option, high[option]))
    for option in choice:
        first, last = (
            objective_at(knapsack, option, low[option]),
            objective_at(knapsack, option, high[option]),
        )
        most = min(first, last) + 2 * max(room, 0.0) + 1e-9 * (ceiling + abs(knapsack.objective[option]))
        while high[option] - low[option] > 2:
            middle = np.floor((low[option] + high[option]) / 2)
            if objective_at(knapsack, option, middle) <= most:
                break
            low[option], high[option] = (low[option], middle) if first < last else (middle, high[option])


@inner
def _shorten_by_row(knapsack: Knapsack, choice: Ints, row: int) -> None:
    """Cut each chosen piece well beyond where the others can no longer make up for it in a row."""
    low, high, room = knapsack.low, knapsack.high, 2 * knapsack.allowance[row] - knapsack.need[row]
    for option in choice:
        room += max(gain_at(knapsack, row, option, low[option]), gain_at(knapsack, row, option, high[option]))
    for option in choice:
        slope = knapsack.gain_slope[row, option] if high[option] > 0 else 0.0
        if slope < 0:
            high[option] = min(high[option], low[option] + 1 + np.ceil(2 * max(room, 0.0) / -slope))
        elif slope > 0:
            low[option] = max(low[option], high[option] - 1 - np.ceil(2 * max(room, 0.0) / slope))


@inner
def _meets_bound(knapsack: Knapsack, master: Master, trial: Solution, bound: float) -> bool:
    """Whether a solution is as good as the bound, but for the allowances that the bound uses and for rounding."""
    gap = _GAP * trial.value[0]
    for row in range(knapsack.sizes[ROWS]):
        gap += 2 * master.multipliers[row] * knapsack.allowance[row]
    for option in trial.choice:
        gap += 1e-14 * abs(knapsack.objective[option])
    return bool(trial.value[0] <= bound + gap)


@inner
def _read_mixture(knapsack: Knapsack, master: Master, trial: Solution) -> int:
    """Take the relaxation's positions, with whole ones rounded; return the block that is least whole."""
    worst, distance = -1, 0.0
    for block in range(len(knapsack.begin)):
        option = trial.choice[block]
        t = min(
            max(mixed_position(master, knapsack.sizes[ROWS], block), knapsack.low[option]),
            knapsack.high[option],
        )
        trial.position[block] = np.rint(t) if knapsack.whole[block] else t
        if abs(t - trial.position[block]) > distance:
            worst, distance = block, abs(t - trial.position[block])
    return worst


@inner
def _split(knapsack: Knapsack, split: Records, option: int, below: float) -> None:
    """Cut a piece after `below`. The dearer side goes first: it tends to hold a solution, which bounds the other."""
    split.option, split.low, split.high = option, knapsack.low[option], knapsack.high[option]
    if objective_at(knapsack, option, below + 1) >= objective_at(knapsack, option, below):
        knapsack.low[option], split.next_low, split.next_high = below + 1, split.low, below
    else:
        knapsack.high[option], split.next_low, split.next_high = below, below + 1, split.high


@inner
def _next_side(knapsack: Knapsack, splits: Records, depth: int) -> int:
    """Undo finished splits and open the next unsearched side; return the depth, which is 0 if none is left."""
    while depth:
        split = splits[depth - 1]
        if not np.isnan(split.next_low):
            knapsack.low[split.option], knapsack.high[split.option] = split.next_low, split.next_high
            split.next_low = np.nan
            break
        knapsack.low[split.option], knapsack.high[split.option] = split.low, split.high
        depth -= 1
    return depth


@inner
def _branch_and_bound(
    knapsack: Knapsack, master: Master, positions: Positions, trial: Solution, ceiling: float, budget: Ints
) -> float:
    """The least objective at most `ceiling`, with its positions in `positions.best`; or infinity.

    The simplex is not trusted. Where its solution does not meet its bound, the search gives up the rest of its work,
    and so does not count as finished.
    """
    depth, best = 0, np.inf
    while True:
        bound = (
            np.inf if is_spent(budget) else relax(knapsack, master, trial.choice, positions.end, 0.0, budget)
        )
        if bound <= ceiling:
            block = _read_mixture(knapsack, master, trial)
            if (is_feasible(knapsack, trial) or block < 0) and trial.value[0] <= ceiling:
                best = trial.value[0]
                ceiling = best - TOLERANCE * best - 1e-300
                for each, position in enumerate(trial.position):
                    positions.best[each] = position
            if depth == _DEEPEST or (block < 0 and not _meets_bound(knapsack, master, trial, bound)):
                budget[WORK] = 0
            elif block >= 0 and bound <= ceiling:
                below = np.floor(mixed_position(master, knapsack.sizes[ROWS], block))
                _split(knapsack, positions.splits[depth], trial.choice[block], below)
                depth += 1
                continue
        depth = _next_side(knapsack, positions.splits, depth)
        if not depth:
            return best


@inner
def place(
    knapsack: Knapsack, master: Master, positions: Positions, trial: Solution, ceiling: float, budget: Ints
) -> bool:
    """Give `trial` the best positions for its choice, if their objective is at most `ceiling`.

    The pieces are shortened first, because a far end that a loose bound allows would cost the simplex its digits.
    """
    for block, option in enumerate(trial.choice):
        positions.end[block] = option + 1
        positions.low[block], positions.high[block] = knapsack.low[option], knapsack.high[option]
    _shorten_by_ceiling(knapsack, trial.choice, ceiling)
    for row in range(knapsack.sizes[ROWS]):
        _shorten_by_row(knapsack, trial.choice, row)
    set_scales(knapsack, master, trial.choice, positions.end)
    best = trial.value[0] = _branch_and_bound(knapsack, master, positions, trial, ceiling, budget)
    for block, option in enumerate(trial.choice):
        trial.position[block] = positions.best[block]
        knapsack.low[option], knapsack.high[option] = positions.low[block], positions.high[block]
    return best < np.inf
