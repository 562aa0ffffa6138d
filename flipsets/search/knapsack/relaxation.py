"""The knapsack's continuous relaxation, by column generation.

The master problem mixes whole solutions so that the rows hold; it has one row for each of the knapsack's and
one for the mixture. Pricing picks each block's best option for the current multipliers. With a single row
this is the secant method on the Lagrangian dual. Bounds and claims of infeasibility come from the
Lagrangian itself, so they hold however the simplex steps are rounded.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, span
from flipsets.search.budget import WORK
from flipsets.search.knapsack.lagrangian import least_option
from flipsets.search.knapsack.problem import PIECES, ROWS, Knapsack, gain_at, objective_at

#: What a basic variable of the master is.
MIXED, SURPLUS, ARTIFICIAL = 0, 1, 2
_PIVOT = 1e-11


class Master(NamedTuple):
    """A revised simplex. Gains and objectives are relative to the first solution; the last slot is scratch."""

    inverse: Floats  # [basic, row]
    amount: Floats  # [basic]
    kind: Ints
    price: Floats  # [basic] a mixed solution's objective
    choice: Ints  # [basic, block]
    position: Floats
    origin: Floats  # [row] the first solution's gains
    scale: Floats  # [row] how far the row's sum can move
    column: Floats  # [row] what enters the basis
    direction: Floats  # [basic]
    duals: Floats  # [row]
    multipliers: Floats  # [row] the answer


def new_master(blocks: int, rows: int) -> Master:
    amount, price, origin, scale, column, direction, duals, multipliers = np.zeros((8, rows + 2))
    choice, position = np.zeros((rows + 2, blocks), np.int64), np.zeros((rows + 2, blocks))
    kind, inverse = np.zeros(rows + 2, np.int64), np.zeros((rows + 2, rows + 2))
    return Master(
        inverse, amount, kind, price, choice, position, origin, scale, column, direction, duals, multipliers
    )


@inner
def _price(knapsack: Knapsack, master: Master, begin: Ints, end: Ints, weight: float) -> float:
    """Put the Lagrangian's minimiser in the scratch slot and its gains in `column`; return its objective."""
    rows, objective = knapsack.sizes[ROWS], 0.0
    for row in range(rows):
        master.column[row] = 0.0
    for block in range(len(begin)):
        chosen, position = least_option(knapsack, begin[block], end[block], weight, master.multipliers)
        master.choice[rows + 1, block], master.position[rows + 1, block] = chosen, position
        objective += objective_at(knapsack, chosen, position)
        for row in range(rows):
            master.column[row] += gain_at(knapsack, row, chosen, position)
    return objective


@inner
def _keep(master: Master, basic: int, scratch: int) -> None:
    for block in range(master.choice.shape[1]):
        master.choice[basic, block] = master.choice[scratch, block]
        master.position[basic, block] = master.position[scratch, block]


@inner
def _start(knapsack: Knapsack, master: Master, lenient: bool) -> None:
    """The basis of the solution in the scratch slot, with a surplus or an artificial variable in each row."""
    rows = knapsack.sizes[ROWS]
    for basic in range(rows + 1):
        for row in range(rows + 1):
            master.inverse[basic, row] = 0.0
        master.price[basic] = 0.0
    for row in range(rows):
        master.origin[row] = master.column[row]
        short = knapsack.need[row] - (knapsack.allowance[row] if lenient else 0.0) - master.origin[row]
        master.kind[row] = ARTIFICIAL if short > 0 else SURPLUS
        master.inverse[row, row] = 1.0 if short > 0 else -1.0
        master.amount[row] = abs(short) / master.scale[row]
    master.inverse[rows, rows], master.amount[rows], master.kind[rows] = 1.0, 1.0, MIXED
    _keep(master, rows, rows + 1)


@inner
def _pivot(master: Master, rows: int, feasible: bool) -> int:
    """Bring `column` into the basis; return the place that it takes, or -1."""
    leaving, step, largest = -1, np.inf, 0.0
    for basic in range(rows + 1):
        master.direction[basic] = 0.0
        for row in range(rows + 1):
            master.direction[basic] += master.inverse[basic, row] * master.column[row]
        largest = max(largest, abs(master.direction[basic]))
    for basic in range(rows + 1):
        rate = master.direction[basic]
        if feasible and master.kind[basic] == ARTIFICIAL:  # it must stay at zero
            rate = abs(rate)
        if rate > _PIVOT * largest:
            ratio = master.amount[basic] / rate
            if ratio < step or (ratio == step and master.kind[basic] == ARTIFICIAL):
                leaving, step = basic, ratio
    if leaving < 0:
        return -1
    for row in range(rows + 1):
        master.inverse[leaving, row] /= master.direction[leaving]
    for basic in range(rows + 1):
        if basic != leaving:
            master.amount[basic] = max(master.amount[basic] - step * master.direction[basic], 0.0)
            for row in range(rows + 1):
                master.inverse[basic, row] -= master.direction[basic] * master.inverse[leaving, row]
    master.amount[leaving] = step
    return leaving


@inner
def _set_duals(master: Master, rows: int, feasible: bool) -> int:
    """The simplex multipliers; return a row whose surplus should enter the basis, or -1."""
    entering, largest = -1, 0.0
    for row in range(rows + 1):
        master.duals[row] = 0.0
        for basic in range(rows + 1):
            price = master.price[basic] if feasible else (1.0 if master.kind[basic] == ARTIFICIAL else 0.0)
            master.duals[row] += price * master.inverse[basic, row]
        largest = max(largest, abs(master.duals[row]))
    for row in range(rows):
        dual = master.duals[row]
        master.multipliers[row] = max(dual, 0.0) / master.scale[row]
        if dual < -1e-12 * largest and (entering < 0 or dual < master.duals[entering]):
            entering = row
    return entering


@inner
def set_scales(knapsack: Knapsack, master: Master, begin: Ints, end: Ints) -> None:
    """Scale each of several rows by the most that one block's options begin..end-1 can move it."""
    rows, pieces = knapsack.sizes[ROWS], knapsack.sizes[PIECES]
    for row in range(rows):
        spread = 0.0
        for block in range(len(begin) if rows > 1 else 0):
            first = gain_at(knapsack, row, begin[block], knapsack.low[begin[block]] if pieces else 0.0)
            for option in span(begin[block], end[block]):
                if pieces:
                    for t in (knapsack.low[option], knapsack.high[option]):
                        spread = max(spread, abs(gain_at(knapsack, row, option, t) - first))
                else:
                    spread = max(spread, abs(knapsack.gain[row, option] - first))
        master.scale[row] = spread or 1.0


@inner
def relax(knapsack: Knapsack, master: Master, begin: Ints, end: Ints, close: float, budget: Ints) -> float:
    """A lower bound over the options begin..end-1, or infinity if they cannot meet the rows.

    It leaves the multipliers, and the mixture of solutions that attains the bound. It may stop once the bound is within
    the share `close` of the relaxation's optimum; unless that is 0, the mixture may also use the rows' allowances.
    """
    rows, options = knapsack.sizes[ROWS], 0
    for block in range(len(begin)):
        options += end[block] - begin[block]
    for row in range(rows):
        master.multipliers[row] = 0.0
    bound = base = _price(knapsack, master, begin, end, 1.0)
    _start(knapsack, master, close > 0)
    feasible = False
    for _ in range(100 + 40 * rows):
        budget[WORK] -= 1 + (options + rows * rows) * rows // 48
        if not feasible:
            feasible = True
            for basic in range(rows + 1):
                feasible &= master.kind[basic] != ARTIFICIAL or master.amount[basic] == 0
        surplus = _set_duals(master, rows, feasible)
        if surplus >= 0:
            for row in range(rows + 1):
                master.column[row] = -1.0 if row == surplus else 0.0
            objective = base
        else:
            objective = _price(knapsack, master, begin, end, 1.0 if feasible else 0.0)
            short, reduced = 0.0, (objective - base if feasible else 0.0) - master.duals[rows]
            for row in range(rows):
                multiplier, gain = master.multipliers[row], master.column[row]
                short += multiplier * (knapsack.need[row] - knapsack.allowance[row] - gain)
                reduced -= multiplier * (gain - master.origin[row])
                master.column[row] = (gain - master.origin[row]) / master.scale[row]
            master.column[rows] = 1.0
            if not feasible and short > 0:
                return np.inf
            if feasible:
                bound = max(bound, objective + short)
            rounding = 1e-14 * (abs(master.duals[rows]) + (abs(objective) if feasible else 0.0))
            if reduced >= -rounding - (close * bound if feasible else 0.0):
                if feasible:
                    break
                feasible = True  # what is still short lies within the allowances
                for basic in range(rows + 1):
                    master.amount[basic] *= master.kind[basic] != ARTIFICIAL
                continue
        basic = _pivot(master, rows, feasible)
        if basic < 0:
            break
        master.kind[basic], master.price[basic] = (SURPLUS if surplus >= 0 else MIXED), objective - base
        _keep(master, basic, rows + 1)
    return bound


@inner
def mixed_position(master: Master, rows: int, block: int) -> float:
    """A block's position in the mixture, where the block has one option."""
    first, shift = np.inf, 0.0
    for basic in range(rows + 1):
        if master.kind[basic] == MIXED and master.amount[basic] > 0:
            first = min(first, master.position[basic, block])
    for basic in range(rows + 1):
        if master.kind[basic] == MIXED:
            shift += master.amount[basic] * (master.position[basic, block] - first)
    return first + shift
