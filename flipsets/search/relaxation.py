"""The knapsack's continuous relaxation, by column generation.

The master problem mixes whole solutions so that the rows hold; it has one row for each of the knapsack's and
one for the mixture. Pricing picks each block's best option for the current multipliers. With a single row
this is the secant method on the Lagrangian dual. Bounds and claims of infeasibility come from the
Lagrangian itself, so they hold however the simplex steps are rounded.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.compiled import inner, signed, span
from flipsets.search.knapsack import PIECES, ROWS, WORK, Knapsack, gain_at, lagrangian, objective_at
from flipsets.search.lanes import ALL_LANES, LANES, exceeds, least_of, lesser, load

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
    choice, position = (np.zeros((rows + 2, blocks), np.int64), np.zeros((rows + 2, blocks)))
    kind, inverse = np.zeros(rows + 2, np.int64), np.zeros((rows + 2, rows + 2))
    return Master(
        inverse, amount, kind, price, choice, position, origin, scale, column, direction, duals, multipliers
    )


@inner
def _least_point(
    objective: Floats, gain: Floats, begin: int, end: int, weight: float, multiplier: float
) -> int:
    """The minimiser for a single row: first the least value, without branches, and then where it is."""
    objectives, first, stop, least = objective[None, :], begin, end, np.inf
    if end - begin > LANES:
        values = load(objectives, 0, end - LANES) * weight - load(gain, 0, end - LANES) * multiplier
        for group in range(begin, end - LANES, LANES):
            values = lesser(values, load(objectives, 0, group) * weight - load(gain, 0, group) * multiplier)
        target = least_of(values)
        while (
            exceeds(load(objectives, 0, first) * weight - load(gain, 0, first) * multiplier, target)
            == ALL_LANES
        ):
            first += LANES
        stop = min(first + LANES, end)
    chosen = first
    for option in span(first, stop):
        value = weight * objective[option] - multiplier * gain[0, option]
        chosen, least = signed(option) if value < least else chosen, min(value, least)
    return chosen


@inner
def _price(k: Knapsack, m: Master, begin: Ints, end: Ints, weight: float) -> float:
    """Put the Lagrangian's minimiser in the scratch slot and its gains in `column`; return its objective."""
    rows, objective = k.sizes[ROWS], 0.0
    for row in range(rows):
        m.column[row] = 0.0
    for block in range(len(begin)):
        least, chosen, position = np.inf, begin[block], 0.0
        if rows == 1 and not k.sizes[PIECES]:  # the usual case, and most of the search's time
            chosen = _least_point(k.objective, k.gain, begin[block], end[block], weight, m.multipliers[0])
        else:
            for option in range(begin[block], end[block]):
                value, t = lagrangian(k, option, weight, m.multipliers)
                if value < least:
                    least, chosen, position = value, option, t
        m.choice[rows + 1, block], m.position[rows + 1, block] = chosen, position
        objective += objective_at(k, chosen, position)
        for row in range(rows):
            m.column[row] += gain_at(k, row, chosen, position)
    return objective


@inner
def _keep(m: Master, basic: int, scratch: int) -> None:
    for block in range(m.choice.shape[1]):
        m.choice[basic, block], m.position[basic, block] = (
            m.choice[scratch, block],
            m.position[scratch, block],
        )


@inner
def _start(k: Knapsack, m: Master, lenient: bool) -> None:
    """The basis of the solution in the scratch slot, with a surplus or an artificial variable in each row."""
    rows = k.sizes[ROWS]
    for basic in range(rows + 1):
        for row in range(rows + 1):
            m.inverse[basic, row] = 0.0
        m.price[basic] = 0.0
    for row in range(rows):
        m.origin[row] = m.column[row]
        short = k.need[row] - (k.allowance[row] if lenient else 0.0) - m.origin[row]
        m.kind[row] = ARTIFICIAL if short > 0 else SURPLUS
        m.inverse[row, row], m.amount[row] = ((1.0 if short > 0 else -1.0), abs(short) / m.scale[row])
    m.inverse[rows, rows], m.amount[rows], m.kind[rows] = 1.0, 1.0, MIXED
    _keep(m, rows, rows + 1)


@inner
def _pivot(m: Master, rows: int, feasible: bool) -> int:
    """Bring `column` into the basis; return the place that it takes, or -1."""
    leaving, step, largest = -1, np.inf, 0.0
    for basic in range(rows + 1):
        m.direction[basic] = 0.0
        for row in range(rows + 1):
            m.direction[basic] += m.inverse[basic, row] * m.column[row]
        largest = max(largest, abs(m.direction[basic]))
    for basic in range(rows + 1):
        rate = abs(m.direction[basic]) if feasible and m.kind[basic] == ARTIFICIAL else m.direction[basic]
        if rate > _PIVOT * largest:
            ratio = m.amount[basic] / rate
            if ratio < step or (ratio == step and m.kind[basic] == ARTIFICIAL):
                leaving, step = basic, ratio
    if leaving < 0:
        return -1
    for row in range(rows + 1):
        m.inverse[leaving, row] /= m.direction[leaving]
    for basic in range(rows + 1):
        if basic != leaving:
            m.amount[basic] = max(m.amount[basic] - step * m.direction[basic], 0.0)
            for row in range(rows + 1):
                m.inverse[basic, row] -= m.direction[basic] * m.inverse[leaving, row]
    m.amount[leaving] = step
    return leaving


@inner
def _set_duals(m: Master, rows: int, feasible: bool) -> int:
    """The simplex multipliers; return a row whose surplus should enter the basis, or -1."""
    entering, largest = -1, 0.0
    for row in range(rows + 1):
        m.duals[row] = 0.0
        for basic in range(rows + 1):
            price = m.price[basic] if feasible else (1.0 if m.kind[basic] == ARTIFICIAL else 0.0)
            m.duals[row] += price * m.inverse[basic, row]
        largest = max(largest, abs(m.duals[row]))
    for row in range(rows):
        m.multipliers[row] = max(m.duals[row], 0.0) / m.scale[row]
        if m.duals[row] < -1e-12 * largest and (entering < 0 or m.duals[row] < m.duals[entering]):
            entering = row
    return entering


@inner
def set_scales(k: Knapsack, m: Master) -> None:
    for row in range(k.sizes[ROWS]):
        m.scale[row] = 1.0
        if k.sizes[ROWS] > 1:
            spread = 0.0
            for block in range(len(k.begin)):
                first = k.gain[row, k.begin[block]]
                for option in range(k.begin[block], k.end[block]):
                    t = k.high[option] if k.sizes[PIECES] else 0.0
                    spread = max(
                        spread, abs(gain_at(k, row, option, t) - first), abs(k.gain[row, option] - first)
                    )
            m.scale[row] = spread or 1.0


@inner
def relax(k: Knapsack, m: Master, begin: Ints, end: Ints, lenient: bool, budget: Ints) -> float:
    """A lower bound over the options begin..end-1, or infinity if they cannot meet the rows.

    It leaves the multipliers, and the mixture of solutions that attains the bound. If `lenient`, the mixture
    may use the rows' allowances.
    """
    rows, options = k.sizes[ROWS], 0
    for block in range(len(begin)):
        options += end[block] - begin[block]
    for row in range(rows):
        m.multipliers[row] = 0.0
    bound = base = _price(k, m, begin, end, 1.0)
    _start(k, m, lenient)
    feasible = False
    for _ in range(100 + 40 * rows):
        budget[WORK] -= 1 + (options + rows * rows) * rows // 48
        if not feasible:
            feasible = True
            for basic in range(rows + 1):
                feasible &= m.kind[basic] != ARTIFICIAL or m.amount[basic] == 0
        surplus = _set_duals(m, rows, feasible)
        if surplus >= 0:
            for row in range(rows + 1):
                m.column[row] = -1.0 if row == surplus else 0.0
            objective = base
        else:
            objective = _price(k, m, begin, end, 1.0 if feasible else 0.0)
            short, reduced = (0.0, (objective - base if feasible else 0.0) - m.duals[rows])
            for row in range(rows):
                short += m.multipliers[row] * (k.need[row] - k.allowance[row] - m.column[row])
                reduced -= m.multipliers[row] * (m.column[row] - m.origin[row])
                m.column[row] = (m.column[row] - m.origin[row]) / m.scale[row]
            m.column[rows] = 1.0
            if not feasible and short > 0:
                return np.inf
            if feasible:
                bound = max(bound, objective + short)
            if reduced >= -1e-14 * (abs(m.duals[rows]) + (abs(objective) if feasible else 0.0)):
                if feasible:
                    break
                feasible = True  # what is still short lies within the allowances
                for basic in range(rows + 1):
                    m.amount[basic] *= m.kind[basic] != ARTIFICIAL
                continue
        basic = _pivot(m, rows, feasible)
        if basic < 0:
            break
        m.kind[basic], m.price[basic] = ((SURPLUS if surplus >= 0 else MIXED), objective - base)
        _keep(m, basic, rows + 1)
    return bound


@inner
def mixed_position(m: Master, rows: int, block: int) -> float:
    """A block's position in the mixture, where the block has one option."""
    first, shift = np.inf, 0.0
    for basic in range(rows + 1):
        if m.kind[basic] == MIXED and m.amount[basic] > 0:
            first = min(first, m.position[basic, block])
    for basic in range(rows + 1):
        if m.kind[basic] == MIXED:
            shift += m.amount[basic] * (m.position[basic, block] - first)
    return first + shift
