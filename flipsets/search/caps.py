"""Caps on the cost of any one feature, by which the largest-percentile cost is minimised."""

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.compiled import inner, signed, span, unsigned
from flipsets.search.knapsack import TIE, Knapsack, Solution
from flipsets.search.menu import Menu, Options, cost_at


@inner
def apply_cap(o: Options, menu: Menu, uncapped: Floats, wholes: Bools, cap: float) -> float:
    """Close what has a feature that costs more than `cap`; return the least such cost."""
    above, lows, limit = np.inf, menu.low, cap * (1 + TIE)
    for block in range(len(menu.offset)):
        start, peaks = unsigned(menu.starts[block]), o.peak[menu.starts[block] + menu.offset[block] :]
        for point in span(start, menu.starts[block + 1] if not len(o.span) else 0):
            peak = peaks[point - start]
            lows[point] = np.inf if peak > limit else uncapped[0, point]
            above = min(above, peak if (peak > limit) & (uncapped[0, point] == 0) else np.inf)
        for option in range(menu.starts[block], menu.starts[block + 1] if len(o.span) else 0):
            entry, low, high = option + menu.offset[block], uncapped[0, option], uncapped[1, option]
            peak = o.peak[entry]
            if high > 0 and o.cost_slope[entry] and low <= high and peak < np.inf:
                rising, whole = o.cost_slope[entry] > 0, wholes[block]
                t = (cap * (1 + TIE * whole) - peak) / o.cost_slope[entry]
                if whole:
                    t = np.floor(t) if rising else np.ceil(t)
                if t < high if rising else t > low:
                    beyond = max(t + whole, low) if rising else min(t - whole, high)
                    above = min(above, cost_at(o, entry, beyond))
                    low, high = (low, t) if rising else (t, high)
            elif peak > cap * (1 + TIE) and low <= high:
                above, low = min(above, peak), np.inf
            menu.low[option], menu.high[option] = low, high
    return above


@inner
def peak_of(o: Options, menu: Menu, best: Solution) -> float:
    peak = 0.0
    for block in range(len(best.choice)):
        entry, t = best.choice[block] + menu.offset[block], best.position[block]
        peak = max(peak, cost_at(o, entry, t) if t else o.peak[entry])
    return peak


@inner
def least_cap(o: Options, menu: Menu, k: Knapsack, reached: Floats) -> float:
    """The least cap under which the first row alone can be met, by selection in linear time.

    The knapsack's arrays serve as scratch. `reached` holds each block's best gain under the caps ruled out.
    """
    peaks, gains, blocks, count = k.objective, k.gain[0], k.source, unsigned(0)
    for block in range(len(reached)):
        start, end, offset = menu.starts[block], menu.starts[block + 1], menu.offset[block]
        costs, own_peaks, own_gains = (
            o.cost[start + offset :],
            o.peak[start + offset :],
            o.gain[0, start + offset :],
        )
        low = menu.low[start:end]
        free = reached[block] = own_gains[0] if low[0] == 0 and costs[0] == 0 else -np.inf
        for index in span(0, end - start):
            peaks[count], gains[count], blocks[count] = own_peaks[index], own_gains[index], block
            count += unsigned((low[index] == 0) & (costs[index] < np.inf) & (own_gains[index] > free))
    trial, cap, pivot = k.slope, np.inf, 0.0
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
        pivot = max(min(a, b), min(max(a, b), c))
