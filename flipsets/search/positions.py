"""The best positions along the pieces that a branch has chosen: a small LP, QP or integer program."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner
from flipsets.search.knapsack import (
    ROWS,
    TIE,
    Knapsack,
    Solution,
    is_feasible,
    is_spent,
    objective_at,
)
from flipsets.search.relaxation import Master, mixed_position, relax

_DEPTH = 4096


class Splits(NamedTuple):
    """A stack of splits on whole positions."""

    end: Ints  # [block]
    best: Floats  # [block]
    option: Ints  # [depth]
    ranges: Floats  # [depth] low, high, and then the side that is still to be searched (NaN if neither)


def new_splits(blocks: int) -> Splits:
    return Splits(
        np.zeros(blocks, np.int64), np.zeros(blocks), np.zeros(_DEPTH, np.int64), np.empty((_DEPTH, 4))
    )


@inner
def _read_mixture(k: Knapsack, m: Master, trial: Solution) -> int:
    """Take the relaxation's positions, with whole ones rounded; return the block that is least whole."""
    worst, distance = -1, 0.0
    for block in range(len(k.begin)):
        option = trial.choice[block]
        t = min(max(mixed_position(m, k.sizes[ROWS], block), k.low[option]), k.high[option])
        trial.position[block] = np.rint(t) if k.whole[block] else t
        if abs(t - trial.position[block]) > distance:
            worst, distance = block, abs(t - trial.position[block])
    return worst


@inner
def place(k: Knapsack, m: Master, s: Splits, trial: Solution, ceiling: float, budget: Ints) -> bool:
    """Give `trial` the best positions for its choice, if their objective is at most `ceiling`."""
    blocks, depth, best = len(k.begin), 0, np.inf
    for block in range(blocks):
        s.end[block] = trial.choice[block] + 1
    while True:
        bound = np.inf if is_spent(budget) else relax(k, m, trial.choice, s.end, False, budget)
        if bound <= ceiling:
            block = _read_mixture(k, m, trial)
            if (is_feasible(k, trial) or block < 0) and trial.value[0] <= ceiling:
                best = trial.value[0]
                ceiling = best - TIE * best - 1e-300
                for each in range(blocks):
                    s.best[each] = trial.position[each]
            if block >= 0 and bound <= ceiling:
                if depth == _DEPTH:
                    budget[0] = 0
                    continue
                option, below = trial.choice[block], np.floor(mixed_position(m, k.sizes[ROWS], block))
                low, high = k.low[option], k.high[option]
                s.option[depth], s.ranges[depth, 0], s.ranges[depth, 1] = option, low, high
                # The dearer side first: it tends to hold a solution, which then bounds the other.
                if objective_at(k, option, below + 1) >= objective_at(k, option, below):
                    k.low[option], s.ranges[depth, 2], s.ranges[depth, 3] = below + 1, low, below
                else:
                    k.high[option], s.ranges[depth, 2], s.ranges[depth, 3] = below, below + 1, high
                depth += 1
                continue
        while depth and np.isnan(s.ranges[depth - 1, 2]):
            depth -= 1
            k.low[s.option[depth]], k.high[s.option[depth]] = s.ranges[depth, 0], s.ranges[depth, 1]
        if not depth:
            break
        option = s.option[depth - 1]
        k.low[option], k.high[option] = s.ranges[depth - 1, 2], s.ranges[depth - 1, 3]
        s.ranges[depth - 1, 2] = np.nan
    for block in range(blocks):
        trial.position[block] = s.best[block]
    trial.value[0] = best
    return best < np.inf
