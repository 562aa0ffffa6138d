"""The dual bound of one box, in a form that a proof can state. Nothing is dropped that a checker would keep."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, kernel
from flipsets.search.tree_bound import link_trees, reprice, sweep
from flipsets.search.tree_branching import choose_cut
from flipsets.search.tree_forest import Forest
from flipsets.search.tree_root import Menu, new_stack, start_search
from flipsets.search.tree_state import EQUAL, FIRST_ROW, Records, Search, Stack, record

#: A tree pays `amount` where an input is at least its value under `option`. `opens` marks its first segment.
PAYMENT = record(amount="f8", tree="i8", input="i8", option="i8", opens="?")


class Dual(NamedTuple):
    """`gap` is the bound less the target. If it is negative, the side rows' prices and the payments show that.

    Otherwise the box is best split on `input`, below its value under `option`; `input` is -1 if no tree cuts it.
    """

    gap: float
    prices: Floats
    payments: Records
    input: int
    option: int


@inner
def _open_root(search: Search, stack: Stack) -> None:
    """Set up the root box as it is, without narrowing it."""
    for index in range(stack.boxes[0].stop):
        leaf = stack.leaves[index]
        tree = search.trees[leaf.tree]
        if not index or stack.leaves[index - 1].tree != leaf.tree:
            tree.first, tree.first_axis, tree.best = index, -1, leaf.value
        tree.stop = index + 1
        tree.best = search.tops[leaf.tree] = max(tree.best, leaf.value)
    for state in search.states:
        state.alive = True
    for index, resource in enumerate(search.resources):
        resource.room = resource.capacity + EQUAL * resource.scale if index >= FIRST_ROW else np.inf
        for number, block in enumerate(search.blocks):
            extent, least = stack.extents[0, block.first], np.inf
            for point in stack.points[extent.point : extent.point + extent.size]:
                least = min(least, search.use[index, point.state])
            search.least[index, number] = least
            resource.room -= least


@inner
def _list_payments(search: Search, stack: Stack, payments: Records) -> int:
    count = 0
    for number, axis in enumerate(search.axes):
        points = stack.points[stack.extents[0, number].point :]
        for link in search.links[axis.first_link : axis.stop_link]:
            for index in range(link.first, link.stop):
                segment, payment = search.segments[index], payments[count]
                payment.amount, payment.tree, payment.input = segment.payment, link.tree, axis.input
                payment.option, payment.opens = (
                    search.states[points[segment.low].state].option,
                    not segment.low,
                )
                count += 1
    return count


@kernel
def find_dual(forest: Forest, menu: Menu, target: float) -> Dual:
    """Sweep until the first ensemble's sum of leaves is clearly below `target`, or the bound stops falling."""
    budget: Ints = np.zeros(2, np.int64)
    search, root = start_search(forest, menu, np.float64(np.inf), np.int64(1), budget)
    stack, zero, ensemble = new_stack(search, root, np.int64(1)), np.int64(0), forest.ensembles[0]
    _open_root(search, stack)
    link_trees(search, stack, zero)
    search.goals[0].target, prices = target, stack.prices[0, 0]
    gap = checkpoint = np.inf
    tune = forest.tune
    for count in range(int(tune[17])):
        if count:
            reprice(search, prices, abs(gap), ensemble.span, 3 / (10 + count))
        gap = sweep(search, stack, zero, zero, ensemble, count % 2 == 0 or tune[4] > 0, np.bool_(False))
        if gap < 0:
            break
        if count % 10 == 9:
            if gap > tune[18] * checkpoint:
                break
            checkpoint = gap
    payments = np.empty(len(search.segments), PAYMENT)
    if gap < 0:
        return Dual(gap, prices[FIRST_ROW:], payments[: _list_payments(search, stack, payments)], -1, -1)
    axis, cut = choose_cut(search, stack, zero)
    if axis < 0:
        return Dual(gap, prices[FIRST_ROW:], payments[:0], -1, -1)
    option = search.states[stack.points[stack.extents[0, axis].point + cut].state].option
    return Dual(gap, prices[FIRST_ROW:], payments[:0], np.int64(search.axes[axis].input), np.int64(option))
