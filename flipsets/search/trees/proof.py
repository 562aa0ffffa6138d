"""The dual bound of one box, in a form that a proof can state: with no state or leaf dropped."""

from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Floats
from flipsets.compiled import Records, inner, kernel, record
from flipsets.compiled.references import by_reference
from flipsets.search.trees.bound import link_trees, reprice, sweep
from flipsets.search.trees.branching import choose_cut
from flipsets.search.trees.forest import Forest
from flipsets.search.trees.root import new_stack, start_search
from flipsets.search.trees.state import EQUAL, FIRST_ROW, Choices, Stack, TreeSearch

#: A tree pays `amount` where an input is at least its value under `option`. `opens` marks its first segment.
PAYMENT = record(amount="f8", tree="i8", input="i8", option="i8", opens="?")
#: Checking a case takes as long as hundreds of sweeps. Ten sweeps that leave `STALL` of the gap are the last.
SWEEPS, STALL = 200, 0.9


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
def _open_root(search: TreeSearch, stack: Stack) -> None:
    """Set up the root box as it is, without narrowing it."""
    for index in range(stack.boxes[0].stop):
        leaf = stack.leaves[index]
        tree = search.trees[leaf.tree]
        if not index or stack.leaves[index - 1].tree != leaf.tree:
            tree.first, tree.axes, tree.best = index, 0, leaf.value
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
def _list_payments(search: TreeSearch, stack: Stack, payments: Records) -> int:
    count = 0
    for number, axis in enumerate(search.axes):
        points = stack.points[stack.extents[0, number].point :]
        for link in search.links[axis.first_link : axis.stop_link]:
            for index in range(link.first, link.stop):
                segment, payment = search.segments[index], payments[count]
                payment.amount, payment.tree, payment.input = segment.payment, link.tree, axis.input
                payment.option = search.states[points[segment.low].state].option
                payment.opens = not segment.low
                count += 1
    return count


@inner
def _descend(search: TreeSearch, stack: Stack, ensemble: Any) -> float:
    """Sweep until the gap is negative or stops falling, and return it."""
    gap = checkpoint = np.inf
    for count in range(SWEEPS):
        if count:
            reprice(search, stack.prices[0, 0], gap, ensemble.span, 2 / (10 + count))
        gap = sweep(search, stack, 0, 0, ensemble, False)
        if gap < 0 or (count % 10 == 9 and gap > STALL * checkpoint):
            break
        checkpoint = gap if count % 10 == 9 else checkpoint
    return gap


@kernel
def find_dual(forest: Forest, choices: Choices, target: float) -> Dual:
    """Try to show that the first ensemble's sum of leaves is below `target` wherever the side rows hold."""
    memory, root = start_search(by_reference(forest), by_reference(choices), np.inf, 1, np.zeros(2, np.int64))
    search = by_reference(memory)
    boxes = new_stack(search, by_reference(root), 1)
    stack = by_reference(boxes)
    _open_root(search, stack)
    link_trees(search, stack, 0)
    search.goals[0].target = target
    gap, payments = _descend(search, stack, forest.ensembles[0]), np.empty(len(search.segments), PAYMENT)
    count = _list_payments(search, stack, payments) if gap < 0 else 0
    axis, cut = choose_cut(search, stack, 0) if gap >= 0 else (-1, 0)
    read = option = -1
    if axis >= 0:
        read = search.axes[axis].input
        option = memory.states[root.points[root.extents[axis].point + cut].state].option
    return Dual(gap, boxes.prices[0, 0, FIRST_ROW:], payments[:count], read, option)
