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
    is_feasible,
    objective_at,
)
from flipsets.search.knapsack.relaxation import Master, mixed_position, relax
from flipsets.search.outcome import TOLERANCE

#: A piece whose whole positions `low` to `high` were split. `next_low` to `next_high` are still to be searched.
SPLIT = record(option="i8", low="f8", high="f8", next_low="f8", next_high="f8")
_DEEPEST = 4096


class Positions(NamedTuple):
    end: Ints  # [block] just past its chosen option
    best: Floats  # [block]
    splits: Records  # [depth]


def new_positions(blocks: int) -> Positions:
    return Positions(np.zeros(blocks, np.int64), np.zeros(blocks), np.empty(_DEEPEST, SPLIT))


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
def place(
    knapsack: Knapsack, master: Master, positions: Positions, trial: Solution, ceiling: float, budget: Ints
) -> bool:
    """Give `trial` the best positions for its choice, if their objective is at most `ceiling`."""
    blocks, depth, best = range(len(trial.choice)), 0, np.inf
    for each in blocks:
        positions.end[each] = trial.choice[each] + 1
    while True:
        bound = (
            np.inf if is_spent(budget) else relax(knapsack, master, trial.choice, positions.end, 0.0, budget)
        )
        if bound <= ceiling:
            block = _read_mixture(knapsack, master, trial)
            if (is_feasible(knapsack, trial) or block < 0) and trial.value[0] <= ceiling:
                best = trial.value[0]
                ceiling = best - TOLERANCE * best - 1e-300
                for each in blocks:
                    positions.best[each] = trial.position[each]
            if block >= 0 and bound <= ceiling:
                if depth == _DEEPEST:
                    budget[WORK] = 0
                    continue
                below = np.floor(mixed_position(master, knapsack.sizes[ROWS], block))
                _split(knapsack, positions.splits[depth], trial.choice[block], below)
                depth += 1
                continue
        depth = _next_side(knapsack, positions.splits, depth)
        if not depth:
            break
    for each in blocks:
        trial.position[each] = positions.best[each]
    trial.value[0] = best
    return best < np.inf
