"""Splitting a box in two, by giving each of its points a side."""

import numpy as np

from flipsets.compiled import inner
from flipsets.search.trees.state import DROPPED, FIRST, SECOND, Stack, TreeSearch


@inner
def keep_together(search: TreeSearch, stack: Stack, depth: int) -> float:
    """Send every live state to the first child. Returns the share of states that is dropped."""
    dropped = total = 0
    for block in search.blocks:
        extent = stack.extents[depth, block.first]
        for point in stack.points[extent.point : extent.point + extent.size]:
            point.side = FIRST if search.states[point.state].alive else DROPPED
            dropped += point.side == DROPPED
        total += extent.size
    stack.boxes[depth].pending = stack.boxes[depth].last = FIRST
    return dropped / max(total, 1)


@inner
def _best_cut(search: TreeSearch, stack: Stack, depth: int, number: int) -> tuple[float, int]:
    """The merit of an axis's best cut, and that cut.

    A cut weighs as much as the trees change across it, and less if the bound already disfavours one side. The
    best is heavy itself, and has much weight on both sides.
    """
    axis, extent, segments = search.axes[number], stack.extents[depth, number], search.segments
    slots, points = search.slots[axis.slot :], stack.points[extent.point : extent.point + extent.size]
    gap, before, after = search.goals[axis.ensemble].gap + 1e-100, np.inf, np.inf
    for left in range(len(points)):
        right = len(points) - 1 - left
        if search.states[points[left].state].alive:
            before = min(before, slots[left].slack)
        if search.states[points[right].state].alive:
            after = min(after, slots[right].slack)
        slots[left + 1].before, slots[right].after, slots[left].change = before, after, 0.0
    for link in search.links[axis.first_link : axis.stop_link]:
        weight = 1.0 if search.trees[link.tree].axes > 1 else 0.0  # the bound is exact for the others
        for index in range(link.first + 1, link.stop):
            jump = abs(segments[index].marginal - segments[index - 1].marginal)
            slots[segments[index].low].change += weight * np.sqrt(jump / gap) + 1e-9
    total = 0.0
    for slot in slots[1 : len(points)]:
        slack = max(slot.before, slot.after)
        slot.change *= np.exp(-1.5 * min(slack / gap, 1.0)) if slack < np.inf else 0.0
        total += slot.change
    best, best_cut, before = 0.0, 0, 0.0
    for cut in range(1, len(points)):
        weight = slots[cut].change
        merit = (before + weight) * max(total - before, weight) * np.sqrt(weight)
        if merit > best:
            best, best_cut = merit, cut
        before += weight
    return best, best_cut


@inner
def choose_cut(search: TreeSearch, stack: Stack, depth: int) -> tuple[int, int]:
    """The axis on which the trees disagree most, or -1 if none cuts the live states; and its cut."""
    best, chosen, chosen_cut = 0.0, -1, 0
    for number, axis in enumerate(search.axes):
        if axis.first_link < axis.stop_link:
            merit, cut = _best_cut(search, stack, depth, number)
            if merit > best:
                best, chosen, chosen_cut = merit, number, cut
    return chosen, chosen_cut


@inner
def split_on_trees(search: TreeSearch, stack: Stack, depth: int) -> bool:
    """Split at the chosen cut, with the more promising side first. False if there is none."""
    chosen, chosen_cut = choose_cut(search, stack, depth)
    if chosen < 0:
        return False
    axis, extent = search.axes[chosen], stack.extents[depth, chosen]
    slot = search.slots[axis.slot + chosen_cut]
    for offset in range(extent.size):
        second = (offset < chosen_cut) != (slot.before < slot.after)
        search.states[stack.points[extent.point + offset].state].belief = second
    _divide(search, stack, depth, axis.block + 0)
    return True


@inner
def split_on_row(search: TreeSearch, stack: Stack, depth: int, row: int) -> bool:
    """Split the block whose cheapest state wastes most of a side row. False if none wastes any."""
    best, chosen = 0.0, -1
    for number, block in enumerate(search.blocks):
        waste = search.use[row, block.cheapest] - search.least[row, number]
        if waste > best:
            best, chosen = waste, number
    if chosen < 0:
        return False
    extent = stack.extents[depth, search.blocks[chosen].first]
    for point in stack.points[extent.point : extent.point + extent.size]:
        search.states[point.state].belief = (
            search.use[row, point.state] - search.least[row, chosen] > best / 2
        )
    _divide(search, stack, depth, chosen)
    return True


@inner
def _divide(search: TreeSearch, stack: Stack, depth: int, chosen: int) -> None:
    """Send the chosen block's marked states to the second child only, and other blocks' states to both."""
    for number, block in enumerate(search.blocks):
        extent = stack.extents[depth, block.first]
        for point in stack.points[extent.point : extent.point + extent.size]:
            if point.side != DROPPED:
                own = SECOND if search.states[point.state].belief else FIRST
                point.side = own if number == chosen else FIRST | SECOND
    stack.boxes[depth].last = SECOND
