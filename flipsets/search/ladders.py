"""Blocks whose options are the same for everyone but for their cost, which the kernel fills in as it goes.

This is the usual block: one feature on a listed grid. Tabulating it for each applicant would take longer than
the search itself.
"""

from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, span
from flipsets.costs import move_cost, rank
from flipsets.search.menu import Options
from flipsets.search.plan import Block, Plan
from flipsets.space import Evaluation
from flipsets.space.nodes import Leaf

#: The columns of `Ladders.terms`, and the rows of `Standings.places`.
DOWN, UP, SCALE, POWER, FIXED, WIDTH, COUNT_WEIGHT = range(7)
RANK, POSITION, LOW, HIGH, ORIGIN = range(5)

inner(move_cost)


class Ladders(NamedTuple):
    starts: Ints  # [ladder + 1] its entries in `Options`, which come first
    terms: Floats  # [ladder, term] of its cost and its tie-breaker
    rank: Floats  # [entry] NaN where nobody may move
    position: Floats
    stay_entry: Ints  # [stay] which entry a row of `Standings.stays` is for
    stay_row: Ints  # [stay] a row of the gains, or -1 - a slot of the tree inputs


class Standings(NamedTuple):
    """Where each applicant stands on the ladders."""

    places: Floats  # [ladder, which, applicant]
    stays: Floats  # [stay, applicant] the gains and inputs of staying


def is_ladder(plan: Plan, block: Block) -> bool:
    (variable, *others) = block.variables
    leaves = [leaf for node in block.nodes for leaf in node.walk() if isinstance(leaf, Leaf)]
    personal = any(leaf.view not in ("own", "changed") for leaf in leaves) or variable.filled is not None
    return not (
        others or block.wide or block.filters or personal or plan.best_score or not variable.cost.is_plain
    )


def standings(blocks: list[Block], today: Evaluation) -> Standings:
    count = today.old.shape[1]
    places = np.empty((len(blocks), 5, count))
    for block, place in zip(blocks, places, strict=True):
        (variable,) = block.variables
        old = today.old[variable.index]
        place[RANK], place[POSITION] = rank(variable.feature, old), variable.cost.position(old)
        place[LOW], place[HIGH] = variable.window(today)
        place[HIGH, ~variable.column.usable(old)] = -np.inf
        place[ORIGIN] = variable.move_origin(old)
    stays = [
        today.value(node)
        for block in blocks
        for node in (*(share for _, share in block.gains), *block.inputs)
    ]
    return Standings(places, np.array(stays).reshape(len(stays), count))


def make_ladders(blocks: list[Block], starts: Ints, open_entries: Any, count_weight: float) -> Ladders:
    ranks, positions = np.full((2, starts[-1]), np.nan)
    terms, stays = [], []
    for block, start, end in zip(blocks, starts, starts[1:], strict=False):
        (variable,) = block.variables
        cost, values = variable.cost, variable.ladder
        ranks[start + 1 : end], positions[start + 1 : end] = (
            rank(variable.feature, values),
            cost.position(values),
        )
        terms.append(
            (
                *cost.weights,
                cost.scale,
                cost.power,
                variable.feature.fixed_cost,
                variable.move_unit,
                count_weight,
            )
        )
        stays += [
            (start, row) for row in (*(r for r, _ in block.gains), *range(-1, -1 - len(block.inputs), -1))
        ]
    ranks[~open_entries] = np.nan
    stay_entry, stay_row = np.array(stays, np.int64).reshape(-1, 2).T.copy()
    return Ladders(starts, np.array(terms, float).reshape(-1, 7), ranks, positions, stay_entry, stay_row)


@inner
def price_ladders(o: Options, ladders: Ladders, standing: Standings, applicant: int) -> None:
    """Write one applicant's costs, tie-breakers and option to stay."""
    costs, ties, peaks, ranks, positions = o.cost, o.tie, o.peak, ladders.rank, ladders.position
    for ladder in range(len(ladders.terms)):
        terms, place = ladders.terms[ladder], standing.places[ladder, :, applicant]
        down, up, scale, power, fixed = terms[DOWN], terms[UP], terms[SCALE], terms[POWER], terms[FIXED]
        old, position, low, high, origin = (
            place[RANK],
            place[POSITION],
            place[LOW],
            place[HIGH],
            place[ORIGIN],
        )
        per_width, base = 1 / terms[WIDTH] if terms[WIDTH] else 0.0, terms[COUNT_WEIGHT] + (terms[WIDTH] == 0)
        moves = span(ladders.starts[ladder] + 1, ladders.starts[ladder + 1])
        for entry in moves:
            new = ranks[entry]
            cost = move_cost(positions[entry] - position, up if new > old else down, scale, power, fixed)
            costs[entry] = cost if (new >= low) & (new <= high) & (new != old) else np.inf
        for entry in moves:
            ties[entry] = base + abs(ranks[entry] - origin) * per_width
        if len(peaks):
            for entry in moves:
                peaks[entry] = costs[entry]
    for stay in range(len(ladders.stay_row)):
        row, entry, value = ladders.stay_row[stay], ladders.stay_entry[stay], standing.stays[stay, applicant]
        if row < 0:
            o.inputs[-1 - row, entry] = value
        else:
            o.gain[row, entry] = value if np.isfinite(value) else 0.0
