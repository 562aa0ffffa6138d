"""Blocks whose options are the same for everyone but for their cost, which the kernel fills in as it goes.

This is the usual block: one feature on a listed grid. Tabulating it for each applicant would take longer than
the search itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.compiled import Records, inner, record, span
from flipsets.costs import move_cost, rank
from flipsets.search.menu import OptionTable
from flipsets.search.plan import Block, Plan
from flipsets.space import Evaluation
from flipsets.space.nodes import Leaf

inner(move_cost)

#: `first` to `stop` are its entries in `OptionTable`. The arguments of `move_cost` follow, and then those of the
#: tie-breaker, which is `tie + tie_per_rank * the size of the move`.
LADDER = record(
    first="i8", stop="i8", down="f8", up="f8", scale="f8", power="f8", fixed="f8", tie="f8", tie_per_rank="f8"
)
#: Where a row of `Standings.stays` goes: the entry, and a row of the gains or else -1 - a slot of the tree inputs.
STAY = record(entry="i8", row="i8")


class Ladders(NamedTuple):
    """Their entries come first in `OptionTable`."""

    ladders: Records
    stays: Records
    rank: Floats  # [entry] NaN where nobody may move
    position: Floats  # [entry] see `FeatureCost.position`


class Standings(NamedTuple):
    """Where each applicant stands today, as arrays of [ladder, applicant]."""

    rank: Floats
    position: Floats
    low: Floats  # the ranks that an action may reach
    high: Floats
    origin: Floats  # see `Variable.move_origin`
    stays: Floats  # [stay, applicant] the gains and inputs of staying


def is_ladder(plan: Plan, block: Block) -> bool:
    variable, *others = block.variables
    leaves = [leaf for node in block.nodes for leaf in node.walk() if isinstance(leaf, Leaf)]
    personal = any(leaf.view not in ("own", "changed") for leaf in leaves) or variable.filled is not None
    return variable.cost.is_plain and not (
        others or block.piecewise or block.filters or personal or plan.best_score
    )


def make_ladders(plan: Plan, blocks: Sequence[Block], open_entries: Bools) -> Ladders:
    ranks, positions = np.full((2, len(open_entries)), np.nan)
    ladders, stays, first = [], [], 0
    for block in blocks:
        (variable,) = block.variables
        cost, unit, stop = variable.cost, variable.move_unit, first + 1 + len(variable.ladder)
        ranks[first + 1 : stop] = rank(variable.feature, variable.ladder)
        positions[first + 1 : stop] = cost.position(variable.ladder)
        tie = (plan.tie_per_change, 1 / unit) if unit else (plan.tie_per_change + 1, 0.0)
        ladders.append(
            (first, stop, *cost.weights, cost.scale, cost.power, variable.feature.fixed_cost, *tie)
        )
        stays += [(first, row) for row, _ in block.gains]
        stays += [(first, -1 - slot) for slot in range(len(block.inputs))]
        first = stop
    ranks[~open_entries] = np.nan
    return Ladders(np.array(ladders, LADDER), np.array(stays, STAY), ranks, positions)


def standings(blocks: Sequence[Block], today: Evaluation) -> Standings:
    count = today.old.shape[1]
    ranks, positions, low, high, origins = np.empty((5, len(blocks), count))
    for b, block in enumerate(blocks):
        (variable,) = block.variables
        old = today.old[variable.index]
        ranks[b], positions[b] = rank(variable.feature, old), variable.cost.position(old)
        low[b], high[b] = variable.window(today)
        high[b, ~variable.column.usable(old)] = -np.inf
        origins[b] = variable.move_origin(old)
    nodes = [node for block in blocks for node in (*(share for _, share in block.gains), *block.inputs)]
    stays = np.array([today.value(node) for node in nodes]).reshape(len(nodes), count)
    return Standings(ranks, positions, low, high, origins, stays)


@inner
def price_ladders(table: OptionTable, shared: Ladders, standings: Standings, applicant: int) -> None:
    """Write one applicant's costs, tie-breakers and option to stay. Each loop is simple enough to vectorise."""
    costs, ties, peaks, ranks, positions = table.cost, table.tie, table.peak, shared.rank, shared.position
    for b, ladder in enumerate(shared.ladders):
        down, up, scale, power, fixed = ladder.down, ladder.up, ladder.scale, ladder.power, ladder.fixed
        old, position = standings.rank[b, applicant], standings.position[b, applicant]
        low, high = standings.low[b, applicant], standings.high[b, applicant]
        moves = span(ladder.first + 1, ladder.stop)
        for entry in moves:
            new = ranks[entry]
            cost = move_cost(positions[entry] - position, up if new > old else down, scale, power, fixed)
            costs[entry] = cost if (new >= low) & (new <= high) & (new != old) else np.inf
        tie, per_rank, origin = ladder.tie, ladder.tie_per_rank, standings.origin[b, applicant]
        for entry in moves:
            ties[entry] = tie + abs(ranks[entry] - origin) * per_rank
        if len(peaks):
            for entry in moves:
                peaks[entry] = costs[entry]
    for index, stay in enumerate(shared.stays):
        value = standings.stays[index, applicant]
        if stay.row < 0:
            table.inputs[-1 - stay.row, stay.entry] = value
        else:
            table.gain[stay.row, stay.entry] = value if np.isfinite(value) else 0.0
