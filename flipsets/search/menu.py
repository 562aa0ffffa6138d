"""The options that the compiled search chooses from, and those that are open to one subproblem."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inner

#: How a subproblem restricts a block. What any but a CUSTOM one loads is kept for the applicant's others.
CUSTOM, FREE, STAYS, MOVES = range(4)


class OptionTable(NamedTuple):
    """Every option of a chunk of applicants, who share those of a block where they have the same values.

    A block's first option is to stay. An array that a problem has no use for is empty.
    """

    cost: Floats  # infinite where the option is not allowed
    tie: Floats  # what breaks ties in cost: the number of features, then the size of their moves
    peak: Floats  # the largest of its features' costs
    changed: Ints  # a bit for each variable of the block
    gain: Floats  # [row, option]
    inputs: Floats  # [slot, option] the values of the tree inputs that the block decides
    span: Floats  # how far a piece's position runs; 0 for a point
    cost_slope: Floats
    curvature: Floats
    tie_slope: Floats
    gain_slope: Floats


class Menu(NamedTuple):
    """One subproblem of one applicant. An option's index here is `starts[block]` plus its place in the block."""

    starts: Ints  # [block + 1]
    offset: Ints  # [block] from an index here to one in `OptionTable`
    low: Floats  # [option] the positions that are still open; none if low > high
    high: Floats
    active: Bools  # [row]
    need: Floats
    allowance: Floats
    rows: Ints  # scratch: the active rows
    mode: Ints  # [block]
    loaded: Ints  # [mode, block] where its options end in the knapsack; -1 if they are not there


def new_menu(widths: Ints, options: int, rows: int) -> Menu:
    blocks = len(widths)
    return Menu(
        starts=np.concatenate([[0], widths.cumsum()]),
        offset=np.zeros(blocks, np.int64),
        low=np.zeros(options),
        high=np.zeros(options),
        active=np.zeros(rows, bool),
        need=np.zeros(rows),
        allowance=np.zeros(rows),
        rows=np.zeros(rows, np.int64),
        mode=np.full(blocks, CUSTOM),
        loaded=np.zeros((MOVES + 1, blocks), np.int64),
    )


@inner
def cost_at(table: OptionTable, entry: int, t: float) -> float:
    return float(
        table.cost[entry] + (t * (table.cost_slope[entry] + t * table.curvature[entry]) if t else 0.0)
    )


@inner
def tie_at(table: OptionTable, entry: int, t: float) -> float:
    return float(table.tie[entry] + (t * table.tie_slope[entry] if t else 0.0))


@inner
def peak_at(table: OptionTable, entry: int, t: float) -> float:
    """A piece is one feature's, so its cost is its peak."""
    return cost_at(table, entry, t) if t else float(table.peak[entry])
