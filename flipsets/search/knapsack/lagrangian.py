"""An option's Lagrangian: its least `weight * objective - multipliers . gains`, over the positions along it."""

import numpy as np

from flipsets.arrays import Floats
from flipsets.compiled import small, span
from flipsets.compiled.lanes import LANES, Lanes, counting, filled, if_less, least_of, lesser, load
from flipsets.search.knapsack.problem import PIECES, ROWS, Knapsack


@small
def _along(slope: Lanes, curvature: Lanes, low: Lanes, high: Lanes) -> tuple[Lanes, Lanes]:
    """The least `t * (slope + t * curvature)` from `low` to `high`, and that t. Both are 0 for a point."""
    vertex = slope / (curvature * -2.0)
    t = if_less(
        0.0, curvature, lesser(if_less(vertex, low, low, vertex), high), if_less(slope, 0.0, high, low)
    )
    return if_less(0.0, high, t * (slope + t * curvature), 0.0), if_less(0.0, high, t, 0.0)


@small
def of_options(knapsack: Knapsack, first: int, weight: float, multipliers: Floats) -> tuple[Lanes, Lanes]:
    """The Lagrangians and positions of the LANES options from `first` on, under one dual."""
    values = load(knapsack.objective[None, :], 0, first) * weight
    for row in span(0, knapsack.sizes[ROWS]):
        values = values - load(knapsack.gain, row, first) * multipliers[row]
    if not knapsack.sizes[PIECES]:
        return values, filled(0.0)
    slope = load(knapsack.slope[None, :], 0, first) * weight
    for row in span(0, knapsack.sizes[ROWS]):
        slope = slope - load(knapsack.gain_slope, row, first) * multipliers[row]
    low, high = load(knapsack.low[None, :], 0, first), load(knapsack.high[None, :], 0, first)
    more, t = _along(slope, load(knapsack.curvature[None, :], 0, first) * weight, low, high)
    return values + more, t


@small
def under_duals(knapsack: Knapsack, option: int, weights: Lanes, multipliers: Floats, first: int) -> Lanes:
    """One option's Lagrangians under the LANES duals from `multipliers[:, first]` on."""
    values = weights * knapsack.objective[option]
    for row in span(0, knapsack.sizes[ROWS]):
        values = values - load(multipliers, row, first) * knapsack.gain[row, option]
    if not knapsack.sizes[PIECES] or knapsack.high[option] == 0:
        return values
    slope = weights * knapsack.slope[option]
    for row in span(0, knapsack.sizes[ROWS]):
        slope = slope - load(multipliers, row, first) * knapsack.gain_slope[row, option]
    low, high = filled(knapsack.low[option]), filled(knapsack.high[option])
    return values + _along(slope, weights * knapsack.curvature[option], low, high)[0]


@small
def least_option(
    knapsack: Knapsack, begin: int, end: int, weight: float, multipliers: Floats
) -> tuple[int, float]:
    """The first of the options begin..end-1 with the least Lagrangian, and its position. It has no branches."""
    options = counting(begin)
    least, where, positions = filled(np.inf), options, filled(0.0)
    for first in range(begin, end, LANES):
        values, t = of_options(knapsack, first, weight, multipliers)
        values = if_less(options, end, values, np.inf)
        where, positions = if_less(values, least, options, where), if_less(values, least, t, positions)
        least, options = lesser(values, least), options + LANES
    where = if_less(least_of(least), least, np.inf, where)
    chosen = least_of(where)
    return int(chosen), least_of(if_less(chosen, where, np.inf, positions)) if knapsack.sizes[PIECES] else 0.0
