"""One applicant's options as states and axes: those that the trees can tell apart, in each input's order."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import Records, inner
from flipsets.search.trees.forest import Forest
from flipsets.search.trees.state import FIRST, Choices, precedes

#: So many of a cell's cheapest options are tested for dominating the rest.
DOMINATORS = 4


class Layout(NamedTuple):
    """A split reads the axis `axis_of[input, missing_left]`, and cuts it at `cuts[cut, missing_left]`."""

    states: Records
    blocks: Records
    axes: Records
    extents: Records
    points: Records
    axis_of: Ints
    cuts: Ints
    # Scratch for sorting one block's options. A cell is the number of thresholds below an option's value.
    items: Ints
    spare: Ints
    cells: Ints
    ends: Ints
    keys: Ints


@inner
def _sort(layout: Layout, count: int, values: Floats, thresholds: Floats, missing_cell: int) -> None:
    """Sort the first `count` options by cell, stably; `ends[c]` becomes the number in cells up to `c`."""
    items, spare, cells, ends = layout.items, layout.spare, layout.cells, layout.ends
    size, cell = len(thresholds), 0
    for index in range(size + 3):
        ends[index] = 0
    for index in range(count):
        option = spare[index] = items[index]
        value = values[option]
        if (cell < size and value > thresholds[cell]) or (cell > 0 and value <= thresholds[cell - 1]):
            cell, high = 0, size
            while cell < high:
                middle = (cell + high) // 2
                cell, high = (middle + 1, high) if value > thresholds[middle] else (cell, middle)
        cells[option] = cell if value == value else missing_cell
        ends[cells[option] + 1] += 1
    for index in range(size + 2):
        ends[index + 1] += ends[index]
    for index in range(count):
        option = spare[index]
        items[ends[cells[option]]] = option
        ends[cells[option]] += 1


@inner
def _keep_undominated(choices: Choices, items: Ints, first: int, stop: int, kept: int) -> int:
    """Move the options of one cell that are worth keeping to `items[kept:]`, and return their end."""
    cost, tie, gain, need = choices.cost, choices.tie, choices.gain, choices.need
    for _ in range(DOMINATORS):
        if first == stop:
            break
        best = items[first]
        for index in range(first + 1, stop):
            if precedes(cost[items[index]], tie[items[index]], cost[best], tie[best]):
                best = items[index]
        rest = stop
        for index in range(stop - 1, first - 1, -1):
            for row in range(len(need)):
                if need[row] > -np.inf and gain[row, items[index]] > gain[row, best]:
                    rest -= 1
                    items[rest] = items[index]
                    break
        items[kept] = best
        first, kept = rest, kept + 1
    for index in range(first, stop):
        items[kept + index - first] = items[index]
    return kept + stop - first


@inner
def _select(forest: Forest, choices: Choices, block: int, limit: float, layout: Layout) -> int:
    """Put the block's undominated options in `layout.items`, and return their number."""
    items, cells, keys, cost, count = layout.items, layout.cells, layout.keys, choices.cost, 0
    for option in range(choices.starts[block], choices.starts[block + 1]):
        if cost[option] <= limit and cost[option] < np.inf:
            items[count], keys[option] = option, 0
            count += 1
    for source in forest.inputs:
        if source.block == block and source.stop > source.first:
            thresholds = forest.thresholds[source.first : source.stop]
            _sort(layout, count, choices.values[source.slot], thresholds, len(thresholds) + 1)
            key = last_key = last_cell = -1
            for index in range(count):  # equal keys are in the same cell of every input so far
                option = items[index]
                key += keys[option] != last_key or cells[option] != last_cell
                last_key, last_cell, keys[option] = keys[option], cells[option], key
    first = kept = 0
    for index in range(1, count + 1):
        if index == count or keys[items[index]] != keys[items[first]]:
            kept, first = _keep_undominated(choices, items, first, index, kept), index
    return kept


@inner
def lay_out(
    forest: Forest, choices: Choices, limit: float, goals: int, layout: Layout
) -> tuple[int, int, int]:
    """Fill the layout; return the numbers of states, axes and points.

    An input that some state leaves missing gets two axes, with those states at either end.
    """
    states = axes = points = 0
    for index, block in enumerate(layout.blocks):
        count = _select(forest, choices, index, limit, layout)
        for offset in range(count):
            layout.states[states + offset].option = layout.items[offset]
            layout.keys[layout.items[offset]] = states + offset
        block.first = axes
        for number, source in enumerate(forest.inputs):
            if source.block != index or source.stop == source.first or source.ensemble >= goals:
                continue
            values, missing = choices.values[source.slot], False
            thresholds = forest.thresholds[source.first : source.stop]
            for offset in range(count):
                missing |= values[layout.items[offset]] != values[layout.items[offset]]
            for missing_left in range(2):
                if missing or not missing_left:
                    _sort(layout, count, values, thresholds, 0 if missing_left else len(thresholds))
                    _add_axis(layout, axes, index, number, source.ensemble, points, count)
                    axes, points = axes + 1, points + count
                layout.axis_of[number, missing_left] = axes - 1
                for cut in range(len(thresholds)):
                    layout.cuts[source.first + cut, missing_left] = layout.ends[cut]
        if block.first == axes:
            _add_axis(layout, axes, index, -1, -1, points, count)
            axes, points = axes + 1, points + count
        block.stop = axes
        states += count
    return states, axes, points


@inner
def _add_axis(layout: Layout, axis: int, block: int, read: int, ensemble: int, start: int, size: int) -> None:
    """An axis through the states of the sorted options."""
    new, extent, points = layout.axes[axis], layout.extents[axis], layout.points[start:]
    new.block, new.input, new.ensemble, new.slot = block, read, ensemble, start + axis
    extent.point, extent.size, extent.first, extent.stop = start, size, 0, 0
    for offset in range(size):
        points[offset].state, points[offset].side = layout.keys[layout.items[offset]], FIRST
