"""An upper bound on the sum of leaves in a box, by dual decomposition.

Each tree pays each of its axes an amount that depends on the point, and each resource has a price. For any
payments and any prices that are not negative, no action within the capacities sums to more than

    the sum over trees of the best (leaf - the least that it pays)
    + the sum over blocks of the best (a state's income - the price of what it uses) + the price of the
    capacities.

With no payments this is the sum of each tree's best leaf. A sweep improves the payments an axis at a time: it
pools what every tree can reach at each point, which shows where the trees disagree, and shares each point's
shortfall out again among the trees. Payments and prices are passed on to the children of a box.
"""

from typing import Any

import numpy as np

from flipsets.arrays import Floats
from flipsets.compiled import Records, inner
from flipsets.search.trees.state import Stack, TreeSearch, spend

#: The most sweeps in a box. One that leaves `STALL` of the gap is the last, unless the box starts a pass.
SWEEPS, STALL = 10, 0.85
#: The most that a price changes between sweeps, in the first box of a pass and in the others.
FIRST_RATE, RATE = 0.4, 0.15


@inner
def link_trees(search: TreeSearch, stack: Stack, depth: int) -> None:
    """Group each axis's conditions by tree, and cut the axis into the segments that the tree tells apart."""
    leaves, segments = stack.leaves, search.segments
    links = end = 0
    for index, axis in enumerate(search.axes):
        extent, slots = stack.extents[depth, index], search.slots[axis.slot :]
        conditions = stack.conditions[extent.first : extent.stop]
        axis.first_link, axis.first_segment = links, end
        for slot in slots[: extent.size + 1]:
            slot.mark, slot.income = -1, 0.0
        start = 0
        while start < len(conditions):
            link, stop = search.links[links], start
            link.tree, link.first = leaves[conditions[start].leaf].tree, end
            tree = search.trees[link.tree]
            tree.axes += 1
            slots[0].mark = slots[extent.size].mark = links
            segments[end].low = 0
            end += 1
            while stop < len(conditions) and conditions[stop].leaf < tree.stop:
                for cut in (conditions[stop].low, conditions[stop].high):
                    if slots[cut].mark != links:
                        slots[cut].mark, place = links, end
                        while segments[np.uint32(place - 1)].low > cut:
                            segments[np.uint32(place)].low = segments[np.uint32(place - 1)].low
                            place -= 1
                        segments[np.uint32(place)].low = cut
                        end += 1
                stop += 1
            link.stop, high = end, extent.size
            slots[high].segment = end
            for place in range(end - 1, link.first - 1, -1):
                segment = segments[np.uint32(place)]
                segment.high, high, slots[segment.low].segment = high, segment.low, place
            for condition in conditions[start:stop]:
                condition.first, condition.stop = slots[condition.low].segment, slots[condition.high].segment
            start, links = stop, links + 1
        axis.stop_link, axis.stop_segment = links, end


@inner
def _collect(search: TreeSearch, stack: Stack, axis: Any, conditions: Records, span: float) -> float:
    """Take back the payments to an axis, and find each tree's best reduced leaf in each segment.

    Until `_pay`, a condition holds its leaf's reduced value. Returns the trees' former part of the bound.
    """
    leaves, segments, former = stack.leaves, search.segments, 0.0
    for segment in segments[axis.first_segment : axis.stop_segment]:
        segment.marginal = -np.inf
    for condition in conditions:
        leaf = leaves[condition.leaf]
        value = condition.paid = leaf.reduced + condition.paid
        leaf.reduced = -np.inf
        index = condition.first
        while True:
            segments[index].marginal = max(segments[index].marginal, value)
            index = np.uint32(index + 1)
            if index == condition.stop:
                break
    for link in search.links[axis.first_link : axis.stop_link]:
        tree = search.trees[link.tree]
        former += tree.best
        anywhere = search.tops[link.tree] - span
        for index in range(tree.first, tree.stop):
            anywhere = max(anywhere, leaves[index].reduced)
        for index in range(link.first, link.stop):
            segments[index].marginal = max(segments[index].marginal, anywhere)
    return former


@inner
def _pool(search: TreeSearch, axis: Any, points: Records) -> tuple[float, int]:
    """The best pooled value and its point. Each slot gets its `slack` to that value."""
    slots = search.slots[axis.slot :]
    for slot in slots[: len(points) + 1]:
        slot.change = 0.0
    for segment in search.segments[axis.first_segment : axis.stop_segment]:
        slots[segment.low].change += segment.marginal
        slots[segment.high].change -= segment.marginal
    total, best, peak = 0.0, -np.inf, 0
    for index in range(len(points)):
        slot, state = slots[index], search.states[points[index].state]
        total += slot.change
        state.belief -= slot.income
        slot.slack = total + state.belief if state.alive else -np.inf
        if slot.slack > best:
            best, peak = slot.slack, index
    for slot in slots[: len(points)]:
        slot.slack = best - slot.slack
    return best, peak


@inner
def _share(search: TreeSearch, axis: Any, size: int, peak: int, span: float) -> None:
    """Set each segment's payment to its marginal plus a share of the slack, overdrawing no point."""
    slots, table, segments = search.slots[axis.slot :], search.table, search.segments
    for slot in slots[: size + 1]:
        slot.load = 0.0
    for link in search.links[axis.first_link : axis.stop_link]:
        weight = 1.0 if search.trees[link.tree].axes > 1 else 0.0  # slack only helps on another axis
        for index in range(link.first, link.stop):
            segment = segments[index]
            segment.weight = 0.0 if (segment.low <= peak) & (peak < segment.high) else weight
            slots[segment.low].load += segment.weight
            slots[segment.high].load -= segment.weight
    load = 1.0
    for index in range(size):
        load += slots[index].load
        table[0, index] = min(slots[index].slack / load, span)
    power = 0
    while 2 << power <= size:
        for index in range(size + 1 - (2 << power)):
            table[power + 1, index] = min(table[power, index], table[power, index + (1 << power)])
        power += 1
    for width in range(1, size + 1):
        slots[width].segment = slots[width >> 1].segment + 1 if width > 1 else 0
    for segment in segments[axis.first_segment : axis.stop_segment]:
        power = slots[np.uint32(segment.high - segment.low)].segment
        least = min(table[power, segment.low], table[power, np.uint32(segment.high - (1 << power))])
        segment.payment = segment.marginal + segment.weight * least


@inner
def _pay(search: TreeSearch, stack: Stack, axis: Any, points: Records, conditions: Records) -> float:
    """Pay, less each tree's least payment, which becomes its best reduced leaf. Returns the sum of those."""
    slots, segments, kept = search.slots[axis.slot :], search.segments, 0.0
    for slot in slots[: len(points) + 1]:
        slot.change = 0.0
    for link in search.links[axis.first_link : axis.stop_link]:
        least = np.inf
        for index in range(link.first, link.stop):
            segment = segments[index]
            least = min(least, segment.payment)
            slots[segment.low].change += segment.payment
            slots[segment.high].change -= segment.payment
        search.trees[link.tree].best = least
        kept += least
    for condition in conditions:
        leaf, place, least = stack.leaves[condition.leaf], condition.first, np.inf
        while True:
            least = min(least, segments[place].payment)
            place = np.uint32(place + 1)
            if place == condition.stop:
                break
        paid = least - search.trees[leaf.tree].best
        leaf.reduced, condition.paid = condition.paid - paid, paid
    income = -kept
    for index in range(len(points)):
        income += slots[index].change
        slots[index].income = income
        search.states[points[index].state].belief += income
    return kept


@inner
def _appraise(search: TreeSearch, stack: Stack, depth: int, goal: int, prices: Floats) -> float:
    """Set each state's belief, its income less its price. Returns the part of the bound outside the trees."""
    states, total = search.states, 0.0
    for index, resource in enumerate(search.resources):
        prices[index] = prices[index] if resource.room < np.inf else 0.0
        total += prices[index] * resource.room if prices[index] else 0.0
    for number, block in enumerate(search.blocks):
        extent = stack.extents[depth, block.first]
        points = stack.points[extent.point : extent.point + extent.size]
        for point in points:
            states[point.state].belief = 0.0
        for index in range(len(prices)):
            if prices[index]:
                for point in points:
                    extra = search.use[index, point.state] - search.least[index, number]
                    states[point.state].belief -= prices[index] * extra
        for index in range(block.first, block.stop):
            axis, start = search.axes[index], stack.extents[depth, index].point
            if axis.ensemble == goal:
                for offset in range(len(points)):
                    states[stack.points[start + offset].state].belief += search.slots[
                        axis.slot + offset
                    ].income
        block.best = -np.inf
        for point in points:
            if states[point.state].alive and states[point.state].belief > block.best:
                block.best, block.pick = states[point.state].belief, point.state
        total += block.best
    return total


@inner
def reprice(search: TreeSearch, prices: Floats, gap: float, span: float, rate: float) -> None:
    """Raise the price of a resource that the picked states overuse, and lower that of the others."""
    for index, resource in enumerate(search.resources):
        if 0 < resource.room < np.inf:
            used = 0.0
            for number, block in enumerate(search.blocks):
                used += search.use[index, block.pick] - search.least[index, number]
            if used > resource.room:
                prices[index] = max(prices[index], 2 * min(gap, span) / used)
            prices[index] *= 1 + rate * min(used / resource.room - 1, 1.0)
            prices[index] = min(prices[index], 100 * span / resource.room)


@inner
def sweep(search: TreeSearch, stack: Stack, depth: int, goal: int, ensemble: Any, prune: bool) -> float:
    """Improve the payments on each axis in turn. Returns how far the bound then is above the target.

    The bound holds once every axis has been paid. From then on a sweep may `prune`: drop the states that the
    bound rules out, and stop as soon as it is negative.
    """
    gap: float = _appraise(search, stack, depth, goal, stack.prices[depth, goal]) - search.goals[goal].target
    if gap == -np.inf:
        return gap
    for tree in search.trees[ensemble.first : ensemble.stop]:
        gap += tree.best
    for number, axis in enumerate(search.axes):
        extent = stack.extents[depth, number]
        if axis.ensemble != goal or extent.first == extent.stop:
            continue
        points = stack.points[extent.point : extent.point + extent.size]
        conditions, block = stack.conditions[extent.first : extent.stop], search.blocks[axis.block]
        spend(search.budget, 4 * len(conditions) + 5 * len(points) + 40)
        gap -= _collect(search, stack, axis, conditions, ensemble.span) + block.best
        best, peak = _pool(search, axis, points)
        gap += best
        if prune:
            if gap < 0:
                break
            for index in range(len(points)):
                search.states[points[index].state].alive &= search.slots[axis.slot + index].slack <= gap
        _share(search, axis, len(points), peak, ensemble.span)
        block.best, block.pick = best - _pay(search, stack, axis, points, conditions), points[peak].state
    search.goals[goal].gap = gap
    return gap


@inner
def tighten(search: TreeSearch, stack: Stack, depth: int, goal: int, ensemble: Any, fresh: bool) -> bool:
    """Lower one ensemble's bound, and drop the states and leaves that it rules out. False if that is all."""
    gap = last_gap = np.inf
    for count in range(SWEEPS):
        if count:
            reprice(search, stack.prices[depth, goal], gap, ensemble.span, FIRST_RATE if fresh else RATE)
        last_gap, gap = gap, sweep(search, stack, depth, goal, ensemble, count > 0)
        if gap < 0:
            return False
        if gap > STALL * last_gap and not fresh:
            break
    for leaf in stack.leaves[stack.boxes[depth].first : stack.boxes[depth].stop]:
        if ensemble.first <= leaf.tree < ensemble.stop and leaf.reduced < search.trees[leaf.tree].best - gap:
            leaf.reduced = -np.inf
    return True
