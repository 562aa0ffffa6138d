"""The problem that the additive search solves: a multiple-choice knapsack with any number of rows.

Choose one option from each block so that each row's gains reach its need, at the least objective. An option
is a point, or a piece along which a position t moves from `low` to `high`: its gains are linear in t, and
its objective is linear or convex quadratic.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inner, span, unsigned

#: The entries of `Knapsack.sizes`.
ROWS, PIECES = 0, 1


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
    objective, low, high, slope, curvature = np.zeros((5, options))
    return Knapsack(
        sizes=np.zeros(2, np.int64),
        begin=np.zeros(len(whole), np.int64),
        end=np.zeros(len(whole), np.int64),
        whole=whole,
        source=np.zeros(options, np.int64),
        twin=np.zeros(options, bool),
        objective=objective,
        gain=np.zeros((rows, options)),
        need=np.zeros(rows),
        allowance=np.zeros(rows),
        low=low,
        high=high,
        slope=slope,
        curvature=curvature,
        gain_slope=np.zeros((rows, options)),
    )


def new_solution(blocks: int) -> Solution:
    return Solution(np.zeros(blocks, np.int64), np.zeros(blocks), np.zeros(1))


@inner
def copy_solution(source: Solution, target: Solution) -> None:
    for block in range(len(source.choice)):
        target.choice[block], target.position[block] = source.choice[block], source.position[block]
    target.value[0] = source.value[0]


@inner
def objective_at(knapsack: Knapsack, option: int, t: float) -> float:
    return float(
        knapsack.objective[option]
        + (t * (knapsack.slope[option] + t * knapsack.curvature[option]) if t else 0.0)
    )


@inner
def gain_at(knapsack: Knapsack, row: int, option: int, t: float) -> float:
    return float(knapsack.gain[row, option] + (t * knapsack.gain_slope[row, option] if t else 0.0))


@inner
def is_feasible(knapsack: Knapsack, solution: Solution) -> bool:
    """Whether a solution meets every row; its value is filled in."""
    choice, position, blocks, value = solution.choice, solution.position, span(0, len(knapsack.begin)), 0.0
    for block in blocks:
        value += objective_at(knapsack, unsigned(choice[block]), position[block])
    solution.value[0] = value
    for row in span(0, knapsack.sizes[ROWS]):
        total = knapsack.allowance[row]
        for block in blocks:
            total += gain_at(knapsack, row, unsigned(choice[block]), position[block])
        if total < knapsack.need[row]:
            return False
    return True
