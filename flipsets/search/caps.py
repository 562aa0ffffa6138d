"""Caps on the cost of any one feature, by which the largest-percentile cost is minimised."""

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.compiled import inner, signed, span, unsigned
from flipsets.search.knapsack.problem import (
    Knapsack,
    Solution,
)
from flipsets.search.menu import CUSTOM, Menu, OptionTable, cost_at, peak_at
from flipsets.search.outcome import TOLERANCE


@inner
def save_uncapped(menu: Menu, uncapped: Floats) -> None:
    """Note what is open before any cap, which will restrict every block."""
    lows, highs = menu.low, menu.high
    for option in span(0, menu.starts[-1]):
        uncapped[0, option], uncapped[1, option] = lows[option], highs[option]
    for block in range(len(menu.mode)):
        menu.mode[block] = CUSTOM


@inner
def _cap_points(table: OptionTable, menu: Menu, uncapped: Floats, block: int, cap: float) -> float:
    start, peaks = unsigned(menu.starts[block]), table.peak[menu.starts[block] + menu.offset[block] :]
    above, lows, limit = np.inf, menu.low, cap * (1 + TOLERANCE)
    for point in span(start, menu.starts[block + 1]):
        peak = peaks[point - start]
        lows[point] = np.inf if peak > limit else uncapped[0, point]
        above = min(above, peak if (peak > limit) & (uncapped[0, point] == 0) else np.inf)
    return above


@inner
def _cap_pieces(
    table: OptionTable, menu: Menu, uncapped: Floats, block: int, cap: float, whole: bool
) -> float:
    """A piece along which the cost rises is shortened to where it reaches the cap."""
    above = np.inf
    for option in range(menu.starts[block], menu.starts[block + 1]):
        entry, low, high = option + menu.offset[block], uncapped[0, option], uncapped[1, option]
        peak = table.peak[entry]
        if low <= high and peak > cap * (1 + TOLERANCE):
            above, low = min(above, peak), np.inf
        elif low <= high and high > 0 and table.cost_slope[entry] > 0:
            t = max(cap * (1 + TOLERANCE * whole) - peak, 0.0) / table.cost_slope[entry]
            t = np.floor(t) if whole else t
            if t < high:
                above, high = min(above, cost_at(table, entry, max(t + whole, low))), t
        menu.low[option], menu.high[option] = low, high
    return above


@inner
def apply_cap(table: OptionTable, menu: Menu, uncapped: Floats, whole: Bools, cap: float) -> float:
    """Close what has a feature that costs more than `cap`; return the least such cost."""
    above = np.inf
    for block in range(len(menu.offset)):
        if len(table.span):
            above = min(above, _cap_pieces(table, menu, uncapped, block, cap, whole[block]))
        else:
            above = min(above, _cap_points(table, menu, uncapped, block, cap))
    return above


@inner
def peak_of(table: OptionTable, menu: Menu, solution: Solution) -> float:
    peak = 0.0
    for block, option in enumerate(solution.choice):
        peak = max(peak, peak_at(table, option + menu.offset[block], solution.position[block]))
    return peak


@inner
def least_cap(table: OptionTable, menu: Menu, knapsack: Knapsack, reached: Floats) -> float:
    """The least cap under which the first row alone can be met, by selection in linear time.

    The knapsack's arrays serve as scratch. `reached` holds each block's best gain under the caps ruled out.
    """
    peaks, gains, blocks, count = knapsack.objective, knapsack.gain[0], knapsack.source, unsigned(0)
    for block in range(len(reached)):
        start, end, offset = menu.starts[block], menu.starts[block + 1], menu.offset[block]
        costs = table.cost[start + offset :]
        own_peaks = table.peak[start + offset :]
        own_gains = table.gain[0, start + offset :]
        low = menu.low[start:end]
        free = reached[block] = own_gains[0] if low[0] == 0 and costs[0] == 0 else -np.inf
        for index in span(0, end - start):
            peaks[count], gains[count], blocks[count] = own_peaks[index], own_gains[index], block
            count += unsigned((low[index] == 0) & (costs[index] < np.inf) & (own_gains[index] > free))
    trial, cap, pivot = knapsack.slope, np.inf, 0.0
    while True:
        total = menu.allowance[0]
        for block in range(len(reached)):
            trial[block] = reached[block]
        for index in span(0, count):
            if peaks[index] <= pivot:
                trial[unsigned(blocks[index])] = max(trial[unsigned(blocks[index])], gains[index])
        for block in range(len(reached)):
            total += trial[block]
        enough, kept = total >= menu.need[0], unsigned(0)
        if enough:
            cap = pivot
        for block in range(0 if enough else len(reached)):
            reached[block] = trial[block]
        for index in span(0, count):
            peak = peaks[index]
            peaks[kept], gains[kept], blocks[kept] = peak, gains[index], blocks[index]
            kept += unsigned(peak < pivot if enough else peak > pivot)
        count, left = kept, signed(kept)
        if not left:
            return cap
        a, b, c = peaks[left // 5], peaks[left // 2], peaks[4 * left // 5]
        pivot = max(min(a, b), min(max(a, b), c))  # their median
