"""The problem that the additive search solves: a multiple-choice knapsack with any number of rows.

Choose one option from each block so that each row's gains reach its need, at the least objective. An option
is a point, or a piece along which a position t moves from `low` to `high`: its gains are linear in t, and
its objective is linear or convex quadratic.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inner, span, unsigned

#: Objectives within this relative distance are equal.
TIE = 1e-11
#: What a search returns: a solution was FOUND; the search was FINISHED; another solution may be TIED with it.
FOUND, FINISHED, TIED = 1, 2, 4
#: The entries of `Knapsack.sizes`.
ROWS, PIECES = 0, 1
#: The entries of a budget: the work left, in units of about 50 ns, and a flag that another thread can raise.
WORK, STOP = 0, 1


class Knapsack(NamedTuple):
    """Arrays are as large as any instance needs, and are filled anew for each."""

    sizes: Ints  # how many rows there are, and whether any option is a piece
    begin: Ints  # [block] its options are begin..end-1
    end: Ints
    whole: Bools  # [block] positions are whole numbers
    source: Ints  # [option] its index in the menu
    twin: Bools  # [option] an option of equal objective was dropped in its favour
    objective: Floats  # [option] at t = 0
    gain: Floats  # [row, option] at t = 0
    need: Floats  # [row]
    allowance: Floats  # [row] how far rounding may leave a sum short of its need
    low: Floats
    high: Floats
    slope: Floats
    curvature: Floats
    gain_slope: Floats


class Solution(NamedTuple):
    choice: Ints  # [block] an option
    position: Floats  # [block]
    value: Floats  # [1] its objective


def new_knapsack(whole: Bools, options: int, rows: int) -> Knapsack:
    blocks = len(whole)
    begin, end, source = (np.zeros(blocks, np.int64), np.zeros(blocks, np.int64), np.zeros(options, np.int64))
    objective, low, high, slope, curvature = np.zeros((5, options))
    gain, gain_slope = np.zeros((2, rows, options))
    need, allowance = np.zeros((2, rows))
    return Knapsack(
        np.zeros(2, np.int64), begin, end, whole, source, np.zeros(options, bool), objective, gain, need, allowance,
        low, high, slope, curvature, gain_slope,
    )  # fmt: skip


def new_solution(blocks: int) -> Solution:
    return Solution(np.zeros(blocks, np.int64), np.zeros(blocks), np.zeros(1))


@inner
def copy_solution(source: Solution, target: Solution) -> None:
    for block in range(len(source.choice)):
        target.choice[block], target.position[block] = (source.choice[block], source.position[block])
    target.value[0] = source.value[0]


@inner
def objective_at(k: Knapsack, option: int, t: float) -> float:
    return float(k.objective[option] + (t * (k.slope[option] + t * k.curvature[option]) if t else 0.0))


@inner
def gain_at(k: Knapsack, row: int, option: int, t: float) -> float:
    return float(k.gain[row, option] + (t * k.gain_slope[row, option] if t else 0.0))


@inner
def lagrangian(k: Knapsack, option: int, weight: float, multipliers: Floats) -> tuple[float, float]:
    """The least `weight * objective - multipliers . gains` of an option, and the position that gives it."""
    value = weight * k.objective[option]
    for row in range(k.sizes[ROWS]):
        value -= multipliers[row] * k.gain[row, option]
    if not k.sizes[PIECES] or k.high[option] == 0:
        return value, 0.0
    slope, curvature = weight * k.slope[option], weight * k.curvature[option]
    for row in range(k.sizes[ROWS]):
        slope -= multipliers[row] * k.gain_slope[row, option]
    if curvature > 0:
        t = min(max(-slope / (2 * curvature), k.low[option]), k.high[option])
    else:
        t = k.high[option] if slope < 0 else k.low[option]
    return value + t * (slope + t * curvature), t


@inner
def is_feasible(k: Knapsack, solution: Solution) -> bool:
    """Whether a solution meets every row; its value is filled in."""
    choice, position, blocks, value = (solution.choice, solution.position, span(0, len(k.begin)), 0.0)
    for block in blocks:
        value += objective_at(k, unsigned(choice[block]), position[block])
    solution.value[0] = value
    for row in span(0, k.sizes[ROWS]):
        total = k.allowance[row]
        for block in blocks:
            total += gain_at(k, row, unsigned(choice[block]), position[block])
        if total < k.need[row]:
            return False
    return True


@inner
def is_spent(budget: Ints) -> bool:
    return bool(budget[WORK] <= 0 or budget[STOP] != 0)
