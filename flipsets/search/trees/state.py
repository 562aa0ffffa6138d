"""The working memory of the tree search.

A *state* is an option of a block that no other option dominates. An *axis* lists a block's states in the
order of one input, as *points*, so that every split is a cut in that list. A *box* is a set of states for
each block, with the leaves that it can still reach; a leaf holds a *condition*, a range of points, on each
axis that can still lead away from it. Boxes are stacked, each a compacted copy of its parent. Cost, tie and
side rows are all *resources*: sums over the chosen states that must stay within a capacity.
"""

from typing import NamedTuple

from flipsets.arrays import Floats, Ints
from flipsets.compiled import Records, inner, record
from flipsets.search.budget import WORK

COST, TIE, FIRST_ROW = 0, 1, 2
#: Costs this close, relatively, are equal.
EQUAL = 1e-12
#: Which child of a box a point goes to.
DROPPED, FIRST, SECOND = 0, 1, 2

# Indices in records are unsigned, which spares Numba's test for a negative index.
#: `belief` is what a state adds to the bound; while a box is split, it marks those of the second child.
STATE = record(belief="f8", option="u4", alive="?")
#: `first` to `stop` are its axes, of which it has at least one. `pick` is its state in the action being tried,
#: and `kept` in the incumbent.
BLOCK = record(best="f8", first="u4", stop="u4", pick="u4", cheapest="u4", kept="u4", rests_until="i4")
#: `slot` starts its slots, one for each point and one more. Links and segments are those of the current box.
AXIS = record(
    block="u4",
    input="i4",
    ensemble="i4",
    slot="u4",
    first_link="u4",
    stop_link="u4",
    first_segment="u4",
    stop_segment="u4",
    at="u4",
)
#: Where an axis of a box has its points and its conditions.
EXTENT = record(point="u4", size="u4", first="u4", stop="u4")
#: `first` to `stop` are its leaves; `pending` is the next child to visit.
BOX = record(first="u4", stop="u4", stop_point="u4", stop_condition="u4", pending="u4", last="u4")
POINT = record(state="u4", side="u4")
#: `reduced` is the value less what the leaf pays to the axes.
LEAF = record(value="f8", reduced="f8", tree="u4")
#: The leaf needs a point from `low` up to, but without, `high`: the segments `first` to `stop`.
CONDITION = record(paid="f8", leaf="u4", low="u4", high="u4", first="u4", stop="u4", axis="u4")
#: A tree's conditions on one axis cut it into segments, `first` to `stop`.
LINK = record(tree="u4", first="u4", stop="u4")
SEGMENT = record(marginal="f8", payment="f8", weight="f8", low="u4", high="u4")
#: A tree's leaves and number of axes in the current box, and its best reduced value.
LIVE_TREE = record(best="f8", first="u4", stop="u4", axes="u4")
#: Scratch for a point of an axis, or for the cut just before it.
SLOT = record(
    income="f8",
    slack="f8",
    change="f8",
    load="f8",
    before="f8",
    after="f8",
    rank="u4",
    mark="i4",
    segment="u4",
)
#: Scratch for a leaf.
NOTE = record(extra="f8", count="u4", moved="i4")
#: `room` is the capacity less the least use; `total` is the picked states' use.
RESOURCE = record(capacity="f8", room="f8", total="f8", scale="f8")
#: The sum of leaves to reach, how far the bound is above it, and the sum for the action being tried.
GOAL = record(target="f8", gap="f8", total="f8")
#: `cost` and `tie` are the incumbent's, and `limit` is the most that any action may cost. A pass looks only
#: under its `ceiling`, which may be `rising` towards the cost.
STATUS = record(
    cost="f8",
    tie="f8",
    limit="f8",
    ceiling="f8",
    boxes="i8",
    rising="?",
    found="?",
    maximise="?",
    hopeful="?",
)


class Choices(NamedTuple):
    """What one applicant can choose from.

    Block `b` has the options `starts[b]` to `starts[b + 1]`; an infinite cost forbids one. An option sets the
    inputs of its block to `values[slot, option]`, and all others are as `today`. The chosen options'
    `gain[row]` must add up to `need[row]`.
    """

    today: Floats
    starts: Ints
    cost: Floats
    tie: Floats
    values: Floats
    gain: Floats
    need: Floats


class Stack(NamedTuple):
    boxes: Records
    extents: Records  # [box, axis]
    prices: Floats  # [box, ensemble, resource]: Lagrange multipliers
    points: Records
    leaves: Records
    conditions: Records


class TreeSearch(NamedTuple):
    status: Records  # one record
    budget: Ints
    goals: Records
    resources: Records
    use: Floats  # [resource, state]
    least: Floats  # [resource, block], in the current box
    states: Records
    blocks: Records
    axes: Records
    slots: Records
    notes: Records
    trees: Records
    tops: Floats  # each tree's best leaf in the current box
    links: Records
    segments: Records
    table: Floats  # [power of two, point]: range minima, and other scratch
    reached: Floats  # each tree's leaf under the action being tried


@inner
def precedes(cost: float, tie: float, other_cost: float, other_tie: float) -> bool:
    """Cheaper, or as cheap with a smaller tie."""
    return tie < other_tie if abs(cost - other_cost) <= EQUAL * abs(cost) else cost < other_cost


@inner
def spend(budget: Ints, operations: int) -> None:
    """Charge for so many visits to a condition, a leaf or a point."""
    budget[WORK] -= 1 + operations // 20
